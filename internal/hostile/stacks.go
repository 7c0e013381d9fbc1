package hostile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
)

func stackLimits() []Limit {
	const cut = "deeper than the limit on frames"
	return []Limit{{
		Name: "threads", At: 100_000, Large: true, within: "100,000 threads",
		files: func(t *testing.T, n int) []string {
			e := editCore(t, segfault(t))
			e.copyThread(n - 1)
			return e.files(t)
		},
	}, {
		Name: "mappings", At: 70_000, Large: true, within: `SIGSEGV.*70,00\d more with no frames`,
		files: func(t *testing.T, n int) []string {
			e := editCore(t, segfault(t))
			e.mapLibraries(uint64(n))
			return e.files(t)
		},
	}, {
		Name: "frames in one thread", At: 1 << 20, Large: true, files: recursion, within: "#1048575 [^#]*main", past: "#1048575 [^#]*" + cut,
	}, {
		// Three times one more than this is one past the limit.
		Name: "frames in each of three threads", At: 2 << 20 / 3, Large: true, within: "3 threads.*#699049 [^#]*main", past: "#699049 [^#]*" + cut,
		files: func(t *testing.T, n int) []string {
			e := editCore(t, recursion(t, n))
			e.copyThread(2)
			return e.files(t)
		},
	}, {
		Name: "KiB of stack in missing code", At: 8<<10 - 1, Large: true, within: "#. [^#]* main ", past: "the file that holds this code is missing",
		files: func(t *testing.T, n int) []string {
			return crashOf(t, "void lost(void); int main(void) { lost(); return 0; }",
				fmt.Sprintf("void lost(void) { volatile char frame[%d + 256]; frame[0] = 1; __builtin_trap(); }", n<<10))
		},
	}}
}

// outermost makes a function the end of its stack, with or without the C library at hand.
const outermost = `__asm__(".cfi_undefined rip");`

func recursion(t *testing.T, frames int) []string {
	return crashOf(t, fmt.Sprintf("void descend(int n) { if (n) descend(n - 1); __builtin_trap(); }\nint main(void) { %s descend(%d); }", outermost, frames-2), "")
}

// crashOf returns the paths of a C program's core and executable. Its library is left out.
func crashOf(t *testing.T, program, library string) []string {
	const script = `printf %s "$0" | gcc -shared -fPIC -fomit-frame-pointer -xc - -o liblost.so
		gcc -g -fomit-frame-pointer -xc - -o app -L. -llost -Wl,-rpath,"$PWD"
		ulimit -s 65536; env -i "$(command -v gdb)" -nx -batch -readnever -ex run -ex 'gcore core' app; test -s core`
	crashtest.Need(t, "gcc", "gdb")
	dir, err := crashtest.Cached("limit", []string{script, program, library}, func(dir string) error {
		command := crashtest.Command(t.Context(), "sh", "-ec", script, library)
		command.Dir, command.Stdin = dir, strings.NewReader(program)
		if out, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	})
	must(t, err)
	return []string{filepath.Join(dir, "core"), filepath.Join(dir, "app")}
}
