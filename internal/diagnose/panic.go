package diagnose

import (
	stdelf "debug/elf"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// maxPayloadWords is more than the frame that holds a Rust panic's payload has.
	maxPayloadWords = 16
	// maxGoroutines bounds the search for a goroutine where no register names it.
	maxGoroutines = 1024
)

// rustPanic reads the payload, which is the only local of the closure in std's
// panic handler: a &'static str, or the String that the hook had formatted.
func (p *process) rustPanic() []report.Finding {
	if !p.calls("panicking") {
		return nil
	}
	for i := range p.top {
		frame := &p.top[i]
		m := p.modules.At(frame.LookupPC())
		if m == nil {
			continue
		}
		symbol, _ := m.SymbolAt(frame.LookupPC())
		if !strings.Contains(symbol.Name, "panic_handler") && !strings.Contains(symbol.Name, "begin_panic") {
			continue
		}
		sp := p.sp(frame)
		for n := 0; n < maxPayloadWords && sp+p.Arch.Words(n+1) < frame.CFA; n++ {
			if text := p.rustString(sp + p.Arch.Words(n)); text != "" {
				return found(report.RustPanic, "A Rust panic ended the process: %s", oneLine(text))
			}
		}
		break
	}
	return nil
}

// rustString reads a string at a place, in each order that compilers have given its fields.
func (p *process) rustString(at cpu.Addr) string {
	first, second, third := p.word(at, 0), p.word(at, 1), p.word(at, 2)
	switch {
	case p.readOnly(first):
		return p.text(first, second)
	case p.writable(first) && third <= second && second < first:
		return p.text(first, third)
	case p.writable(second) && third <= first && first < second:
		return p.text(second, third)
	default:
		return ""
	}
}

// goPanic reads the value of the panic that the crashed goroutine is in. By
// then the runtime has turned an error or a Stringer into its text.
func (p *process) goPanic() []report.Finding {
	regs := p.top[0].Regs.Unpack()
	current, _ := regs.Get(p.goRegister())
	// A g starts with its stack's bounds, two guards, its newest panic and defer, and its thread.
	thread := p.word(cpu.Addr(current), 6)
	for _, g := range p.goroutines() {
		low, high, panicking := p.word(g, 0), p.word(g, 1), p.word(g, 4)
		onStack := func(addr cpu.Addr) bool { return low <= addr && addr < high }
		running := thread != 0 && p.word(g, 6) == thread
		for i := range p.top {
			running = running || onStack(p.sp(&p.top[i]))
		}
		if !running || !onStack(panicking) {
			continue
		}
		if onStack(p.word(panicking, 0)) {
			panicking += p.Arch.Words(1) // older runtimes keep a pointer to arguments first
		}
		if text := p.goValue(p.word(panicking, 0), p.word(panicking, 1)); text != "" {
			return found(report.GoPanic, "A Go panic was not recovered: %s", oneLine(text))
		}
	}
	return nil
}

// goRegister holds the current g, except on i386.
func (p *process) goRegister() cpu.Reg {
	return p.Arch.Named(map[stdelf.Machine]string{stdelf.EM_X86_64: "r14", stdelf.EM_AARCH64: "x28", stdelf.EM_ARM: "r10"}[p.Arch.Machine])
}

// goroutines returns the addresses that may be the crashed goroutine's g.
func (p *process) goroutines() []cpu.Addr {
	var all []cpu.Addr
	m := p.modules.At(p.top[0].PC)
	if m == nil || m.Code == nil || m.Code.File.Section(".go.buildinfo") == nil {
		return nil
	}
	for i := range p.top {
		regs := p.top[i].Regs.Unpack()
		if g, ok := regs.Get(p.goRegister()); ok {
			all = append(all, cpu.Addr(g))
		}
	}
	if list := addressOf(m, "runtime.allgs"); list != 0 {
		for i := range int(min(p.word(list, 1), maxGoroutines)) {
			all = append(all, p.word(p.word(list, 0), i))
		}
	}
	return slices.Compact(all)
}

// goValue spells an interface that holds a string or an int.
func (p *process) goValue(typ, data cpu.Addr) string {
	const kindMask = 31
	kind, _ := p.reader.Uint(typ+p.Arch.Words(2)+7, 1)
	switch reflect.Kind(kind & kindMask) {
	case reflect.String:
		return p.text(p.word(data, 0), p.word(data, 1))
	case reflect.Int:
		if n, err := p.reader.Word(data); err == nil {
			unused := 64 - 8*p.Arch.WordSize
			return strconv.FormatInt(int64(n)<<unused>>unused, 10)
		}
	default:
	}
	return ""
}
