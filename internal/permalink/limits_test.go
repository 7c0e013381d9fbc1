package permalink

import (
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/report"
)

func TestTextAfterALinkIsNoPartOfItsLength(t *testing.T) {
	r, _, err := Decode(encode(t, small(), report.View{}) + strings.Repeat("\nand so on", MaxLength/4))
	if err != nil || r.Threads[0].Frames[0].Function != "main" {
		t.Error(r, err)
	}
}
