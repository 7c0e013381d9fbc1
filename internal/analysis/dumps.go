package analysis

import (
	"fmt"
	"path"
	"reflect"
	"slices"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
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
}

// candidate is a process from a dump, or else a finished report that was opened.
type candidate struct {
	dumpFile intake.File
	process  *dump.Process
	opened   *report.Report
	view     report.View
	// pasted is set where opened was read from text, and files can add to it.
	pasted *pasted
}

// Dumps lists the crashes in the order in which they were first added.
func (s *Session) Dumps() []Dump {
	dumps := make([]Dump, len(s.candidates))
	for i, c := range s.candidates {
		d := Dump{Name: c.dumpFile.Name, Chosen: c.process == s.process && c.opened == s.opened}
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

// addCrash keeps a crash and chooses it.
func (s *Session) addCrash(c candidate) {
	if i := slices.IndexFunc(s.candidates, c.same); i >= 0 {
		s.candidates[i] = c
	} else {
		s.candidates = append(s.candidates, c)
	}
	s.candidate, s.crash = c, nil
}

func (c candidate) same(other candidate) bool {
	a, b := c.process, other.process
	if a == nil || b == nil {
		return a == b && reflect.DeepEqual(c.opened, other.opened)
	}
	// A process dies once, but two snapshots of one that waits may differ only in memory.
	return (a.Signal != nil || path.Base(c.dumpFile.Name) == path.Base(other.dumpFile.Name)) &&
		a.PID == b.PID && c.dumpFile.Data.Size() == other.dumpFile.Data.Size() && reflect.DeepEqual(a.Threads, b.Threads)
}
