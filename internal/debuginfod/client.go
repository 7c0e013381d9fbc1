// Package debuginfod fetches binaries and debug files by build id, for the
// terminal. The page's shell has a client of its own, which keeps this one out of the engine.
package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

const (
	// DefaultTimeout leaves a server time to unpack a large package.
	DefaultTimeout = 30 * time.Second
	// leastBytes is how much must arrive in each time-out, so that a trickle ends too.
	leastBytes = 100 << 10
	// maxRequests is several times what the stacks of the largest programs need.
	maxRequests = 2000
)

// Session is what files are fetched for.
type Session interface {
	Wanted(ctx context.Context) ([]report.Want, error)
	AddFetched(f intake.File) error
}

// Client asks servers one request at a time, so that a dead one costs one time-out.
type Client struct {
	// Servers is a list of addresses between spaces, as in DEBUGINFOD_URLS.
	Servers string
	Timeout time.Duration
	// Keep stores an answer.
	Keep func(name string, body io.Reader) (intake.File, error)
	// Progress is told of each download. Total is negative when it is not known.
	Progress func(want report.Want, done, total int64)
	Complain func(error)
}

var errNotFound = errors.New("not found")

type request struct {
	server *url.URL
	kind   report.FileKind
	id     string
}

// Fill adds what the session wants until the servers have no more of it. Files
// that arrive lengthen the stacks, and so lead to further wants.
func (c *Client) Fill(ctx context.Context, session Session) error {
	live, asked := c.parseServers(), map[request]bool{}
	for again := len(live) > 0; again; {
		again = false
		wanted, err := session.Wanted(ctx)
		if err != nil {
			return err
		}
		improved := map[string]bool{}
		for _, want := range wanted {
			for _, server := range slices.Clone(live) {
				r := request{server, want.Kind, want.BuildID}
				if improved[want.Module] || asked[r] {
					continue
				}
				asked[r] = true
				if len(asked) > maxRequests {
					c.Complain(fmt.Errorf("symbol servers: stopped at the limit of %d requests", maxRequests))
					return nil
				}
				f, err := c.fetch(ctx, server, want)
				if errors.Is(err, errNotFound) {
					continue
				} else if err != nil {
					c.Complain(fmt.Errorf("symbol server %s is not asked again: %w", server.Host, err))
					live = slices.DeleteFunc(live, func(s *url.URL) bool { return s == server })
				} else if err := session.AddFetched(f); err != nil {
					c.Complain(fmt.Errorf("%s: %w", f.Name, err))
				} else {
					improved[want.Module], again = true, true
				}
			}
		}
	}
	return ctx.Err()
}

func (c *Client) parseServers() []*url.URL {
	var servers []*url.URL
	for i, address := range strings.Fields(c.Servers) {
		server, err := url.Parse(address)
		if err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
			// The address may hold a password, so it is not repeated.
			c.Complain(fmt.Errorf("symbol server number %d is not an http:// or https:// address", i+1))
		} else if !slices.ContainsFunc(servers, func(s *url.URL) bool { return s.String() == server.String() }) {
			servers = append(servers, server)
		}
	}
	return servers
}

func (c *Client) fetch(ctx context.Context, server *url.URL, want report.Want) (intake.File, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(c.Timeout, func() { cancel(fmt.Errorf("timed out after %v", c.Timeout)) })
	defer timer.Stop()

	address := server.JoinPath("buildid", want.BuildID, string(want.Kind))
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return intake.File{}, err
	}
	c.Progress(want, 0, -1)
	response, err := http.DefaultClient.Do(get)
	if err != nil {
		return intake.File{}, errors.Unwrap(err) // without the address
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return intake.File{}, errNotFound
	default:
		return intake.File{}, errors.New("it answered " + response.Status)
	}
	name, size := server.Host+"/buildid/"+want.BuildID+"/"+string(want.Kind), response.ContentLength
	return c.Keep(name, &meter{Reader: response.Body, step: func(done int64) {
		timer.Reset(c.Timeout)
		c.Progress(want, done, size)
	}})
}

// meter calls step after every leastBytes.
type meter struct {
	io.Reader
	step       func(done int64)
	done, told int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.done += int64(n)
	if m.done-m.told >= leastBytes {
		m.told = m.done
		m.step(m.done)
	}
	return n, err
}
