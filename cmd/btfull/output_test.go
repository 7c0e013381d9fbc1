package main

import (
	"strings"
	"testing"
)

const (
	hostedCopy = "https://example.org/btfull/"
	withSecret = `{"format": 1, "program": "shop", "command": "./shop SECRETcommand", "threads": [
		{"number": 1, "id": 7, "crashed": true, "frames": [{"pc": "0x10", "function": "login<b>", "file": "/home/SECRETuser/shop.c", "line": 3,
			"args": [{"name": "password", "text": "\"SECRETargument\""}]}]},
		{"number": 2, "id": 8, "frames": [{"pc": "0x20", "function": "idle"}]}]}`
)

// printed runs the command and returns what it wrote, once it has ended with the status.
func printed(t *testing.T, status int, stdin string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, complaints strings.Builder
	if got := run(t.Context(), args, strings.NewReader(stdin), &out, &complaints); got != status {
		t.Fatalf("%q: status %d, want %d: %s", args, got, status, &complaints)
	}
	return out.String(), complaints.String()
}

func TestEveryWayOutFollowsTheChoices(t *testing.T) {
	for _, output := range []string{"--link=" + hostedCopy, "--html", "--markdown"} {
		for _, choice := range []string{"--", "--values", "--messages", "--crashed"} {
			out, told := printed(t, exitReport, withSecret, output, choice, "-")
			if strings.HasPrefix(output, "--link") {
				out, _ = printed(t, exitReport, "", "--full", strings.TrimSpace(out))
			}
			for text, want := range map[string]bool{
				"login": true, "Left out when shared": true, "SECRETuser": false,
				"SECRETargument": choice == "--values", "SECRETcommand": choice == "--messages", "idle": choice != "--crashed",
			} {
				if strings.Contains(out, text) != want {
					t.Errorf("%s %s: has %q: %v", output, choice, text, !want)
				}
			}
			if !strings.Contains(told, "Left out") || strings.Contains(told, "credential: password") != (choice == "--values") {
				t.Errorf("%s %s told: %s", output, choice, told)
			}
		}
	}
}

func TestPlainOutputIsComplete(t *testing.T) {
	saved, _ := printed(t, exitReport, withSecret, "--json", "-")
	text, _ := printed(t, exitReport, saved, "-")
	for _, want := range []string{"SECRETargument", "SECRETcommand", "SECRETuser"} {
		if !strings.Contains(text, want) {
			t.Errorf("%s is missing from\n%s", want, text)
		}
	}
}

func TestHTMLKeepsNamesAsText(t *testing.T) {
	page, _ := printed(t, exitReport, withSecret, "--html", "-")
	if !strings.Contains(page, "login&lt;b&gt;") || strings.Contains(page, "login<b>") || strings.Contains(page, "<script") {
		t.Error(page)
	}
}

func TestLinkOfACore(t *testing.T) {
	link, _ := printed(t, exitReport, "", "--link", hostedCopy, "../../web/sample/orders.core.zst", "../../web/sample/orders.zst")
	if !strings.HasPrefix(link, hostedCopy+"#") {
		t.Fatal(link)
	}
	if text, _ := printed(t, exitReport, "See ("+strings.TrimSpace(link)+").", "-"); !strings.Contains(text, "shop::Coupon::apply") {
		t.Error(text)
	}
	if _, told := printed(t, exitNoReport, "", link[:len(link)/2]); !strings.Contains(told, "cut short") {
		t.Error(told)
	}
}

func TestWrongSharingCalls(t *testing.T) {
	for _, args := range [][]string{{"--html", "--json"}, {"--values"}, {"--link", "example.org"}} {
		printed(t, exitUsage, withSecret, append(args, "-")...)
	}
}
