// Package site builds the static site from a checkout. It needs only Go.
package site

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// Files holds contents by slash-separated path.
type Files map[string][]byte

// Engine is the compressed WebAssembly module. Some servers would label a .gz
// file as an encoding, and the browser would then inflate it unasked.
const Engine = "btfull.wasm.gzip"

// Build writes the site into dir. The working directory must be in the checkout.
func Build(ctx context.Context, dir string) error {
	parts, err := Compile(ctx)
	if err != nil {
		return err
	}
	files, err := Assemble(parts)
	if err != nil {
		return err
	}
	return files.Write(dir)
}

// Compile returns the parts of the site, for [Assemble].
func Compile(ctx context.Context) (Files, error) {
	modFile, err := goCommand(ctx, nil, "env", "GOMOD")
	if err != nil {
		return nil, err
	}
	root := filepath.Dir(modFile)
	parts, err := shellFiles(ctx, root)
	if err != nil {
		return nil, err
	}
	samples, err := fs.Glob(os.DirFS(root), "web/sample/*.zst")
	if err != nil {
		return nil, err
	}
	sources := map[string]string{index: index, icon: "web/shell/" + icon, manifest: "web/shell/" + manifest}
	for _, source := range samples {
		sources[strings.TrimPrefix(source, "web/")] = source
	}
	for name, source := range sources {
		if parts[name], err = os.ReadFile(filepath.Join(root, source)); err != nil {
			return nil, err
		}
	}
	parts[Engine], err = compileEngine(ctx, root)
	return parts, err
}

// Write writes the files below dir.
func (f Files) Write(dir string) error {
	for name, data := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// engineFlags make the engine small. Inlining takes an eighth of its size, so it
// is on only in the packages whose inner loops the page waits for.
func engineFlags() []string {
	flags := []string{"-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-tags=nethttpomithttp2", "-gcflags=all=-l"}
	const own = "github.com/btfull/btfull/"
	for _, hot := range []string{
		"runtime", "internal/...", "sync/...", "math/bits", "encoding/binary", "bytes", "strings", "unicode/utf8", "bufio", "cmp",
		"github.com/klauspost/...", "github.com/pierrec/...", "github.com/ulikunitz/xz/lzma",
		own + "internal/cursor", own + "internal/blob", own + "internal/intake", own + "elf/dwarf", own + "unwind", own + "unwind/cpu",
	} {
		flags = append(flags, "-gcflags="+hot+"=")
	}
	// These only frame the work of hot packages.
	for _, cold := range []string{"klauspost/compress/gzip", "klauspost/compress/zlib", "pierrec/lz4/v4", "pierrec/lz4/v4/internal/lz4stream"} {
		flags = append(flags, "-gcflags=github.com/"+cold+"=-l")
	}
	// See wasm/stack.go.
	return append(flags, "-gcflags=github.com/ianlancetaylor/demangle=-l -d=maymorestack=main.beforeDemanglerCall")
}

func compileEngine(ctx context.Context, root string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "btfull-engine-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // A leftover does not spoil the build.
	path := filepath.Join(dir, "btfull.wasm")
	args := slices.Concat([]string{"build", "-o", path}, engineFlags(), []string{filepath.Join(root, "wasm")})
	if _, err := goCommand(ctx, []string{"GOOS=js", "GOARCH=wasm"}, args...); err != nil {
		return nil, err
	}
	module, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if module, err = joinSegments(module, stripLines); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // It fails only for a bad level.
	_, err = packer.Write(module)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}

// shellFiles returns the scripts and the style sheet. The page's script holds the
// worker's source as a string, so that it can start it from a blob.
func shellFiles(ctx context.Context, root string) (Files, error) {
	goRoot, err := goCommand(ctx, nil, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	goSupport, err := os.ReadFile(filepath.Join(goRoot, "lib/wasm/wasm_exec.js"))
	if err != nil {
		return nil, err
	}
	shell := filepath.Join(root, "web/shell")
	worker, err := bundle(filepath.Join(shell, "worker/main.js"), nil)
	if err != nil {
		return nil, err
	}
	source := string(goSupport) + "\n" + string(worker)
	page, err := bundle(filepath.Join(shell, "main.js"), map[string]string{"WORKER_SOURCE": strconv.Quote(source)})
	if err != nil {
		return nil, err
	}
	offline, err := bundle(filepath.Join(shell, serviceWorker), nil)
	if err != nil {
		return nil, err
	}
	sheet, err := bundle(filepath.Join(shell, "style.css"), nil)
	return Files{script: page, serviceWorker: offline, style: sheet}, err
}

func bundle(entry string, define map[string]string) ([]byte, error) {
	result := api.Build(api.BuildOptions{
		EntryPoints:      []string{entry},
		Bundle:           true,
		Format:           api.FormatIIFE,
		MinifyWhitespace: true,
		Define:           define,
	})
	if len(result.Errors) > 0 {
		return nil, errors.New(strings.Join(api.FormatMessages(result.Errors, api.FormatMessagesOptions{}), ""))
	}
	return result.OutputFiles[0].Contents, nil
}

func goCommand(ctx context.Context, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), env...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, complaints.String())
	}
	return strings.TrimSpace(string(out)), nil
}
