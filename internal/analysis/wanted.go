package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
)

// Wanted returns the files to ask a symbol server for, the crashed thread's
// first. They are those of the modules on a stack; the executable is at the
// bottom of one even where unwinding does not get that far.
func (s *Session) Wanted(ctx context.Context) ([]report.Want, error) {
	if _, err := s.Report(ctx, Names); err != nil || s.opened != nil {
		return nil, err
	}
	var wanted []report.Want
	seen := map[*module.Module]bool{nil: true}
	ask := func(m *module.Module) {
		if !seen[m] {
			seen[m] = true
			wanted = append(wanted, m.Wanted()...)
		}
	}
	modules := s.crash.modules
	if i := slices.IndexFunc(modules.Modules, func(m *module.Module) bool { return m.Role == dump.Executable }); i >= 0 {
		ask(modules.Modules[i])
	}
	for _, stack := range s.crash.stacks {
		for i := range stack.Frames {
			ask(modules.At(stack.Frames[i].LookupPC()))
		}
	}
	return wanted, nil
}

// AddFetched takes a symbol server's answer, whose name ends in the build id
// that was asked for and the kind. Unlike Add, it takes nothing but that build.
func (s *Session) AddFetched(f intake.File) error {
	file, err := s.openELF(f)
	if err != nil {
		return fmt.Errorf("not used: %w", err)
	}
	b, err := newBinary(f.Name, file)
	if err != nil {
		return fmt.Errorf("not used: %w", err)
	}
	if id := path.Base(path.Dir(f.Name)); b.BuildID != id && file.SupplementID() != id {
		return errors.New("not used: its build id is " + cmp.Or(b.BuildID, "missing"))
	}
	s.pool.Add(b)
	s.forget()
	return nil
}
