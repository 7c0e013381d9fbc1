package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sort"
	"strings"

	"github.com/a-h/templ"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// Files is the part of [analysis.Session] that is about its files, not one crash.
type Files interface {
	Wanted(ctx context.Context) ([]report.Want, error)
	AddFetched(f intake.File) error
	Binaries(ctx context.Context, target string, addresses []report.Addr) (described []report.Binary, others int, err error)
	Dumps() []analysis.Dump
	Choose(index int) error
}

func (h *handler) routeFiles(mux *http.ServeMux) {
	for route, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /wanted": h.wanted, "POST /binaries": h.binaries, "POST /dumps": h.dumps,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			h.mu.Lock()
			defer h.mu.Unlock()
			if err := serve(w, r); err != nil {
				http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			}
		})
	}
}

// add keeps symbol servers' answers apart from the user's files. Their names
// are addresses, and no path that a browser gives has two slashes in a row.
func (h *handler) add(ctx context.Context, files []intake.File) (analysis.Added, error) {
	isFetched := func(f intake.File) bool { return strings.Contains(f.Name, "://") }
	added, err := h.session.Add(ctx, slices.DeleteFunc(slices.Clone(files), isFetched))
	for _, f := range files {
		if err == nil && isFetched(f) {
			if refusal := h.session.AddFetched(f); refusal != nil {
				added.Refused = append(added.Refused, report.Notice{File: f.Name, Text: refusal.Error()})
			}
		}
	}
	return added, err
}

func (h *handler) wanted(w http.ResponseWriter, r *http.Request) error {
	wanted, err := h.session.Wanted(r.Context())
	if err != nil && !errors.Is(err, analysis.ErrNoCrash) {
		return err
	}
	return json.NewEncoder(w).Encode(append([]report.Want{}, wanted...))
}

// binaries describes the files so far, with the addresses in the request's body.
func (h *handler) binaries(w http.ResponseWriter, r *http.Request) error {
	text, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	var notices []report.Notice
	addresses, err := report.ParseAddresses(string(text))
	if err != nil {
		notices = append(notices, report.Notice{Text: err.Error()})
	}
	binaries, others, err := h.session.Binaries(r.Context(), "", addresses)
	var targets []string
	for i := range binaries {
		targets = append(targets, binaries[i].Targets...)
	}
	slices.Sort(targets)
	target := r.URL.Query().Get("target")
	targets = slices.Compact(targets)
	if err == nil && slices.Contains(targets, target) {
		binaries, others, err = h.session.Binaries(r.Context(), target, addresses)
	}
	if errors.Is(err, analysis.ErrNoTarget) {
		notices, err = append(notices, report.Notice{Text: err.Error()}), nil
	}
	if err == nil {
		templ.Handler(templ.Join(noticeList(notices), targetChooser(targets, target), binaryList(binaries, others))).ServeHTTP(w, r)
	}
	return err
}

// dumps serves the chooser, after making the choice that the request has, if any.
func (h *handler) dumps(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Query().Get("choose") != "" {
		h.settled.Store(nil)
		if err := h.session.Choose(query(r, "choose")); err != nil {
			return err
		}
	}
	var labels []string
	chosen, crashes := 0, 0
	for i, d := range h.session.Dumps() {
		labels = append(labels, d.Name)
		if d.Threads > 0 {
			labels[i] += fmt.Sprintf(": %s, pid %d, %s", cmp.Or(d.Program, "a process"), d.PID, report.Counted(d.Threads, "thread"))
		}
		if !d.Combined {
			crashes++
		}
		if d.Chosen {
			chosen = i
		}
	}
	templ.Handler(dumpChooser(labels, chosen, crashes)).ServeHTTP(w, r)
	return nil
}

// modules sorts the modules for the panel: those that need a file, the most
// rewarding first; others that matter to the stacks, the busiest first; and the rest.
func (p *page) modules() (needs []report.Need, used, unused []report.Module) {
	needs = p.needs()
	listed := map[string]bool{}
	for _, need := range needs {
		listed[need.Name] = true
	}
	for _, m := range p.Modules {
		switch {
		case listed[m.Name]:
		case p.framesIn[m.Name] > 0 || m.Main || m.Has == report.HasWrongBuild:
			used = append(used, m)
		default:
			unused = append(unused, m)
		}
	}
	sort.SliceStable(used, func(i, j int) bool { return p.framesIn[used[j].Name] < p.framesIn[used[i].Name] })
	return needs, used, unused
}
