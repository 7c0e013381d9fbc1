package diagnose

import (
	"cmp"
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
	// exceptionReach is how much of the stack, and of thread-local storage, is searched for a pointer to an exception.
	exceptionReach = 16 << 10
	// maxCandidates bounds the pointers that are followed: each may cost a read.
	maxCandidates = 128
	// maxUses is more than an exception ever has of owners or handlers.
	maxUses = 1024
)

// exceptionLayout places the parts of a __cxa_exception by their distance from
// its _Unwind_Exception, which starts with the class signature.
type exceptionLayout struct {
	references, typeInfo, handlers, catchTable, caught, object int64
}

func (p *process) exceptionLayout() exceptionLayout {
	switch p.Arch.Machine {
	case stdelf.EM_386:
		return exceptionLayout{references: -64, typeInfo: -48, handlers: -28, catchTable: -16, caught: -8, object: 32}
	case stdelf.EM_ARM:
		return exceptionLayout{references: -40, typeInfo: -32, handlers: -12, catchTable: 44, caught: 36, object: 88}
	default:
		return exceptionLayout{references: -96, typeInfo: -80, handlers: -40, catchTable: -24, caught: -8, object: 32}
	}
}

func isCXXRuntime(m *module.Module) bool {
	return m != nil && (strings.HasPrefix(m.Name, "libstdc++") || strings.HasPrefix(m.Name, "libc++"))
}

// exception finds the C++ exception that the crashed thread has in hand. The runtime's list of caught ones
// starts in thread-local storage, and its frames keep pointers in registers that end up on the stack.
func (p *process) exception() []report.Finding {
	if p.moduleWhere(isCXXRuntime) == nil && !p.calls("terminate") || p.calls("__cxa_pure_virtual") {
		return nil
	}
	var headers []cpu.Addr
	if p.threadPointer != 0 {
		step := -1 // x86 keeps thread-local storage below the pointer
		if p.Arch.Machine == stdelf.EM_AARCH64 || p.Arch.Machine == stdelf.EM_ARM {
			step = 1
		}
		for _, caught := range p.heapPointers(p.threadPointer, step) {
			headers = append(headers, caught-cpu.Addr(p.exceptionLayout().typeInfo))
		}
	}
	headers = append(headers, p.heapPointers(p.sp(&p.top[0]), 1)...)
	p.Memory.Prefetch(headers, uint64(p.Arch.WordSize))
	for _, header := range headers {
		if findings := p.exceptionAt(header); findings != nil {
			return findings
		}
	}
	return nil
}

// heapPointers returns the words near an address, upwards or downwards from it, that may point at an exception.
func (p *process) heapPointers(from cpu.Addr, step int) []cpu.Addr {
	var pointers []cpu.Addr
	region, seen := p.Memory.Region(from), map[cpu.Addr]bool{}
	for n := 0; n < exceptionReach/p.Arch.WordSize && len(pointers) < maxCandidates; n++ {
		at := from + p.Arch.Words(n*step)
		if region == nil || at < region.Start || at >= region.End {
			break
		}
		to := p.word(at, 0)
		if to%8 == 0 && p.writable(to) && to-from >= exceptionReach && p.modules.At(to) == nil && !seen[to] {
			seen[to], pointers = true, append(pointers, to)
		}
	}
	return pointers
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
	// Where std::exception is not the object's first base, the handler that caught it as one knows its place.
	message := cmp.Or(p.exceptionMessage(primary+cpu.Addr(layout.object)), p.exceptionMessage(p.word(header+cpu.Addr(layout.caught), 0)))
	what := p.typeName(p.word(primary+cpu.Addr(layout.typeInfo), 0)) + message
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
		return "unknown type (its name is in a missing file)"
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
