package analysis

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
)

// maxUnusedNotices is how many unused files are named: a folder holds many by design.
const maxUnusedNotices = 3

// notices says what is wrong with the dump, and which files were not used.
func (s *Session) notices() []report.Notice {
	var notices, unused []report.Notice
	for _, problem := range s.process.Problems {
		notices = append(notices, report.Notice{File: s.dumpFile.Name, Text: problem})
	}
	notices = append(notices, s.shelf.problems...)
	known := map[*module.Binary]bool{}
	ids := map[string]bool{}
	byName := map[string]*module.Module{}
	var missingProgram *module.Module
	for _, m := range s.crash.modules.Modules {
		for _, b := range m.Files() {
			known[b] = true
		}
		if m.Refused != nil {
			known[m.Refused] = true
			notices = append(notices, otherBuild(m.Refused, m))
		}
		if m.Role == dump.Executable && m.Code == nil {
			missingProgram = m
		}
		ids[m.BuildID] = m.BuildID != ""
		byName[path.Base(m.Path)], byName[path.Base(m.Path)+".debug"] = m, m
	}
	for _, b := range s.namedBinaries() {
		switch namesake := byName[path.Base(b.Name)]; {
		case known[b] || ids[b.BuildID]:
		case namesake != nil && namesake.BuildID != "":
			notices = append(notices, otherBuild(b, namesake))
		case missingProgram != nil && b.Describe() == "executable":
			unused = append(unused, otherBuild(b, missingProgram))
		default:
			unused = append(unused, report.Notice{File: b.Name, Text: fmt.Sprintf(
				"not used: it matches nothing that the process had loaded (build id %s)", cmp.Or(b.BuildID, "none"))})
		}
	}
	if len(unused) > maxUnusedNotices {
		return notices
	}
	return append(notices, unused...)
}

func otherBuild(b *module.Binary, m *module.Module) report.Notice {
	if m.BuildID == "" {
		return report.Notice{File: b.Name, Text: fmt.Sprintf(
			"not used: another build than the %s that crashed, whose layout in memory differs", m.Name)}
	}
	return report.Notice{File: b.Name, Text: fmt.Sprintf(
		"not used: its build id is %s, but the %s that crashed has %s", cmp.Or(b.BuildID, "missing"), m.Name, m.BuildID)}
}

// symbolFileNotices names the symbol files of other builds.
func symbolFileNotices(modules *module.Set) (notices []report.Notice) {
	for _, m := range modules.Modules {
		if f := m.RefusedSymbols; f != nil && m.Breakpad == nil && !m.HasDWARF() {
			notices = append(notices, report.Notice{File: f.Name, Text: fmt.Sprintf(
				"not used: its debug id is %s, but the %s that crashed has %s", f.DebugID, m.Name, m.SymbolFileID())})
		}
	}
	return notices
}

// cutNotices says what a cut dump means for the next crash, and for the files in use.
func (s *Session) cutNotices(r *report.Report) []report.Notice {
	if s.process.CutOff == nil {
		return nil
	}
	notices := []report.Notice{{File: s.dumpFile.Name, Text: "cut short by a size limit, a full disk or a broken copy; " +
		"see ulimit -c, or ExternalSizeMax in coredump.conf"}}
	for _, m := range s.crash.modules.Modules {
		onStack := func(t report.Thread) bool {
			return slices.ContainsFunc(t.Frames, func(f report.Frame) bool { return f.Module == m.Name })
		}
		if m.Code != nil && m.InMemory == nil && slices.ContainsFunc(r.Threads, onStack) {
			notices = append(notices, report.Notice{File: m.Code.Name,
				Text: "used unchecked: the dump lacks its build id, and another build would give wrong names"})
		}
	}
	return notices
}
