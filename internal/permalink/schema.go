package permalink

import "github.com/btfull/btfull/internal/report"

// The order of the fields in this file is the format. Add at the end of a
// record; never move, change or remove one.

func (c *coder) document(r *report.Report, view *report.View) {
	var lastModule report.Module
	var lastThread report.Thread
	c.record(
		text(c, &r.Kind), text(c, &r.Arch), number(c, &r.WordSize), text(c, &r.Program), number(c, &r.PID),
		optional(c, &r.Fault, c.fault), optional(c, &r.LeftOut, c.leftOut),
		list(c, &r.Modules, func(m *report.Module) {
			c.module(m, &lastModule)
			c.stacks.addModule(m)
			lastModule = *m
		}),
		list(c, &r.Threads, func(t *report.Thread) {
			if lastThread.Number == 0 {
				lastThread.ID = r.PID
			}
			c.thread(t, &lastThread)
			lastThread = *t
		}),
		list(c, &r.Findings, c.finding), text(c, &r.Command), optional(c, &r.CutOff, c.cutOff),
	)
	c.record(
		number(c, &view.Thread), table(c, &view.Folds, flag), table(c, &view.Own, flag),
		table(c, &view.Shown, func(n *int) field { return number(c, n) }),
		text(c, &view.Filter), text(c, &view.Highlight),
		number(c, &view.Match), text(c, &view.Unfold), text(c, &view.Branch),
	)
}

func (c *coder) fault(f *report.Fault) {
	c.record(text(c, &f.Name), text(c, &f.Description), text(c, &f.Code),
		optional(c, &f.Address, func(a *report.Addr) { assign(c, a, report.Addr(c.number(uint64(*a)))) }))
}

func (c *coder) leftOut(l *report.LeftOut) {
	c.record(flag(&l.Values), flag(&l.Messages), number(c, &l.Threads), number(c, &l.Modules))
}

func (c *coder) cutOff(cut *report.CutOff) {
	c.record(number(c, &cut.Missing), number(c, &cut.Size), flag(&cut.Threads))
}

func (c *coder) finding(f *report.Finding) { c.record(text(c, &f.Kind), text(c, &f.Text)) }

func (c *coder) module(m, last *report.Module) {
	start, end := relativeTo(m.Start, last.End), relativeTo(m.End, m.Start)
	c.record(text(c, &m.Path), text(c, &m.Name), id(c, &m.BuildID), start.field(c), end.field(c),
		text(c, &m.Has), flag(&m.Main), id(c, &m.RefusedID), text(c, &m.Package), flag(&m.Foreign))
	settle(c, &m.Start, last.End, start)
	settle(c, &m.End, m.Start, end)
}

func (c *coder) thread(t, last *report.Thread) {
	threadNumber, threadID := relativeTo(t.Number, last.Number+1), relativeTo(t.ID, last.ID+1)
	c.record(c.stack(&t.Frames), text(c, &t.End), threadID.field(c), threadNumber.field(c), flag(&t.Crashed),
		text(c, &t.Name), c.frameValues(&t.Frames), text(c, &t.Label), text(c, &t.State))
	settle(c, &t.Number, last.Number+1, threadNumber)
	settle(c, &t.ID, last.ID+1, threadID)
}

// frame codes all of a frame but its values.
func (c *coder) frame(f *report.Frame) {
	pc := relativeTo(f.PC, c.stacks.expectedPC(f))
	c.record(text(c, &f.Function), text(c, &f.File), number(c, &f.Line), text(c, &f.Module), number(c, &f.Offset),
		text(c, &f.Trust), pc.field(c), flag(&f.Inline), flag(&f.HideAddress), flag(&f.Signal), flag(&f.Scoped),
		number(c, &f.Column), text(c, &f.Kind), flag(&f.Internal), number(c, &f.Skipped), text(c, &f.Dir))
	settle(c, &f.PC, c.stacks.expectedPC(f), pc)
}

func (c *coder) values(index *int, f *report.Frame) {
	c.record(number(c, index), list(c, &f.Args, c.value), list(c, &f.Locals, c.value))
}

func (c *coder) value(v *report.Value) {
	c.record(text(c, &v.Name), text(c, &v.Type), text(c, &v.Text), list(c, &v.Children, c.value),
		number(c, &v.Repeats), flag(&v.More), text(c, &v.Summary), text(c, &v.Brackets))
}
