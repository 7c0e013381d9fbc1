package analysis

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/diagnose"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/internal/trace"
)

// maxOfferedTraces is how many of a log's traces can be chosen alone. All of them are in the report of the whole.
const maxOfferedTraces = 50

// pasted is some of the traces of one text.
type pasted struct {
	traces   []*trace.Trace
	original report.Attachment
	// done is the report with the first files of the pool.
	done  *report.Report
	files int
}

// addTraces offers the traces in a text together and, if there are several, one by one.
func (s *Session) addTraces(ctx context.Context, f intake.File, text io.Reader) (what string, err error) {
	if f.Data.Size() > trace.MaxSize {
		return "", fmt.Errorf("text past the limit of %d MiB: cut out the part with the trace", trace.MaxSize>>20)
	}
	var whole strings.Builder
	whole.Grow(int(f.Data.Size()))
	// The wrapper hides WriteTo, which would read in the source's small pieces.
	if _, err := io.CopyBuffer(&whole, struct{ io.Reader }{text}, make([]byte, min(f.Data.Size()+1, 1<<20))); err != nil {
		return "", err
	}
	found, err := trace.Parse(ctx, whole.String(), context.Context.Err)
	if err != nil {
		return "", err
	}
	original := report.Attachment{Title: report.OriginalText, Text: whole.String(), Unread: found.Unread}
	offer := func(name string, traces []*trace.Trace) {
		reports := make([]*report.Report, len(traces))
		for i, t := range traces {
			reports[i] = &t.Report
		}
		opened := *combine(reports, traces)
		opened.Attachments = []report.Attachment{original}
		s.addCrash(candidate{dumpFile: intake.File{Name: name, Data: f.Data}, opened: &opened, pasted: &pasted{traces: traces, original: original}})
	}
	if len(found.Traces) == 1 {
		offer(f.Name, found.Traces)
		return "backtrace (" + found.Traces[0].Tool + ")", nil
	}
	for i, t := range found.Traces[:min(len(found.Traces), maxOfferedTraces)] {
		offer(fmt.Sprintf("%s, line %d (%s)", f.Name, t.Line, t.Tool), found.Traces[i:i+1])
	}
	offer(fmt.Sprintf("%s, all %d traces", f.Name, len(found.Traces)), found.Traces)
	return strconv.Itoa(len(found.Traces)) + " backtraces", nil
}

func errNoTrace() error {
	return fmt.Errorf("not a core dump, executable, library, debug file, link or saved report, and %w in it. These are understood: %s",
		trace.ErrNone, trace.Understood())
}

// pastedReport describes the chosen traces, with what the files at hand add to them.
func (s *Session) pastedReport(ctx context.Context) (*report.Report, error) {
	p := s.pasted
	if p.done != nil && p.files == len(s.pool.Given()) {
		return p.done, nil
	}
	reports := make([]*report.Report, len(p.traces))
	for i, t := range p.traces {
		r, err := symbolise(ctx, &t.Report, t.Addresses, &s.pool)
		if err != nil {
			return nil, err
		}
		r.Findings = findingsIn(r, t.AbortMessage)
		reports[i] = r
	}
	r := combine(reports, p.traces)
	if p.original.Text != "" {
		r.Attachments = append(slices.Clip(r.Attachments), p.original)
	}
	r.Notices = append(r.Notices, s.unusedByText(r)...)
	p.done, p.files = r, len(s.pool.Given())
	return r, nil
}

// findingsIn prefers a text's own words to what can be told from its frames.
func findingsIn(r *report.Report, abortMessage string) []report.Finding {
	stated := slices.Concat(r.Findings, diagnose.FromMessage(abortMessage))
	findings := stated
	for _, drawn := range diagnose.FromReport(r) {
		if !slices.ContainsFunc(stated, func(f report.Finding) bool { return f.Kind == drawn.Kind }) {
			findings = append(findings, drawn)
		}
	}
	return findings
}

// unusedByText names the few files that were given in vain.
func (s *Session) unusedByText(r *report.Report) []report.Notice {
	var unused []report.Notice
	for _, b := range s.namedBinaries() {
		if !slices.ContainsFunc(r.Modules, func(m report.Module) bool { return usesFile(m.Files, b.Name) }) &&
			!slices.ContainsFunc(r.Notices, func(n report.Notice) bool { return n.File == b.Name }) {
			unused = append(unused, report.Notice{File: b.Name, Text: "not used: no frame without a line gives an offset or a known address in it"})
		}
		if len(unused) > maxUnusedNotices {
			return nil
		}
	}
	return unused
}

// combine makes one report of every stack of several traces. It is headed by the first that crashed.
func combine(reports []*report.Report, traces []*trace.Trace) *report.Report {
	if len(reports) == 1 {
		return reports[0]
	}
	lead := max(slices.IndexFunc(reports, func(r *report.Report) bool { return len(r.Threads) > 0 && r.Threads[0].Crashed }), 0)
	all := *reports[lead]
	all.Threads, all.Modules, all.Findings, all.Notices, all.Attachments = nil, nil, nil, nil, nil
	type identity struct {
		path, buildID string
	}
	names, taken, said := map[identity]string{}, map[string]bool{}, map[any]bool{}
	for n := range reports {
		i := (lead + n) % len(reports)
		r, renamed := reports[i], map[string]string{}
		for _, m := range r.Modules {
			own, id := m.Name, identity{m.Path, m.BuildID}
			if names[id] == "" {
				if taken[m.Name] {
					m.Name = fmt.Sprintf("%s (trace %d)", m.Name, i+1)
				}
				names[id], taken[m.Name] = m.Name, true
				all.Modules = append(all.Modules, m)
			}
			if names[id] != own {
				renamed[own] = names[id]
			}
		}
		for _, t := range r.Threads {
			t.Number, t.Label = len(all.Threads)+1, strings.TrimSuffix(fmt.Sprintf("trace %d, %s", i+1, t.Label), ", ")
			t.Frames = withModulesRenamed(t.Frames, renamed)
			all.Threads = append(all.Threads, t)
		}
		for _, f := range r.Findings {
			if !said[f] && len(all.Findings) < maxOfferedTraces {
				said[f] = true
				all.Findings = append(all.Findings, report.Finding{Kind: f.Kind, Text: fmt.Sprintf("Trace %d, line %d: %s", i+1, traces[i].Line, f)})
			}
		}
		for _, notice := range r.Notices {
			if !said[notice] {
				said[notice] = true
				all.Notices = append(all.Notices, notice)
			}
		}
		all.WordSize = max(all.WordSize, r.WordSize)
		all.Attachments = append(all.Attachments, r.Attachments...)
	}
	return &all
}

func withModulesRenamed(frames []report.Frame, renamed map[string]string) []report.Frame {
	if len(renamed) == 0 {
		return frames
	}
	frames = slices.Clone(frames)
	for i := range frames {
		if name, ok := renamed[frames[i].Module]; ok {
			frames[i].Module = name
		}
	}
	return frames
}
