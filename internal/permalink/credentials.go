package permalink

import (
	"regexp"
	"strings"
	"sync"

	"github.com/btfull/btfull/internal/report"
)

var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)pass(w|phrase|code|\b|_)|pwd|secret|token|credential|cookie|auth(\b|_|oriz)|(api|access|private|priv|sign\w*|session)_?(key|id)|^(key|pin)\b`)
	})
	secretText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`PRIVATE KEY|\b(AKIA|ASIA)[0-9A-Z]{16}|\bgh[pousr]_\w{20}|\bgithub_pat_|\bglpat-|\bxox[abprs]-|\bAIza[\w-]{30}|` +
			`\b[sr]k[-_][\w-]{16}|\beyJ[\w-]{8,}\.[\w-]{8}|://[^/\s:@]+:[^/\s@]+@|(?i:\b(bearer|basic) [\w./+=-]{8}|(password|passwd|secret|token|api_?key)\W{0,2}[=: ]\s*[^\s"])`)
	})
)

// Credential is something in a report that looks like a password or a key.
type Credential struct {
	// Frame is the zero value for text outside any frame.
	Frame report.FrameID
	// Name says where it is, such as "config.password" or "the command line".
	Name string
}

// Credentials points out what the user may not want to share. It is a help,
// not a guarantee: a secret can look like anything.
func Credentials(r *report.Report) []Credential {
	var found []Credential
	if secretText().MatchString(r.Command) {
		found = append(found, Credential{Name: "the command line"})
	}
	for _, f := range r.Findings {
		if secretText().MatchString(f.Text) {
			found = append(found, Credential{Name: "the finding “" + f.Kind + "”"})
		}
	}
	for i := range r.Threads {
		t := &r.Threads[i]
		for j, id := range t.FrameIDs() {
			for _, name := range FrameCredentials(&t.Frames[j]) {
				found = append(found, Credential{id, name})
			}
		}
	}
	return found
}

// FrameCredentials names the values of one frame that look like credentials.
func FrameCredentials(f *report.Frame) []string {
	return appendSuspects(appendSuspects(nil, "", f.Args), "", f.Locals)
}

func appendSuspects(names []string, parent string, values []report.Value) []string {
	for i := range values {
		v := &values[i]
		name := parent
		if own, _, _ := strings.Cut(v.Name, "="); own != "" {
			name = strings.TrimPrefix(parent+"."+own, ".")
		}
		holdsText := strings.Contains(v.Text, `"`) && !strings.HasSuffix(v.Text, ` ""`) && v.Text != `""`
		if holdsText && (secretName().MatchString(name) || secretName().MatchString(v.Name) || secretText().MatchString(v.Text)) {
			if len(names) == 0 || names[len(names)-1] != name {
				names = append(names, name)
			}
			continue
		}
		names = appendSuspects(names, name, v.Children)
	}
	return names
}
