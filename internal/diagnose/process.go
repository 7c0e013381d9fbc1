package diagnose

import (
	stdelf "debug/elf"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cpu"
)

// maxMessage is the most that is quoted of a process's message.
const maxMessage = 2048

// process is the evidence that the rules share.
type process struct {
	*dump.Process
	modules *module.Set
	reader  *cpu.Reader
	stacks  []unwind.Stack
	// top and named are the innermost frames of the crashed thread: as they
	// were unwound, and as the report has them.
	top   []unwind.Frame
	named []report.Frame
	// threadPointer is the crashed thread's, or 0.
	threadPointer cpu.Addr
}

// FromProcess draws findings from a dump, the stack of each of its threads,
// and the report on them. They include those of [FromReport].
func FromProcess(d *dump.Process, modules *module.Set, stacks []unwind.Stack, r *report.Report) []report.Finding {
	p := &process{Process: d, modules: modules, reader: cpu.NewReader(d.Arch, modules), stacks: stacks, named: crashedFrames(r)}
	if i := slices.IndexFunc(d.Threads, func(t dump.Thread) bool { return t.Crashed }); i >= 0 {
		p.top, p.threadPointer = topOf(stacks[i]), d.Threads[i].Pointer
	}
	if d.Foreign {
		return append(fromFault(d.Fault, p.named), fromCalls(p.named)...)
	}
	if d.Signal == nil || len(p.top) == 0 {
		return p.mutexWaits()
	}
	return slices.Concat(p.sender(), p.fault(), p.lastWords(), p.mutexWaits())
}

func topOf(stack unwind.Stack) []unwind.Frame {
	return stack.Frames[:min(len(stack.Frames), TopFrames)]
}

// lastWords finds out why a process ended itself.
func (p *process) lastWords() []report.Finding {
	// A runtime's abort may also be a trap, or a deliberate fault.
	rules := []func() []report.Finding{p.rustPanic}
	if p.Signal.Number == dump.SIGABRT && p.sender() == nil {
		rules = []func() []report.Finding{p.abortMessage, p.rustPanic, p.goPanic, p.exception}
	}
	for _, rule := range rules {
		if findings := rule(); findings != nil {
			return findings
		}
	}
	return fromCalls(p.named)
}

// word reads the nth word from an address. Memory that is missing reads as a
// null pointer, which no rule takes for evidence.
func (p *process) word(addr cpu.Addr, n int) cpu.Addr {
	value, _ := p.reader.Word(addr + p.Arch.Words(n))
	return cpu.Addr(value)
}

// int32 reads a C int, or gives -1, which no rule takes for evidence.
func (p *process) int32(addr cpu.Addr) int64 {
	value, err := p.reader.Uint(addr, 4)
	if err != nil {
		return -1
	}
	return int64(int32(value))
}

// text reads a string of a known length, or returns "" if that is not text.
func (p *process) text(addr, length cpu.Addr) string {
	const maxPlausible = 1 << 24
	data := make([]byte, min(length, maxMessage))
	if length > maxPlausible || p.reader.Read(addr, data) != nil {
		return ""
	}
	if length > maxMessage {
		return ifText(strings.ToValidUTF8(string(data), "") + "...")
	}
	return ifText(string(data))
}

func ifText(s string) string {
	if !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) && r != '\x1b' }) {
		return ""
	}
	return s
}

func (p *process) sp(frame *unwind.Frame) cpu.Addr {
	regs := frame.Regs.Unpack()
	sp, _ := regs.Get(p.Arch.SP)
	return cpu.Addr(sp)
}

func (p *process) writable(addr cpu.Addr) bool {
	region := p.Memory.Region(addr)
	return region != nil && region.Access&stdelf.PF_W != 0
}

// symbolAt returns the linker's name for what starts at an address, or "".
func (p *process) symbolAt(addr cpu.Addr) string {
	if m := p.modules.At(addr); m != nil {
		if symbol, ok := m.SymbolAt(addr); ok && m.Addr(symbol.Addr) == addr {
			name, _, _ := strings.Cut(symbol.Name, "@")
			return name
		}
	}
	return ""
}

// addressOf returns the address of a symbol, or 0. m may be nil.
func addressOf(m *module.Module, name string) cpu.Addr {
	if m != nil && m.Symbols() != nil {
		if symbol, ok := m.Symbols().Named(name); ok {
			return m.Addr(symbol.Addr)
		}
	}
	return 0
}

// moduleWhere returns the first module that passes a test, or nil.
func (p *process) moduleWhere(test func(*module.Module) bool) *module.Module {
	if i := slices.IndexFunc(p.modules.Modules, test); i >= 0 {
		return p.modules.Modules[i]
	}
	return nil
}

// calls reports whether the name of one of the crashed thread's top functions has a part.
func (p *process) calls(part string) bool {
	return slices.ContainsFunc(p.named, func(f report.Frame) bool { return strings.Contains(f.Function, part) })
}
