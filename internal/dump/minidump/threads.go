package minidump

import (
	"slices"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

func (r *reader) readThreads() {
	// Breakpad names the thread that only wrote the dump.
	info := r.stream(streamBreakpad, "Breakpad information")
	hasWriter, writer := info.U32()&1 != 0, int64(info.U32())
	for c := range r.list("list of threads", r.streams[streamThreads], 48) {
		t := dump.Thread{ID: int64(c.U32())}
		c.Skip(20) // scheduling, and its environment block
		r.stacks = append(r.stacks, r.storedRegion(c.U64(), readLocation(c)))
		r.readContext(&t, readLocation(c))
		if !hasWriter || t.ID != writer {
			r.Threads = append(r.Threads, t)
		}
	}
}

func (r *reader) readThreadNames() {
	names := map[int64]string{}
	for c := range r.list("names of threads", r.streams[streamThreadNames], 12) {
		id := int64(c.U32())
		names[id] = r.wideString("names of threads", c.U64())
	}
	for i := range r.Threads {
		r.Threads[i].Name = names[r.Threads[i].ID]
	}
}

// readException puts the crashed thread first, with its registers at the fault
// in place of those in the crash handler.
func (r *reader) readException() {
	c := r.stream(streamException, "exception")
	crashed := dump.Thread{ID: int64(c.U32()), Crashed: true}
	c.Skip(4)
	e := exception{code: c.U32(), flags: c.U32()}
	c.Skip(8) // a nested record
	e.address = cpu.Addr(r.Arch.Wrap(c.U64()))
	count := c.U32()
	c.Skip(4)
	for i := range uint32(15) {
		if parameter := r.Arch.Wrap(c.U64()); i < count {
			e.parameters = append(e.parameters, parameter)
		}
	}
	context := readLocation(&c)
	if c.Err() != nil {
		return
	}
	if i := slices.IndexFunc(r.Threads, func(t dump.Thread) bool { return t.ID == crashed.ID }); i >= 0 {
		crashed.Regs = r.Threads[i].Regs
		r.Threads = slices.Delete(r.Threads, i, i+1)
	}
	r.readContext(&crashed, context)
	r.Threads = slices.Insert(r.Threads, 0, crashed)
	r.describe(e)
}
