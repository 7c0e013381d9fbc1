package tombstone

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// maxSize is many times the size of a tombstone with a thousand threads.
	maxSize = 64 << 20
	// maxRecords counts threads, frames, mappings and so on, which take more memory than file.
	maxRecords = 1 << 20
	// maxDamagedThreads is how many get a notice. Each stack also says why it ends.
	maxDamagedThreads = 8
)

// The fields of the message Tombstone in debuggerd's tombstone.proto. Those of
// the inner messages are named where they are read.
const (
	archField        = 1
	fingerprintField = 2
	revisionField    = 3
	timestampField   = 4
	pidField         = 5
	tidField         = 6
	uidField         = 7
	selinuxField     = 8
	commandField     = 9
	signalField      = 10
	abortField       = 14
	causesField      = 15
	threadsField     = 16
	mapsField        = 17
	logsField        = 18
	filesField       = 19
	uptimeField      = 20
	detailsField     = 21
	guestsField      = 25
)

// Is reports whether a file starts as a protobuf tombstone. The format has no
// magic number, but always opens with the build's fingerprint and the time.
func Is(head []byte) bool {
	m := message(head)
	fingerprint, timestamp := m.text(fingerprintField), m.text(timestampField)
	return len(head) > 0 && (head[0]>>3 == archField || head[0]>>3 == fingerprintField) &&
		fingerprint != "" && report.Printable(fingerprint) == fingerprint && len(timestamp) > 10 && timestamp[4] == '-'
}

type reader struct {
	*Tombstone
	digits  int // in an address
	records int
}

// Read decodes a protobuf tombstone, as far as it is whole.
func Read(file blob.Reader) (*Tombstone, error) {
	if file.Size() > maxSize {
		return nil, fmt.Errorf("a tombstone larger than the limit of %d MiB", maxSize>>20)
	}
	data, err := blob.ReadUpTo(file, 0, maxSize)
	if err != nil {
		return nil, err
	}
	m, r := message(data), &reader{Tombstone: &Tombstone{}}
	r.process(m)
	for entry, whole := range r.each(m, threadsField) {
		r.thread(entry.get(2).bytes, whole, "")
	}
	crashed := m.int(tidField)
	sort.SliceStable(r.Stacks, func(i, j int) bool { return r.Stacks[i].ID < r.Stacks[j].ID })
	if i := slices.IndexFunc(r.Stacks, func(s Stack) bool { return s.ID == crashed }); i >= 0 {
		first := r.Stacks[i]
		first.Crashed = true
		r.Stacks = slices.Insert(slices.Delete(r.Stacks, i, i+1), 0, first)
	} else {
		r.Problems = append(r.Problems, fmt.Sprintf("the thread that crashed, %d, is not in the tombstone", crashed))
	}
	r.causes(m)
	for entry, whole := range r.each(m, guestsField) {
		r.thread(entry.get(2).bytes, whole, "translated code")
	}
	r.describeThreads(m, crashed)
	r.maps(m)
	r.filesAndLogs(m)
	r.checkEnd(m)
	switch {
	case r.records > maxRecords:
		return nil, fmt.Errorf("a tombstone with more than the limit of %d records", maxRecords)
	case r.Signal == nil && len(r.Stacks) == 0:
		return nil, errors.New("a tombstone that is cut off or damaged before its signal and threads")
	}
	return r.Tombstone, nil
}

// each is [message.each] within the limit on records.
func (r *reader) each(m message, number protowire.Number) func(func(message, bool) bool) {
	return func(yield func(message, bool) bool) {
		for inner, whole := range m.each(number) {
			r.records++
			if r.records > maxRecords || !yield(inner, whole) {
				return
			}
		}
	}
}

