package ghc

import "github.com/btfull/btfull/unwind/cpu"

// BySTG marks a frame that was found from the structures of GHC's runtime.
const BySTG cpu.Method = "stg"

const (
	word = 8
	// The scheduler enters Haskell code through StgRun, which starts with this
	// code. It saves six registers, and leaves 16 KiB below them for spills.
	stgRunEntry = "\x48\x83\xec\x30\x48\x89\xe0\x48\x81\xec\x00\x40\x00\x00"
	spillArea   = 16 << 10
	savedArea   = 6 * word

	callOpcode = 0xe8
	addToSP    = 0xc48348 // add $imm8, %rsp
)

// Stepper steps from Haskell code to the scheduler that runs it. It needs no
// symbols: Haskell code moves the C stack pointer only around calls of C, so
// the return address of StgRun is at a known distance, which it is from no C frame.
type Stepper struct {
	stack, code *cpu.Reader
	saved       []cpu.Reg
}

// NewStepper returns a stepper for a process.
func NewStepper(memory cpu.Memory) *Stepper {
	arch := cpu.AMD64()
	return &Stepper{stack: cpu.NewReader(arch, memory), code: cpu.NewReader(arch, memory), saved: arch.List("rbx rbp r12 r13 r14 r15 rip")}
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	sp, ok := frame.Regs.Get(s.stack.SP)
	if !ok {
		return cpu.ErrNoRule
	}
	// A call of C pushes a word to align the stack, or else arguments that the next instruction drops.
	pushed := []uint64{0, word}
	if next, err := s.code.Uint(frame.PC, 4); err == nil && next&0xffffff == addToSP {
		pushed = append(pushed, next>>24)
	}
	for _, n := range pushed {
		at := cpu.Addr(sp + n + spillArea)
		if ret, err := s.stack.Word(at + savedArea); err != nil || !s.followsStgRun(cpu.Addr(ret)) {
			continue
		}
		data, err := s.stack.Peek(at, savedArea+word)
		if err != nil {
			return err
		}
		step.Caller, err = s.stack.Decode(data, s.saved)
		step.CFA, step.Method = at+savedArea+word, BySTG
		step.Caller.Set(s.stack.SP, uint64(step.CFA))
		return err
	}
	return cpu.ErrNoRule
}

func (s *Stepper) followsStgRun(ret cpu.Addr) bool {
	call, err := s.code.Uint(ret-5, 5)
	if err != nil || byte(call) != callOpcode {
		return false
	}
	entry, err := s.code.Peek(ret+cpu.Addr(int32(call>>8)), len(stgRunEntry))
	return err == nil && string(entry) == stgRunEntry
}
