package core

import (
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
	noteProcess     = 3
	noteAuxVector   = 6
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
	if len(r.Threads) == 0 && signal != 0 {
		thread.Crashed, r.Signal = true, &dump.Signal{Number: signal}
	}
	r.Threads = append(r.Threads, thread)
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
