package golang_test

import (
	"bytes"
	stdelf "debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/gotab"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/golang"
)

const (
	stackStart = 0x7000
	// stale fills the stack, and passes for a return address.
	stale = 0x400000
)

// program is this test's own, whose runtime has the functions that need care.
type program struct {
	file  *elf.File
	table *gotab.Table
}

func ownProgram(t *testing.T) program {
	t.Helper()
	path, _ := os.Executable()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	f, err := elf.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil || f.Machine != stdelf.EM_X86_64 || f.Type != stdelf.ET_EXEC {
		t.Skip("the test is no x86-64 ELF program at a fixed address")
	}
	return program{f, gotab.Open(f)}
}

// inside returns a place in a function where its frame is largest, and that size.
func (p program) inside(t *testing.T, name string) (at cpu.Addr, size uint64) {
	t.Helper()
	text := p.file.Section(".text")
	for start := text.Addr; at == 0 && start < text.Addr+elf.Addr(text.Size); start += 32 {
		if runtime.FuncForPC(uintptr(start)).Name() != name {
			continue
		}
		f, _ := p.table.Function(start)
		for pc := start; f.FrameSize(pc) >= 0; pc++ {
			if at == 0 || uint64(f.FrameSize(pc)) > size {
				at, size = cpu.Addr(pc), uint64(f.FrameSize(pc))
			}
		}
	}
	if at == 0 {
		t.Fatalf("no %s", name)
	}
	return at, size
}

// step steps from a call in a function, on a stack of stale words.
func (p program) step(t *testing.T, arch *cpu.Arch, name string, framePointer uint64) (step cpu.Step, err error) {
	t.Helper()
	pc, _ := p.inside(t, name)
	frame := cpu.State{Site: cpu.Site{PC: pc + 1}}
	for reg := range arch.Preserved.All {
		frame.Regs.Set(reg, 1)
	}
	frame.Regs.Set(arch.SP, stackStart)
	frame.Regs.Set(arch.FP, framePointer)
	stack, _ := binary.Append(nil, arch.Order, slices.Repeat([]uint64{stale}, 512))
	err = golang.NewStepper(arch, cpu.Bytes{Start: stackStart, Data: stack},
		func(cpu.Addr) (*gotab.Table, cpu.Addr) { return p.table, 0 },
		func(addr cpu.Addr) bool { return addr == stale },
	).Step(&frame, &step)
	return step, err
}

func TestSystemStack(t *testing.T) {
	p, arch := ownProgram(t), cpu.AMD64()
	for _, name := range []string{"runtime.morestack", "runtime.mcall", "runtime.clone"} {
		if _, err := p.step(t, arch, name, 0x7800); !errors.Is(err, cpu.ErrOutermost) {
			t.Errorf("%s has a caller: %v", name, err)
		}
	}
	for _, name := range []string{"runtime.systemstack", "runtime.asmcgocall", "runtime.nanotime1"} {
		step, err := p.step(t, arch, name, 0x7800)
		if _, known := step.Caller.Get(arch.Named("rbx")); err != nil || step.CFA != 0x7810 || known {
			t.Errorf("%s: CFA %#x, rbx known: %t, %v", name, step.CFA, known, err)
		}
	}
}

func TestInjectedCall(t *testing.T) {
	p := ownProgram(t)
	_, size := p.inside(t, "runtime.sigpanic")
	for arch, above := range map[*cpu.Arch]uint64{cpu.AMD64(): 8, cpu.ARM64(): 16, cpu.ARM(): 4} {
		step, err := p.step(t, arch, "runtime.sigpanic", 0)
		sp, _ := step.Caller.Get(arch.SP)
		link, _ := step.Caller.Get(arch.LR)
		if err != nil || !step.Exact() || sp != stackStart+size+above || arch.LR != cpu.NoReg && link != stale {
			t.Errorf("%s: exact: %t, SP %#x, LR %#x, %v", arch.Name, step.Exact(), sp, link, err)
		}
	}
}
