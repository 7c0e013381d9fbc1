package cfi

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/unwind/cpu"
)

// tableFor returns an x86-64 .debug_frame for the code from 0x1000 to 0x1100.
func tableFor(instructions string) *Table {
	// CFA = rsp+8, and the return address is at CFA-8.
	const cie = "\xff\xff\xff\xff\x01\x00\x01\x78\x10" + "\x0c\x07\x08\x90\x01"
	fde, _ := binary.Append(make([]byte, 4), binary.LittleEndian, []uint64{0x1000, 0x100})
	var data []byte
	for _, entry := range []string{cie, string(fde) + instructions} {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(entry))), entry...)
	}
	return tableOf(data, false)
}

func tableOf(data []byte, isEH bool) *Table {
	file := &elf.File{Order: binary.LittleEndian, WordSize: 8}
	return &Table{file: file, name: "test", data: bytes.NewReader(data), isEH: isEH, cies: map[uint64]*cie{}}
}

// stepAt steps a frame whose stack at 0x7000 holds 0xa0, 0xa1, ... and whose rbx is 3 and r12 is 12.
func stepAt(table *Table, pc cpu.Addr) (cpu.Step, error) {
	arch := cpu.AMD64()
	stack, _ := binary.Append(nil, arch.Order, []uint64{0xa0, 0xa1, 0xa2, 0xa3})
	frame := cpu.State{Site: cpu.Site{PC: pc, Exact: true}}
	frame.Regs.Set(arch.SP, 0x7000)
	frame.Regs.Set(3, 3)
	frame.Regs.Set(12, 12)
	var step cpu.Step
	find := func(cpu.Addr) ([]*Table, cpu.Addr) { return []*Table{table}, 0 }
	err := NewStepper(arch, cpu.Bytes{Start: 0x7000, Data: stack}, find).Step(&frame, &step)
	return step, err
}

func TestRegisterRules(t *testing.T) {
	const unknown = 0
	const frameOf32 = "\x0e\x20"
	for name, c := range map[string]struct {
		instructions string
		rbx          uint64
	}{
		"no rule":            {"", 3},
		"undefined":          {"\x07\x03", unknown},
		"same value":         {"\x83\x02\x08\x03", 3},
		"offset":             {"\x83\x02", 0xa2},
		"signed offset":      {"\x11\x03\x03", 0xa1},
		"value offset":       {"\x14\x03\x02", 0x7010},
		"register":           {"\x09\x03\x0c", 12},
		"unknown register":   {"\x09\x03\x0d", unknown},
		"expression":         {"\x10\x03\x02\x48\x1c", 0xa1}, // CFA - 24
		"value expression":   {"\x16\x03\x02\x7c\x05", 17},   // r12 + 5
		"unreadable slot":    {"\x83\x20", unknown},
		"restore":            {"\x83\x02\xc3", 3},
		"remembered state":   {"\x83\x02\x0a\x83\x03\x0e\x08\x0b", 0xa2},
		"rule at the PC":     {"\x50\x83\x02", 0xa2},
		"rule after the PC":  {"\x51\x83\x02", 3},
		"long advance":       {"\x03\x00\x01\x83\x02", 3},
		"CFA by expression":  {"\x0e\x08\x0f\x02\x77\x20\x83\x02", 0xa2},
		"signing is ignored": {"\x2d\x83\x02", 0xa2},
	} {
		step, err := stepAt(tableFor(frameOf32+c.instructions), 0x1010)
		rbx, known := step.Caller.Get(3)
		pc, _ := step.Caller.Get(16)
		sp, _ := step.Caller.Get(7)
		if err != nil || rbx != c.rbx || known != (c.rbx != unknown) || pc != 0xa3 || sp != 0x7020 {
			t.Errorf("%s: rbx %#x (known: %v), pc %#x, sp %#x, error %v", name, rbx, known, pc, sp, err)
		}
	}
}

func TestNoStep(t *testing.T) {
	for name, c := range map[string]struct {
		instructions string
		pc           cpu.Addr
		want         error
	}{
		"undefined return address": {"\x07\x10", 0x1000, cpu.ErrOutermost},
		"before the function":      {"", 0xfff, cpu.ErrNoRule},
		"after the function":       {"", 0x1100, cpu.ErrNoRule},
		"unknown instruction":      {"\x3f", 0x1000, cpu.ErrNoRule},
		"off the stack":            {"\x0e\x40", 0x1000, cpu.ErrUnmapped},
	} {
		if _, err := stepAt(tableFor(c.instructions), c.pc); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func FuzzTable(f *testing.F) {
	seed := tableFor("\x0e\x20\x83\x02\x0a\x41\x0b\x10\x03\x02\x48\x1c").data
	data := make([]byte, seed.Size())
	_, _ = seed.ReadAt(data, 0)
	f.Add(data, false)
	f.Add([]byte("\x10\x00\x00\x00\x00\x00\x00\x00\x01zR\x00\x01\x78\x10\x01\x1b\x0c\x07\x08"+
		"\x0f\x00\x00\x00\x18\x00\x00\x00\xe4\x0f\x00\x00\x00\x01\x00\x00\x00\x90\x01"), true)
	f.Fuzz(func(t *testing.T, data []byte, isEH bool) {
		if step, err := stepAt(tableOf(data, isEH), 0x1010); err == nil && step.Method == "" {
			t.Error("a step with no method")
		}
	})
}
