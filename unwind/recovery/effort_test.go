package recovery

import (
	"context"
	"testing"
)

func TestEffortEndsAtTheLimitOrAnInterrupt(t *testing.T) {
	if s := (&Stepper{effort: maxEffort - 2}); !s.spend(1) || s.spend(1) || s.spend(0) {
		t.Error("the limit is not where it should be")
	}
	s, steps := &Stepper{Interrupt: func() error { return context.Canceled }}, 0
	for s.spend(stepEffort) {
		steps++
	}
	if steps == 0 || steps > pauseEffort/stepEffort {
		t.Errorf("an interrupt took %d steps to be seen", steps)
	}
}
