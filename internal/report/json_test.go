package report

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestLimitsOnSavedReports(t *testing.T) {
	for _, past := range []int{0, 1} {
		for name, g := range map[string]*gauge{
			"levels": {Reader: strings.NewReader(strings.Repeat("[", maxNesting+past))},
			"items":  {Reader: strings.NewReader(`[{"a":"\"[,\\","b":1},null]`), items: maxItems - 2 + past},
		} {
			if _, err := io.Copy(io.Discard, g); errors.Is(err, errTooComplex) != (past > 0) {
				t.Errorf("%s, %d past the limit: %v", name, past, err)
			}
		}
	}
}

func TestAFaultWithoutStacksCanBeSaved(t *testing.T) {
	var saved strings.Builder
	if err := (&Report{Format: Format, Fault: &Fault{Name: "GPU fault"}}).WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadJSON(strings.NewReader(saved.String())); err != nil {
		t.Errorf("%s: %v", &saved, err)
	}
}
