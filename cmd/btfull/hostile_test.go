package main

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

func TestNamesStayText(t *testing.T) {
	dir := t.TempDir()
	write := func(ending string, data []byte) string {
		path := filepath.Join(dir, crashtest.Hostile+ending)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	program, err := os.ReadFile("../../web/sample/orders.zst")
	if err != nil {
		t.Fatal(err)
	}
	var archive bytes.Buffer
	members := tar.NewWriter(&archive)
	_ = members.WriteHeader(&tar.Header{Name: crashtest.Hostile + ".dmp", Size: 4})
	_, _ = members.Write([]byte("MDMP"))
	_ = members.Close()
	saved, binary := write(".json", []byte(crashtest.HostileReport(t, report.KindCore))), write(".zst", program)
	refused := []string{write(".empty", nil), write(".tar", archive.Bytes()), filepath.Join(dir, "absent", crashtest.Hostile)}

	for _, args := range [][]string{
		{saved}, {saved, "--full"}, {saved, "--json"}, {saved, "--markdown", "--values", "--messages"}, {saved, "--html", "--values", "--messages"},
		{binary, "--address=1000"}, {binary, "--address=1000", "--json"},
	} {
		stdout, stderr := printed(t, exitReport, "", append(args, refused...)...)
		if !strings.Contains(stderr, ".dmp") {
			t.Errorf("the archive's member is not named: %q", stderr)
		}
		for _, text := range []string{stdout, stderr} {
			obeyed := strings.IndexFunc(text, func(r rune) bool {
				return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl)
			})
			if obeyed >= 0 || strings.Contains(text, "\n# forged") || !strings.Contains(text, "forged") {
				t.Errorf("%q: %q", args[1:], text[max(obeyed-300, 0):min(obeyed+300, len(text))])
			}
		}
	}
	markdown, _ := printed(t, exitReport, "", saved, "--markdown", "--values", "--messages")
	for i, part := range strings.Split("\n"+markdown, "\n````") {
		if outside := i%2 == 0; outside && strings.Contains(part, "img") {
			t.Errorf("outside the fences: %q", part)
		}
	}
}
