package crashtest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// dumper is a way to get a core out of a program: by default, from the kernel.
type dumper struct {
	gcore    bool
	emulator []string
	// catchesSegv says that the program handles SIGSEGV and dies later.
	catchesSegv bool
}

// KernelWritesCores reports whether a crash leaves its core in the working
// directory. Where it does not, gdb's gcore stands in.
func KernelWritesCores() bool {
	pattern, err := os.ReadFile("/proc/sys/kernel/core_pattern")
	if err != nil || !strings.HasPrefix(string(pattern), "core") || strings.Contains(string(pattern), "/") {
		return false
	}
	var limit syscall.Rlimit
	return syscall.Getrlimit(syscall.RLIMIT_CORE, &limit) == nil && limit.Max == ^uint64(0)
}

func (d dumper) tools() []string {
	switch {
	case d.emulator != nil:
		return []string{d.emulator[0]}
	case d.gcore:
		return []string{"gdb"}
	default:
		return nil
	}
}

// command returns what crashes argv, with no environment for the core to
// hold, and a pattern that matches the core.
func (d dumper) command(argv []string) (command []string, pattern string) {
	shell := func(setup string) []string { return []string{"sh", "-c", setup + ` && exec env -i "$@"`, "sh"} }
	switch {
	case d.emulator != nil:
		// qemu writes stacks in full, so keep them small. The filter empties
		// the core that the kernel then writes of qemu itself.
		emulator, _ := locate(d.emulator[0])
		setup := shell("ulimit -c unlimited && ulimit -s 1024 && echo 0 >/proc/self/coredump_filter")
		return slices.Concat(setup, []string{emulator}, d.emulator[1:], argv), "qemu_*.core"
	case d.gcore:
		gdb, _ := locate("gdb")
		passed := "SIGUSR1 SIGQUIT"
		if d.catchesSegv {
			passed += " SIGSEGV"
		}
		return slices.Concat(shell("ulimit -s 8192"), []string{
			gdb, "-nx", "-batch", "-readnever", "-ex", "handle " + passed + " nostop noprint pass",
			"-ex", "run", "-ex", "gcore core", "--args",
		}, argv), "core"
	default:
		return slices.Concat(shell("ulimit -c unlimited && ulimit -s 8192"), argv), "core*"
	}
}

// core returns the path of the core that argv leaves.
func (d dumper) core(ctx context.Context, name string, argv ...string) (string, error) {
	tools, err := fingerprint(append(d.tools(), argv[0])...)
	if err != nil {
		return "", err
	}
	command, pattern := d.command(argv)
	dir, err := Cached(name, []any{command, tools}, func(dir string) error {
		_, death := run(ctx, dir, command...)
		cores := filesIn(dir, pattern)
		if len(cores) != 1 || ctx.Err() != nil {
			return errors.Join(errors.New("the program left no core"), death)
		}
		return os.Rename(cores[0], filepath.Join(dir, "core"))
	})
	return filepath.Join(dir, "core"), err
}

// filesIn returns the paths of the files in dir that match a fixed pattern.
func filesIn(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}
