// Package report is the plain model that every input becomes and every output
// reads. All of its text is untrusted: it came out of a user's files.
package report

// Format is the version of the JSON form of a report.
const Format = 1

// Report is what is known about one crash.
type Report struct {
	Format int    `json:"format"`
	Kind   Kind   `json:"kind,omitempty"`
	Arch   string `json:"arch,omitempty"`
	// WordSize is the size of a pointer in bytes.
	WordSize int `json:"wordSize,omitempty"`
	// Program is the executable's base name.
	Program string `json:"program,omitempty"`
	// Command is the command line, with its arguments.
	Command  string    `json:"command,omitempty"`
	PID      int64     `json:"pid,omitempty"`
	Fault    *Fault    `json:"fault,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Threads has the crashed thread first.
	Threads []Thread `json:"threads"`
	Modules []Module `json:"modules,omitempty"`
	// Notices are about the files given, not about the crash.
	Notices []Notice `json:"notices,omitempty"`
	// Attachments are what else the input holds. They are never shared.
	Attachments []Attachment `json:"attachments,omitempty"`
	// CutOff is set when the dump ends early.
	CutOff *CutOff `json:"cutOff,omitempty"`
	// LeftOut is set in a report that was made to be shared.
	LeftOut *LeftOut `json:"leftOut,omitempty"`
}

// Kind is the sort of input that a report was made from.
type Kind string

// The kinds of input.
const (
	KindCore     Kind = "core"
	KindMinidump Kind = "minidump"
	KindText     Kind = "text"
)

// Fault is the signal or exception that ended the process.
type Fault struct {
	Name        string `json:"name"`                  // SIGSEGV
	Description string `json:"description,omitempty"` // Segmentation fault
	Code        string `json:"code,omitempty"`        // SEGV_MAPERR
	// Address is the address that could not be used, where the fault has one.
	Address *Addr `json:"address,omitempty"`
}

// Attachment is text that goes with a crash, such as its log or the text that was pasted.
type Attachment struct {
	Title string `json:"title"`
	Text  string `json:"text"`
	// Unread has the lines of a pasted text that were not understood, in order.
	Unread []Lines `json:"unread,omitempty"`
}

// OriginalText is the title of the attachment that holds a pasted text.
const OriginalText = "Original text"

// Lines is a run of lines, counted from 1.
type Lines struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// Notice is a message about one of the user's files.
type Notice struct {
	File string `json:"file,omitempty"`
	Text string `json:"text"`
}

// String returns the notice as one line.
func (n Notice) String() string {
	if n.File == "" {
		return n.Text
	}
	return n.File + ": " + n.Text
}

// Thread is one stack.
type Thread struct {
	// Number is gdb's thread number, from 1.
	Number int `json:"number"`
	// ID is the system's id for the thread: the LWP on Linux.
	ID      int64  `json:"id"`
	Name    string `json:"name,omitempty"`
	Crashed bool   `json:"crashed"`
	// Label says what the stack is, where it is not an ordinary thread's: "goroutine 7",
	// "freed by thread T1". State says why it waits: "chan receive". Both go into
	// links, so they hold only a tool's or runtime's fixed words, and numbers.
	Label string `json:"label,omitempty"`
	State string `json:"state,omitempty"`
	// Frames has the innermost frame first.
	Frames []Frame `json:"frames"`
	// End says why there are no more frames.
	End End `json:"end,omitempty"`
}

// End is the reason that a stack stops where it does.
type End string

// The reasons for a stack to stop.
const (
	EndOutermost  End = "outermost"   // the whole stack is there
	EndNoModule   End = "no-module"   // the file that holds the last frame's code is missing
	EndNoInfo     End = "no-info"     // nothing describes the last frame
	EndNoMemory   End = "no-memory"   // the dump lacks the rest of the stack
	EndCorrupt    End = "corrupt"     // the next frame made no sense
	EndFrameLimit End = "frame-limit" // the stack is deeper than the limit
)

// Explain returns why the stack is incomplete, or "" when it is not known to be.
func (e End) Explain() string {
	switch e {
	case EndNoModule:
		return "the file that holds this code is missing"
	case EndNoInfo:
		return "no unwind information covers this code"
	case EndNoMemory:
		return "the rest of the stack is not in the dump"
	case EndCorrupt:
		return "the next frame makes no sense (corrupt stack?)"
	case EndFrameLimit:
		return "the stack is deeper than the limit on frames"
	default:
		return ""
	}
}

// Module is an executable or library that the process had mapped.
type Module struct {
	// Name is the base name, unique in the report. Frames refer to it.
	Name string `json:"name"`
	// Path is where the process had it.
	Path    string `json:"path,omitempty"`
	BuildID string `json:"buildId,omitempty"`
	Start   Addr   `json:"start,omitempty"`
	End     Addr   `json:"end,omitempty"`
	// Foreign marks a module of no Linux process. In a minidump its BuildID is Breakpad's debug id.
	Foreign bool `json:"foreign,omitempty"`
	// Main marks the executable.
	Main bool    `json:"main,omitempty"`
	Has  Content `json:"has,omitempty"`
	// RefusedID is the build id of a file of the same name that was not used.
	RefusedID string `json:"refusedId,omitempty"`
	// Package is the distribution's package, where .note.package names it.
	Package string `json:"package,omitempty"`
	// MissingSupplement is the id of a dwz file that the debug information lacks.
	MissingSupplement string `json:"missingSupplement,omitempty"`
	// Files names the user's files that serve this module.
	Files []string `json:"files,omitempty"`
}

// Content is how much the files at hand say about a module.
type Content string

// The levels of content, from least to most.
const (
	HasNothing    Content = "nothing"     // no file
	HasWrongBuild Content = "wrong-build" // only a file of another build
	HasExports    Content = "exports"     // a stripped file
	HasSymbols    Content = "symbols"     // function names
	HasLines      Content = "lines"       // debug information
)

// HasValues reports whether any frame has arguments or locals.
func (t *Thread) HasValues() bool {
	for i := range t.Frames {
		if len(t.Frames[i].Args)+len(t.Frames[i].Locals) > 0 {
			return true
		}
	}
	return false
}
