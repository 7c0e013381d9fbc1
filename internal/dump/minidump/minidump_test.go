package minidump

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/btfull/btfull/unwind/cpu"
)

// writer lays a minidump out, with room for its directory after the header.
type writer struct {
	data    []byte
	streams int
}

func newWriter() *writer {
	w := &writer{}
	w.add([]byte("MDMP"), []uint32{0xa793, 0, 16}, make([]byte, 12*10))
	return w
}

// add appends the parts, and returns their size and offset.
func (w *writer) add(parts ...any) [2]uint32 {
	start := len(w.data)
	for _, part := range parts {
		w.data, _ = binary.Append(w.data, binary.LittleEndian, part)
	}
	return [2]uint32{uint32(len(w.data) - start), uint32(start)}
}

func (w *writer) stream(kind uint32, parts ...any) {
	where := w.add(parts...)
	_, _ = binary.Encode(w.data[16+12*w.streams:], binary.LittleEndian, []uint32{kind, where[0], where[1]})
	w.streams++
	w.data[8] = byte(w.streams)
}

func (w *writer) text(s string) uint32 { return w.add(uint32(len(s)), []byte(s))[1] }

func (w *writer) wideText(s string) uint32 {
	units := utf16.Encode([]rune(s))
	return w.add(uint32(2*len(units)), units)[1]
}

// context returns a CONTEXT with pc 0x401000 and sp 0x7000, at the offsets of Microsoft's headers.
func context(processor uint16, flags byte) []byte {
	at := map[uint16][3]int{0: {0xb8, 0xc4}, 9: {0xf8, 0x98, 0x30}, 5: {0x40, 0x38}, 12: {0x108, 0x100}}[processor]
	data := make([]byte, 0x400)
	binary.LittleEndian.PutUint32(data[at[0]:], 0x401000)
	binary.LittleEndian.PutUint32(data[at[1]:], 0x7000)
	data[at[2]] = flags
	return data
}

func crashpadDump(processor uint16) []byte {
	w := newWriter()
	w.stream(streamSystem, processor, make([]byte, 18), uint32(0x8203))
	thread := func(id uint32) []any { return []any{id, make([]byte, 20), uint64(0x7000), [2]uint32{}, [2]uint32{}} }
	w.stream(streamThreads, append(append([]any{uint32(2)}, thread(7)...), thread(8)...)...)
	w.stream(streamException, []uint32{8, 0, 11, 1}, []uint64{0, 0x18, 0}, make([]uint64, 15), w.add(context(processor, 3)))
	w.stream(streamThreadNames, []uint32{1, 8}, uint64(w.wideText("wörker")))
	w.stream(streamModules, uint32(1), uint64(0x400000), []uint32{0x2000, 0, 0, w.wideText("/data/app")}, make([]byte, 52),
		w.add([]byte("LEpB\xab\xcd")), make([]byte, 24))
	w.stream(streamMaps, []byte("00400000-00402000 r-xp 0 0:0 0 /data/app\n00006000-00009000 rw-p 0 0:0 0 [stack]\n"))
	objects := w.add(uint32(1), w.text("url"), []uint16{1, 0}, w.text("https://example.org"))
	module := w.add(uint32(1), [2]uint32{}, [2]uint32{}, objects)
	w.stream(streamCrashpad, make([]byte, 36), w.add(uint32(1), w.text("channel"), w.text("beta")), w.add([]uint32{1, 0}, module))
	w.stream(streamMemory64, []uint64{2, uint64(len(w.data) + 48), 0x7000, 4, 0x7004, 4})
	w.add([]byte("stack up"))
	return w.data
}

