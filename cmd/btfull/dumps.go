package main

import (
	"fmt"
	"path"
	"strconv"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/report"
)

// chooseDump follows --dump, and lists the dumps if there are several.
func chooseDump(session *analysis.Session, name string, tell func(any)) error {
	dumps := session.Dumps()
	var matches []int
	for i, d := range dumps {
		if name == d.Name || name == strconv.Itoa(i+1) {
			matches = []int{i}
			break
		} else if name == path.Base(d.Name) {
			matches = append(matches, i)
		}
	}
	if len(matches) == 1 {
		return session.Choose(matches[0])
	}
	if name == "" && len(dumps) < 2 {
		return nil
	}
	if len(dumps) == 0 {
		return analysis.ErrNoCrash
	}
	tell(report.Counted(len(dumps), "dump") + "; choose one with --dump and its name or number:")
	for i, d := range dumps {
		line := fmt.Sprintf("%3d %s", i+1, d.Name)
		if d.PID != 0 {
			line += fmt.Sprintf(" (%s, pid %d)", d.Program, d.PID)
		}
		if d.Chosen && name == "" {
			line += " [shown]"
		}
		tell(line)
	}
	switch {
	case name == "":
		return nil
	case len(matches) == 0:
		return fmt.Errorf("--dump %s is not in that list", name)
	default:
		return fmt.Errorf("--dump %s names %d of them", name, len(matches))
	}
}
