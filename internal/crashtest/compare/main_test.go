package compare_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

// TestMain puts a fresh btfull first on PATH.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "btfull")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	build := crashtest.Command(context.Background(), "go", "build", "-trimpath", "-o", dir, "github.com/btfull/btfull/cmd/btfull")
	if out, err := build.CombinedOutput(); err != nil {
		log.Panicf("building btfull: %v\n%s", err, out)
	}
	if err := os.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH")); err != nil {
		log.Panic(err)
	}
	m.Run()
}

type outcome struct {
	stdout, stderr string
	status         int
}

func btfull(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := crashtest.Command(t.Context(), append([]string{"btfull"}, args...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	if bytes.Contains(stderr.Bytes(), []byte("\ngoroutine ")) {
		t.Fatalf("btfull %v panicked:\n%s", args, &stderr)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func reportOf(t *testing.T, args ...string) report.Report {
	t.Helper()
	out := btfull(t, append([]string{"--json"}, args...)...)
	var r report.Report
	if err := json.Unmarshal([]byte(out.stdout), &r); err != nil || out.status != 0 || len(r.Threads) == 0 {
		t.Fatalf("btfull --json %v: status %d, %d threads, %v\n%s", args, out.status, len(r.Threads), err, out.stderr)
	}
	return r
}

// must returns a function that fails the test on an error.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