func TestEveryProcessor(t *testing.T) {
	for processor, name := range map[uint16]string{0: "i386", 9: "x86-64", 5: "arm", 12: "aarch64"} {
		p, err := Read(bytes.NewReader(crashpadDump(processor)))
		if err != nil || p.Arch.Name != name || len(p.Problems) > 0 {
			t.Fatalf("%s: %+v, %v", name, p, err)
		}
		crashed := p.Threads[0]
		pc, _ := crashed.Regs.Get(p.Arch.PC)
		sp, _ := crashed.Regs.Get(p.Arch.SP)
		if !crashed.Crashed || crashed.ID != 8 || crashed.Name != "wörker" || pc != 0x401000 || sp != 0x7000 || len(p.Threads) != 2 {
			t.Errorf("%s: %+v", name, p.Threads)
		}
		if fault := p.Signal.Fault(); fault.Code != "SEGV_MAPERR" || *fault.Address != 0x18 || p.Images[0].BuildID != "abcd" || p.Program != "app" {
			t.Errorf("%s: %+v in %+v", name, fault, p.Images)
		}
		if got := p.Attachments[0].Text; got != "channel = beta\nurl = https://example.org\n" {
			t.Errorf("%s: annotations %q", name, got)
		}
		stack := make([]byte, 8)
		for addr, want := range map[cpu.Addr]error{0x6ff8: cpu.ErrNotDumped, 0x8000: cpu.ErrNotDumped, 0x9000: cpu.ErrUnmapped} {
			if err := p.Memory.Read(addr, stack); !errors.Is(err, want) {
				t.Errorf("%s: at %#x, %v", name, addr, err)
			}
		}
		if err := p.Memory.Read(0x7000, stack); err != nil || string(stack) != "stack up" {
			t.Errorf("%s: the stack is %q, %v", name, stack, err)
		}
	}
}

func TestRegistersThatWereNotFilledInAreUnknown(t *testing.T) {
	for processor, general := range map[uint16]string{0: "ebx", 9: "rbx", 5: "r4", 12: "x19"} {
		oneFlag := processor == 5 || processor == 12
		for i, c := range []struct {
			context []byte
			want    [2]bool
		}{
			{make([]byte, 0x400), [2]bool{false, false}},
			{context(processor, 0), [2]bool{true, true}},
			{context(processor, hasControl), [2]bool{true, false}},
			{context(processor, hasInteger), [2]bool{oneFlag, oneFlag}},
		} {
			w := newWriter()
			w.stream(streamSystem, processor, make([]byte, 18), uint32(2))
			w.stream(streamThreads, uint32(1), uint32(7), make([]byte, 36), w.add(c.context))
			p, err := Read(bytes.NewReader(w.data))
			if err != nil {
				t.Fatal(err)
			}
			_, hasPC := p.Threads[0].Regs.Get(p.Arch.PC)
			_, hasGeneral := p.Threads[0].Regs.Get(p.Arch.Named(general))
			if got := [2]bool{hasPC, hasGeneral}; got != c.want {
				t.Errorf("%s, case %d: pc and %s known: %v, want %v", p.Arch.Name, i, general, got, c.want)
			}
		}
	}
}

func TestACutDumpSaysSo(t *testing.T) {
	whole := crashpadDump(9)
	opened := 0
	for size := 4; size < len(whole); size++ {
		p, err := Read(bytes.NewReader(whole[:size]))
		if err == nil {
			opened++
			err = errors.New(strings.Join(p.Problems, "; "))
		}
		if !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("%d of %d bytes: %v", size, len(whole), err)
		}
	}
	if opened < len(whole)/2 {
		t.Errorf("only %d of %d cuts gave a process", opened, len(whole))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(crashpadDump(0))
	f.Add(crashpadDump(12))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Read(bytes.NewReader(data))
		for i := 1; err == nil && i < len(p.Memory.Regions); i++ {
			if p.Memory.Regions[i].Start < p.Memory.Regions[i-1].End {
				t.Errorf("regions overlap: %+v", p.Memory.Regions)
			}
		}
	})
}

func TestHighAddressesOfA32BitProcess(t *testing.T) {
	w := newWriter()
	w.stream(streamSystem, uint16(0), make([]byte, 18), uint32(2))
	w.stream(streamThreads, uint32(1), uint32(7), make([]byte, 20), uint64(0xffffffff90007000), w.add([]byte("up")), w.add(context(0, 3)))
	p, err := Read(bytes.NewReader(w.data))
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Memory.Read(0x90007000, make([]byte, 2)); err != nil {
		t.Error(err)
	}
}
