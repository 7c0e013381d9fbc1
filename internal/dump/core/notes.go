package core

import (
	stdelf "debug/elf"
	"fmt"
	"strings"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

// Note types (NT_).
const (
	noteThread      = 1
	noteFloats      = 2
	noteProcess     = 3
	noteAuxVector   = 6
	noteSegments    = 0x200
	noteXSAVE       = 0x202
	noteVFP         = 0x400
	noteARMTLS      = 0x401
	noteFXSAVE      = 0x46e62b7f
	notePointerMask = 0x406
	noteSignal      = 0x53494749
	noteFiles       = 0x46494c45
)

// Keys of the auxiliary vector (AT_).
const (
	auxProgramHeaders = 3
	auxLoader         = 7
	auxEntry          = 9
	auxExecName       = 31
	auxVDSO           = 33
)

// mapping is an entry of NT_FILE.
type mapping struct {
	start, end cpu.Addr
	offset     uint64
	path       string
}

func (r *reader) readNote(note elf.Note) {
	if note.Owner != "CORE" && note.Owner != "LINUX" {
		return
	}
	c := cursor.New(fmt.Sprintf("note %#x", note.Type), note.Data, 0, r.Arch.Order)
	switch word := r.Arch.WordSize; note.Type {
	case noteThread:
		r.readThread(&c)
	case noteFloats, noteFXSAVE, noteXSAVE, noteVFP, noteARMTLS, noteSegments:
		if len(r.Threads) > 0 {
			r.addToThread(&r.Threads[len(r.Threads)-1], note, &c)
		}
	case noteProcess:
		r.readProcess(&c)
	case noteSignal:
		r.readSignal(&c)
	case noteFiles:
		r.readFiles(&c)
	case noteAuxVector:
		for c.Len() >= 2*word {
			key := c.Uint(word)
			r.aux[key] = c.Uint(word)
		}
	case notePointerMask:
		c.Skip(8) // the mask for data pointers
		if signature := c.U64(); signature != 0 {
			r.Arch.CodeMask = r.Arch.DataMask &^ (signature | 1<<55)
		}
	}
	if c.Err() != nil && len(r.Problems) == 0 {
		r.Problems = append(r.Problems, "the core dump is damaged: "+c.Err().Error())
	}
}

// readThread reads an elf_prstatus. The thread that took the signal comes first.
func (r *reader) readThread(c *cursor.Cursor) {
	word := uint64(r.Arch.WordSize)
	c.Skip(12) // pr_info
	signal := int(c.U16())
	c.Skip(2 + 2*word) // padding and signal sets
	thread := dump.Thread{ID: int64(c.U32())}
	c.Skip(12 + 8*word) // more ids, and times
	saved := c.Bytes(uint64(len(r.Arch.ThreadState)) * word)
	if c.Err() != nil {
		return
	}
	thread.Regs, _ = r.Arch.Decode(saved, r.Arch.ThreadState)
	// Segment registers follow the general ones.
	switch rest := *c; r.Arch.Machine {
	case stdelf.EM_X86_64:
		rest.Skip(8) // ss
		thread.Pointer = cpu.Addr(rest.U64())
	case stdelf.EM_386:
		const gs = 10
		r.threadSegment = r.Arch.Order.Uint32(saved[4*gs:]) & 0xffff >> 3
	default:
	}
	if len(r.Threads) == 0 && signal != 0 {
		thread.Crashed, r.Signal = true, &dump.Signal{Number: signal}
	}
	r.Threads = append(r.Threads, thread)
}

// addToThread reads one of the notes that follow a thread's own.
func (r *reader) addToThread(thread *dump.Thread, note elf.Note, c *cursor.Cursor) {
	switch {
	case note.Type == noteARMTLS:
		thread.Pointer = cpu.Addr(c.Uint(r.Arch.WordSize))
	case note.Type == noteSegments:
		for ; c.Len() >= 16; c.Skip(8) { // struct user_desc
			if number, base := c.U32(), c.U32(); number == r.threadSegment {
				thread.Pointer = cpu.Addr(base)
			}
		}
	case note.Type == noteFloats && r.Arch.Machine == stdelf.EM_ARM: // the FPA's, which nothing uses
	case len(note.Data) > len(thread.Vectors): // each of x86's areas has all that the smaller ones have
		thread.Vectors = dump.NewVectors(note.Data)
		thread.Vectors.CopyPreserved(r.Arch, &thread.Regs)
	}
}

// readProcess reads an elf_prpsinfo from its end, as the size of its user ids varies.
func (r *reader) readProcess(c *cursor.Cursor) {
	const ids, name, arguments = 16, 16, 80
	c.Skip(uint64(max(c.Len()-ids-name-arguments, 0)))
	r.PID = int64(c.U32())
	c.Skip(ids - 4)
	r.Program, r.Command = c.Padded(name), strings.TrimRight(c.Padded(arguments), " ")
}

// readSignal reads a siginfo_t. gcore writes one for every thread.
func (r *reader) readSignal(c *cursor.Cursor) {
	s := r.Signal
	if s == nil || len(r.Threads) != 1 || int(c.U32()) != s.Number {
		return
	}
	c.Skip(4) // si_errno
	s.Code = int(c.Int(4))
	c.Align(uint64(r.Arch.WordSize))
	if s.Code <= 0 {
		s.SenderPID = c.Int(4)
	} else {
		s.Address = cpu.Addr(c.Uint(r.Arch.WordSize))
	}
	s.HasInfo = c.Err() == nil
	s.HasSender = s.HasInfo && s.Code <= 0
}

func (r *reader) readFiles(c *cursor.Cursor) {
	word := r.Arch.WordSize
	count, pageSize := c.Uint(word), c.Uint(word)
	if count > uint64(c.Len()/(3*word)) {
		c.Fail("%d mapped files do not fit", count)
		return
	}
	r.mappings = make([]mapping, count)
	for i := range r.mappings {
		r.mappings[i] = mapping{start: cpu.Addr(c.Uint(word)), end: cpu.Addr(c.Uint(word)), offset: c.Uint(word) * pageSize}
	}
	for i := range r.mappings {
		r.mappings[i].path = strings.TrimSuffix(c.CString(), " (deleted)")
	}
}
