package analysis

import (
	"context"
	"slices"

	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/value"
	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/ehabi"
	"github.com/btfull/btfull/unwind/fp"
	"github.com/btfull/btfull/unwind/golang"
	"github.com/btfull/btfull/unwind/insn"
	"github.com/btfull/btfull/unwind/prologue"
	"github.com/btfull/btfull/unwind/recovery"
	"github.com/btfull/btfull/unwind/sigframe"
)

const (
	// The tops of this many stacks are fetched at once. The page cache can hold them with the gaps between.
	threadsPerBatch = 192
	stackTopSize    = 16 << 10
	// Of more than manyThreads, a report of names has only the first few.
	manyThreads, firstThreads = 256, 32
)

// crash is a process with its modules, and what has been worked out from them.
type crash struct {
	process  *dump.Process
	modules  *module.Set
	progress func(task string, done, total int64)
	// stacks has one entry for each of the process's threads that has been walked.
	stacks    []unwind.Stack
	walked    int // frames
	recovery  *recovery.Stepper
	languages []language

	calls     map[cpu.Site][]module.Call
	tailCalls map[callEdge][]cpu.Site

	values    *value.Process
	lastStack liveStack
	handles   map[value.Value]int
	kept      map[int]value.Value
}

// walker puts the steppers in order and gives each the look-ups that it needs.
func (c *crash) walker(ctx context.Context) *unwind.Walker {
	arch, modules := c.process.Arch, c.modules
	stack := cpu.NewReader(arch, modules)
	code := code{
		Set: modules, arch: arch, memory: c.process.Memory, atHand: map[*module.Module]*recovery.Module{},
		decoder: insn.NewDecoder(arch, modules), signals: sigframe.New(arch, modules),
	}
	instructions := prologue.NewStepper(arch, modules, code)
	known := []cpu.Stepper{
		fp.BadCall{Stack: stack, IsCode: modules.IsCode, IsReturn: code.IsReturn},
		code.signals,
		languageSteppers(c.languages),
		golang.NewStepper(arch, modules, code.goTable, modules.IsCode),
		cfi.NewStepper(arch, modules, code.frameTables),
		breakpad.NewStepper(arch, modules, code.symbolFiles(ctx)),
		// ARM's tables are right only at calls, not halfway through a prologue.
		onlyIf{func(frame *cpu.State) bool { return frame.Exact }, instructions},
		ehabi.NewStepper(arch, modules, code.exceptionTable),
		instructions,
	}
	c.recovery = recovery.NewStepper(arch, modules, code, known...)
	c.recovery.Interrupt = ctx.Err
	if len(c.languages) > 0 {
		c.recovery.Generated = languageSteppers(c.languages)
	}
	scanner := breakpad.Scanner{Stack: stack, Find: code.symbolFiles(ctx), Accepts: code.worthAGuess(c.process)}
	// JIT code keeps frame pointers. In a library, one may be an outer function's and skip frames.
	inModule := func(frame *cpu.State) bool { return modules.At(frame.LookupPC()) != nil }
	return &unwind.Walker{Arch: arch, IsCode: modules.IsCode, Complete: c.recovery.Complete, Steppers: append(slices.Clip(known),
		onlyIf{inModule, c.recovery},
		fp.Stepper{Stack: stack, IsReturn: code.IsReturn},
		onlyIf{func(frame *cpu.State) bool { return !inModule(frame) }, c.recovery},
		onlyIf{func(*cpu.State) bool { return scanner.Accepts != nil }, scanner},
	)}
}

// walk unwinds the threads that a report needs, and that have no stack yet.
func (c *crash) walk(ctx context.Context, detail Detail) error {
	threads := c.process.Threads
	if detail == Names && len(threads) > manyThreads && len(c.languages) == 0 {
		crashed := slices.IndexFunc(threads, func(t dump.Thread) bool { return t.Crashed })
		threads = threads[:max(firstThreads, crashed+1)]
	}
	if len(c.stacks) >= len(threads) {
		return nil
	}
	walker := c.walker(ctx)
	for batch := range slices.Chunk(threads[len(c.stacks):], threadsPerBatch) {
		tops := make([]cpu.Addr, len(batch))
		for i := range batch {
			sp, _ := batch[i].Regs.Get(c.process.Arch.SP)
			tops[i] = cpu.Addr(sp)
		}
		c.process.Memory.Prefetch(tops, stackTopSize)
		for i := range batch {
			c.progress("Unwinding threads", int64(len(c.stacks)), int64(len(c.process.Threads)))
			walker.Limit = framesAllowed(c.walked)
			stack, err := walker.Walk(ctx, batch[i].Regs)
			if err != nil {
				return err
			}
			c.stacks, c.walked = append(c.stacks, stack), c.walked+len(stack.Frames)
		}
	}
	return nil
}
