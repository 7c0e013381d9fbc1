package web

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const (
	// richStacks is how many stacks of a static page have frames that unfold.
	// The others are plain text, which takes a sixth of the room.
	richStacks = 40
	// richRows is the most rows that such a stack has.
	richRows = 400
	// savedTurnFrames is how many frames of a folded recursion a static page has.
	savedTurnFrames = 20
)

//go:embed shell/*.css
var styleSheets embed.FS

// WriteHTML writes one file that shows a report and folds with no script. It
// writes all that it is given: permalink.Share decides what may leave.
func WriteHTML(ctx context.Context, w io.Writer, r *report.Report, view report.View) error {
	var style strings.Builder
	if err := inlineStyle(&style, "shell/saved.css"); err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(style.String()))
	policy := fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'",
		base64.StdEncoding.EncodeToString(hash[:]))
	view.Filter, view.Branch = "", "" // Nobody could clear them.
	return savedPage(r, view, policy, style.String()).Render(ctx, w)
}

// inlineStyle writes a style sheet with those that it imports in their places.
func inlineStyle(out *strings.Builder, name string) error {
	sheet, err := styleSheets.ReadFile(name)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(sheet)) {
		line = strings.TrimSpace(line)
		if imported, ok := strings.CutPrefix(line, "@import "); !ok {
			out.WriteString(line + "\n")
		} else if err := inlineStyle(out, path.Join(path.Dir(name), strings.Trim(imported, `";`))); err != nil {
			return err
		}
	}
	return nil
}

func savedTitle(r *report.Report) string {
	if r.Fault == nil {
		return programName(r)
	}
	return programName(r) + ": " + report.Printable(r.Fault.Name)
}

// asText reports whether a group's stack is rendered as plain text.
func (p *page) asText(group int) bool {
	if !p.static {
		return false
	}
	s := p.stack(group)
	pointedTo := strings.HasPrefix(p.view.Highlight, fmt.Sprintf("t%d-", s.Number))
	return group >= richStacks && !pointedTo || len(s.rows) > richRows
}

// hiddenWithValues returns the threads that have values, but another thread to stand for them.
func hiddenWithValues(r *report.Report, view report.View) []*report.Thread {
	var hidden []*report.Thread
	p := layOutPage(newOutline(r), view, true)
	for _, group := range p.groups {
		shown := p.shownThread(group)
		for _, t := range group {
			if t != shown && t.HasValues() {
				hidden = append(hidden, t)
			}
		}
	}
	return hidden
}

// plainText returns a stack's rows, one a line, with their locals below them.
func plainText(t *report.Thread, rows []row) string {
	var text strings.Builder
	for _, r := range rows {
		if r.folded > 0 {
			fmt.Fprintf(&text, "× %s recursion, %s to %s folded\n", report.Grouped(r.run.Turns), frameNumber(t, r.frame), frameNumber(t, r.frame+r.folded-1))
			continue
		}
		f := &t.Frames[r.frame]
		fmt.Fprintf(&text, "%-3s ", frameNumber(t, r.frame))
		if f.HasAddress() {
			text.WriteString(f.PC.String() + " in ")
		}
		text.WriteString(callName(f))
		if len(f.Args) > 0 {
			fmt.Fprintf(&text, " (%s)", clip(f.ArgText(), wholeText))
		}
		if f.File != "" {
			text.WriteString(" at " + fullPlace(f))
		} else if f.Module != "" && f.Function != "" {
			text.WriteString(" from " + report.Printable(f.Module))
		}
		if f.Trust.Guessed() {
			fmt.Fprintf(&text, " [%s]", f.Trust)
		}
		text.WriteByte('\n')
		for _, v := range f.Locals {
			fmt.Fprintf(&text, "        %s\n", valueText(v))
		}
	}
	return text.String()
}

func valueText(v report.Value) string { return clip(v.Name+" = "+v.String(), wholeText) }
