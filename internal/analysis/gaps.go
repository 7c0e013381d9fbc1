package analysis

import (
	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// nameGaps names the function through which each stack enters missing code,
// where the caller's PLT tells. If no frame that was found lies in that
// function, it becomes a frame of its own between the two.
func (c *crash) nameGaps(calls map[cpu.Site][]module.Call, between map[callEdge][]cpu.Site) {
	for _, stack := range c.stacks {
		for i := 1; i < len(stack.Frames); i++ {
			callee, caller := &stack.Frames[i-1], &stack.Frames[i]
			m := c.modules.At(callee.LookupPC())
			if m == nil || m.Code != nil || caller.Exact || callee.Signal || calls[callee.Site][0].Function != "" {
				continue
			}
			entered, ok := c.recovery.Called(caller.PC)
			if !ok {
				continue
			}
			site := callee.Site
			if !entered.Holds(site.LookupPC()) || !report.Trust(callee.Method).Guessed() {
				site = cpu.Site{PC: entered.Addr, Exact: true}
				between[callEdge{callee: callee.Site, caller: caller.Site}] = []cpu.Site{site}
				calls[site] = []module.Call{c.modules.At(entered.Addr).Named(site)}
			}
			calls[site][0].Function = mangle.Demangle(entered.Name)
		}
	}
}
