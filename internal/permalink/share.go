package permalink

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/btfull/btfull/internal/report"
)

// maxIdleModules is how many modules that no stack touches are still worth their length.
const maxIdleModules = 12

// Choices are what the user lets out. The zero value is safe for a public bug tracker.
type Choices struct {
	// AllValues adds the arguments and locals of every frame, and Values those
	// of the frames with these ids.
	AllValues bool     `json:"allValues,omitempty"`
	Values    []string `json:"values,omitempty"`
	// Messages adds the command line, thread names, the fault address and the
	// findings' full sentences.
	Messages bool `json:"messages,omitempty"`
	// CrashedOnly leaves out every thread but the crashed one, or else the first.
	CrashedOnly bool `json:"crashedOnly,omitempty"`
}

// Share returns the report and view that others may see. Every way out of the
// page goes through it. It copies what is allowed, field by field, so a field
// that is added to the model stays private until it is named here.
func Share(r *report.Report, view report.View, choices Choices) (*report.Report, report.View) {
	s := sharer{choices: choices, chosen: map[string]bool{}, homes: homeScrubber{}}
	for _, id := range choices.Values {
		s.chosen[id] = true
	}
	shared := &report.Report{
		Format: report.Format, Kind: r.Kind, Arch: r.Arch, WordSize: r.WordSize, Program: s.homes.scrub(r.Program), PID: r.PID,
	}
	if r.LeftOut != nil {
		s.leftOut = *r.LeftOut
	}
	if c := r.CutOff; c != nil {
		shared.CutOff = &report.CutOff{Missing: c.Missing, Size: c.Size, Threads: c.Threads}
	}
	shared.Command = s.message(r.Command)
	if f := r.Fault; f != nil {
		shared.Fault = &report.Fault{Name: f.Name, Description: f.Description, Code: f.Code}
		if f.Address != nil && s.allowMessage() {
			shared.Fault.Address = new(*f.Address)
		}
	}
	s.leftOut.Messages = s.leftOut.Messages || len(r.Attachments) > 0
	for _, f := range r.Findings {
		shared.Findings = append(shared.Findings, report.Finding{Kind: f.Kind, Text: s.message(f.Text)})
	}
	for i := range r.Threads {
		if i > 0 && choices.CrashedOnly {
			s.leftOut.Threads += len(r.Threads) - 1
			break
		}
		shared.Threads = append(shared.Threads, s.thread(&r.Threads[i]))
	}
	shared.Modules = s.modules(r.Modules, shared.Threads)
	shared.LeftOut = &s.leftOut
	return shared, s.view(view, r, shared)
}

type sharer struct {
	choices Choices
	chosen  map[string]bool
	homes   homeScrubber
	leftOut report.LeftOut
}

func (s *sharer) allowMessage() bool {
	s.leftOut.Messages = s.leftOut.Messages || !s.choices.Messages
	return s.choices.Messages
}

// message passes text that was read from the process, if the user allows that.
func (s *sharer) message(text string) string {
	if text == "" || !s.allowMessage() {
		return ""
	}
	return s.homes.scrub(text)
}

func (s *sharer) thread(t *report.Thread) report.Thread {
	shared := report.Thread{
		Number: t.Number, ID: t.ID, Name: s.message(t.Name), Crashed: t.Crashed, End: t.End, Label: t.Label, State: t.State,
		Frames: make([]report.Frame, len(t.Frames)),
	}
	var ids []report.FrameID
	if len(s.chosen) > 0 {
		ids = t.FrameIDs()
	}
	lost := false // Past one word of data, a debugger takes the next words for frames too.
	for i := range t.Frames {
		f := &t.Frames[i]
		lost = f.Module == "" && f.Function == "" && (lost && f.PC != 0 || isData(t, i))
		shared.Frames[i] = report.Frame{
			PC: f.PC, Function: s.homes.scrub(f.Function), File: s.homes.scrubFile(f.Dir, f.File), Dir: s.homes.scrub(f.LibraryDir()), Line: f.Line,
			Module: s.homes.scrub(f.Module), Inline: f.Inline, Trust: f.Trust, Offset: f.Offset,
			HideAddress: f.HideAddress, Signal: f.Signal, Scoped: f.Scoped, Column: f.Column, Kind: f.Kind, Internal: f.Internal, Skipped: f.Skipped,
		}
		if lost && !s.allowMessage() {
			shared.Frames[i].PC, shared.Frames[i].HideAddress = 0, true
		}
		if s.choices.AllValues || ids != nil && s.chosen[ids[i].String()] {
			shared.Frames[i].Args, shared.Frames[i].Locals = s.values(f.Args), s.values(f.Locals)
		} else {
			s.leftOut.Values = true
		}
	}
	return shared
}

