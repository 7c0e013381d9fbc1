package value

import (
	stdelf "debug/elf"
	"errors"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/unwind/cpu"
)

// maxLinks bounds the walk of one of the loader's lists.
const maxLinks = 1 << 16

var (
	errNoThreadPointer = errors.New("the dump does not record where this thread's thread-local storage is")
	errNoTLSLayout     = errors.New("finding a library's thread-local storage takes the files of glibc 2.34 or later and its loader")
	errTLSUnused       = errors.New("this thread has not used the library's thread-local storage yet")
)

// threadLocal returns the address of an offset into the thread's block for the frame's module.
func (f *Frame) threadLocal(offset uint64) (uint64, error) {
	thread, err := f.Process.threadPointer(f.Thread)
	if err != nil {
		return 0, err
	}
	find := f.Process.libraryBlock
	if f.Module.Role == dump.Executable {
		find = f.Process.executableBlock
	}
	block, err := find(f.Module, thread)
	return block + offset, err
}

// isX86 machines keep thread-local blocks below the thread pointer, and the others above.
func (p *Process) isX86() bool {
	return p.Memory.Machine == stdelf.EM_X86_64 || p.Memory.Machine == stdelf.EM_386
}

// executableBlock follows from the ABI, whatever the C library.
func (p *Process) executableBlock(m *module.Module, thread uint64) (uint64, error) {
	segment := m.Debug.File.Segment(stdelf.PT_TLS)
	if segment == nil {
		return 0, errBadType
	}
	start, mask := uint64(segment.Addr), max(segment.Align, 1)-1
	if p.isX86() {
		end := thread - segment.MemSize
		return end - (end-start)&mask, nil
	}
	after := thread + uint64(p.Memory.Words(2))
	return after + (start-after)&mask, nil
}

// libraryBlock looks in the loader's records.
func (p *Process) libraryBlock(m *module.Module, thread uint64) (uint64, error) {
	g := glibc{Process: p}
	word := uint64(p.Memory.WordSize)
	link := g.word(g.symbol("_r_debug") + word)
	for i := 0; g.err == nil && g.word(link) != uint64(m.Bias); i++ {
		if link = g.word(link + 3*word); link == 0 || i == maxLinks {
			return 0, errNoTLSLayout
		}
	}
	// A library that was there from the start has a fixed distance from the thread pointer.
	switch distance := g.field(link, "link_map_l_tls_offset"); {
	case distance == 0 || distance >= p.Memory.Wrap(^uint64(1)):
		return g.allocatedBlock(g.field(link, "link_map_l_tls_modid"), thread)
	case p.isX86():
		return thread - distance, g.err
	default:
		return thread + distance, g.err
	}
}

// glibc reads the C library's records by the layouts that it publishes for
// debuggers. It keeps its first error.
type glibc struct {
	*Process
	err error
}

// allocatedBlock looks in the thread's vector of blocks, which is brought up to date only on use.
func (g *glibc) allocatedBlock(id, thread uint64) (uint64, error) {
	word := uint64(g.Memory.WordSize)
	list, index := g.field(g.symbol("_rtld_global"), "rtld_global__dl_tls_dtv_slotinfo_list"), id
	for i := 0; i < maxLinks && g.err == nil && index >= g.word(list); i++ {
		list, index = g.word(list+word), index-g.word(list)
	}
	loadedIn := g.word(list + 2*word*(1+index))
	if g.isX86() {
		thread += word
	}
	vector := g.word(thread)
	if g.word(vector) >= loadedIn {
		if block := g.word(vector + 2*word*id); block != 0 && block&1 == 0 {
			return block, g.err
		}
	}
	g.fail(errTLSUnused)
	return 0, g.err
}

func (g *glibc) fail(err error) {
	if g.err == nil {
		g.err = err
	}
}

func (g *glibc) uint(addr uint64, size int) uint64 {
	n, err := g.Memory.Uint(cpu.Addr(addr), size)
	if err != nil {
		g.fail(&MemoryError{cpu.Addr(addr), err})
	}
	return n
}

func (g *glibc) word(addr uint64) uint64 { return g.uint(addr, g.Memory.WordSize) }

// offset reads a member's description, which is three numbers: bits, count and offset.
func (g *glibc) offset(name string) uint64 { return g.uint(g.symbol("_thread_db_"+name)+8, 4) }

func (g *glibc) field(record uint64, name string) uint64 { return g.word(record + g.offset(name)) }

func (g *glibc) symbol(name string) uint64 {
	addr, seen := g.runtimeSymbols[name]
	for _, m := range g.Modules.Modules {
		if seen || m.Code == nil || m.Role != dump.Loader && m.Code.File.SharedName() != "libc.so.6" || m.Symbols() == nil {
			continue
		}
		if symbol, ok := m.Symbols().Named(name); ok {
			addr = m.Addr(symbol.Addr)
		}
	}
	g.runtimeSymbols[name] = addr
	if addr == 0 {
		g.fail(errNoTLSLayout)
	}
	return uint64(addr)
}

// threadPointer returns what the dump records, or else finds the thread in
// glibc's lists: cores of 32-bit ARM and from qemu have no thread pointer.
func (p *Process) threadPointer(thread *dump.Thread) (uint64, error) {
	if thread == nil {
		return 0, errNoThreadPointer
	}
	if thread.Pointer != 0 {
		return uint64(thread.Pointer), nil
	}
	g := glibc{Process: p}
	for _, list := range []string{"rtld_global__dl_stack_user", "rtld_global__dl_stack_used"} {
		head := g.symbol("_rtld_global") + g.offset(list)
		for i, link := 0, g.word(head); link != head && i < maxLinks && g.err == nil; i, link = i+1, g.word(link) {
			record := link - g.offset("pthread_list")
			if int64(g.uint(record+g.offset("pthread_tid"), 4)) != thread.ID {
				continue
			}
			if !p.isX86() {
				record += g.uint(g.symbol("_thread_db_sizeof_pthread"), 4)
			}
			return record, g.err
		}
	}
	return 0, errNoThreadPointer
}
