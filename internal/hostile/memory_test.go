package hostile

import (
	"io"
	"os"
	"slices"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	coredump "github.com/btfull/btfull/internal/dump/core"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// fuzzStack overwrites the top of a crashed thread's stack, with bytes of the
// fuzzer's own and with words from elsewhere on it, which look like pointers.
func fuzzStack(f *testing.F, crash crashtest.Crash) {
	const top = 4096
	var files []intake.File
	for _, path := range []string{crash.Executable, crash.Core} {
		data, err := os.ReadFile(path)
		must(f, err)
		files = append(files, file(path, data))
	}
	dumped, err := elf.Open(files[1].Data, files[1].Data.Size())
	must(f, err)
	process, err := coredump.Read(dumped)
	must(f, err)
	sp, _ := process.Threads[0].Regs.Get(process.Arch.SP)
	region := process.Memory.Region(cpu.Addr(sp))
	data, _ := os.ReadFile(crash.Core)
	stack := data[region.Offset+int64(cpu.Addr(sp)-region.Start):][:min(top, region.End-cpu.Addr(sp))]
	sound := slices.Clone(stack)
	f.Add(uint16(64), []byte("\xff\xff\xff\x7f"), []byte{3, 40, 9, 100})
	f.Fuzz(func(t *testing.T, at uint16, patch, moves []byte) {
		copy(stack, sound)
		copy(stack[int(at)%len(stack):], patch)
		for i := 1; i < len(moves); i += 2 {
			copy(stack[8*int(moves[i])%len(stack):], sound[8*int(moves[i-1])%(len(stack)-8):][:8])
		}
		capped(t.Name(), func() {
			s := analysis.NewSession(analysis.Options{})
			_, err := s.Add(t.Context(), []intake.File{files[0], file("core", data)})
			must(t, err)
			r, err := s.Report(t.Context(), analysis.Lines)
			must(t, err)
			r, err = s.WithValues(t.Context(), r, func(*report.Thread, int) analysis.Values { return analysis.AllValues })
			must(t, err)
			must(t, r.WriteText(io.Discard, true))
		})
	})
}

func FuzzRecovery(f *testing.F) { fuzzStack(f, crashtest.Get(f, "gcc-O2", "abort")) }

func FuzzContainers(f *testing.F) {
	b := crashtest.Build{Name: "containers-g++-O0", Language: crashtest.Containers, Compiler: "g++", Flags: "-g -O0"}
	crashtest.Need(f, b.Tools()...)
	crash, err := b.Crash(f.Context(), "sound")
	must(f, err)
	fuzzStack(f, crash)
}
