package debuginfod_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/debuginfod"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// wanting is a session that lacks so many files.
type wanting int

func (wanting) AddFetched(intake.File) error { return nil }

func (n wanting) Wanted(context.Context) (wanted []report.Want, _ error) {
	for i := range n {
		wanted = append(wanted, report.Want{Kind: "executable", BuildID: fmt.Sprintf("%04x", i)})
	}
	return wanted, nil
}

func TestLimitOnRequests(t *testing.T) {
	const limit = 2000
	for _, n := range []wanting{limit, limit + 1} {
		server := crashtest.Serve(t, http.NotFound)
		var complaints []error
		client := debuginfod.Client{
			Servers: server.URL, Timeout: debuginfod.DefaultTimeout, Progress: func(report.Want, int64, int64) {},
			Complain: func(err error) { complaints = append(complaints, err) },
		}
		if err := client.Fill(t.Context(), n); err != nil || len(server.Requests()) != limit || len(complaints) != int(n-limit) {
			t.Errorf("for %d files: %d requests, %v, %v", n, len(server.Requests()), complaints, err)
		}
	}
}
