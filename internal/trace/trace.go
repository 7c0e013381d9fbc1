// Package trace finds the backtraces in pasted text and logs. One pass undoes
// what mail, Markdown and loggers did to the lines; then each format has a small parser.
package trace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/report"
)

const (
	// MaxSize is the most text that is read, in bytes.
	MaxSize = 256 << 20
	// maxLines, maxFrames and maxValues keep what is made of that text within a browser's memory.
	maxLines  = 8 << 20
	maxFrames = 2 << 20
	maxValues = 8 << 20
	// framesAtOnce is the most frames that room is made for ahead of need.
	framesAtOnce = 4096
)

// ErrNone says that a text holds no trace.
var ErrNone = errors.New("no backtrace was found")

// Addresses is what a format's addresses point at.
type Addresses int

// The kinds of address.
const (
	// ReturnAddresses are exact in the innermost frame and below a signal's frame, and elsewhere follow a call.
	ReturnAddresses Addresses = iota
	// AllReturnAddresses follow a call in the innermost frame too.
	AllReturnAddresses
	// Adjusted addresses lie within the instruction that was running or calling.
	Adjusted
	// Foreign addresses are not those of a Linux process, or are not given.
	Foreign
)

// Trace is one crash or dump of stacks within a text.
type Trace struct {
	// Report has what the text says. A frame without an address has PC 0.
	report.Report
	// Tool names the format, and Line is where in the text the trace starts, from 1.
	Tool      string
	Line      int
	Addresses Addresses
	// AbortMessage is what a C library printed before it aborted.
	AbortMessage string

	modules map[string]int
	names   map[string]bool
	frames  int
	// skipped is how many frames of the latest stack the text has left out so far.
	skipped int
	// room is what the stacks so far have left of the array that holds their frames.
	room []report.Frame
}

// Result is what a text holds.
type Result struct {
	Traces []*Trace
	// Unread has the lines that are not blank and that no parser understood.
	Unread []report.Lines
}

// Parse finds every trace in a text. It calls pause now and then, and stops at its error.
func Parse(ctx context.Context, text string, pause func(context.Context) error) (*Result, error) {
	if len(text) > MaxSize {
		return nil, errPastLimit(MaxSize>>20, "MiB")
	}
	rest := func() error { return pause(ctx) }
	result, err := parse(text, nil, rest)
	if breaks := terminalBreaks(text); len(breaks) > 0 && (err == nil || errors.Is(err, ErrNone)) {
		mended, failure := parse(text, breaks, rest)
		if failure == nil && (err != nil || mended.yield()+min(len(breaks)/convincingBreaks, 1) > result.yield()) {
			return mended, nil
		}
	}
	return result, err
}

// parse reads a text as if there were no line ends before the offsets in breaks.
func parse(text string, breaks map[int]bool, pause func() error) (*Result, error) {
	c := clean(text, breaks, pause)
	result, table, frames := &Result{}, formats(), 0
	c.barren = make([]int, len(table))
	for !c.done() {
		t := c.parseAny(table)
		if t == nil {
			c.skip()
			continue
		}
		frames += t.frames
		if frames > maxFrames {
			return nil, errPastLimit(maxFrames, "frames")
		}
		result.Traces = append(result.Traces, t)
	}
	switch {
	case c.err != nil:
		return nil, c.err
	case len(result.Traces) == 0:
		return nil, ErrNone
	}
	sort.SliceStable(result.Traces, func(i, j int) bool { return result.Traces[i].Line < result.Traces[j].Line })
	result.Unread = c.unread()
	return result, nil
}

func errPastLimit(limit int, unit string) error {
	return fmt.Errorf("text past the limit of %d %s: cut out the part with the trace", limit, unit)
}

