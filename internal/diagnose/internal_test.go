package diagnose

import (
	"slices"
	"testing"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

func TestCyclesLeaveOutThreadsThatOnlyLeadToThem(t *testing.T) {
	threads := map[int64]int{10: 0, 11: 1, 12: 2, 13: 3, 14: 4, 15: 5, 16: 6}
	waits := map[int]wait{0: {owner: 11}, 1: {owner: 12}, 2: {owner: 11}, 3: {owner: 13}, 4: {owner: 99}, 5: {owner: 16}}
	if got, want := cycles(len(threads), waits, threads), [][]int{{1, 2}, {3}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Android's abort raises its signal with SI_QUEUE, and a minidump does not say who sent it.
func TestAnUnknownSenderIsNoOtherProcess(t *testing.T) {
	p := process{Process: &dump.Process{PID: 7, Signal: &dump.Signal{Number: dump.SIGABRT, HasInfo: true, Code: codeQueue}}}
	if got := p.sender(); got != nil {
		t.Error(got)
	}
}

// FuzzOperand checks that an address never rests on a register that is unknown.
func FuzzOperand(f *testing.F) {
	f.Add([]byte("\x66\xf0\xf2\xf3\x4f\x0f\x11\x84\xc8\x10\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		code := make([]byte, 2*longestInstruction)
		copy(code[:longestInstruction], data)
		for _, arch := range []*cpu.Arch{cpu.AMD64(), cpu.I386(), cpu.ARM64(), cpu.ARM()} {
			for _, thumb := range []bool{false, true} {
				var none, all operand
				for reg := range arch.Names {
					all.regs.Set(cpu.Reg(reg), 0x1234)
				}
				if got, want := none.decode(arch, thumb, code), all.decode(arch, thumb, code); !none.unknown && got != want {
					t.Errorf("%s: %#x without registers, %#x with", arch.Name, got, want)
				}
			}
		}
	})
}
