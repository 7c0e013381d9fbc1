package report

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// CutOff says how much of a dump that ends early is not there.
type CutOff struct {
	// Missing and Size are in bytes. Size is that of the whole dump.
	Missing int64 `json:"missing"`
	Size    int64 `json:"size"`
	// Threads is set when the cut runs through the list of threads and modules.
	Threads bool `json:"threads,omitempty"`
}

// String returns a sentence, or "" when c is nil.
func (c *CutOff) String() string {
	if c == nil {
		return ""
	}
	text := fmt.Sprintf("The core dump is cut off: %d of its %d bytes are missing", c.Missing, c.Size)
	if percent := int(100 * float64(c.Missing) / float64(max(c.Size, 1))); percent > 0 {
		text += fmt.Sprintf(" (%d%%)", percent)
	}
	if c.Threads {
		return text + ", and threads or modules may be among them."
	}
	return text + "."
}

// FileKind is what a symbol server calls a kind of file.
type FileKind string

// The kinds of file. A library is an Executable, and a dwz supplement is DebugInfo.
const (
	Executable FileKind = "executable"
	DebugInfo  FileKind = "debuginfo"
)

// Want is a file to ask a symbol server for.
type Want struct {
	Module  string   `json:"module"`
	Kind    FileKind `json:"kind"`
	BuildID string   `json:"buildId"`
}

// Need is a module that a further file would improve.
type Need struct {
	*Module
	// Frames counts those that would gain a name or a line, and Stacks the
	// threads that stop for want of the file.
	Frames, Stacks int
}

// LacksFile reports whether the executable or library itself is missing.
func (m *Module) LacksFile() bool { return m.Has == HasNothing || m.Has == HasWrongBuild }

// improvable reports whether there is a file that would add to what the module has.
func (m *Module) improvable() bool {
	switch {
	case strings.HasPrefix(m.Name, "["): // the vDSO and anonymous memory are no files
		return false
	case m.LacksFile():
		return true
	case m.Foreign, m.Has == HasLines && m.MissingSupplement == "":
		return false
	default:
		return m.Main || strings.Contains(m.Path, "/")
	}
}

// TakesFilesFor is false where no file is looked at: in a pasted trace from macOS or a kernel.
func (r *Report) TakesFilesFor(m *Module) bool { return r.Kind != KindText || !m.Foreign }

// Needs returns what is missing, with the file that would resolve most frames first.
func (r *Report) Needs() []Need {
	needs := make([]Need, len(r.Modules))
	byName := map[string]*Need{}
	for i := range r.Modules {
		m := &r.Modules[i]
		needs[i].Module = m
		if m.improvable() && r.TakesFilesFor(m) {
			byName[m.Name] = &needs[i]
		}
	}
	for _, t := range r.Threads {
		for i := range t.Frames {
			f := &t.Frames[i]
			need := byName[f.Module]
			if need == nil {
				continue
			}
			// A pasted frame can be looked up only by an offset, a listed mapping or a fixed executable's address.
			placed := f.Trust != TrustText || f.Offset != 0 || f.PC != 0 && (need.Start != 0 || need.Main)
			if f.File == "" && !f.Signal && placed || need.MissingSupplement != "" {
				need.Frames++
			}
			if i == len(t.Frames)-1 && t.End == EndNoModule {
				need.Stacks++
			}
		}
	}
	needs = slices.DeleteFunc(needs, func(n Need) bool { return n.Frames+n.Stacks == 0 && (!n.Main || !n.LacksFile()) })
	// A stack that stops hides at least one more frame.
	sort.SliceStable(needs, func(i, j int) bool { return needs[j].Frames+needs[j].Stacks < needs[i].Frames+needs[i].Stacks })
	// An app's maker has the symbols of its own libraries, and seldom Android's.
	sort.SliceStable(needs, func(i, j int) bool { return needs[i].androidRank() < needs[j].androidRank() })
	return needs
}

func (m *Module) androidRank() int {
	if m.isAndroids() {
		return 1
	}
	return 0
}

// What names the missing file in relation to its module.
func (n Need) What() string {
	switch {
	case n.Foreign:
		return "its Breakpad symbols"
	case strings.HasPrefix(n.Path, androidApps):
		return "your build's unstripped library"
	case n.LacksFile():
		return "the file"
	case n.MissingSupplement != "":
		return "its dwz supplement"
	default:
		return "its debug file"
	}
}

// Gain says what the file would do.
func (n Need) Gain() string {
	if n.Frames == 0 {
		return "show the program's own frames"
	}
	gain := "resolve " + Counted(n.Frames, "frame")
	if n.Stacks > 0 {
		gain += " and continue " + Counted(n.Stacks, "stack")
	}
	return gain
}

// String returns one line on the need, with what identifies the file.
func (n Need) String() string {
	text := cmp.Or(n.Path, n.Name) + ": " + n.What() + " would " + n.Gain()
	if id := cmp.Or(n.MissingSupplement, n.BuildID); id != "" {
		text += "; build id " + id
	}
	if n.Package != "" {
		text += "; package " + n.Package
	}
	return text
}

// Command returns a shell command that gets the file and a note on running it, or "" twice.
func (n Need) Command() (command, note string) {
	id, kind := cmp.Or(n.MissingSupplement, n.BuildID), DebugInfo
	if n.LacksFile() {
		kind = Executable
	}
	switch {
	case n.Foreign && Printable(n.Name) == n.Name:
		return "dump_syms " + shellWord("./"+n.Name) + " > " + shellWord("./"+n.Name+".sym"), "Beside the binary and its PDB or dSYM"
	case strings.HasPrefix(n.Path, androidApps):
		return "", ""
	case n.LacksFile() && n.isAndroids() && Printable(n.Path) == n.Path:
		return "adb pull " + shellWord(n.Path), "With the device that crashed"
	case n.LacksFile() && strings.HasPrefix(n.Path, "/") && Printable(n.Path) == n.Path:
		return "cp " + shellWord(n.Path) + " .", "On the machine that crashed"
	case id != "" && strings.Trim(id, "0123456789abcdef") == "":
		return "debuginfod-find " + string(kind) + " " + id, "Where DEBUGINFOD_URLS is set"
	default:
		return "", ""
	}
}

// shellWord quotes for sh and its heirs, and for fish, which reads backslashes inside quotes.
func shellWord(text string) string {
	if strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._+-") == "" {
		return text
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(text) + "'"
}
