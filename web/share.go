package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
)

const (
	// The dialog lists this many frames of a thread, and in all, for choosing one by one.
	offeredPerThread = 100
	offeredFrames    = 1000
	// namedCredentials is how many suspects a warning names.
	namedCredentials = 5
	// valueGlimpse is how many characters of a frame's values the list shows.
	valueGlimpse = 400
)

// shareRequest is the body of every /share request.
type shareRequest struct {
	View    report.View       `json:"view"`
	Choices permalink.Choices `json:"choices"`
	// Base is the address of the site that opens the link; "" while that is not known.
	Base string `json:"base"`
	// Link is what the preview shows, when there is one.
	Link string `json:"link"`
}

// shareWriter writes what Share returned in one form.
type shareWriter func(ctx context.Context, w io.Writer, r *report.Report, view report.View) error

func (h *handler) routeSharing(mux *http.ServeMux) {
	route := func(name string, write func(context.Context, io.Writer, shareRequest) error) {
		mux.HandleFunc("POST /share/"+name, func(w http.ResponseWriter, r *http.Request) {
			var request shareRequest
			var body bytes.Buffer
			err := json.NewDecoder(r.Body).Decode(&request)
			if err == nil {
				err = write(r.Context(), &body, request)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusUnprocessableEntity)
				return
			}
			_, _ = body.WriteTo(w)
		})
	}
	route("link", h.writeLink)
	route("preview", h.writePreview)
	route("frames", h.writeFrameChoices)
	route("html", h.export(WriteHTML))
	route("text", h.export(writeSharedText))
	route("markdown", h.export(func(_ context.Context, w io.Writer, r *report.Report, _ report.View) error {
		return r.WriteMarkdown(w)
	}))
	route("json", h.export(func(_ context.Context, w io.Writer, r *report.Report, _ report.View) error {
		return r.WriteJSON(w)
	}))
}

// withValues returns the latest report with the values of the chosen frames in
// it. It may hold others too: Share drops those.
func (h *handler) withValues(ctx context.Context, choices permalink.Choices) (r *report.Report, err error) {
	latest := h.latest.Load()
	if latest == nil {
		return nil, errors.New("there is no report to share")
	}
	if !choices.AllValues && len(choices.Values) == 0 {
		return latest.Report, nil
	}
	chosen := map[report.FrameID]bool{}
	for _, text := range choices.Values {
		id, _ := report.ParseFrameID(text)
		chosen[id] = true
	}
	want := func(t *report.Thread, frame int) analysis.Values {
		if choices.CrashedOnly && t != &latest.Threads[0] || !choices.AllValues && !chosen[latest.layouts[t]().ids[frame]] {
			return analysis.NoValues
		}
		return analysis.AllValues
	}
	err = h.inspect(latest, func(in Inspector) error {
		r, err = in.WithValues(ctx, latest.Report, want)
		return err
	})
	if errors.Is(err, analysis.ErrNotLive) {
		err = errors.New("values can be shared once the files have been read to the end")
	}
	return r, err
}

// staysHere reports whether a fold or list is inside a frame, and shows what
// needs the dump or values that are not shared.
func staysHere(id string, choices permalink.Choices) bool {
	frame, path, _ := strings.Cut(id, ".")
	if _, inFrame := report.ParseFrameID(frame); !inFrame || path == "" {
		return false
	}
	root := strings.TrimRight(path, ".0123456789")
	return root != "a" && root != "l" || !choices.AllValues && !slices.Contains(choices.Values, frame)
}

// shared returns what may leave the page. Every way out starts here.
func (h *handler) shared(ctx context.Context, request shareRequest) (*report.Report, report.View, error) {
	whole, err := h.withValues(ctx, request.Choices)
	if err != nil {
		return nil, report.View{}, err
	}
	maps.DeleteFunc(request.View.Folds, func(id string, _ bool) bool { return staysHere(id, request.Choices) })
	maps.DeleteFunc(request.View.Shown, func(id string, _ int) bool { return staysHere(id, request.Choices) })
	r, view := permalink.Share(whole, request.View, request.Choices)
	return r, view, nil
}

