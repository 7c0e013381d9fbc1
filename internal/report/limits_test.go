package report

import (
	"strings"
	"testing"
)

func TestWhatFollowsASavedReportIsNotRead(t *testing.T) {
	r, err := ReadJSON(strings.NewReader(`{"format":1,"program":"}","threads":[{}]}` + "\n$ " + strings.Repeat("[", maxNesting+1)))
	if err != nil || r.Program != "}" {
		t.Error(r, err)
	}
}
