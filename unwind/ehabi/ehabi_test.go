package ehabi

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/unwind/cpu"
)

// run steps a frame whose stack at 0x7000 holds 0xa0, 0xa1, ..., with r7 at its third word.
func run(code []byte) (cpu.Step, error) {
	arch := cpu.ARM()
	var stack []byte
	for i := range uint32(256) {
		stack = binary.LittleEndian.AppendUint32(stack, 0xa0+i)
	}
	var frame cpu.State
	frame.Regs.Set(arch.SP, 0x7000)
	frame.Regs.Set(arch.LR, 0x1235)
	frame.Regs.Set(4, 4)
	frame.Regs.Set(7, 0x7008)
	var step cpu.Step
	err := Run(code, cpu.NewReader(arch, cpu.Bytes{Start: 0x7000, Data: stack}), &frame, &step)
	return step, err
}

func TestInstructions(t *testing.T) {
	for name, c := range map[string]struct {
		code       string
		pc, sp, r4 uint64
	}{
		"leaf":              {"\xb0\xb0\xb0", 0x1235, 0x7000, 4},
		"pop r4, r5 and lr": {"\xa9", 0xa2, 0x700c, 0xa0},
		"add, then pop":     {"\x01\xa8", 0xa3, 0x7010, 0xa2},
		"frame pointer":     {"\x97\x40\x84\x08", 0xa2, 0x700c, 4},
		"pop r3 and lr":     {"\xb1\x08\x84\x00", 0xa1, 0x7008, 4},
		"pop pc":            {"\x88\x01", 0xa1, 0x7008, 0xa0},
		"large frame":       {"\xb2\x01\xa8", 0xa0 + 131, 0x7210, 0xa0 + 130},
		"vpop":              {"\xc9\x81\xa8", 0xa5, 0x7018, 0xa4},
		"fstmfdx":           {"\xb8\xa8", 0xa4, 0x7014, 0xa3},
	} {
		step, err := run([]byte(c.code))
		pc, _ := step.Caller.Get(15)
		sp, _ := step.Caller.Get(13)
		r4, _ := step.Caller.Get(4)
		if err != nil || pc != c.pc || sp != c.sp || r4 != c.r4 {
			t.Errorf("%s: pc %#x, sp %#x, r4 %#x, error %v", name, pc, sp, r4, err)
		}
	}
	for _, refused := range []string{"\x80\x00", "\xff", "\x84", "\x9b"} {
		if _, err := run([]byte(refused)); err == nil {
			t.Errorf("%x gave a step", refused)
		}
	}
}

func indexOf(data []byte) *Table {
	return &Table{file: mustEmptyFile(), index: bytes.NewReader(data), addr: 0x2000}
}

func mustEmptyFile() *elf.File {
	f, err := elf.Open(bytes.NewReader(append([]byte("\x7fELF\x01\x01"), make([]byte, 58)...)), 64)
	if err != nil {
		panic(err)
	}
	return f
}

// Functions at 0x1000, with instructions in the index, and at 0x1100, which cannot be unwound.
const twoEntries = "\x00\xf0\xff\x7f\xb0\xb0\xa8\x80" + "\xf8\xf0\xff\x7f\x01\x00\x00\x00"

func TestIndex(t *testing.T) {
	for pc, want := range map[elf.Addr]string{0xfff: "", 0x1000: "\xa8\xb0\xb0", 0x10ff: "\xa8\xb0\xb0", 0x1100: ""} {
		if got, _ := indexOf([]byte(twoEntries)).Instructions(pc); string(got) != want {
			t.Errorf("%#x: got %x, want %x", pc, got, want)
		}
	}
}

func FuzzIndex(f *testing.F) {
	f.Add([]byte(twoEntries))
	f.Fuzz(func(t *testing.T, data []byte) {
		code, _ := indexOf(data).Instructions(0x1010)
		step, err := run(append(code, data...))
		if _, known := step.Caller.Get(15); err == nil && !known {
			t.Error("a step with no PC")
		}
	})
}
