package analysis

import (
	"strings"

	"github.com/btfull/btfull/internal/dump/tombstone"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/trace"
)

// addTombstone takes the protobuf form, which from here on is treated as the text form is.
func (s *Session) addTombstone(f intake.File) (what string, err error) {
	stone, err := tombstone.Read(f.Data)
	if err != nil {
		return "", err
	}
	t := trace.FromTombstone(stone)
	s.addCrash(candidate{dumpFile: f, opened: &t.Report, pasted: &pasted{traces: []*trace.Trace{t}}})
	return t.Tool, nil
}

// namedLikeAndroidTrace picks tombstones and ANR traces out of a bug report.
func namedLikeAndroidTrace(base string) bool {
	return strings.HasPrefix(base, "tombstone") || strings.HasPrefix(base, "anr_") || base == "traces.txt"
}

// libraryNames returns a file's name and, for the symbols that Gradle packs as libfoo.so.dbg or libfoo.so.sym, the library's.
func libraryNames(name string) []string {
	if strings.HasSuffix(name, ".so.dbg") || strings.HasSuffix(name, ".so.sym") {
		return []string{name, name[:len(name)-len(".dbg")]}
	}
	return []string{name}
}
