package analysis

import (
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
