package hostile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
)

// input is a crash as a user would bring it. Its first file holds the threads.
type input struct {
	name string
	// cost divides the number of rounds.
	cost  int
	paths func(*testing.T) []string
}

func inputs() []input {
	all := []input{
		core("gcc-O2", "threads"), core("gcc-O0", "qsort"), core("static", "altstack"), core("gcore", "assert"),
		core("musl", "library"), core("debuglink", "library"), core("dwarf4-zlib", "tail-call"), core("zstd", "assert"),
		core("i386-O2", "handler"), core("aarch64-O2", "qsort"), core("thumb-ehabi", "assert"), core("thumb-O2", "abort"),
		core("g++-O2", "throw"), core("g++-dwz", "sort"), core("clang++-O2", "threads"),
		core("kinds-gcc-O2", "thread"), core("classes-clang-O0", "segfault"),
		containers("g++-O0", crashtest.Containers, "g++", "-g -O0"), containers("rust", crashtest.RustContainers, "rustc", "-g"),
		containers("go", crashtest.GoContainers, "go", ""),
		{"haskell", 4, func(t *testing.T) []string { return crashtest.GetHaskell(t, "-g -threaded", "safe").Files() }},
		{"gpu", 1, func(t *testing.T) []string {
			program, bundle := crashtest.GetHIP(t)
			return []string{"../trace/testdata/rocm.txt", program, bundle}
		}},
		made("minidump", `zstd -qd "$0/minidump.dmp.zst" -o 1`, "zstd"),
		made("tombstone", `zstd -qd "$0/tombstone.txt.zst" -o 1; zstd -qd "$0/arm64-orders.zst" -o 2`, "zstd"),
		made("zstd-core", `cp "$0/orders.core.zst" "$0/orders.zst" .`),
		made("tar", `cp "$0/orders.core.zst" "$0/orders.cc" .; tar cf 1 --mtime=@0 orders.*; rm orders.*`),
		made("tar.xz", `cp "$0/orders.core.zst" .; tar cJf 1 --mtime=@0 orders.*; rm orders.*`, "xz"),
		made("zip", `cp "$0/orders.core.zst" .; python3 -m zipfile -c 1 orders.*; rm orders.*`, "python3"),
		samples("minidump/windows-x86.dmp", "minidump/windows-x86.sym"), samples("minidump/macos-amd64.dmp", "minidump/macos-amd64.sym"),
		samples("minidump/linux-amd64.dmp"), samples("tombstone/sigsegv.pb"), samples("tombstone/app.pb"),
	}
	texts, _ := filepath.Glob("../trace/testdata/*.txt")
	for _, path := range append(texts, "../permalink/testdata/sample.json", "../permalink/testdata/sample.link") {
		all = append(all, input{filepath.Base(path), 1, func(*testing.T) []string { return []string{path} }})
	}
	return all
}

// core leaves the system's libraries out, so stacks go through recovery.
func core(build, scenario string) input {
	return input{build, 1, func(t *testing.T) []string { return crashtest.Get(t, build, scenario).Files() }}
}

func containers(name string, language crashtest.Language, compiler, flags string) input {
	b := crashtest.Build{Name: "containers-" + name, Language: language, Compiler: compiler, Flags: flags}
	return input{b.Name, 2, func(t *testing.T) []string {
		crashtest.Need(t, b.Tools()...)
		crash, err := b.Crash(t.Context(), "sound")
		must(t, err)
		return crash.Files()
	}}
}

// made is the files that a script leaves, given the page's samples in $0.
func made(name, script string, tools ...string) input {
	return input{name, 2, func(t *testing.T) []string {
		crashtest.Need(t, tools...)
		here, err := os.Getwd()
		must(t, err)
		command := crashtest.Command(t.Context(), "sh", "-ec", script, here+"/../../web/sample")
		command.Dir = t.TempDir()
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		paths, err := filepath.Glob(command.Dir + "/*")
		must(t, err)
		return paths
	}}
}

func samples(names ...string) input {
	return input{strings.ReplaceAll(names[0], "/", "-"), 1, func(t *testing.T) (paths []string) {
		for _, name := range names {
			paths = append(paths, crashtest.Sample(t, name))
		}
		return paths
	}}
}
