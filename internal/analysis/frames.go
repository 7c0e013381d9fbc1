package analysis

import (
	"context"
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
		Program: p.Program, Command: p.Command, PID: p.PID,
	}
	if p.Signal != nil {
		r.Fault = p.Signal.Fault()
	}
	for _, m := range c.modules.Modules {
		r.Modules = append(r.Modules, m.Report())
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
	r.Threads = make([]report.Thread, len(p.Threads))
	for i, stack := range c.stacks {
		t := &p.Threads[i]
		r.Threads[i] = report.Thread{
			Number: i + 1, ID: t.ID, Name: t.Name, Crashed: t.Crashed,
			Frames: reportFrames(stack.Frames, calls, tailCalls), End: c.end(stack),
		}
	}
	return r, ctx.Err()
}

// describe looks up each distinct site of every stack once.
func (c *crash) describe(ctx context.Context, detail Detail) (map[cpu.Site][]module.Call, map[[2]cpu.Site][]cpu.Addr, error) {
	calls := map[cpu.Site][]module.Call{}
	tailCalls := map[[2]cpu.Site][]cpu.Addr{}
	for _, stack := range c.stacks {
		for i, frame := range stack.Frames {
			calls[frame.Site] = nil
			if i > 0 && detail >= Lines && stack.Frames[i-1].CFA != 0 && !frame.Signal {
				tailCalls[[2]cpu.Site{stack.Frames[i-1].Site, frame.Site}] = nil
			}
		}
	}
	if err := c.fillCalls(ctx, calls, detail); err != nil {
		return nil, nil, err
	}
	for pair := range tailCalls {
		tailCalls[pair] = c.modules.TailCalls(ctx, pair[0], pair[1])
		for _, pc := range tailCalls[pair] {
			if site := (cpu.Site{PC: pc}); calls[site] == nil {
				calls[site] = nil
			}
		}
	}
	return calls, tailCalls, c.fillCalls(ctx, calls, detail)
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

func reportFrames(physical []unwind.Frame, calls map[cpu.Site][]module.Call, tailCalls map[[2]cpu.Site][]cpu.Addr) []report.Frame {
	frames := make([]report.Frame, 0, len(physical)+8)
	for i, frame := range physical {
		if i > 0 {
			for _, pc := range tailCalls[[2]cpu.Site{physical[i-1].Site, frame.Site}] {
				// Like gdb, show one frame for a tail call: its innermost call.
				tail := calls[cpu.Site{PC: pc}][0].Frame
				tail.Trust, tail.Inline = report.TrustTailCall, false
				frames = append(frames, tail)
			}
		}
		here := calls[frame.Site]
		if frame.Signal {
			at := here[len(here)-1]
			here = []module.Call{{Frame: report.Frame{
				PC: at.PC, Module: at.Module, Offset: at.Offset, Signal: true, Function: "<signal handler called>",
			}}}
		}
		for j := range here {
			frames = append(frames, here[j].Frame)
			frames[len(frames)-1].Trust = report.Trust(frame.Method)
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
