package analysis

import (
	"crypto/md5"
	"fmt"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

func TestSourcesAreMatched(t *testing.T) {
	var s sources
	s.latest = &report.Report{Threads: []report.Thread{{Frames: []report.Frame{{File: "/usr/include/vector"}}}}}
	for name, text := range map[string]string{
		"app/net/io.c": "net\r\n", "app/disk/io.c": "disk\n", "a/same.c": "same\n", "b/same.c": "same\n", "vector": "named\n", "notes.txt": "", "README": "",
	} {
		if kept := s.keep(intake.File{Name: name, Data: strings.NewReader(text)}); kept != (text != "") {
			t.Errorf("%s: kept is %v", name, kept)
		}
	}
	for _, c := range []struct {
		path     string
		line     int
		compiled string
		want     string
	}{
		{"/build/net/io.c", 1, "", "[net] false"},
		{"/build/io.c", 1, "", "2 files fit"},
		{"/build/io.c", 1, "disk\n", "[disk] true"},
		{"/build/net/io.c", 1, "net\n", "[net] true"},
		{"/build/net/io.c", 1, "net\r\n", "[net] true"},
		{"/build/net/io.c", 1, "older\n", "MD5 differs"},
		{"/build/net/io.c", 2, "", "no line 2"},
		{"/build/same.c", 1, "", "[same] false"},
		{"/usr/include/vector", 1, "", "[named] false"},
		{"/build/radio.c", 1, "", "<nil>"},
	} {
		var checksum []byte
		if sum := md5.Sum([]byte(c.compiled)); c.compiled != "" {
			checksum = sum[:]
		}
		if got := fmt.Sprint(s.around(c.path, c.line, checksum)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestASourceIsFoundWhateverCompressedIt(t *testing.T) {
	for _, ending := range []string{"", ".gz", ".zst", ".xz", ".lz4", ".bz2"} {
		var s sources
		s.keep(intake.File{Name: "src/shop.c" + ending, Data: strings.NewReader("int total;\n")})
		if source := s.around("/build/src/shop.c", 1, nil); source == nil || len(source.Lines) != 1 {
			t.Errorf("shop.c%s: %+v", ending, source)
		}
	}
}