func (r *reader) process(m message) {
	if abis := [...]string{"arm", "arm64", "x86", "x86_64", "riscv64"}; m.uint(archField) < uint64(len(abis)) {
		r.ABI = abis[m.uint(archField)]
	}
	_, wordSize := r.Arch()
	r.digits, r.PID, r.AbortMessage = 2*cmp.Or(wordSize, 8), m.int(pidField), m.text(abortField)
	var words []string
	for word := range r.each(m, commandField) {
		words = append(words, string(word))
	}
	r.Process, r.Command = m.text(commandField), strings.Join(words, " ")
	r.Printf(Device, "Build fingerprint: '%s'\nRevision: '%s'\nABI: '%s'\nTimestamp: %s\nProcess uptime: %ds\nuid: %d\nSELinux label: %s",
		m.text(fingerprintField), m.text(revisionField), r.ABI, m.text(timestampField), m.int(uptimeField), m.int(uidField),
		strings.TrimRight(m.text(selinuxField), "\x00"))
	for detail := range r.each(m, detailsField) {
		r.Printf(Device, "Extra crash detail: %s: %q", detail.text(1), detail.text(2))
	}
	const number, code, hasSender, senderPID, hasAddress, address = 1, 3, 5, 7, 8, 9
	if f := m.get(signalField); f.bytes != nil && !f.broken {
		s := f.bytes
		r.Signal = &dump.Signal{
			Number: int(s.int(number)), HasInfo: true, Code: int(s.int(code)), Address: cpu.Addr(s.uint(address)),
			SenderPID: s.int(senderPID), HasSender: s.uint(hasSender) != 0,
		}
		r.HasAddress = s.uint(hasAddress) != 0
	}
}

func (r *reader) thread(m message, whole bool, label string) {
	const id, name, backtrace = 1, 2, 4
	s := Stack{Thread: report.Thread{ID: m.int(id), Name: m.text(name), Label: label}}
	if s.ID == 0 {
		r.problem("a thread is damaged")
		return
	}
	// The memory near the registers follows the frames.
	if !r.calls(&s, m, backtrace) || (!whole || !m.whole()) && m.get(backtrace+1).number == 0 {
		s.End = report.EndNoMemory
		r.problem(fmt.Sprintf("the stack of thread %d is cut off or damaged", s.ID))
	}
	r.Stacks = append(r.Stacks, s)
}

// problem names a damaged thread, unless enough are named already.
func (r *reader) problem(text string) {
	if len(r.Problems) < maxDamagedThreads && !slices.Contains(r.Problems, text) {
		r.Problems = append(r.Problems, text)
	}
}

// calls reads a backtrace up to its first broken frame, and reports whether it has none.
func (r *reader) calls(s *Stack, m message, number protowire.Number) bool {
	const relPC, pc, function, file, mapOffset, buildID = 1, 2, 4, 6, 7, 8
	for f, whole := range r.each(m, number) {
		if !whole {
			return false
		}
		s.Calls = append(s.Calls, Call{
			PC: f.uint(pc), RelPC: f.uint(relPC), Function: f.text(function), Mapping: f.text(file), MapOffset: f.uint(mapOffset), BuildID: f.text(buildID),
		})
	}
	return true
}

func (r *reader) causes(m message) {
	const sentence, memoryError, heap, allocator, freer = 1, 2, 3, 3, 5
	for cause := range r.each(m, causesField) {
		r.Causes = append(r.Causes, cause.text(sentence))
		object := cause.get(memoryError).bytes.get(heap).bytes
		// Each thread's id is followed by its backtrace.
		for _, thread := range []protowire.Number{freer, allocator} {
			s := HeapStack(thread == freer, object.int(thread))
			if !r.calls(&s, object, thread+1) {
				s.End = report.EndNoMemory
			}
			if len(s.Calls) > 0 {
				r.Stacks = append(r.Stacks, s)
			}
		}
	}
}

