package analysis

import (
	"context"
	"errors"
	"slices"

	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cpu"
)

// language is a runtime in the process whose frames debug information does not describe.
type language interface {
	// The stepper is asked after signal frames and before any table.
	cpu.Stepper
	// calls returns what stands in the place of a stack's ith frame, innermost
	// first, or nil for a frame that is not the language's. A frame may leave
	// its Trust to the walker.
	calls(ctx context.Context, stack []unwind.Frame, i int) []report.Frame
	// complete adds the language's own threads, findings and notices to a report.
	complete(ctx context.Context, r *report.Report)
}

// findLanguages returns the runtimes that the process has. Where there is none, it costs next to nothing.
func (c *crash) findLanguages() []language {
	found := []language{c.findJavaScript(), c.findHaskell()}
	return slices.DeleteFunc(found, func(l language) bool { return l == nil })
}

// languageSteppers is the steppers of all of the runtimes, as one.
type languageSteppers []language

func (all languageSteppers) Step(frame *cpu.State, step *cpu.Step) error {
	for _, l := range all {
		if err := l.Step(frame, step); !errors.Is(err, cpu.ErrNoRule) {
			return err
		}
	}
	return cpu.ErrNoRule
}

// foreignCalls asks each runtime about a frame.
func (c *crash) foreignCalls(ctx context.Context, stack []unwind.Frame, i int) []report.Frame {
	for _, l := range c.languages {
		if calls := l.calls(ctx, stack, i); calls != nil {
			return calls
		}
	}
	return nil
}
