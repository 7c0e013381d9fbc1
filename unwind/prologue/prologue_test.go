package prologue_test

import (
	"bytes"
	stdelf "debug/elf"
	"os"
	"strings"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
	"github.com/btfull/btfull/unwind/prologue"
)

type fileMemory struct{ *elf.File }

func (f fileMemory) Read(addr cpu.Addr, p []byte) error {
	_, err := f.DataAt(elf.Addr(addr)).ReadAt(p, 0)
	return err
}

// tally counts the call sites where a reading of the code gives the compiler's own CFA.
type tally struct{ right, wrong, none int }

func (t *tally) add(got, want *cfi.Row) {
	switch {
	case got == nil:
		t.none++
	case got.CFA.Register != want.CFA.Register: // both may be right
	case got.CFA.Offset == want.CFA.Offset:
		t.right++
	default:
		t.wrong++
	}
}

// The static builds bring a C library's worth of real functions.
func TestAgreesWithCFI(t *testing.T) {
	for _, build := range []string{"static", "i386-O0-static", "aarch64-pac", "thumb-O2", "arm-g++-O2"} {
		t.Run(build, func(t *testing.T) {
			data, err := os.ReadFile(crashtest.Get(t, build, "segfault").Executable)
			if err != nil {
				t.Fatal(err)
			}
			fromEntry, toReturn := compareWithCFI(t, data)
			t.Logf("from the entry %+v, to a return %+v", fromEntry, toReturn)
			if fromEntry.right < 20 || 100*(fromEntry.wrong+fromEntry.none) > 2*fromEntry.right {
				t.Errorf("from the entry: %+v", fromEntry)
			}
			// On i386 the code after a call that never returns has another stack depth.
			if toReturn.right < 10 || 100*toReturn.wrong > 4*toReturn.right {
				t.Errorf("to a return: %+v", toReturn)
			}
		})
	}
}

func compareWithCFI(t *testing.T, data []byte) (fromEntry, toReturn tally) {
	t.Helper()
	f, err := elf.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	table := cfi.EHFrame(f)
	if f.Machine == stdelf.EM_ARM {
		table = cfi.DebugFrame(f)
	}
	arch := cpu.ForMachine(f.Machine, f.WordSize, f.Order)
	analyser := prologue.Analyser{Arch: arch, Decoder: insn.NewDecoder(arch, fileMemory{f})}
	standard, _ := stdelf.NewFile(bytes.NewReader(data))
	symbols, _ := standard.Symbols()
	for _, s := range symbols {
		if stdelf.ST_TYPE(s.Info) != stdelf.STT_FUNC || s.Size > 1500 || strings.Contains(s.Name, ".cold") {
			continue
		}
		entry, thumb := cpu.Addr(s.Value&arch.CodeMask), f.Machine == stdelf.EM_ARM && s.Value&1 != 0
		for pc := entry; pc < entry+cpu.Addr(s.Size); {
			in := analyser.Decoder.At(pc, thumb)
			pc = in.End()
			site := cpu.Site{PC: pc}
			want, _ := table.Row(elf.Addr(site.LookupPC()))
			if in.Flow != insn.Call || want == nil || want.CFA.Kind != cfi.Register {
				continue
			}
			fromEntry.add(analyser.FromEntry(entry, site, thumb), want)
			for row := range analyser.ToReturn(site, thumb) {
				toReturn.add(row, want)
				break
			}
		}
	}
	return fromEntry, toReturn
}

func FuzzAnalyser(f *testing.F) {
	f.Add([]byte("\x55\x48\x89\xe5\x48\x83\xec\x10\xe8\x01\x00\x00\x00\xc9\xc3"))
	f.Add([]byte("\xfd\x7b\xbf\xa9\x01\x00\x00\x94\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"))
	f.Add([]byte("\x80\xb5\x82\xb0\x08\xbf\x70\x47\x00\xf0\x01\xf8\x02\xb0\x80\xbd"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, arch := range []*cpu.Arch{cpu.AMD64(), cpu.I386(), cpu.ARM64(), cpu.ARM()} {
			memory := cpu.Bytes{Start: 0x1000, Data: append(code[:len(code):len(code)], make([]byte, 16)...)}
			analyser := prologue.Analyser{Arch: arch, Decoder: insn.NewDecoder(arch, memory)}
			for _, thumb := range []bool{false, true} {
				site := cpu.Site{PC: 0x1008}
				analyser.FromEntry(0x1000, site, thumb)
				for row := range analyser.ToReturn(site, thumb) {
					if row.CFA.Register >= uint64(cpu.RegCount) {
						t.Errorf("%s: the CFA is in register %d", arch.Name, row.CFA.Register)
					}
				}
			}
		}
	})
}
