package hostile

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/web"
)

// The caps on one run. A sound input here takes less than a hundredth of the time.
const (
	maxTime = 2 * time.Minute
	maxHeap = 2 << 30
)

func file(name string, data []byte) intake.File {
	return intake.File{Name: name, Data: bytes.NewReader(data)}
}

// capped ends the process, with every goroutine's stack, if work goes past a cap.
func capped(name string, work func()) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for start := time.Now(); ; {
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
			metrics.Read(heap)
			if heap[0].Value.Uint64() > maxHeap || time.Since(start) > maxTime {
				debug.SetTraceback("all")
				panic(fmt.Sprintf("%s: %d MiB after %v", name, heap[0].Value.Uint64()>>20, time.Since(start)))
			}
		}
	}()
	work()
}

// outcome is a report, or else the messages that say why there is none.
type outcome struct {
	report   *report.Report
	messages string
}

// throughEngine does with some files all that the page and the terminal can.
func throughEngine(t *testing.T, files ...intake.File) outcome {
	t.Helper()
	ctx, s := t.Context(), analysis.NewSession(analysis.Options{})
	added, err := s.Add(ctx, files)
	must(t, err)
	_, _, err = s.Binaries(ctx, "", []report.Addr{0x1200, 0x401200})
	must(t, err)
	if _, err := s.Report(ctx, analysis.Names); err != nil {
		if len(added.Accepted)+len(added.Refused) == 0 {
			t.Error("nothing was said of any file")
		}
		return outcome{messages: fmt.Sprint(added.Refused, err)}
	}
	post := poster(web.NewHandler(s, nil))
	for _, route := range []string{
		"/analyse/lines", "/view", "/view/tree", "/view/groups", "/view/attachment/0", "/dumps", "/wanted", "/share/frames",
		"/view/thread/1/stack", "/view/thread/1/frame?frame=0", "/view/thread/1/frame?frame=1", "/view/thread/1/registers",
		"/view/thread/1/value?path=l.0", "/view/thread/1/children?path=a.0",
	} {
		if status, body := post(route); status != http.StatusOK && status != http.StatusNotFound {
			t.Errorf("%s: status %d: %s", route, status, body)
		}
	}
	r, err := s.Report(ctx, analysis.Lines)
	must(t, err)
	r, err = s.WithValues(ctx, r, func(*report.Thread, int) analysis.Values { return analysis.AllValues })
	must(t, err)
	must(t, r.WriteText(io.Discard, true))
	var saved bytes.Buffer
	must(t, r.WriteJSON(&saved))
	_, err = report.ReadJSON(&saved)
	must(t, err)

	shared, view := permalink.Share(r, s.View(), permalink.Choices{AllValues: true, Messages: true})
	must(t, shared.WriteMarkdown(io.Discard))
	must(t, web.WriteHTML(ctx, io.Discard, shared, view))
	if link, err := permalink.Encode(site, shared, view); err == nil {
		_, _, err = permalink.Decode(link)
		must(t, err)
	}
	return outcome{r, fmt.Sprint(added.Refused, r.Notices)}
}

const site = "https://example.org/"

func poster(handler http.Handler) func(route string) (status int, body string) {
	return func(route string) (int, string) { return post(handler, route, "{}") }
}

func post(handler http.Handler, route, body string) (status int, answer string) {
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, route, strings.NewReader(body)))
	return w.Code, w.Body.String()
}

// FuzzSavedReport reaches the views with reports that the engine would never make.
func FuzzSavedReport(f *testing.F) {
	f.Add(`{"format":1,"wordSize":4,"kind":"text","fault":{"name":"SIGSEGV","address":"0x0"},"cutOff":{"missing":1,"size":2},"leftOut":{"values":true},
"modules":[{"name":"m","path":"/m","buildId":"ab","has":"nothing","start":"0x1","end":"0x9"}],"findings":[{"kind":"k"}],
"attachments":[{"title":"Original text","text":"a\nb","unread":[{"first":1,"last":2}]}],
"threads":[{"number":1,"id":2,"crashed":true,"frames":[{"pc":"0x1","function":"f<a>","file":"f.c","line":1,"module":"m","skipped":1,"inline":true,
"args":[{"name":"a","children":[{"text":"1","repeats":2}],"more":true}]},{"pc":"0x2"}]},{"number":2,"frames":[]}]}`)
	f.Fuzz(func(t *testing.T, saved string) { throughEngine(t, file("saved", []byte(saved))) })
}