// isData reports whether a frame's address may be the data that overwrote a
// return address or a function pointer.
func isData(t *report.Thread, i int) bool {
	const nearNull = 1 << 16
	f := &t.Frames[i]
	if f.PC < nearNull {
		return false
	}
	if i == len(t.Frames)-1 && t.End == report.EndCorrupt || i+1 < len(t.Frames) && t.Frames[i+1].Trust == report.TrustCall {
		return true
	}
	if top := f.PC >> 48; top != 0 && top != 0xffff { // No code lies there.
		return true
	}
	for pc := f.PC; pc != 0; pc >>= 8 {
		if b := byte(pc); b < ' ' || b > '~' {
			return false
		}
	}
	return true
}

func (s *sharer) values(values []report.Value) []report.Value {
	shared := slices.Grow([]report.Value(nil), len(values))
	for _, v := range values {
		shared = append(shared, report.Value{
			Name: s.homes.scrub(v.Name), Type: s.homes.scrub(v.Type), Text: s.homes.scrub(v.Text),
			Children: s.values(v.Children), Repeats: v.Repeats, More: v.More,
			Summary: s.homes.scrub(v.Summary), Brackets: v.Brackets,
		})
	}
	return shared
}

func (s *sharer) modules(modules []report.Module, threads []report.Thread) []report.Module {
	onStack := map[string]bool{}
	for _, t := range threads {
		for i := range t.Frames {
			onStack[t.Frames[i].Module] = true
		}
	}
	var shared []report.Module
	for _, m := range modules {
		shared = append(shared, report.Module{
			Name: s.homes.scrub(m.Name), Path: s.homes.scrub(m.Path), BuildID: m.BuildID, Start: m.Start, End: m.End,
			Main: m.Main, Foreign: m.Foreign, Has: m.Has, RefusedID: m.RefusedID, Package: s.homes.scrub(m.Package),
		})
	}
	busy := slices.DeleteFunc(slices.Clone(shared), func(m report.Module) bool { return !onStack[m.Name] && !m.Main })
	if idle := len(shared) - len(busy); idle > maxIdleModules {
		s.leftOut.Modules += idle
		return busy
	}
	return shared
}

// view keeps the choices that are about what is shared: the id of a fold holds an address.
func (s *sharer) view(view report.View, whole, shared *report.Report) report.View {
	kept := report.View{
		Thread: view.Thread, Filter: s.homes.scrub(view.Filter), Match: view.Match, Unfold: view.Unfold,
		Folds: maps.Clone(view.Folds), Shown: maps.Clone(view.Shown),
	}
	sites := map[[2]uint64]bool{}
	for _, t := range shared.Threads {
		for i := range t.Frames {
			sites[[2]uint64{uint64(t.Number), uint64(t.Frames[i].PC)}] = true
		}
	}
	isGone := func(id string) bool {
		match := frameInID().FindStringSubmatch(id)
		if match == nil {
			return false
		}
		thread, _ := strconv.ParseUint(match[1], 10, 64)
		pc, _ := strconv.ParseUint(match[2], 16, 64)
		return !sites[[2]uint64{thread, pc}]
	}
	maps.DeleteFunc(kept.Folds, func(id string, _ bool) bool { return isGone(id) })
	maps.DeleteFunc(kept.Shown, func(id string, _ int) bool { return isGone(id) })
	if !isGone(view.Highlight) {
		kept.Highlight = view.Highlight
	}
	if !isGone(view.Branch) {
		kept.Branch = view.Branch
	}

	// What counts as the program's own depends on paths and modules that may have changed.
	before, after := whole.OwnCode().With(view.Own), shared.OwnCode()
	for _, m := range shared.Modules {
		if own := before.Module(m.Name); own != after.Module(m.Name) {
			if kept.Own == nil {
				kept.Own = map[string]bool{}
			}
			kept.Own[m.Name] = own
		}
	}
	return kept
}

var frameInID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`t(\d+)-([0-9a-f]+)-\d+-\d+`) })
