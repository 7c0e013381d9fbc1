package dwarf_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/crashtest"
)

const (
	cSources   = " -g -o app calls.c other.c"
	cppSources = " -g -pthread -o app shapes.cc"
	dropUnused = " -ffunction-sections -Wl,--gc-sections"
	bare       = " -g -O2 -fuse-ld=lld -nostdlib -shared -o app bare.c"
)

func TestLookupAgreesWithGDB(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("gdb must run the programs, which are for Linux")
	}
	crashtest.Need(t, "gdb")
	for name, commands := range map[string][]string{
		"gcc DWARF 2":    {"gcc -O2 -gdwarf-2 -gstrict-dwarf" + cSources},
		"gcc DWARF 4":    {"gcc -O2 -gdwarf-4" + dropUnused + cSources},
		"gcc 64-bit":     {"gcc -O2 -gdwarf64" + dropUnused + cSources},
		"gcc LTO":        {"gcc -O2 -flto" + cSources},
		"clang":          {"clang -O2" + dropUnused + cSources},
		"clang DWARF 4":  {"clang -O2 -gdwarf-4" + dropUnused + cSources},
		"g++ O0":         {"g++ -O0" + cppSources},
		"g++ dwz":        {"g++ -O2" + cppSources, "cp app twin", "dwz -m shared.debug app twin"},
		"g++ LTO":        {"g++ -O2 -flto" + cppSources},
		"g++ type units": {"g++ -O1 -gdwarf-4 -fdebug-types-section" + cppSources},
		"clang++":        {"clang++ -O2" + cppSources},
		"rustc":          {"rustc -g -C opt-level=1 -o app words.rs"},
		"go":             {"go build -o app hello.go"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareWithGDB(t, build(t, commands...), 500)
		})
	}
}

func compareWithGDB(t *testing.T, p *program, count uint64) {
	d, pcs := p.data(t), p.addresses(count)
	if err := d.Prefetch(t.Context(), pcs); err != nil {
		t.Fatal(err)
	}
	known, wrong := 0, 0
	for i, want := range gdbFrames(t, p, pcs) {
		if want != "" {
			known++
		}
		if got := describe(lookup(t, d, pcs[i])); got != want {
			wrong++
			t.Logf("at %#x:\n got %s\nwant %s", pcs[i], got, want)
		}
	}
	// What is left is gdb's naming an inherited constructor after the base class.
	if known == 0 || wrong*100 > known {
		t.Errorf("%d of %d addresses differ from gdb", wrong, known)
	}
}

func describe(frames []dwarf.Frame) string {
	var parts []string
	for _, f := range frames {
		parts = append(parts, fmt.Sprintf("%s at %s:%d", f.Function, f.File, f.Line))
	}
	return strings.Join(parts, " | ")
}

func gdbFrames(t *testing.T, p *program, pcs []elf.Addr) []string {
	var list []byte
	for _, pc := range pcs {
		list = fmt.Appendf(list, "%#x\n", pc)
	}
	listPath := filepath.Join(t.TempDir(), "pcs")
	if err := os.WriteFile(listPath, list, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("gdb", "-batch", "-nx", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off", "-x", "testdata/frames.py", p.path)
	cmd.Env = append(os.Environ(), "PCS="+listPath, fmt.Sprint("TEXT=", p.file.Section(".text").Addr))
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	var frames []string
	for line := range strings.SplitSeq(string(out), "\n") {
		if fields := strings.Split(line, "\t"); len(fields) == 3 && fields[0] == "frames" {
			frames = append(frames, fields[2])
		}
	}
	if len(frames) != len(pcs) {
		t.Fatalf("gdb answered for %d of %d addresses: %v\n%s", len(frames), len(pcs), err, &complaints)
	}
	return frames
}
