package crashtest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// loopbackOnly is preloaded into debuginfod, which before 0.193 has no option for its address.
const loopbackOnly = `#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>
int bind(int fd, const struct sockaddr *to, socklen_t size) {
  if (to->sa_family == AF_INET) inet_pton(AF_INET, "127.0.0.1", &((struct sockaddr_in *)to)->sin_addr);
  if (to->sa_family == AF_INET6) inet_pton(AF_INET6, "::ffff:127.0.0.1", &((struct sockaddr_in6 *)to)->sin6_addr);
  return syscall(SYS_bind, fd, to, size);
}`

// Server is a server on loopback that remembers what it was asked.
type Server struct {
	URL      string
	mu       sync.Mutex
	requests []*http.Request
}

// Serve starts a server that ends with the test.
func Serve(t testing.TB, handle http.HandlerFunc) *Server {
	s := new(Server)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(r.Context()))
		s.mu.Unlock()
		handle(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Requests returns the requests so far.
func (s *Server) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// ClosedAddress returns a loopback address at which nothing listens.
func ClosedAddress() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

// Debuginfod runs the real server over some files, behind a proxy that allows
// other origins on success only, as newer versions do with --cors.
func Debuginfod(t testing.TB, files ...string) *Server {
	t.Helper()
	Need(t, "debuginfod", "gcc")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	shim, served := filepath.Join(t.TempDir(), "loopback.so"), t.TempDir()
	compile := Command(t.Context(), "gcc", "-shared", "-fPIC", "-xc", "-", "-o", shim)
	compile.Stdin = strings.NewReader(loopbackOnly)
	check(compile.Run())
	for i, file := range files {
		check(os.Symlink(file, filepath.Join(served, strconv.Itoa(i))))
	}
	address, err := url.Parse(ClosedAddress())
	check(err)
	server := Command(t.Context(), "debuginfod", "-F", "-L", "-c1", "--disable-source-scan", "-d", ":memory:", "-p", address.Port(), served)
	server.Env = append(server.Env, "LD_PRELOAD="+shim)
	check(server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The test's context ends it.
	for _, file := range files {
		id, err := BuildID(file)
		check(err)
		for end := time.Now().Add(time.Minute); !serves(address, id); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(end) {
				t.Fatalf("debuginfod does not serve %s", file)
			}
		}
	}
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusOK {
			r.Header.Set("Access-Control-Allow-Origin", "*")
		}
		return nil
	}
	return Serve(t, proxy.ServeHTTP)
}

// serves reports whether the server has finished its scan, and has a file with the id.
func serves(server *url.URL, id string) bool {
	get := func(path ...string) (string, bool) {
		response, err := http.Get(server.JoinPath(path...).String())
		if err != nil {
			return "", false
		}
		defer response.Body.Close()
		text, err := httputil.DumpResponse(response, path[0] == "metrics")
		return string(text), err == nil && response.StatusCode == http.StatusOK
	}
	metrics, _ := get("metrics")
	for _, line := range []string{`thread_work_total{role="traverse"} 1`, `thread_work_pending{role="scan"} 0`, `thread_busy{role="scan"} 0`} {
		if !strings.Contains(metrics, line) {
			return false
		}
	}
	_, code := get("buildid", id, "executable")
	_, debug := get("buildid", id, "debuginfo")
	return code || debug
}
