package analysis

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/diagnose"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
	v8 "github.com/btfull/btfull/unwind/v8"
)

// minV8Size is well below the size of any module that holds V8.
const minV8Size = 8 << 20

// javaScript is V8 in a process.
type javaScript struct {
	*crash
	module *module.Module
	// reader is nil, and refusal says why, for a build that is not understood.
	reader  *v8.Process
	refusal error
	decoder insn.Decoder
	origins map[cpu.Addr]v8.Origin
}

func (c *crash) findJavaScript() language {
	for _, m := range c.modules.Modules {
		if m.End-m.Start < minV8Size || m.Code == nil || !v8.Has(m.Code.File) {
			continue
		}
		js := &javaScript{crash: c, module: m, decoder: insn.NewDecoder(c.process.Arch, c.modules), origins: map[cpu.Addr]v8.Origin{}}
		var layout *v8.Layout
		if layout, js.refusal = v8.ReadLayout(m.Code.File, m.Symbols()); layout != nil {
			js.reader = v8.New(layout, c.modules, js)
		}
		return js
	}
	return nil
}

// javaScript returns the process's V8, if it has one that is understood.
func (c *crash) javaScript() *javaScript {
	for _, l := range c.languages {
		if js, ok := l.(*javaScript); ok && js.reader != nil {
			return js
		}
	}
	return nil
}

// original undoes V8's second mapping of its builtins, which brings them near to the code that it generates.
func (js *javaScript) original(pc cpu.Addr) cpu.Addr {
	for _, mapping := range js.module.Copies {
		if pc < mapping.Start || pc >= mapping.End {
			continue
		}
		offset := mapping.Offset + uint64(pc-mapping.Start)
		for _, segment := range js.module.Code.File.Segments {
			if into := offset - uint64(segment.Offset); into < segment.FileSize {
				return js.module.Addr(segment.Addr) + cpu.Addr(into)
			}
		}
	}
	return pc
}

// Origin implements [v8.Code].
func (js *javaScript) Origin(pc cpu.Addr) v8.Origin {
	origin, known := js.origins[pc]
	if known {
		return origin
	}
	switch at := js.original(pc); {
	case !js.modules.IsCode(pc):
	case js.modules.At(at) == nil:
		origin = v8.Generated
	case js.modules.At(at) == js.module && js.isBuiltin(at):
		origin = v8.Builtin
	}
	js.origins[pc] = origin
	return origin
}

// isBuiltin knows a builtin by its name or, in a stripped file, by its lack of unwind tables.
func (js *javaScript) isBuiltin(pc cpu.Addr) bool {
	if symbol, ok := js.module.SymbolAt(pc); ok {
		return strings.HasPrefix(symbol.Name, "Builtins_")
	}
	return !slices.ContainsFunc(js.module.FrameTables(), func(t *cfi.Table) bool {
		_, _, covered := t.Function(js.module.FileAddr(pc))
		return covered
	})
}

// IsReturn implements [v8.Code].
func (js *javaScript) IsReturn(value uint64) bool {
	return len(js.decoder.CallsBefore(uint64(js.original(cpu.Addr(value))))) > 0
}

func (js *javaScript) Step(frame *cpu.State, step *cpu.Step) error {
	if js.reader == nil {
		return cpu.ErrNoRule
	}
	return js.reader.Step(frame, step)
}

func stateOf(frame *unwind.Frame) *cpu.State {
	return &cpu.State{Site: frame.Site, Regs: frame.Regs.Unpack()}
}

func (js *javaScript) calls(_ context.Context, stack []unwind.Frame, i int) []report.Frame {
	at := &stack[i]
	if js.reader == nil || js.Origin(at.LookupPC()) == v8.Native {
		return nil
	}
	native := report.Frame{PC: report.Addr(at.PC)}
	if js.Origin(at.LookupPC()) == v8.Builtin {
		native = js.module.Named(cpu.Site{PC: js.original(at.PC), Exact: at.Exact}).Frame
		native.PC = report.Addr(at.PC)
	}
	calls := js.reader.Calls(stateOf(at))
	if calls == nil && native.Module != "" {
		return []report.Frame{native}
	}
	var frames []report.Frame
	for j, call := range calls {
		f := native
		if call.Script != "" {
			// The interpreter's address says nothing about the script, and is not its module.
			f = report.Frame{PC: native.PC, File: scriptPath(call.Script), Line: call.Line, Column: call.Column}
		}
		f.Function, f.Kind, f.Internal = cmp.Or(call.Function, f.Function), string(call.Kind), call.Kind.IsPlumbing()
		f.Inline, f.HideAddress, f.Scoped = j < len(calls)-1, j > 0, call.Function != ""
		frames = append(frames, f)
	}
	return frames
}

