package analysis

import "testing"

func TestScriptNamesHoldNoSourceOrSecret(t *testing.T) {
	for name, want := range map[string]string{
		"/srv/my app (2)/a.js":                    "/srv/my app (2)/a.js",
		"file:///home/ann/a%20b.mjs?token=secret": "/home/ann/a b.mjs",
		"https://ann:secret@example.com/a.js?k#f": "https://example.com/a.js",
		"node:internal/timers":                    "node:internal/timers",
		"[eval]":                                  "[eval]",
		"data:text/javascript;base64,c2VjcmV0":    "<data URL>",
		" DATA:,secret":                           "<data URL>",
		"login('secret')":                         "<anonymous>",
		"/* a */ login('secret')":                 "<anonymous>",
		"// a\nsecret":                            "<anonymous>",
	} {
		if got := scriptPath(name); got != want {
			t.Errorf("%q gives %q, want %q", name, got, want)
		}
	}
}
