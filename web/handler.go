// Package web is the page's HTTP handler and its views. In the browser the
// handler runs in a worker, and the shell swaps in the HTML that it returns.
package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/a-h/templ"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// Session is the part of [analysis.Session] that the page uses.
type Session interface {
	Add(ctx context.Context, files []intake.File) (analysis.Added, error)
	Report(ctx context.Context, detail analysis.Detail) (*report.Report, error)
	View() report.View
	Inspector
	Files
}

type handler struct {
	offered func() []intake.File
	// latest is apart from the session, so that views are served while that is busy.
	latest atomic.Pointer[outline]
	// settled is the report that the session can say more about; nil while it takes in files.
	settled atomic.Pointer[outline]

	mu       sync.Mutex
	session  Session
	accepted []report.Notice
}

// NewHandler returns the handler of one session; docs/page.md lists its routes.
// Files do not travel in requests: /files adds those that offered returns.
func NewHandler(session Session, offered func() []intake.File) http.Handler {
	h := &handler{session: session, offered: offered}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /files", h.addFiles)
	mux.HandleFunc("POST /analyse/names", h.analyse(analysis.Names))
	mux.HandleFunc("POST /analyse/lines", h.analyse(analysis.Lines))
	mux.HandleFunc("POST /view", h.view(func(p *page, _ *http.Request) templ.Component { return reportView(p) }))
	mux.HandleFunc("POST /view/groups", h.view(func(p *page, r *http.Request) templ.Component {
		return groupList(p, query(r, "from"))
	}))
	mux.HandleFunc("POST /view/modules", h.view(func(p *page, r *http.Request) templ.Component {
		_, _, unused := p.modules()
		return unusedModules(p, unused, query(r, "from"))
	}))
	mux.HandleFunc("POST /view/thread/{number}/{part}", h.view(threadPart))
	mux.HandleFunc("POST /view/attachment/{index}", h.view(attachmentPart))
	h.routeFiles(mux)
	h.routeReading(mux)
	h.routeSharing(mux)
	return mux
}

func (h *handler) addFiles(w http.ResponseWriter, r *http.Request) {
	files := h.offered()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.settled.Store(nil)
	added, err := h.add(r.Context(), files)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	h.accepted = append(h.accepted, added.Accepted...)
	if len(added.Accepted) == 0 && len(added.Refused) > 0 {
		w.Header().Set("Btfull-All-Refused", "true")
	}
	templ.Handler(noticeList(added.Refused)).ServeHTTP(w, r)
}

func (h *handler) analyse(detail analysis.Detail) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.settled.Store(nil)
		result, err := h.session.Report(r.Context(), detail)
		if errors.Is(err, analysis.ErrNoCrash) {
			templ.Handler(waitingView(h.accepted)).ServeHTTP(w, r)
			return
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		view := h.session.View()
		crash := crashID(result, view)
		w.Header().Set("Btfull-Crash", crash)
		_ = json.NewEncoder(w).Encode(view)
		// Lines that are on screen stay there until better ones are ready.
		if old := h.latest.Load(); detail == analysis.Names && old != nil && crashID(old.Report, view) == crash && old.hasLines {
			return
		}
		// Without a dump, both details are one report.
		o := h.latest.Load()
		if o == nil || o.Report != result {
			o = newOutline(result)
			o.hasDump = detail == analysis.Lines && h.session.HasDump()
		}
		if detail == analysis.Lines {
			o.final.Store(true)
			h.settled.Store(o)
		}
		h.latest.Store(o)
	}
}

// crashID tells one dump from another, whatever other files there are. Links to
// one crash differ in their view and in what they hold.
func crashID(r *report.Report, view report.View) string {
	id := strconv.FormatInt(r.PID, 10)
	if r.Kind == report.KindText || r.LeftOut != nil { // a dump's first report may lack threads
		id += "-" + strconv.Itoa(len(r.Threads))
	}
	if len(r.Threads) > 0 && len(r.Threads[0].Frames) > 0 {
		frames := r.Threads[0].Frames
		id += "-" + frames[0].PC.String()
		for _, a := range r.Attachments { // pasted traces may have no addresses to tell them apart
			id += "-" + strconv.Itoa(len(a.Text))
		}
		if r.LeftOut != nil {
			sum := crc32.NewIEEE()
			_ = json.NewEncoder(sum).Encode([]any{view, r.Program, r.LeftOut, frames[:min(len(frames), offeredPerThread)]})
			id += fmt.Sprintf("-%x", sum.Sum32())
		}
	}
	return id
}

// view serves a part of the latest report, as the View in the request's body would have it.
func (h *handler) view(part func(*page, *http.Request) templ.Component) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var view struct {
			report.View
			// Asked is no part of a View, so it stays out of links.
			Asked map[string]string `json:"asked"`
		}
		if err := json.NewDecoder(r.Body).Decode(&view); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var component templ.Component
		if latest := h.latest.Load(); latest != nil {
			p := newPage(latest, view.View)
			p.asked = view.Asked
			p.ask = func(question func(context.Context, Inspector) error) error {
				return h.inspect(latest, func(in Inspector) error { return question(r.Context(), in) })
			}
			component = part(p, r)
		}
		if component == nil {
			http.Error(w, "That part of the report is no longer there.", http.StatusNotFound)
			return
		}
		templ.Handler(component).ServeHTTP(w, r)
	}
}

func threadPart(p *page, r *http.Request) templ.Component {
	number, _ := strconv.Atoi(r.PathValue("number"))
	group, known := p.groupOf[number]
	if !known {
		return nil
	}
	s := p.stack(group)
	frame, from := query(r, "frame"), query(r, "from")
	switch r.PathValue("part") {
	case "stack":
		return stackBody(s)
	case "rows":
		return rowList(s, from)
	case "recursion":
		for _, row := range s.rows {
			if row.frame == frame && row.folded > 0 {
				return foldedFrames(s, row, from)
			}
		}
	}
	if frame < len(s.Frames) {
		return framePart(s, frame, r)
	}
	return nil
}

func framePart(s *stack, frame int, r *http.Request) templ.Component {
	switch path := r.URL.Query().Get("path"); r.PathValue("part") {
	case "frame":
		return frameBody(s, frame)
	case "registers":
		return registerList(s, frame)
	case "value":
		return valueBody(s.nodeAt(frame, path))
	case "children":
		return childList(s.nodeAt(frame, path), query(r, "from"))
	}
	return nil
}

// query returns a parameter that counts something; a missing or bad one is 0.
func query(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.URL.Query().Get(name))
	return max(n, 0)
}
