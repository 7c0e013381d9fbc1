package analysis

import (
	"bytes"
	"context"
	stdelf "debug/elf"
	"fmt"
	"reflect"
	"slices"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

const (
	// segmentTableHead holds the program headers of a process with 18,000 mappings.
	segmentTableHead = 1 << 20
	// maxNotesHead holds the notes of thousands of threads.
	maxNotesHead = 32 << 20
	// maxCompared is how many of the latest crashes a new one may be found to be a copy of.
	maxCompared = 256
)

// Dump describes one of the crashes that were added: a dump, a link or a saved report.
type Dump struct {
	// Name is the file's, after those of the archives that it came in.
	Name    string
	Program string
	PID     int64
	Threads int
	// Chosen marks the one that Report describes.
	Chosen bool
	// Combined marks the traces of a text taken together, which are listed one by one too.
	Combined bool
}

// candidate is a process from a dump, or else a finished report that was opened.
type candidate struct {
	dumpFile intake.File
	process  *dump.Process
	opened   *report.Report
	view     report.View
	// pasted is set where opened was read from text, and files can add to it.
	pasted *pasted
	// unread marks a compressed core of which only the notes have been read.
	unread bool
}

// Dumps lists the crashes in the order in which they were first added.
func (s *Session) Dumps() []Dump {
	dumps := make([]Dump, len(s.candidates))
	for i, c := range s.candidates {
		d := Dump{Name: c.dumpFile.Name, Chosen: c.process == s.process && c.opened == s.opened}
		d.Combined = c.pasted != nil && len(c.pasted.traces) > 1
		if c.opened != nil {
			d.Program, d.PID, d.Threads = c.opened.Program, c.opened.PID, len(c.opened.Threads)
		} else {
			d.Program, d.PID, d.Threads = c.process.Program, c.process.PID, len(c.process.Threads)
		}
		dumps[i] = d
	}
	return dumps
}

// Choose makes Report describe the crash at an index of Dumps.
func (s *Session) Choose(index int) error {
	if index < 0 || index >= len(s.candidates) {
		return fmt.Errorf("there is no dump %d among %d", index, len(s.candidates))
	}
	s.candidate, s.crash = s.candidates[index], nil
	return nil
}

// addCrash keeps a crash, and chooses it unless a better one came in the same Add.
func (s *Session) addCrash(c candidate) {
	skipped := max(len(s.candidates)-maxCompared, 0)
	if i := slices.IndexFunc(s.candidates[skipped:], c.same); i >= 0 {
		i += skipped
		// Of two copies of a dump, the first stays unless it would cost more to show.
		if old := s.candidates[i]; c.process != nil && (c.unread || !old.unread || old.process == s.process) {
			c = old
		}
		s.candidates[i] = c
	} else {
		s.candidates = append(s.candidates, c)
	}
	if c.rank() >= s.chosenRank {
		s.candidate, s.crash, s.chosenRank = c, nil, c.rank()
	}
}

// rank puts a dump before a log that came with it, and a file that was named before one that was found.
func (c candidate) rank() int {
	switch {
	case c.pasted == nil && !c.dumpFile.Member:
		return 2
	case c.process != nil:
		return 1
	default:
		return 0
	}
}

// addUnreadCore lists a compressed core by its notes, which the kernel writes
// first, so that only the chosen one of several is inflated.
func (s *Session) addUnreadCore(f intake.File) bool {
	head, _, _ := intake.Head(f, segmentTableHead)
	file, err := elf.Open(bytes.NewReader(head), int64(len(head)))
	if err != nil || len(head) < segmentTableHead {
		return false
	}
	notes := file.Segment(stdelf.PT_NOTE)
	if notes == nil || notes.Offset > maxNotesHead || notes.FileSize > maxNotesHead {
		return false
	}
	if end := int(notes.Offset) + int(notes.FileSize); end > len(head) {
		head, _, _ = intake.Head(f, end)
	}
	c, err := s.readCore(intake.File{Data: bytes.NewReader(head)})
	if err == nil {
		s.addCrash(candidate{dumpFile: f, process: c.process, unread: true})
	}
	return err == nil
}

func (s *Session) readChosen(ctx context.Context) error {
	if !s.unread {
		return nil
	}
	var whole candidate
	f, err := s.inflater.File(ctx, s.dumpFile)
	if err == nil {
		whole, err = s.readCore(f)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	if f.Cut {
		whole.process.Problems = append(whole.process.Problems, cutStream)
	}
	if i := slices.IndexFunc(s.candidates, func(c candidate) bool { return c.process == s.process }); i >= 0 {
		s.candidates[i] = whole
	}
	s.candidate = whole
	return nil
}

func (c candidate) same(other candidate) bool {
	a, b := c.process, other.process
	if a == nil || b == nil {
		return a == b && c.opened.PID == other.opened.PID && reflect.DeepEqual(c.opened, other.opened)
	}
	// A process dies once, but two snapshots of one that waits may differ only in memory.
	sameMoment := a.Signal != nil || plainName(c.dumpFile.Name) == plainName(other.dumpFile.Name)
	sameSize := c.unread || other.unread || c.dumpFile.Data.Size() == other.dumpFile.Data.Size()
	return sameMoment && sameSize && a.PID == b.PID && reflect.DeepEqual(a.Threads, b.Threads)
}
