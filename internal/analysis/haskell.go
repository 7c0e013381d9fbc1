package analysis

import (
	"bytes"
	"cmp"
	"context"
	stdelf "debug/elf"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/ghc"
)

// maxComment is how much of a .comment section is searched for a compiler's name.
const maxComment = 4096

// haskell is the runtime of a program that GHC compiled.
type haskell struct {
	*ghc.Stepper
	crash   *crash
	rts     *module.Module
	version string

	// What follows is read once the C stacks have been walked.
	loaded  bool
	threads []*haskellThread
	// joined has the thread that each Haskell frame of a C stack stands for, by its CFA.
	joined   map[cpu.Addr]*haskellThread
	problems []string
	// described has every site of Haskell code, in the given detail.
	described map[cpu.Site][]module.Call
	detail    Detail
}

type haskellThread struct {
	*ghc.Thread
	frames []ghc.Frame
	err    error
	// host is the Number of the OS thread that the thread is shown in, or 0. sp is its Haskell frame's rbp.
	host int
	sp   cpu.Addr
}

// findHaskell looks for GHC's runtime as a library, and then for its mark in the executable.
func (c *crash) findHaskell() language {
	h := &haskell{crash: c}
	for _, m := range c.modules.Modules {
		if _, version, ok := strings.Cut(m.Name, "-ghc"); ok && strings.HasPrefix(m.Name, "libHSrts") {
			h.rts, h.version = m, strings.TrimSuffix(version, ".so")
			break
		}
		if m.Role != dump.Executable || m.Code == nil || m.Code.File.Section(".comment") == nil {
			continue
		}
		if data := m.Code.File.SectionData(".comment"); data != nil {
			comment, _ := blob.ReadUpTo(data, 0, maxComment)
			if _, rest, ok := bytes.Cut(append([]byte{0}, comment...), []byte("\x00GHC ")); ok {
				version, _, _ := bytes.Cut(rest, []byte{0})
				h.rts, h.version = m, string(version)
			}
		}
	}
	if h.rts == nil {
		return nil
	}
	h.Stepper = ghc.NewStepper(c.modules)
	return h
}

func (h *haskell) Step(frame *cpu.State, step *cpu.Step) error {
	if h.crash.process.Arch.Machine != stdelf.EM_X86_64 {
		return cpu.ErrNoRule
	}
	return h.Stepper.Step(frame, step)
}

func isHaskell(stack []unwind.Frame, i int) bool {
	return i+1 < len(stack) && stack[i+1].Method == ghc.BySTG
}

// register returns 0 for one that is not known.
func (h *haskell) register(frame *unwind.Frame, name string) cpu.Addr {
	regs := frame.Regs.Unpack()
	content, _ := regs.Get(h.crash.process.Arch.Named(name))
	return cpu.Addr(content)
}

// load reads the threads, and joins them to the Haskell frames of the C stacks.
func (h *haskell) load(ctx context.Context, entries [][]*unwind.Frame) {
	layout, arch := ghc.LayoutOf(h.version), h.crash.process.Arch
	if layout == nil || arch.Machine != stdelf.EM_X86_64 {
		h.problems = []string{fmt.Sprintf("the runtime of GHC %.20s on %s is not understood, so only native frames are shown", h.version, arch.Name)}
		return
	}
	if h.rts.Code == nil {
		h.problems = []string{"add this file, GHC's runtime, to see the Haskell threads and frames"}
		return
	}
	var bases []cpu.Addr
	for _, frame := range slices.Concat(entries...) {
		if base := h.register(frame, "r13"); base != 0 {
			bases = append(bases, base)
		}
	}
	var g0 cpu.Addr
	h.problems = []string{"without the symbols of GHC's runtime, Haskell threads that no OS thread runs cannot be found"}
	if symbols := h.rts.Symbols(); symbols != nil {
		if symbol, ok := symbols.Named("g0"); ok {
			g0, h.problems = h.rts.Addr(symbol.Addr), nil
		}
	}
	runtime := ghc.NewRuntime(layout, h.crash.modules)
	threads, err := runtime.Threads(g0, bases)
	if err != nil {
		h.problems = append(h.problems, "Haskell threads may be missing (a profiled build, a missing library, or a crash in the collector?): "+err.Error())
	}
	h.threads, h.joined = nil, map[cpu.Addr]*haskellThread{}
	owned := map[cpu.Addr][]*haskellThread{}
	for _, thread := range threads {
		t := &haskellThread{Thread: thread}
		h.threads = append(h.threads, t)
		if t.Owner != 0 {
			owned[t.Owner] = append(owned[t.Owner], t)
		}
	}
	for i, frames := range entries {
		own := slices.Concat(owned[h.crash.process.Threads[i].Pointer], owned[ghc.AnyOwner])
		if len(own) != len(frames) {
			continue // the C stack is not whole, so which is which is not known
		}
		sort.SliceStable(own, func(i, j int) bool { return own[j].Nesting < own[i].Nesting })
		for j, t := range own {
			h.joined[frames[j].CFA], t.host, t.sp = t, i+1, h.register(frames[j], "rbp")
			if t.sp == 0 && t.State == ghc.Running {
				t.sp = h.guessSP(runtime, t.Thread, h.crash.stacks[i].Frames)
			}
		}
	}
	for i := 0; i < len(h.threads) && ctx.Err() == nil; i++ {
		t := h.threads[i]
		if t.frames, t.err = runtime.Frames(t.Thread, t.sp); t.err != nil && t.host != 0 {
			h.problems = append(h.problems, fmt.Sprintf("the Haskell frames of thread %d are left out: %v", t.host, t.err))
		}
	}
}