// Understood lists the formats that [Parse] reads.
func Understood() string {
	var names []string
	for _, f := range formats() {
		if !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	return strings.Join(names, ", ")
}

// format is one tool's way to write stacks.
type format struct {
	name      string
	addresses Addresses
	// starts reports whether a trace may begin with this line. It sees every line of a log, so it must be cheap.
	starts func(line string) bool
	// parse reads from that line to the trace's end. If it leaves t without
	// frames, findings and fault, the lines go to the next format.
	parse func(c *cursor, t *Trace)
}

// parseAny returns the trace that starts at the cursor, or nil.
func (c *cursor) parseAny(table []format) *Trace {
	start, first := c.at, c.peek()
	if first == "" {
		return nil
	}
	for i := range table {
		f := &table[i]
		if start < c.barren[i] || !f.starts(first) {
			continue
		}
		t := &Trace{Tool: f.name, Line: int(c.lines[start].number), Addresses: f.addresses}
		f.parse(c, t)
		if c.at > start && (t.frames > 0 || len(t.Findings) > 0 || t.Fault != nil) {
			t.finish()
			return t
		}
		c.barren[i] = c.at
		c.rewind(start)
	}
	return nil
}

// thread starts a stack. The pointer holds until the next call.
func (t *Trace) thread(thread report.Thread) *report.Thread {
	if thread.Number == 0 {
		thread.Number = len(t.Threads) + 1
	}
	if t.last() != nil {
		latest := t.current()
		n := len(latest.Frames)
		t.room, latest.Frames = latest.Frames[n:], latest.Frames[:n:n]
	}
	t.Threads, t.skipped = append(t.Threads, thread), 0
	return &t.Threads[len(t.Threads)-1]
}

// current returns the latest stack, starting one if there is none.
func (t *Trace) current() *report.Thread {
	if len(t.Threads) == 0 {
		return t.thread(report.Thread{})
	}
	return &t.Threads[len(t.Threads)-1]
}

// add appends a frame to the latest stack, and demangles its name.
func (t *Trace) add(f report.Frame) {
	t.frames++
	if t.frames > maxFrames {
		return
	}
	f.Function = mangle.Readable(f.Function)
	f.HideAddress = f.HideAddress || f.PC == 0 && (f.Function != "" || f.Module != "" || f.File != "")
	if f.Trust == "" {
		f.Trust = report.TrustText
	}
	thread := t.current()
	f.Skipped = t.skipped
	if thread.Frames == nil {
		thread.Frames, t.room = t.room, nil
	}
	if n := len(thread.Frames); n == cap(thread.Frames) {
		thread.Frames = append(thread.Frames, make([]report.Frame, min(t.frames, framesAtOnce))...)[:n]
	}
	thread.Frames = append(thread.Frames, f)
}

// numbered records the number that the text gives the latest frame, where it skips some.
func (t *Trace) numbered(number int) {
	if f := t.last(); f != nil {
		t.skipped = max(number+1-len(t.current().Frames), 0)
		f.Skipped = t.skipped
	}
}

// last returns the latest stack's latest frame, or nil.
func (t *Trace) last() *report.Frame {
	if len(t.Threads) == 0 || len(t.current().Frames) == 0 {
		return nil
	}
	frames := t.current().Frames
	return &frames[len(frames)-1]
}

// module returns the module with this path or name, adding it if it is new.
// Frames refer to it by its Name. The pointer holds until the next call.
func (t *Trace) module(file string) *report.Module {
	i, known := t.modules[file]
	if !known {
		if t.modules == nil {
			t.modules, t.names = map[string]int{}, map[string]bool{}
		}
		i = len(t.Modules)
		name := path.Base(file)
		if t.names[name] {
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		t.modules[file], t.names[name] = i, true
		t.Modules = append(t.Modules, report.Module{Name: name, Path: file, Has: report.HasNothing})
	}
	return &t.Modules[i]
}

// finish puts the crashed thread first.
func (t *Trace) finish() {
	t.Format, t.Kind = report.Format, report.KindText
	if i := slices.IndexFunc(t.Threads, func(thread report.Thread) bool { return thread.Crashed }); i > 0 {
		crashed := t.Threads[i]
		copy(t.Threads[1:i+1], t.Threads[:i])
		t.Threads[0] = crashed
	}
	t.modules, t.names, t.room = nil, nil, nil
	numbers := make(map[int]bool, len(t.Threads))
	for i := range t.Threads {
		numbers[t.Threads[i].Number] = true
	}
	for i := 0; len(numbers) < len(t.Threads) && i < len(t.Threads); i++ {
		t.Threads[i].Number = i + 1
	}
}
