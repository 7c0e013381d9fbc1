package report

import "testing"

func TestLeftOutCountsInWords(t *testing.T) {
	for want, leftOut := range map[string]*LeftOut{
		"": nil,
		"Left out when shared: 1 other thread; 1 module on no stack.":   {Threads: 1, Modules: 1},
		"Left out when shared: 2 other threads; 3 modules on no stack.": {Threads: 2, Modules: 3},
	} {
		if got := leftOut.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
