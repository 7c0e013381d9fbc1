package v8

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/unwind/cpu"
)

// nodeLayout reads the layout of the Node.js on PATH, wherever that keeps V8.
func nodeLayout(t testing.TB) *Layout {
	crashtest.Need(t, "node")
	const list = "[process.execPath, ...process.report.getReport().sharedObjects].join('\\n')"
	out, err := exec.Command("node", "-p", list).Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.Lines(string(out)) {
		raw, _ := os.ReadFile(strings.TrimSpace(path))
		if file, err := elf.Open(bytes.NewReader(raw), int64(len(raw))); err == nil && Has(file) {
			symbols, _ := file.Symbols()
			layout, err := ReadLayout(file, symbols)
			if err != nil {
				t.Skip("the Node.js on PATH has", err)
			}
			return layout
		}
	}
	t.Fatal("no module of Node.js has V8")
	return nil
}

const base = 0x10000

// image is a made-up heap.
type image struct {
	*Layout
	data []byte
}

func (m *image) put(object tagged, offset int, word tagged) {
	binary.LittleEndian.PutUint64(m.data[int(object.addr())-base+offset:], uint64(word))
}

func (m *image) alloc(size int) tagged {
	m.data = append(m.data, make([]byte, (size+15)&^15)...)
	return tagged(base + len(m.data) - (size+15)&^15 + 1)
}

func (m *image) object(kind, size int) tagged {
	shape, object := m.alloc(32), m.alloc(size)
	m.put(shape, m.constants["Map__instance_type"], tagged(kind))
	m.put(object, 0, shape)
	return object
}

func (m *image) string(text string) tagged {
	s := m.object(m.constants["OneByteStringTag"], 16+len(text))
	m.put(s, 8, tagged(len(text))<<32)
	copy(m.data[int(s.addr())-base+16:], text)
	return s
}

func (m *image) cons(first, second tagged, length int) tagged {
	s := m.object(m.constants["ConsStringTag"], 32)
	m.put(s, 8, tagged(length)<<32)
	m.put(s, 16, first)
	m.put(s, 24, second)
	return s
}

type anywhere Origin

func (a anywhere) Origin(cpu.Addr) Origin   { return Origin(a) }
func (anywhere) IsReturn(value uint64) bool { return value%3 == 0 }

func (m *image) process(origin Origin) *Process {
	return New(m.Layout, cpu.Bytes{Start: base, Data: m.data}, anywhere(origin))
}

func TestStringsAndLines(t *testing.T) {
	m := &image{Layout: nodeLayout(t)}
	circle := m.cons(0, 0, 5)
	m.put(circle, 16, circle)
	long := strings.Repeat("x", scanChunk-1) + "\r\nab\rcd\n" + strings.Repeat("y", 1000) + "HERE" + strings.Repeat("z", 1000)
	source, rope := m.string(long), m.cons(m.string("caf\xe9"), m.string("!"), 5)
	p := m.process(Builtin)
	for v, want := range map[tagged]string{
		circle: "<unreadable string>", rope: `"café!"`, source: `"` + long[:maxString] + `"...`, 0xdead0001: "<unreadable>", unreadable: "<unreadable>",
	} {
		if got := p.describe(v); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	s := &script{source: source, firstLine: 1, starts: []int{0}, length: len(long)}
	call := Call{script: s, offset: strings.Index(long, "HERE")}
	if call.Line, call.Column = p.locate(s, call.offset); call.Line != 4 || call.Column != 1001 {
		t.Errorf("at %d:%d, want 4:1001", call.Line, call.Column)
	}
	if first, lines := p.Source(call, 2); first != 2 || len(lines) != 3 || lines[0] != "ab" || !strings.Contains(lines[2], "yHEREz") || len(lines[2]) > maxLineLength+6 {
		t.Errorf("lines from %d: %q", first, lines)
	}
}

// FuzzFrame damages a small heap, and reads every kind of frame and table from it.
func FuzzFrame(f *testing.F) {
	m := &image{Layout: nodeLayout(f)}
	c := m.constants
	stack := m.alloc(128)
	function, shared, text := m.object(c["type_JSFunction"], 64), m.object(c["type_SharedFunctionInfo"], 64), m.object(c["type_Script"], 64)
	code, bytecode, array := m.object(c["type_Code"], 64), m.object(c["type_BytecodeArray"], 96), m.object(0, 160)
	stream := m.object(0, 128)
	m.put(stack, 64-8, function)
	m.put(stack, 64-16, function)
	m.put(stack, 64-24, 3)
	m.put(stack, 64-32, bytecode)
	m.put(function, c["JSFunction__shared"], shared)
	m.put(shared, c["SharedFunctionInfo__script"], text)
	m.put(shared, c["SharedFunctionInfo__name_or_scope_info"], m.string("f"))
	m.put(text, c["Script__source"], m.cons(m.string("(a, b)\n"), m.string("{}"), 9))
	m.put(bytecode, 8, 16<<32)
	m.put(bytecode, c["BytecodeArray__positions"], array)
	m.put(array, 8, 18<<32)
	for i := range 12 {
		m.put(array, 16+8*i, array)
	}
	m.put(stream, streamCode, code)
	m.put(code, c["Code__instruction_start"], tagged(stream.addr())+tagged(c["InstructionStream__instruction_start"]))
	m.put(code, c["Code__instruction_size"], 48)
	m.put(code, c["Code__source_position_table"], array)
	m.put(code, c["Code__deoptimization_data"], array)
	for tier := range 3 {
		m.data[int(code.addr())-base+c["Code__flags"]] = byte(c["CodeKindBaseline"] + tier)
		f.Add(bytes.Clone(m.data), tier == 2, tier == 1)
	}
	f.Fuzz(func(t *testing.T, data []byte, exact, newest bool) {
		layout := *m.Layout
		if newest {
			layout.Version = "13.6"
		}
		for _, origin := range []Origin{Builtin, Generated} {
			p := (&image{&layout, data}).process(origin)
			state := cpu.State{Site: cpu.Site{PC: stream.addr() + 40, Exact: exact}}
			state.Regs.Set(p.memory.SP, base)
			state.Regs.Set(p.memory.FP, base+64)
			var step cpu.Step
			if p.Step(&state, &step) == nil && (step.CFA <= base || len(p.Calls(&state)) == 0) {
				t.Errorf("a step to %#x has the calls %v", step.CFA, p.Calls(&state))
			}
			for _, call := range p.Calls(&state) {
				p.Source(call, 2)
			}
			p.Arguments(&state)
			p.Thrown(&state)
			p.property(function, "message")
			deoptimisation{&p.heap, array}.translatedPlaces(0)
		}
	})
}
