// Package permalink decides what of a report may leave the user's machine, and
// turns that into a URL fragment and back. docs/link-format.md has the format.
package permalink

import (
	"bytes"
	"compress/flate"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/btfull/btfull/internal/report"
)

const (
	// MaxLength is the longest fragment, just under the longest URL that Chromium opens.
	MaxLength = 2_000_000
	// maxInflated bounds what a link's payload may inflate to.
	maxInflated = 32 << 20

	prefix         = "bt1."
	checksumDigits = 8
)

// The reasons that a link cannot be made or opened.
var (
	ErrNotLink = errors.New("not a btfull link")
	ErrCut     = errors.New("this link is cut short: its end is missing. Ask for the whole link, or for a saved file")
	ErrAltered = errors.New("this link was altered on its way: its checksum does not match")
	ErrNewer   = errors.New("this link was made by a newer btfull: update this copy to open it")
	ErrTooBig  = errors.New("the report is too big for a link: share the crashed thread alone, or a file")
)

//go:embed dictionary.txt
var dictionaryLines string

// dictionary primes the compressor with what most backtraces hold. It is part
// of the format: a changed byte breaks every link.
func dictionary() []byte { return []byte(strings.ReplaceAll(dictionaryLines, "\n", "\x00")) }

// Limit is the most characters that a place where links get pasted takes.
type Limit struct {
	Place  string
	Length int
}

// Limits returns the limits that matter, smallest first.
func Limits() []Limit {
	return []Limit{{"Discord", 2000}, {"Slack", 4000}, {"Jira", 32767}, {"GitHub", 65536}}
}

// CheckBase refuses what cannot be the address of a hosted copy of the site.
func CheckBase(base string) error {
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || strings.ContainsFunc(base, unicode.IsSpace) {
		return errors.New("the site's address must be a URL that starts with https:// or http://")
	}
	return nil
}

// Encode returns a link to the site at base that holds what [Share] returned.
func Encode(base string, r *report.Report, view report.View) (string, error) {
	c := newWriter()
	c.document(r, &view)
	plain := c.bytes()
	if c.err != nil || len(plain) > maxInflated {
		return "", ErrTooBig
	}
	fragment := seal(plain)
	if len(fragment) > MaxLength {
		return "", ErrTooBig
	}
	base, _, _ = strings.Cut(base, "#")
	return base + "#" + fragment, nil
}

func seal(plain []byte) string {
	level := flate.BestCompression
	if len(plain) > 1<<20 {
		level = flate.DefaultCompression // as the best takes seconds there, for a link that no chat takes anyway
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriterDict(&packed, level, dictionary()) // fails only for a bad level
	_, _ = w.Write(plain)
	_ = w.Close()
	payload := base64.RawURLEncoding.EncodeToString(packed.Bytes())
	return prefix + payload + "." + checksum(payload)
}

func checksum(payload string) string {
	return fmt.Sprintf("%0*x", checksumDigits, crc32.ChecksumIEEE([]byte(payload)))
}

var linkStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^\s*|#|%23)bt(\d+)\.`) })

// Is reports whether text holds the start of a link.
func Is(text string) bool { return linkStart().MatchString(text) }

// Decode opens a link, or its fragment alone. It ignores what stands before and
// after the link, and the white space of a mail program's line breaks within it.
func Decode(text string) (*report.Report, report.View, error) {
	plain, err := unseal(text)
	if err != nil {
		return nil, report.View{}, err
	}
	r, view := &report.Report{Format: report.Format}, report.View{}
	c := newReader(plain)
	c.document(r, &view)
	if err := c.finish(); err != nil {
		return nil, report.View{}, err
	}
	return r, view, r.Check()
}

func dropSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return -1
	}
	return r
}

func unseal(text string) ([]byte, error) {
	start := linkStart().FindStringSubmatchIndex(text)
	switch {
	case start == nil:
		return nil, ErrNotLink
	case "bt"+text[start[2]:start[3]]+"." != prefix:
		return nil, ErrNewer
	}
	payload, rest, _ := strings.Cut(strings.Map(dropSpace, text[start[1]:]), ".")
	if len(prefix)+len(payload)+len(".")+checksumDigits > MaxLength {
		return nil, fmt.Errorf("this link is longer than the limit of %d characters", MaxLength)
	}
	if len(rest) < checksumDigits {
		return nil, ErrCut
	}
	packed, err := base64.RawURLEncoding.DecodeString(payload)
	if err != nil || rest[:checksumDigits] != checksum(payload) {
		return nil, ErrAltered
	}
	plain, err := io.ReadAll(io.LimitReader(flate.NewReaderDict(bytes.NewReader(packed), dictionary()), maxInflated+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("this link is damaged: %w", err)
	case len(plain) > maxInflated:
		return nil, fmt.Errorf("this link inflates past the limit of %d MiB", maxInflated>>20)
	}
	return plain, nil
}
