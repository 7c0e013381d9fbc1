package diagnose

import (
	stdelf "debug/elf"
	"encoding/binary"
	"strings"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// exceptionReach is how much of the stack is searched for a pointer to an exception.
	exceptionReach = 16 << 10
	// maxCandidates bounds the pointers that are followed: each may cost a read.
	maxCandidates = 128
	// maxUses is more than an exception ever has of owners or handlers.
	maxUses = 1024
)

// exceptionLayout places the parts of a __cxa_exception by their distance from
// its _Unwind_Exception, which starts with the class signature.
type exceptionLayout struct {
	references, typeInfo, handlers, catchTable, object int64
}

func (p *process) exceptionLayout() exceptionLayout {
	switch p.Arch.Machine {
	case stdelf.EM_386:
		return exceptionLayout{references: -64, typeInfo: -48, handlers: -28, catchTable: -16, object: 32}
	case stdelf.EM_ARM:
		return exceptionLayout{references: -40, typeInfo: -32, handlers: -12, catchTable: 44, object: 88}
	default:
		return exceptionLayout{references: -96, typeInfo: -80, handlers: -40, catchTable: -24, object: 32}
	}
}

func isCXXRuntime(m *module.Module) bool {
	return m != nil && (strings.HasPrefix(m.Name, "libstdc++") || strings.HasPrefix(m.Name, "libc++"))
}

// exception finds the C++ exception that the crashed thread has in hand.
// The runtime's frames keep pointers to it, in registers that end up on the stack.
func (p *process) exception() []report.Finding {
	if p.moduleWhere(isCXXRuntime) == nil && !p.calls("terminate") || p.calls("__cxa_pure_virtual") {
		return nil
	}
	sp := p.sp(&p.top[0])
	stack, tried := p.Memory.Region(sp), map[cpu.Addr]bool{}
	var headers []cpu.Addr
	for at := sp; stack != nil && at < min(sp+exceptionReach, stack.End) && len(tried) < maxCandidates; at += p.Arch.Words(1) {
		header := p.word(at, 0)
		if header%8 != 0 || tried[header] || !p.writable(header) || header-sp < exceptionReach || p.modules.At(header) != nil {
			continue
		}
		tried[header], headers = true, append(headers, header)
	}
	p.Memory.Prefetch(headers, uint64(p.Arch.WordSize))
	for _, header := range headers {
		if findings := p.exceptionAt(header); findings != nil {
			return findings
		}
	}
	return nil
}

func (p *process) exceptionAt(header cpu.Addr) []report.Finding {
	const gnu, gnuRethrown, clang = "GNUCC++\x00", "GNUCC++\x01", "CLNGC++\x00"
	class := make([]byte, 8)
	if p.reader.Read(header, class) != nil {
		return nil
	}
	if p.Arch.Machine != stdelf.EM_ARM { // elsewhere it is a number
		binary.BigEndian.PutUint64(class, p.Arch.Order.Uint64(class))
	}
	layout, primary := p.exceptionLayout(), header
	switch {
	case string(class) == gnuRethrown: // by rethrow_exception: it points at the object
		primary = p.word(header+cpu.Addr(layout.typeInfo), 0) - cpu.Addr(layout.object)
	case string(class) == clang && p.Arch.WordSize == 8:
		layout.references = -88
	case string(class) != gnu:
		return nil
	}
	// An exception that is over keeps its signature, but not its count of references.
	for _, count := range []int64{p.int32(primary + cpu.Addr(layout.references)), p.int32(header + cpu.Addr(layout.handlers))} {
		if count < 1 || count > maxUses {
			return nil
		}
	}
	what := p.typeName(p.word(primary+cpu.Addr(layout.typeInfo), 0)) + p.exceptionMessage(primary+cpu.Addr(layout.object))
	// The default terminate handler is the last to catch it, in order to print it.
	if p.calls("std::terminate") || p.calls("terminate_handler") || isCXXRuntime(p.modules.At(p.word(header+cpu.Addr(layout.catchTable), 0))) {
		return found(report.Uncaught, "An uncaught C++ exception led to std::terminate: %s", what)
	}
	return found(report.Handling, "The process aborted while it was handling a C++ exception: %s", what)
}

func (p *process) typeName(typeInfo cpu.Addr) string {
	name := strings.TrimPrefix(ifText(dump.String(p.modules, p.word(typeInfo, 1), maxMessage)), "*")
	if symbol, ok := strings.CutPrefix(p.symbolAt(typeInfo), "_ZTI"); ok && name == "" {
		name = symbol
	}
	if name == "" {
		return "a type whose name is in a missing file"
	}
	return strings.TrimPrefix(mangle.Demangle("_ZTS"+name), "typeinfo name for ")
}

// exceptionMessage reads the counted string of a std::runtime_error or
// std::logic_error, which follows its length, capacity and count of references.
func (p *process) exceptionMessage(object cpu.Addr) string {
	data := p.word(object, 1)
	length := p.word(data, -3)
	text := oneLine(p.text(data, length))
	if end, err := p.reader.Uint(data+length, 1); text == "" || err != nil || end != 0 || p.word(data, -2) < length {
		return ""
	}
	// A class that has a what() of its own may return something else.
	what := p.word(p.word(object, 0), 2) & cpu.Addr(p.Arch.CodeMask)
	if isCXXRuntime(p.modules.At(what)) || strings.HasPrefix(p.symbolAt(what), "_ZNKSt") {
		return ", what(): " + text
	}
	return ", with the message: " + text
}
