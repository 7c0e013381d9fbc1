package crashtest

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Crash is a core and the files that go with it. They are shared through the
// cache: copy one before changing it.
type Crash struct {
	Binary
	Core string
	// Sysroot holds the system's libraries, or is "" when they are under /.
	Sysroot string
	// Twin, if set, is the same crash on a processor that does not sign return
	// addresses. gdb reads it in place of Core: qemu does not record which
	// bits hold the signature, so gdb cannot remove it.
	Twin string
	Arch Arch
	// Bare keeps every library from gdb.
	Bare bool
}

// Files returns the core and the program's own files.
func (c Crash) Files() []string {
	return slices.Concat([]string{c.Core, c.Executable}, c.Libraries, c.DebugFiles)
}

// Args returns the arguments that make btfull read the crash.
func (c Crash) Args() []string {
	if c.Sysroot == "" {
		return c.Files()
	}
	return append([]string{"--sysroot", c.Sysroot}, c.Files()...)
}

// Get returns a scenario's crash in the build of that name from [Builds].
func Get(t testing.TB, build, scenario string) Crash {
	t.Helper()
	b, err := Named(build)
	if err != nil {
		t.Fatal(err)
	}
	Need(t, b.Tools()...)
	crash, err := b.Crash(t.Context(), scenario)
	if err != nil {
		t.Fatal(err)
	}
	return crash
}

func (b Build) dumper() dumper {
	if emulator := b.Arch.emulator(); emulator != "" {
		return dumper{emulator: []string{emulator, "-L", b.Arch.root()}}
	}
	return dumper{gcore: b.Gcore || !KernelWritesCores()}
}

// Crash compiles the program and runs a scenario, or finds both in the cache.
func (b Build) Crash(ctx context.Context, scenario string) (Crash, error) {
	binary, err := b.Compile(ctx)
	if err != nil {
		return Crash{}, err
	}
	crash := Crash{Binary: binary, Arch: b.Arch}
	d := b.dumper()
	d.catchesSegv = scenario == "altstack" || b.Compiler == "go"
	if d.emulator != nil {
		crash.Sysroot = b.Arch.root()
	}
	name := b.Name + "." + scenario
	plain := d
	if b.Arch == AArch64 {
		// gdb 13 hangs on the signal frames of qemu's default, newest processor.
		plain.emulator = append(slices.Clone(d.emulator), "-cpu", "cortex-a57")
	}
	if crash.Core, err = plain.core(ctx, name, binary.Executable, scenario); err != nil {
		return Crash{}, err
	}
	if strings.Contains(b.Flags, "pac-ret") {
		crash.Twin = crash.Core
		crash.Core, err = d.core(ctx, name+".signed", binary.Executable, scenario)
	}
	return crash, err
}

// Programs that others wrote, where Debian puts them.
const (
	PythonPath = "/usr/bin/python3.11-dbg"
	JavaPath   = "/usr/lib/jvm/java-17-openjdk-amd64/bin/java"
)

// Python returns a crash of the interpreter, with five threads.
func Python(ctx context.Context) (Crash, error) {
	return interpret(ctx, dumper{}, "python", "orders.py", PythonPath, "-I")
}

// JVM returns a crash of the Java virtual machine. It takes hundreds of megabytes.
func JVM(ctx context.Context) (Crash, error) {
	return interpret(ctx, dumper{catchesSegv: true}, "java", "Poke.java", JavaPath, "-Xmx128m", "-XX:-UsePerfData")
}

// Node returns a crash of testdata/node/orders.js under a Node.js. The script
// writes its own stack to the file "stack" beside the core.
func Node(ctx context.Context, node string, args ...string) (Crash, error) {
	dir, err := cachedWithSources("node", "node", nil, func(string) error { return nil })
	if err != nil {
		return Crash{}, err
	}
	// Only with a large heap does V8 map its builtins a second time.
	heap := "--max-old-space-size=8192"
	if args[0] == "heap" {
		heap = "--max-old-space-size=16"
	}
	argv := []string{node, "--allow-natives-syntax", "--abort-on-uncaught-exception", heap, filepath.Join(dir, "node", "orders.js")}
	core, err := dumper{}.core(ctx, "node."+args[0], append(argv, args...)...)
	return Crash{Binary: Binary{Executable: node}, Core: core}, err
}

func interpret(ctx context.Context, d dumper, subdir, script string, argv ...string) (Crash, error) {
	dir, err := cachedWithSources(subdir, subdir, nil, func(string) error { return nil })
	if err != nil {
		return Crash{}, err
	}
	d.gcore = !KernelWritesCores()
	core, err := d.core(ctx, subdir+".crash", append(argv, filepath.Join(dir, subdir, script))...)
	return Crash{Binary: Binary{Executable: argv[0]}, Core: core}, err
}
