package recovery

import (
	"bytes"
	"context"
	"testing"

	"github.com/btfull/btfull/unwind/cpu"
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

func TestFollowingCodeCostsEffort(t *testing.T) {
	s := NewStepper(cpu.AMD64(), cpu.Bytes{Data: bytes.Repeat([]byte{0x90}, 1024)}, nil)
	if s.analyser.Jumps(0, false); s.effort < 1000*stepEffort {
		t.Errorf("a thousand instructions cost %d", s.effort)
	}
}
