package analysis

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cpu"
)

func (c *crash) report(ctx context.Context, detail Detail) (*report.Report, error) {
	p := c.process
	r := &report.Report{
		Format: report.Format, Kind: p.Kind, Arch: p.Arch.Name, WordSize: p.Arch.WordSize,
		Program: p.Program, Command: p.Command, PID: p.PID, Fault: p.Fault, Attachments: p.Attachments, CutOff: p.CutOff,
	}
	if p.Signal != nil {
		r.Fault = p.Signal.Fault()
	}
	calls, tailCalls := c.calls, c.tailCalls
	if calls == nil {
		var err error
		if calls, tailCalls, err = c.describe(ctx, detail); err != nil {
			return nil, err
		}
		if detail >= Lines {
			c.calls, c.tailCalls = calls, tailCalls
		}
	}
	for _, m := range c.modules.Modules {
		r.Modules = append(r.Modules, m.Report())
	}
	r.Threads = make([]report.Thread, len(c.stacks))
	shown := 0
	for i, stack := range c.stacks {
		t := &p.Threads[i]
		// Inlined calls multiply the frames that were walked.
		places, whole := c.placesOf(ctx, stack.Frames, framesAllowed(shown), calls, tailCalls)
		shown += len(places)
		if !whole {
			stack.End = unwind.FrameLimit
		}
		r.Threads[i] = report.Thread{
			Number: i + 1, ID: t.ID, Name: t.Name, Crashed: t.Crashed,
			Frames: reportFrames(stack.Frames, places, calls), End: c.end(stack),
		}
	}
	if left := len(p.Threads) - len(c.stacks); left > 0 {
		// Findings wait too: they draw on every thread.
		r.Notices = []report.Notice{{Text: fmt.Sprintf("%d more threads have yet to be unwound.", left)}}
		return r, ctx.Err()
	}
	r.Findings = c.findings(ctx, r)
	for _, l := range c.languages {
		l.complete(ctx, r)
	}
	return r, ctx.Err()
}

// callEdge is two neighbouring frames, between which tail calls may have left none.
type callEdge struct{ callee, caller cpu.Site }

// describe looks up each distinct site of every stack once.
func (c *crash) describe(ctx context.Context, detail Detail) (map[cpu.Site][]module.Call, map[callEdge][]cpu.Site, error) {
	calls := map[cpu.Site][]module.Call{}
	tailCalls := map[callEdge][]cpu.Site{}
	for _, stack := range c.stacks {
		for i, frame := range stack.Frames {
			calls[frame.Site] = nil
			if i > 0 && detail >= Lines && stack.Frames[i-1].CFA != 0 && !frame.Signal {
				tailCalls[callEdge{callee: stack.Frames[i-1].Site, caller: frame.Site}] = nil
			}
		}
	}
	if err := c.fillCalls(ctx, calls, detail); err != nil {
		return nil, nil, err
	}
	for pair := range tailCalls {
		for _, pc := range c.modules.TailCalls(ctx, pair.callee, pair.caller) {
			site := cpu.Site{PC: pc}
			tailCalls[pair] = append(tailCalls[pair], site)
			if _, known := calls[site]; !known {
				calls[site] = nil // for fillCalls to describe
			}
		}
	}
	if err := c.fillCalls(ctx, calls, detail); err != nil {
		return nil, nil, err
	}
	c.nameGaps(calls, tailCalls)
	return calls, tailCalls, nil
}

// fillCalls describes the sites that have no calls yet, with modules side by side.
func (c *crash) fillCalls(ctx context.Context, calls map[cpu.Site][]module.Call, detail Detail) error {
	sites := map[*module.Module][]cpu.Site{}
	for site, known := range calls {
		if known == nil {
			m := c.modules.At(site.LookupPC())
			sites[m] = append(sites[m], site)
		}
	}
	var (
		group sync.WaitGroup
		mu    sync.Mutex
		done  int64
	)
	for m, some := range sites {
		group.Go(func() {
			found := m.Describe(ctx, some, detail >= Lines)
			mu.Lock()
			defer mu.Unlock()
			for i := range found {
				calls[some[i]] = found[i]
			}
			done++
			c.progress("Reading symbols", done, int64(len(sites)))
		})
	}
	group.Wait()
	return ctx.Err()
}

// place says where one of a report's frames comes from.
type place struct {
	// physical is the index of the frame on the stack; for a tail call, of its caller.
	physical int
	site     cpu.Site
	// call is an index into the calls at the site.
	call   int
	isTail bool
	// foreign is set for a frame that a language's runtime describes.
	foreign *report.Frame
}

func (p place) offStack() bool { return p.foreign != nil && p.foreign.PC != report.Addr(p.site.PC) }

// placesOf stops before the first physical frame that would start past the limit.
func (c *crash) placesOf(
	ctx context.Context, physical []unwind.Frame, limit int, calls map[cpu.Site][]module.Call, tailCalls map[callEdge][]cpu.Site,
) (places []place, whole bool) {
	places = make([]place, 0, len(physical)+8)
	for i, frame := range physical {
		if len(places) >= limit {
			return places, false
		}
		if i > 0 {
			for _, site := range tailCalls[callEdge{callee: physical[i-1].Site, caller: frame.Site}] {
				// Like gdb, show one frame for a tail call: its innermost call.
				places = append(places, place{physical: i, site: site, isTail: true})
			}
		}
		if foreign := c.foreignCalls(ctx, physical, i); foreign != nil {
			for j := range foreign {
				places = append(places, place{physical: i, site: frame.Site, foreign: &foreign[j]})
			}
			continue
		}
		for call := range calls[frame.Site] {
			if call == 0 || !frame.Signal {
				places = append(places, place{physical: i, site: frame.Site, call: call})
			}
		}
	}
	return places, true
}

func reportFrames(physical []unwind.Frame, places []place, calls map[cpu.Site][]module.Call) []report.Frame {
	frames := make([]report.Frame, len(places))
	scanned := false
	for i, at := range places {
		f := &frames[i]
		*f = calls[at.site][at.call].Frame
		switch {
		case at.foreign != nil:
			*f = *at.foreign
		case at.isTail && at.site.Exact:
			f.Trust, f.HideAddress = report.TrustImport, true
			continue
		case at.isTail:
			f.Trust, f.Inline = report.TrustTailCall, false
			continue
		case physical[at.physical].Signal:
			*f = report.Frame{PC: f.PC, Module: f.Module, Offset: f.Offset, Signal: true, Function: report.SignalFrameName}
		}
		// What is unwound from a guess is no more certain than the guess.
		f.Trust = cmp.Or(f.Trust, report.Trust(physical[at.physical].Method))
		scanned = scanned || f.Trust == report.TrustScan
		if scanned && !f.Trust.Guessed() {
			f.Trust = report.TrustScan
		}
	}
	return frames
}

func (c *crash) end(stack unwind.Stack) report.End {
	switch stack.End {
	case unwind.Outermost:
		return report.EndOutermost
	case unwind.NoMemory:
		return report.EndNoMemory
	case unwind.Corrupt:
		return report.EndCorrupt
	case unwind.FrameLimit:
		return report.EndFrameLimit
	default:
		if n := len(stack.Frames); n > 0 {
			if m := c.modules.At(stack.Frames[n-1].LookupPC()); m != nil && m.Code == nil {
				return report.EndNoModule
			}
		}
		return report.EndNoInfo
	}
}
