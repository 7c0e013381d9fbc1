package unwind_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/fp"
)

// framePointerWalker walks an x86-64 stack of the given words at 0x7000, with code at 0x400xxx.
func framePointerWalker(words ...uint64) *unwind.Walker {
	arch := cpu.AMD64()
	data, _ := binary.Append(nil, arch.Order, words)
	stack := cpu.NewReader(arch, cpu.Bytes{Start: 0x7000, Data: data})
	isCode := func(addr cpu.Addr) bool { return addr>>12 == 0x400 }
	isReturn := func(value uint64) bool { return isCode(cpu.Addr(value)) }
	return &unwind.Walker{Arch: arch, IsCode: isCode, Steppers: []cpu.Stepper{
		fp.BadCall{Stack: stack, IsCode: isCode, IsReturn: isReturn},
		fp.Stepper{Stack: stack, IsReturn: isReturn},
	}}
}

func registers(pc, sp, framePointer uint64) cpu.Regs {
	var regs cpu.Regs
	arch := cpu.AMD64()
	regs.Set(arch.PC, pc)
	regs.Set(arch.SP, sp)
	regs.Set(arch.FP, framePointer)
	return regs
}

// Walk out of a call through a null pointer, and on by frame pointers.
func ExampleWalker() {
	walker := framePointerWalker(0x400111, 0x7018, 0x400222, 0, 0x400333)
	stack, _ := walker.Walk(context.Background(), registers(0, 0x7000, 0x7008))
	for _, frame := range stack.Frames {
		fmt.Printf("%#x %s\n", frame.PC, frame.Method)
	}
	// Output:
	// 0x0 context
	// 0x400111 call
	// 0x400222 frame-pointer
	// 0x400333 frame-pointer
}

// script is a stepper that leads to each of its (pc, sp) pairs in turn, round and round.
type script struct {
	callers [][2]uint64
	next    int
}

func (s *script) Step(_ *cpu.State, step *cpu.Step) error {
	caller := s.callers[s.next%len(s.callers)]
	s.next++
	step.Caller = registers(caller[0], caller[1], 0)
	return nil
}

func TestEnds(t *testing.T) {
	for name, c := range map[string]struct {
		callers [][2]uint64
		want    []cpu.Addr
		end     unwind.End
	}{
		"no SP, twice":   {[][2]uint64{{0x400002, 0}, {0x400003, 0x7100}, {0x400002, 0}, {0, 0x7200}}, []cpu.Addr{0x400001, 0x400002, 0x400003, 0x400002}, unwind.Outermost},
		"another stack":  {[][2]uint64{{0x400002, 0x100}, {0x400003, 0x110}, {0, 0x120}}, []cpu.Addr{0x400001, 0x400002, 0x400003}, unwind.Outermost},
		"no progress":    {[][2]uint64{{0x400001, 0x7000}}, []cpu.Addr{0x400001}, unwind.Corrupt},
		"circle":         {[][2]uint64{{0x400002, 0x100}, {0x400003, 0x110}}, []cpu.Addr{0x400001, 0x400002, 0x400003}, unwind.Corrupt},
		"smashed return": {[][2]uint64{{0x41414141, 0x7010}}, []cpu.Addr{0x400001, 0x41414141}, unwind.Corrupt},
	} {
		walker := framePointerWalker()
		walker.Steppers = []cpu.Stepper{&script{callers: c.callers}}
		stack, _ := walker.Walk(t.Context(), registers(0x400001, 0x7000, 0))
		var got []cpu.Addr
		for _, frame := range stack.Frames {
			got = append(got, frame.PC)
		}
		if !slices.Equal(got, c.want) || stack.End != c.end {
			t.Errorf("%s: got %x ending %d, want %x ending %d", name, got, stack.End, c.want, c.end)
		}
	}
}

func TestSignedReturnAddress(t *testing.T) {
	arch := cpu.ARM64()
	var regs cpu.Regs
	regs.Set(arch.PC, 0x003a_0000_0040_0123)
	if state, _ := arch.StateOf(&regs, false); state.PC != 0x400123 {
		t.Errorf("PC is %#x", state.PC)
	}
}

// rising is a stepper with a stack of a given depth.
type rising int

func (r *rising) Step(frame *cpu.State, step *cpu.Step) error {
	if *r--; *r == 0 {
		return cpu.ErrOutermost
	}
	sp, _ := frame.Regs.Get(7)
	step.Caller.Set(7, sp+8)
	step.Caller.Set(16, 0x400001)
	return nil
}

func TestTheLimitOnFramesFromBothSides(t *testing.T) {
	for depth, want := range map[rising]unwind.End{unwind.MaxFrames: unwind.Outermost, unwind.MaxFrames + 1: unwind.FrameLimit} {
		walker := framePointerWalker()
		walker.Steppers = []cpu.Stepper{&depth}
		if stack, _ := walker.Walk(t.Context(), registers(0x400001, 0x7000, 0)); stack.End != want || len(stack.Frames) != unwind.MaxFrames {
			t.Errorf("%d frames, ending %d; want the end %d", len(stack.Frames), stack.End, want)
		}
	}
}
