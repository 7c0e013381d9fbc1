package site_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
)

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, out)
	}
	return string(out)
}

// releasePackage works from a fresh clone, so it tests what is committed.
func releasePackage(v visitor) {
	t := v.t
	crashtest.Need(t, "git", "make", "tar")
	clone, away := t.TempDir(), t.TempDir()
	platform := runtime.GOOS + "-" + runtime.GOARCH
	run(t, "../..", "git", "clone", "-q", ".", clone)
	run(t, clone, "env", "GOBIN="+away, "go", "install", "-trimpath", "./cmd/btfull")
	run(t, clone, "make", "release", "PLATFORMS="+platform)
	run(t, clone, "cp", "release/btfull.html", away)
	for _, name := range []string{"site", platform} {
		run(t, away, "tar", "-xzf", filepath.Join(clone, "release", "btfull-"+name+".tar.gz"))
	}
	run(t, away, "rm", "-rf", clone)

	samples, err := filepath.Glob(filepath.Join(away, "btfull-site/*/sample/orders*"))
	must(t, err)
	for _, program := range []string{"./btfull", "./btfull-" + platform + "/btfull"} {
		if out := run(t, away, append([]string{program}, samples...)...); !strings.Contains(out, "orders.cc:16") {
			t.Errorf("%s printed no line of the crash:\n%s", program, out)
		}
	}
	server := httptest.NewServer(http.FileServer(http.Dir(away)))
	defer server.Close()
	v.opensSample(v.open(server.URL + "/btfull-site/"))
	v.opensSample(v.open("file://" + away + "/btfull.html"))
}
