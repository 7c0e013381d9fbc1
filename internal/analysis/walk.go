package analysis

import (
	"context"
	"slices"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/value"
	"github.com/btfull/btfull/unwind"
	"github.com/btfull/btfull/unwind/cfi"
	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/ehabi"
	"github.com/btfull/btfull/unwind/fp"
	"github.com/btfull/btfull/unwind/insn"
	"github.com/btfull/btfull/unwind/prologue"
	"github.com/btfull/btfull/unwind/sigframe"
)

const (
	// The tops of this many stacks are fetched at once, which the page cache can hold.
	threadsPerBatch = 1024
	stackTopSize    = 16 << 10
)

// crash is a process with its modules, and what has been worked out from them.
type crash struct {
	process  *dump.Process
	modules  *module.Set
	progress func(task string, done, total int64)
	// stacks has one entry for each of the process's threads.
	stacks []unwind.Stack

	calls     map[cpu.Site][]module.Call
	tailCalls map[[2]cpu.Site][]cpu.Addr // by callee and caller

	values    *value.Process
	lastStack liveStack
	handles   map[value.Value]int
	kept      map[int]value.Value
}

// walker puts the steppers in order and gives each the look-ups that it needs.
func (c *crash) walker() *unwind.Walker {
	arch, modules := c.process.Arch, c.modules
	stack := cpu.NewReader(arch, modules)
	code := code{modules, arch, insn.NewDecoder(arch, modules), sigframe.New(arch, modules)}
	instructions := prologue.NewStepper(arch, modules, code)
	return &unwind.Walker{Arch: arch, IsCode: modules.IsCode, Steppers: []cpu.Stepper{
		fp.BadCall{Stack: stack, IsCode: modules.IsCode, IsReturn: code.IsReturn},
		code.signals,
		cfi.NewStepper(arch, modules, code.frameTables),
		// ARM's tables are right only at calls, not halfway through a prologue.
		whenInterrupted{instructions},
		ehabi.NewStepper(arch, modules, code.exceptionTable),
		instructions,
		fp.Stepper{Stack: stack, IsReturn: code.IsReturn},
	}}
}

func (c *crash) walk(ctx context.Context) error {
	walker := c.walker()
	for batch := range slices.Chunk(c.process.Threads, threadsPerBatch) {
		tops := make([]cpu.Addr, len(batch))
		for i := range batch {
			sp, _ := batch[i].Regs.Get(c.process.Arch.SP)
			tops[i] = cpu.Addr(sp)
		}
		c.process.Memory.Prefetch(tops, stackTopSize)
		for i := range batch {
			c.progress("Unwinding threads", int64(len(c.stacks)), int64(len(c.process.Threads)))
			stack, err := walker.Walk(ctx, batch[i].Regs)
			if err != nil {
				return err
			}
			c.stacks = append(c.stacks, stack)
		}
	}
	return nil
}