// describeThreads writes out registers and memory, first those of the crashed thread.
func (r *reader) describeThreads(m message, crashed int64) {
	const id, name, registers, memory, notes = 1, 2, 3, 5, 7
	for _, first := range []bool{true, false} {
		for entry := range r.each(m, threadsField) {
			t := entry.get(2).bytes
			tid := t.int(id)
			if (tid == crashed) != first {
				continue
			}
			heading := fmt.Sprintf("thread %d (%s)", tid, t.text(name))
			var rows []byte
			count := 0
			for register, whole := range r.each(t, registers) {
				if count%4 == 0 {
					rows = append(rows, '\n')
				}
				count++
				if whole {
					rows = fmt.Appendf(rows, "  %-3s %0*x", register.text(1), r.digits, register.uint(2))
				}
			}
			r.Printf(Registers, "\n%s%s", heading, rows)
			for note := range r.each(t, notes) {
				r.Printf(Device, "Note on thread %d: %s", tid, string(note))
			}
			for near := range r.each(t, memory) {
				r.memory(tid, near)
			}
		}
	}
}

func (r *reader) memory(thread int64, m message) {
	const register, mapping, start, content = 1, 2, 3, 4
	r.Printf(Memory, "\nthread %d, near %s  %s", thread, m.text(register), m.text(mapping))
	address := m.uint(start)
	for row := range slices.Chunk(m.get(content).bytes, report.MemoryRowSize) {
		r.records++
		if r.records > maxRecords {
			return
		}
		var words []byte
		for word := range slices.Chunk([]byte(row), r.digits/2) {
			word = slices.Clone(word)
			slices.Reverse(word)
			words = fmt.Appendf(words, " %x", word)
		}
		letters := bytes.Clone(row)
		for i, b := range letters {
			if b < ' ' || b > '~' {
				letters[i] = '.'
			}
		}
		r.Printf(Memory, "  %0*x%s  %s", r.digits, address, words, letters)
		address += report.MemoryRowSize
	}
}

func (r *reader) maps(m message) {
	const start, end, offset, readable, name = 1, 2, 3, 4, 7
	for mapping, whole := range r.each(m, mapsField) {
		if !whole {
			continue
		}
		rights, mark := []byte("rwx"), ""
		for i := range rights {
			if mapping.uint(readable+protowire.Number(i)) == 0 {
				rights[i] = '-'
			}
		}
		const tagBits = 0xff << 56
		if r.HasAddress && uint64(r.Signal.Address)&^tagBits-mapping.uint(start) < mapping.uint(end)-mapping.uint(start) {
			mark = "  <- the fault"
		}
		r.Printf(Maps, "%0*x-%0*x %s %8x  %s%s", r.digits, mapping.uint(start), r.digits, mapping.uint(end), rights, mapping.uint(offset), mapping.text(name), mark)
	}
}

func (r *reader) filesAndLogs(m message) {
	const descriptor, path, owner = 1, 2, 3
	for file := range r.each(m, filesField) {
		r.Printf(OpenFiles, "fd %d: %s (%s)", file.int(descriptor), file.text(path), cmp.Or(file.text(owner), "unowned"))
	}
	const name, lines = 1, 2
	const time, pid, tid, priority, tag, text = 1, 2, 3, 4, 5, 6
	for buffer := range r.each(m, logsField) {
		r.Printf(Log, "--------- log %s", buffer.text(name))
		for l := range r.each(buffer, lines) {
			r.Printf(Log, "%s %5d %5d %c %s: %s", l.text(time), l.int(pid), l.int(tid), "??VDIWEFS?"[min(l.uint(priority), 9)], l.text(tag), l.text(text))
		}
	}
}

// checkEnd names what a cut has cost. Fields are written in the order of their numbers.
func (r *reader) checkEnd(m message) {
	var last protowire.Number
	for f := range m.fields {
		last = cmp.Or(f.number, last)
	}
	if m.whole() && m.get(mapsField).number != 0 {
		return
	}
	lost := []string{"threads", "memory map", "log", "open files"}[min(max(last-threadsField, 0), filesField-threadsField):]
	r.Problems = append(r.Problems, "the tombstone is cut off or damaged, and may lack all or some of its "+strings.Join(lost, ", "))
}
