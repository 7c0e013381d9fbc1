package report

import "strings"

// LeftOut says what a shared report lacks.
type LeftOut struct {
	// Values is set when some frames were shared without their arguments and locals.
	Values bool `json:"values,omitempty"`
	// Messages is set when text that was read from the process was left out.
	Messages bool `json:"messages,omitempty"`
	Threads  int  `json:"threads,omitempty"`
	// Modules counts modules that no stack touches.
	Modules int `json:"modules,omitempty"`
}

// String returns a sentence, or "" when nothing was left out. l may be nil.
func (l *LeftOut) String() string {
	if l == nil || *l == (LeftOut{}) {
		return ""
	}
	var parts []string
	if l.Threads != 0 {
		parts = append(parts, Counted(l.Threads, "other thread"))
	}
	if l.Values {
		parts = append(parts, "arguments and locals")
	}
	if l.Messages {
		parts = append(parts, "the command line and the process's messages")
	}
	if l.Modules != 0 {
		parts = append(parts, Counted(l.Modules, "module")+" on no stack")
	}
	return "Left out when shared: " + strings.Join(parts, "; ") + "."
}