// guessSP searches the missing code below the first Haskell frame. Frames above a scan are marked as guesses.
func (h *haskell) guessSP(runtime *ghc.Runtime, t *ghc.Thread, stack []unwind.Frame) cpu.Addr {
	var high cpu.Addr
	for i := 1; i < len(stack) && !isHaskell(stack, i-1); i++ {
		if stack[i].Method == cpu.ByScan {
			high = h.register(&stack[i], "rsp")
		}
	}
	if high == 0 {
		return 0
	}
	return runtime.GuessSP(t, h.register(&stack[0], "rsp"), high)
}

// prepare loads the threads and describes their code, unless that is done.
func (h *haskell) prepare(ctx context.Context) {
	detail := Names
	if h.crash.calls != nil {
		detail = Lines
	}
	if h.described != nil && h.detail == detail || ctx.Err() != nil {
		return
	}
	sites := map[cpu.Site][]module.Call{}
	entries := make([][]*unwind.Frame, len(h.crash.stacks))
	for i, stack := range h.crash.stacks {
		for j := range stack.Frames {
			if isHaskell(stack.Frames, j) {
				entries[i], sites[stack.Frames[j].Site] = append(entries[i], &stack.Frames[j]), nil
			}
		}
	}
	if !h.loaded {
		h.load(ctx, entries)
		h.loaded = ctx.Err() == nil
	}
	for _, t := range h.threads {
		for _, frame := range t.frames {
			sites[cpu.Site{PC: frame.Info, Exact: true}] = nil
		}
	}
	if h.crash.fillCalls(ctx, sites, detail) != nil {
		return
	}
	for site, calls := range sites {
		h.rename(site, &calls[len(calls)-1])
	}
	h.described, h.detail = sites, detail
}

// rename trusts only a symbol that reaches over the site: local functions have none.
func (h *haskell) rename(site cpu.Site, call *module.Call) {
	if !call.Scoped {
		call.Function = ""
	}
	if m := h.crash.modules.At(site.PC); m != nil {
		if symbol, ok := m.SymbolAt(site.LookupPC()); ok && (symbol.Size > 0 || m.Addr(symbol.Addr) == site.PC) {
			call.Function = mangle.Haskell(symbol.Name)
		}
	}
	call.Scoped, call.HideAddress = false, false
}

func (h *haskell) frame(site cpu.Site, kind string) (frame report.Frame) {
	if calls := h.described[site]; calls != nil {
		frame = calls[len(calls)-1].Frame
	}
	frame.Kind = kind
	return frame
}

// appendFrames adds the frames of a thread's own stack.
func (h *haskell) appendFrames(frames []report.Frame, stack []ghc.Frame) []report.Frame {
	kinds := map[ghc.Kind]string{}
	frames = slices.Grow(frames, len(stack))
	for _, f := range stack {
		if kinds[f.Kind] == "" {
			kinds[f.Kind] = "Haskell, " + string(f.Kind)
		}
		frame := h.frame(cpu.Site{PC: f.Info, Exact: true}, kinds[f.Kind])
		frame.Trust = report.Trust(ghc.BySTG)
		frame.Internal = f.Kind == ghc.Stop || f.Kind == ghc.Return && strings.HasPrefix(frame.Function, "stg_")
		frames = append(frames, frame)
	}
	return frames
}

func (h *haskell) calls(ctx context.Context, stack []unwind.Frame, i int) []report.Frame {
	if !isHaskell(stack, i) {
		return nil
	}
	h.prepare(ctx)
	frames := []report.Frame{h.frame(stack[i].Site, "Haskell")}
	switch t := h.joined[stack[i].CFA]; {
	case t == nil || t.err != nil || len(t.frames) == 0:
	case t.State == ghc.InForeignCall:
		// The first frame is where this very call goes on.
		frames = h.appendFrames(frames, t.frames[1:])
	default:
		frames = h.appendFrames(frames, t.frames)
		if t.frames[0].Kind == ghc.Return {
			frames[1].Kind += ", perhaps already made"
		}
	}
	return frames
}

func (h *haskell) complete(ctx context.Context, r *report.Report) {
	h.prepare(ctx)
	for _, problem := range h.problems {
		r.Notices = append(r.Notices, report.Notice{File: h.rts.Name, Text: problem})
	}
	shown := map[int]*haskellThread{}
	for _, t := range h.threads {
		label := fmt.Sprintf("Haskell thread %d", t.ID)
		if t.host == 0 {
			r.Threads = append(r.Threads, report.Thread{
				Number: len(r.Threads) + 1, Label: label, State: string(t.State),
				Frames: h.appendFrames([]report.Frame{}, t.frames), End: haskellEnd(t.err),
			})
		} else if inner := cmp.Or(shown[t.host], t); t.Nesting >= inner.Nesting {
			shown[t.host], r.Threads[t.host-1].Label, r.Threads[t.host-1].State = t, label, string(t.State)
		}
	}
}

func haskellEnd(err error) report.End {
	switch {
	case err == nil:
		return report.EndOutermost
	case errors.Is(err, ghc.ErrLimit):
		return report.EndFrameLimit
	case errors.Is(err, ghc.ErrRunning):
		return report.EndNoInfo
	case errors.Is(err, cpu.ErrNotDumped) || errors.Is(err, cpu.ErrCutOff):
		return report.EndNoMemory
	default:
		return report.EndCorrupt
	}
}
