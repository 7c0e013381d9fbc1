package breakpad

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/unwind/cpu"
)

const symbols = `MODULE Linux x86 0123456789ABCDEF0123456789ABCDEF0 my app
FILE 1 a.c
FILE 0 b h.h
INLINE_ORIGIN 0 middle(int, int)
INLINE_ORIGIN 1 inner
FUNC m 2000 10 8 callee
FUNC 1000 100 0 outer
INLINE 0 10 1 0 1080 4 1010 20
INLINE 1 20 0 1 1018 8
1000 10 9 1
1010 20 30 0
PUBLIC 800 0 exported
STACK WIN 0 1000 100 0 0 0 4 4 0 0 1
STACK CFI INIT 2000 10 .cfa: $esp 4 + .ra: .cfa -4 + ^
STACK CFI 2004 .cfa: $esp 8 + $ebx: .cfa -8 + ^
STACK CFI INIT 3000 10 .cfa: sp 0 + .ra: lr
STACK CFI 3002 .cfa: sp 8 + r4: .cfa -8 + ^ .ra: .cfa -4 + ^
`

func open(t *testing.T, text string) *File {
	t.Helper()
	f, err := Open("app.sym", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if err := f.Index(t.Context()); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestLookup(t *testing.T) {
	// Enough lines that a record lies across two reads.
	long := strings.Replace(symbols, "1000 10 9 1\n", strings.Repeat("10f0 1 1 1\n", readStep/10)+"1000 10 9 1\n", 1)
	for _, f := range []*File{open(t, symbols), open(t, long)} {
		for addr, want := range map[uint64][]Call{
			0x7ff: nil, 0xfff: {{Function: "exported"}}, 0x1100: nil, 0x2001: {{Function: "callee"}},
			0x1000: {{"outer", "a.c", 9}},
			0x1019: {{"inner", "b h.h", 30}, {"middle(int, int)", "b h.h", 20}, {"outer", "a.c", 10}},
		} {
			if diff := cmp.Diff(want, f.Lookup(addr)); diff != "" || f.Module != "my app" {
				t.Errorf("%#x in %q: %s", addr, f.Module, diff)
			}
		}
	}
}

// stepIn steps a frame whose stack at 0x7000 holds 0xa0, 0xa1, ...
func stepIn(f *File, arch *cpu.Arch, pc, callee cpu.Addr) (cpu.Step, error) {
	stack, _ := binary.Append(nil, arch.Order, []uint32{0xa0, 0xa1, 0xa2, 0xa3, 0xa4, 0xa5})
	frame := cpu.State{Site: cpu.Site{PC: pc, Exact: true}, Callee: callee}
	frame.Regs.Set(arch.SP, 0x7000)
	frame.Regs.Set(arch.LR, 0x1235)
	var step cpu.Step
	err := NewStepper(arch, cpu.Bytes{Start: 0x7000, Data: stack}, func(cpu.Addr) (*File, cpu.Addr) { return f, 0 }).Step(&frame, &step)
	return step, err
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		arch       *cpu.Arch
		pc, callee cpu.Addr
		register   string
		want       [3]uint64 // the caller's PC, SP and register
	}{
		"first row":       {cpu.I386(), 0x2003, 0, "ebx", [3]uint64{0xa0, 0x7004, 0}},
		"later row":       {cpu.I386(), 0x2004, 0, "ebx", [3]uint64{0xa1, 0x7008, 0xa0}},
		"link register":   {cpu.ARM(), 0x3000, 0, "r4", [3]uint64{0x1235, 0x7000, 0}},
		"saved on ARM":    {cpu.ARM(), 0x3002, 0, "r4", [3]uint64{0xa1, 0x7008, 0xa0}},
		"pushed for call": {cpu.I386(), 0x1050, 0x2001, "ebp", [3]uint64{0xa4, 0x7014, 0xa1}},
	} {
		step, err := stepIn(open(t, symbols), c.arch, c.pc, c.callee)
		var got [3]uint64
		for i, reg := range []cpu.Reg{c.arch.PC, c.arch.SP, c.arch.Named(c.register)} {
			got[i], _ = step.Caller.Get(reg)
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %#x, %v; want %#x", name, got, err, c.want)
		}
	}
}

func TestZerosAtTheFramePointerEndOnlyAChain(t *testing.T) {
	for arch, want := range map[*cpu.Arch]error{cpu.AMD64(): nil, cpu.ARM64(): cpu.ErrOutermost} {
		stack, _ := binary.Append(nil, arch.Order, []uint64{0, 0, 0x1051})
		scanner := Scanner{
			Stack:   cpu.NewReader(arch, cpu.Bytes{Start: 0x7000, Data: stack}),
			Find:    func(cpu.Addr) (*File, cpu.Addr) { return nil, 0 },
			Accepts: func(pc cpu.Addr) bool { return pc == 0x1050 },
		}
		var frame cpu.State
		frame.Regs.Set(arch.SP, 0x7000)
		frame.Regs.Set(arch.FP, 0x7000)
		if err := scanner.Step(&frame, new(cpu.Step)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", arch.Name, err, want)
		}
	}
}

func TestDebugIDOfABuildID(t *testing.T) {
	if got := DebugIDOf("000102030405060708090a0b0c0d0e0f10111213"); got != "030201000504070608090A0B0C0D0E0F0" {
		t.Error(got)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(symbols)
	f.Add(symbols + "STACK WIN 4 1000 100 0 0 0 4 4 0 1 $T0 $esp 8 @ = $eip $T0 ^ =$esp $T0 4 + = $ebx .undef =\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Open("app.sym", strings.NewReader(text)); err != nil {
			return
		}
		file := open(t, text)
		for _, pc := range []cpu.Addr{0x1019, 0x2004} {
			if len(file.Lookup(uint64(pc))) > maxInlineDepth+1 {
				t.Error("too many calls")
			}
			_, _ = stepIn(file, cpu.I386(), pc, 0x2001)
		}
	})
}