// scriptPath makes a script's name fit for a link. A program may pass any text
// for it, and a URL may hold the source itself, a password or a token.
func scriptPath(name string) string {
	u, err := url.Parse(name)
	switch {
	case strings.ContainsAny(name, "\n\r") || strings.HasPrefix(name, "/*") || strings.HasPrefix(name, "//"):
	case strings.HasPrefix(name, "/"):
		return name
	case err == nil && u.Scheme == "file" && u.Opaque == "":
		return u.Path
	case err == nil && u.Host != "":
		return u.Scheme + "://" + u.Host + u.EscapedPath()
	case strings.HasPrefix(strings.ToLower(strings.TrimSpace(name)), "data:"):
		return "<data URL>"
	case !strings.ContainsAny(name, " \t;=(){}\"'`?#,"):
		return name
	}
	return v8.Anonymous
}

func (js *javaScript) arguments(frame *unwind.Frame) []report.Value {
	var args []report.Value
	for _, arg := range js.reader.Arguments(stateOf(frame)) {
		args = append(args, report.Value{Name: arg.Name, Text: arg.Text})
	}
	return args
}

// javaScriptAt returns the V8 that a place's frame belongs to, or nil.
func (s liveStack) javaScriptAt(index int) (*javaScript, *unwind.Frame) {
	if index >= 0 && index < len(s.places) && s.places[index].foreign != nil {
		frame := &s.stacks[s.thread].Frames[s.places[index].physical]
		if js := s.javaScript(); js != nil && js.Origin(frame.LookupPC()) != v8.Native {
			return js, frame
		}
	}
	return nil, nil
}

// scriptSource returns the lines around a JavaScript frame, which the dump holds, or nil.
func (s liveStack) scriptSource(index, context int) *report.Source {
	js, frame := s.javaScriptAt(index)
	if js == nil || s.places[index].foreign.Line == 0 {
		return nil
	}
	call := 0
	for call < index && s.places[index-call-1].foreign != nil && s.places[index-call-1].foreign.Inline {
		call++
	}
	if calls := js.reader.Calls(stateOf(frame)); call < len(calls) {
		if first, lines := js.reader.Source(calls[call], context); lines != nil {
			return &report.Source{First: first, Lines: lines, InDump: true}
		}
	}
	return nil
}

func (js *javaScript) complete(_ context.Context, r *report.Report) {
	if js.refusal != nil {
		r.Notices = append(r.Notices, report.Notice{File: js.module.Name, Text: "JavaScript frames are not shown: this is " +
			js.refusal.Error() + ", and only the V8 of Node.js 20, 22 and 24 on x86-64 is understood"})
	}
	r.Findings = append(r.Findings, diagnose.FromV8(r, js.thrown)...)
}

// thrown describes the exception that the crashed thread was throwing, or returns "".
func (js *javaScript) thrown() string {
	crashed := slices.IndexFunc(js.process.Threads, func(t dump.Thread) bool { return t.Crashed })
	if js.reader == nil || crashed < 0 {
		return ""
	}
	frames, memory := js.stacks[crashed].Frames, cpu.NewReader(js.process.Arch, js.modules)
	var held []string
	for i := 0; i+1 < min(len(frames), diagnose.TopFrames) && js.Origin(frames[i].LookupPC()) == v8.Native; i++ {
		name := js.modules.At(frames[i].LookupPC()).Named(frames[i].Site).Function
		if strings.Contains(name, "::Runtime_Throw(") || strings.Contains(name, "::Runtime_ReThrow(") {
			return js.reader.Thrown(stateOf(&frames[i+1]))
		}
		// An error that C++ made is only in the registers of those that report it, itself or as a handle.
		if strings.Contains(name, "Isolate::CreateMessageOrAbort") || strings.Contains(name, "Isolate::Throw") || strings.Contains(name, "TriggerUncaughtException") {
			regs := frames[i].Regs.Unpack()
			for reg := range js.process.Arch.Preserved.All {
				word, _ := regs.Get(reg)
				target, _ := memory.Word(cpu.Addr(word))
				if text := cmp.Or(js.reader.Error(word), js.reader.Error(target)); text != "" && !slices.Contains(held, text) {
					held = append(held, text)
				}
			}
		}
	}
	if len(held) != 1 {
		return ""
	}
	return held[0]
}
