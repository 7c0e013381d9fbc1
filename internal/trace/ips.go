package trace

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// ips is the body of Apple's JSON crash report, which follows a header of one line.
type ips struct {
	PID       int64
	ProcName  string
	Exception struct{ Type, Signal, Subtype string }
	Threads   []struct {
		ID          int64
		Name, Queue string
		Triggered   bool
		Frames      []ipsFrame
	}
	LastExceptionBacktrace []ipsFrame
	UsedImages             []struct {
		Base, Size uint64
		UUID, Path string
	}
}

type ipsFrame struct {
	ImageIndex         uint
	ImageOffset        uint64
	Symbol, SourceFile string
	SourceLine         int
	Inline             bool
}

func startsIPS(line string) bool {
	return strings.HasPrefix(line, `{"`) && strings.Contains(line, `"bug_type"`)
}

// bodyReader takes lines as they are asked for, up to the next report.
type bodyReader struct {
	c    *cursor
	rest string
}

func (r *bodyReader) Read(p []byte) (int, error) {
	if r.rest == "" {
		if r.c.done() || startsIPS(r.c.peek()) {
			return 0, io.EOF
		}
		r.rest = r.c.take() + " "
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func readIPS(c *cursor, body *ips) bool {
	start := c.at
	c.takeWrapped(func(next string) bool { return next[0] == '{' }, func(text string) bool { return !strings.HasSuffix(text, "}") })
	if json.NewDecoder(&bodyReader{c: c}).Decode(body) != nil {
		c.rewind(start)
		return false
	}
	return true
}

func parseIPS(c *cursor, t *Trace) {
	var body ips
	if !readIPS(c, &body) {
		return
	}
	t.PID, t.Program, t.Fault = body.PID, body.ProcName, faultIn(body.Exception.Signal+" "+body.Exception.Type)
	t.appleCode(body.Exception.Subtype)
	stack := func(thread report.Thread, frames []ipsFrame) {
		t.thread(thread)
		for _, f := range frames {
			frame := report.Frame{Function: f.Symbol, File: f.SourceFile, Line: f.SourceLine, Inline: f.Inline}
			if f.ImageIndex < uint(len(body.UsedImages)) {
				frame.PC = report.Addr(body.UsedImages[f.ImageIndex].Base + f.ImageOffset)
			}
			t.add(frame)
		}
	}
	for i, thread := range body.Threads {
		name := strings.TrimSpace(thread.Name + " " + thread.Queue)
		stack(report.Thread{ID: thread.ID, Label: "thread " + strconv.Itoa(i), Name: name, Crashed: thread.Triggered}, thread.Frames)
	}
	if len(body.LastExceptionBacktrace) > 0 {
		stack(report.Thread{Label: "exception thrown"}, body.LastExceptionBacktrace)
	}
	var images []report.Module
	for _, image := range body.UsedImages {
		if image.Path != "" {
			images = append(images, appleImage(image.Path, image.UUID, report.Addr(image.Base), report.Addr(image.Base+image.Size)))
		}
	}
	t.place(images)
}
