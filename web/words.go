package web

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// maxTemplateArgs is the longest list of template arguments that is shown in full.
const maxTemplateArgs = 24

// namePart is a piece of a function's name.
type namePart struct {
	text string
	// long marks template arguments that are hidden until clicked.
	long bool
}

// nameParts splits a name around its long template arguments. The parts add up to the name.
func nameParts(name string) []namePart {
	var parts []namePart
	depth, open, emitted := 0, 0, 0
	for i := 0; i < len(name); i++ {
		switch {
		case strings.HasPrefix(name[i:], "operator"):
			symbol := name[i+len("operator"):]
			i += len("operator") + len(symbol) - len(strings.TrimLeft(symbol, "<>=-")) - 1
		case strings.HasPrefix(name[i:], "->"):
			i++
		case name[i] == '<':
			depth++
			if depth == 1 {
				open = i + 1
			}
		case name[i] == '>' && depth > 0:
			// In Rust's <T as Trait>::f the brackets hold the name itself.
			depth--
			if depth == 0 && open > 1 && i-open > maxTemplateArgs {
				parts = append(parts, namePart{text: name[emitted:open]}, namePart{text: name[open:i], long: true})
				emitted = i
			}
		}
	}
	return append(parts, namePart{text: name[emitted:]})
}

// callName is the function's name, or as much as is known in its place.
func callName(f *report.Frame) string {
	switch {
	case f.Signal:
		return report.SignalFrameName
	case f.Function != "":
		return report.Printable(f.Function)
	case hasOffset(f):
		return report.Printable(f.Module) + "+" + f.Offset.String()
	case f.Module != "":
		return "?? in " + report.Printable(f.Module)
	default:
		return "??"
	}
}

// hasOffset is false where a pasted trace names a frame's module and no more.
func hasOffset(f *report.Frame) bool {
	return f.Module != "" && (f.Offset != 0 || f.Trust != report.TrustText)
}

// addressText gives as much of "0x1234 = module+0x34" as is known.
func addressText(f *report.Frame) string {
	var parts []string
	if f.HasAddress() {
		parts = append(parts, f.PC.String())
	}
	if hasOffset(f) {
		parts = append(parts, report.Printable(f.Module)+"+"+f.Offset.String())
	}
	return strings.Join(parts, " = ")
}

func shortPlace(f *report.Frame) string { return place(path.Base(f.File), f) }

func fullPlace(f *report.Frame) string {
	if path.IsAbs(f.File) || f.Dir == "" {
		return place(f.File, f)
	}
	return place(path.Join(f.Dir, f.File), f)
}

func place(file string, f *report.Frame) string { return report.Printable(file) + f.Position() }

func threadLabel(t *report.Thread) string {
	label := "Thread " + strconv.Itoa(t.Number)
	if identity := t.Identity(); identity != "" {
		label += " (" + identity + ")"
	}
	return report.Printable(strings.TrimSpace(strings.TrimSpace(label+" "+t.Name) + " " + t.State))
}

func programName(r *report.Report) string { return report.Printable(cmp.Or(r.Program, "The process")) }

// findingText leaves out the function that the headline has just named, and
// makes a sentence of a finding that was shared without its own.
func (p *page) findingText(f report.Finding) string {
	text := cmp.Or(f.Text, "Diagnosis: "+f.Kind+".")
	if len(p.groups) > 0 {
		if i, frame := p.landmark(p.groups[0][0].Frames); frame != nil && i == 0 {
			// What follows a colon or a quotation mark may be the process's own words.
			if claim, evidence, found := strings.Cut(text, " in "+frame.Function+": "); found && !strings.ContainsAny(claim, `:"“`) {
				text = claim + ": " + evidence
			}
		}
	}
	return clip(text, wholeText)
}

// whyUnnamed says why a frame has only its module and offset to show.
func (p *page) whyUnnamed(f *report.Frame) string {
	for i := range p.Modules {
		if m := &p.Modules[i]; m.Name == f.Module && m.Has == report.HasNothing {
			return "file missing"
		} else if m.Name == f.Module && m.Has == report.HasWrongBuild {
			return "wrong build"
		}
	}
	return "no symbol"
}

// findingsName reports whether a finding gives an address, which the headline then need not.
func findingsName(r *report.Report, addr report.Addr) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		return slices.Contains(strings.FieldsFunc(f.Text, func(r rune) bool { return strings.ContainsRune(" ,.:;()", r) }), addr.String())
	})
}

// foundBy says how a frame was found.
func foundBy(f *report.Frame) string {
	if f.Inline {
		return "debug information: it was inlined into the next frame"
	}
	return cmp.Or(map[report.Trust]string{
		report.TrustContext:      "the thread's registers",
		report.TrustSignal:       "the registers saved for the signal handler",
		report.TrustCFI:          "call frame information",
		report.TrustEHABI:        "ARM exception tables",
		report.TrustTailCall:     "call-site information: it ended in a tail call",
		report.TrustCall:         "the return address of the call just made",
		report.TrustPrologue:     "the function's prologue",
		report.TrustFramePointer: "following frame pointers, which is a guess",
		report.TrustImport:       "the name that its caller imports from a missing library, which is a guess",
		report.TrustGoTable:      "the Go runtime's tables",
		report.TrustSTG:          "the structures of GHC's runtime",
		report.TrustV8:           "the layout of V8's frames",
		report.TrustText:         "the tool that wrote the trace",
		report.TrustScan:         "scanning the stack, which is a guess",
	}[f.Trust], report.Printable(string(f.Trust)))
}

// moduleStatus says in a word or two what a module has, and what would improve on it.
func moduleStatus(m *report.Module) (label, advice string) {
	switch m.Has {
	case report.HasLines:
		return "lines", ""
	case report.HasSymbols:
		return "symbols", "Add its debug file for source lines."
	case report.HasExports:
		return "stripped", "Add its debug file for names and source lines."
	case report.HasWrongBuild:
		return "wrong build", "The file given is another build, so it is not used. Add the one that ran."
	default:
		return "missing", "Add this file from the machine that crashed."
	}
}
