package cfi

import (
	"bytes"
	stdelf "debug/elf"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

const (
	// firstCIE follows the length of the C runtime's CIE, which linkers put first.
	firstCIE = "\x00\x00\x00\x00\x01zR\x00"
	// maxSearched bounds the bytes searched in one file, and maxFalseCIEs the matches tried.
	maxSearched  = 64 << 20
	maxFalseCIEs = 16
)

// search finds .eh_frame by its content, for a file without section headers.
// gcc links static programs without .eh_frame_hdr, so no segment points to it.
func (t *Table) search() {
	budget, tries := int64(maxSearched), 0
	for i := len(t.file.Segments) - 1; i >= 0; i-- { // constants come after the code
		s := &t.file.Segments[i]
		if s.Type != stdelf.PT_LOAD || s.Flags&stdelf.PF_W != 0 {
			continue
		}
		raw, _ := blob.ReadUpTo(t.file.SegmentData(s), 0, budget)
		budget -= int64(len(raw))
		for at := 0; at+4 < len(raw) && tries < maxFalseCIEs; at, tries = at+1, tries+1 {
			distance := bytes.Index(raw[at+4:], []byte(firstCIE))
			if distance < 0 {
				break
			}
			at += distance
			t.addr = s.Addr + elf.Addr(at)
			clear(t.cies)
			if t.data = t.file.DataAt(t.addr); t.startsWithCode(raw[at:]) {
				return
			}
		}
	}
	t.data = nil
}

// startsWithCode reports whether the record after the first is an FDE for the file's own code.
func (t *Table) startsWithCode(raw []byte) bool {
	c := cursor.New(t.name, raw, 0, t.file.Order)
	_, _ = t.nextRecord(&c) // an error stays in the cursor
	r, _ := t.nextRecord(&c)
	f, err := t.parseFDE(r)
	code := t.file.SegmentAt(f.start)
	return err == nil && code != nil && code.Flags&stdelf.PF_X != 0
}
