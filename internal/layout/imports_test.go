// Package layout holds the test that keeps imports going one way.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePath = "github.com/btfull/btfull/"

// stages lists directories in the order that data moves. A package may import
// from its own stage and from earlier ones.
func stages() [][]string {
	return [][]string{
		{"internal/blob", "internal/collector", "internal/cursor", "internal/mangle", "unwind/cpu", "internal/report"},
		{"elf"},
		{"unwind"},
		{"internal/breakpad"},
		{"internal/intake"},
		{"internal/dump", "internal/trace"},
		{"internal/module"},
		{"internal/value"},
		{"internal/diagnose"},
		{"internal/permalink"},
		{"internal/analysis", "internal/debuginfod"},
		{"web", "internal/site"},
		{"cmd", "wasm"},
		{"internal/crashtest", "internal/browsertest", "internal/bench", "internal/hostile"},
	}
}

func within(pkg string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return pkg == dir || strings.HasPrefix(pkg, dir+"/") })
}

func stageOf(pkg string) int {
	return slices.IndexFunc(stages(), func(dirs []string) bool { return within(pkg, dirs...) })
}

// objection returns the rule that an import breaks, or "".
func objection(pkg, importPath string) string {
	imported, ours := strings.CutPrefix(importPath, modulePath)
	switch {
	case importPath == "syscall/js" && !within(pkg, "wasm"):
		return "only wasm knows of the browser"
	case !ours:
		return ""
	case imported == "internal/debuginfod" && !within(pkg, "cmd"):
		return "an HTTP client would swell the engine"
	case within(pkg, "internal/report") && !within(imported, "internal/report"):
		return "report imports nothing of ours"
	case within(pkg, "elf", "unwind") && !within(imported, "elf", "unwind", "internal/blob", "internal/cursor"):
		return "elf and unwind are libraries"
	case within(pkg, "unwind") && imported == "unwind":
		return "steppers do not import the walker"
	case pkg == "internal/crashtest" && imported != "internal/report":
		return "every package's tests import crashtest"
	case stageOf(pkg) < 0 || stageOf(imported) < 0:
		return "each package needs a place in stages"
	case stageOf(imported) > stageOf(pkg):
		return "data moves one way"
	default:
		return ""
	}
}

func TestImportsGoOneWay(t *testing.T) {
	root, files := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "bin", "node_modules", "testdata"}, entry.Name()) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, spec := range file.Imports {
			importPath, _ := strconv.Unquote(spec.Path.Value)
			if rule := objection(path.Dir(name), importPath); rule != "" {
				t.Errorf("%s imports %s: %s", name, importPath, rule)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}