func (h *handler) export(write shareWriter) func(context.Context, io.Writer, shareRequest) error {
	return func(ctx context.Context, w io.Writer, request shareRequest) error {
		r, view, err := h.shared(ctx, request)
		if err != nil {
			return err
		}
		return write(ctx, w, r, view)
	}
}

func writeSharedText(_ context.Context, w io.Writer, r *report.Report, _ report.View) error {
	hasValues := slices.ContainsFunc(r.Threads, func(t report.Thread) bool { return t.HasValues() })
	return r.WriteText(w, hasValues)
}

// writeLink answers with the link, or "" where there is none, and the HTML of what to know about it.
func (h *handler) writeLink(ctx context.Context, w io.Writer, request shareRequest) error {
	r, view, err := h.shared(ctx, request)
	if err != nil {
		return err
	}
	var link string
	refusal := permalink.CheckBase(request.Base)
	if refusal == nil {
		link, refusal = permalink.Encode(request.Base, r, view)
	}
	var notes strings.Builder
	if err := linkNotes(r, view, len(link), refusal).Render(ctx, &notes); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(map[string]string{"link": link, "notes": notes.String(), "name": fileName(r)})
}

// writePreview opens the link itself, so that what is shown is what was sent.
func (h *handler) writePreview(ctx context.Context, w io.Writer, request shareRequest) error {
	open := func() (*report.Report, report.View, error) { return permalink.Decode(request.Link) }
	if request.Link == "" {
		open = func() (*report.Report, report.View, error) { return h.shared(ctx, request) }
	}
	r, view, err := open()
	if err != nil {
		return err
	}
	return sharedView(r, view).Render(ctx, w)
}

// frameChoice is a frame whose values can be added.
type frameChoice struct {
	id       report.FrameID
	number   int
	frame    *report.Frame
	suspects []string
}

func (h *handler) writeFrameChoices(ctx context.Context, w io.Writer, _ shareRequest) error {
	r, err := h.withValues(ctx, permalink.Choices{})
	if err != nil {
		return err
	}
	var wanted permalink.Choices
	first, _ := firstFrames(r)
	for _, c := range first {
		wanted.Values = append(wanted.Values, c.id.String())
	}
	if r, err = h.withValues(ctx, wanted); err != nil {
		return err
	}
	choices, more := firstFrames(r)
	choices = slices.DeleteFunc(choices, func(c frameChoice) bool { return len(c.frame.Args)+len(c.frame.Locals) == 0 })
	for i := range choices {
		choices[i].suspects = permalink.FrameCredentials(choices[i].frame)
	}
	return frameChoices(choices, more).Render(ctx, w)
}

// firstFrames returns the frames that are offered one by one, and whether there are more.
func firstFrames(r *report.Report) (first []frameChoice, more bool) {
	for i := range r.Threads {
		t := &r.Threads[i]
		if len(first) >= offeredFrames {
			return first, true
		}
		more = more || len(t.Frames) > offeredPerThread
		for j, id := range t.FrameIDs()[:min(len(t.Frames), offeredPerThread)] {
			first = append(first, frameChoice{id: id, number: j + t.Frames[j].Skipped, frame: &t.Frames[j]})
		}
	}
	return first, more
}

func (c frameChoice) glimpse() string {
	var values []string
	for _, v := range slices.Concat(c.frame.Args, c.frame.Locals) {
		values = append(values, valueText(v))
	}
	return clip(strings.Join(values, ", "), valueGlimpse)
}

// someOf joins the first few names, and counts the rest.
func someOf(names []string) string {
	text := report.Printable(strings.Join(names[:min(len(names), namedCredentials)], ", "))
	if len(names) > namedCredentials {
		text += " and " + report.Grouped(len(names)-namedCredentials) + " more"
	}
	return text
}

func credentialNames(r *report.Report) []string {
	var names []string
	for _, c := range permalink.Credentials(r) {
		if c.Frame != (report.FrameID{}) {
			c.Name += fmt.Sprintf(" (thread %d)", c.Frame.Thread)
		}
		names = append(names, c.Name)
	}
	return names
}

// fileName returns the name of a saved file, without its ending. The browser makes it safe.
func fileName(r *report.Report) string {
	if r.Program == "" {
		return "backtrace"
	}
	return programName(r) + "-backtrace"
}
