package analysis

import (
	"context"
	"slices"

	"github.com/btfull/btfull/internal/diagnose"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/internal/value"
	"github.com/btfull/btfull/internal/value/pretty"
)

// findings says what went wrong. Of all variables, it loads only the arguments
// of the few functions that are given a crash's message.
func (c *crash) findings(ctx context.Context, r *report.Report) []report.Finding {
	var evidence report.Report
	if i := slices.IndexFunc(r.Threads, func(t report.Thread) bool { return t.Crashed }); i >= 0 {
		t := r.Threads[i]
		t.Frames = slices.Clone(t.Frames[:min(len(t.Frames), diagnose.TopFrames)])
		for j := range t.Frames {
			if f := &t.Frames[j]; f.Scoped && diagnose.WantsArguments(f.Function) {
				f.Args, _ = c.liveStack(ctx, t.Number).variables(value.NewLoader(pretty.New()), j, Arguments)
			}
		}
		evidence.Threads = []report.Thread{t}
	}
	return diagnose.FromProcess(c.process, c.modules, c.stacks, &evidence)
}
