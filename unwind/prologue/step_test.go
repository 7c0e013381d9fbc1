package prologue_test

import (
	"encoding/binary"
	"testing"

	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/prologue"
)

// oneFunction is code in which the only symbol, if any, is at this address.
type oneFunction cpu.Addr

func (f oneFunction) FunctionAt(cpu.Addr) (cpu.Addr, bool) { return cpu.Addr(f), true }
func (oneFunction) IsReturn(value uint64) bool             { return value>>8 == 0x10 }

// stepAt steps from a return address in x86-64 code at 0x1000, with rbx known.
func stepAt(code string, entry oneFunction, pc cpu.Addr, stack ...uint64) (step cpu.Step, err error) {
	arch, data := cpu.AMD64(), make([]byte, 512)
	copy(data, code)
	_, _ = binary.Encode(data[0x100:], arch.Order, stack)
	frame := cpu.State{Site: cpu.Site{PC: pc}}
	frame.Regs.Set(arch.SP, 0x1100)
	frame.Regs.Set(arch.Named("rbx"), 3)
	err = prologue.NewStepper(arch, cpu.Bytes{Start: 0x1000, Data: data}, entry).Step(&frame, &step)
	return step, err
}

func TestAReturnMustFollowACallThatLeadsToTheFrame(t *testing.T) {
	const code = "\xe8\x06\x00\x00\x00" + // call 0x100b
		"\xe8\x00\x00\x00\x01" + "\xc3" + // call elsewhere; ret
		"\x50\xff\xd0" + "\x58\xc3" // push %rax; call *%rax; pop %rax; ret
	for ret, right := range map[uint64]bool{0x1005: true, 0x100a: false} {
		if _, err := stepAt(code, 0, 0x100e, 0, ret); (err == nil) != right {
			t.Errorf("to %#x: %v", ret, err)
		}
	}
}

func TestARegisterThatWasNotSavedIsLost(t *testing.T) {
	const code = "\x50\x48\x89\xfb\xff\xd0" // push %rax; mov %rdi, %rbx; call *%rax
	step, err := stepAt(code, 0x1000, 0x1006, 0, 0x1080)
	if _, known := step.Caller.Get(cpu.AMD64().Named("rbx")); err != nil || known {
		t.Errorf("rbx is known: %t, %v", known, err)
	}
}
