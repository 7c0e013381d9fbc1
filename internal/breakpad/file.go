// Package breakpad reads Breakpad's symbol files, and unwinds by their rules.
//
// Opening a file reads its first line. The first look-up reads it through once
// to note where each record is; records are parsed only when asked for.
package breakpad

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"sort"
	"strings"

	"github.com/btfull/btfull/internal/blob"
)

const (
	// readStep is how much of the file is held at once while it is indexed. No line is longer.
	readStep = 4 << 20
	// maxRecord bounds one function with all of its lines.
	maxRecord = 64 << 20
)

// Is reports whether a file that starts with head is a symbol file.
func Is(head []byte) bool {
	line, _, _ := bytes.Cut(bytes.TrimPrefix(head, []byte("\ufeff")), []byte("\n"))
	fields := strings.Fields(string(line))
	return len(fields) >= 5 && fields[0] == "MODULE" && len(fields[3]) >= 32
}

// DebugID spells a module's GUID and age as symbol files do.
func DebugID(guid []byte, age uint32) string {
	le := binary.LittleEndian
	return fmt.Sprintf("%08X%04X%04X%X%X", le.Uint32(guid), le.Uint16(guid[4:]), le.Uint16(guid[6:]), guid[8:16], age)
}

// DebugIDOf returns the debug id of an ELF file with a build id, or "".
func DebugIDOf(buildID string) string {
	raw, _ := hex.DecodeString(buildID)
	if len(raw) == 0 {
		return ""
	}
	return DebugID(append(raw, make([]byte, 16)...), 0)
}

// File is a symbol file. It is not safe for concurrent use.
type File struct {
	// Name is the file's own, and Module that of the module or its debug file.
	Name, Module, DebugID string
	// Progress, if set, is told how far the indexing has come.
	Progress func(done, total int64)

	data    blob.Reader
	indexed bool
	// The records by address, and the names of files and inlined functions by number.
	functions, publics, frameRules, windowsRules, files, origins records
}

// record is where one record is: its first line, and those that belong to it.
type record struct {
	key    uint64
	offset int64
	size   uint32
	length uint32
}

type records []record

// atOrBelow returns the index of the last record whose key is at most key, or -1.
func (r records) atOrBelow(key uint64) int {
	return sort.Search(len(r), func(i int) bool { return r[i].key > key }) - 1
}

// covering yields the records whose range holds addr, innermost first.
func (r records) covering(addr uint64) iter.Seq[record] {
	const maxNesting = 16
	return func(yield func(record) bool) {
		last := r.atOrBelow(addr)
		for i := last; i >= max(last-maxNesting, 0); i-- {
			if addr-r[i].key < uint64(r[i].size) && !yield(r[i]) {
				return
			}
		}
	}
}

// Open reads the line that says which module the symbols are for.
func Open(name string, data blob.Reader) (*File, error) {
	head, err := blob.ReadUpTo(data, 0, 1024)
	if err != nil || !Is(head) {
		return nil, cmp.Or(err, errors.New("not a Breakpad symbol file"))
	}
	line, _, _ := strings.Cut(string(head), "\n")
	fields := strings.Fields(line)
	return &File{Name: name, DebugID: strings.ToUpper(fields[3]), Module: strings.Join(fields[4:], " "), data: data}, nil
}

// Index reads the file through, unless that has been done. Look-ups find nothing before.
func (f *File) Index(ctx context.Context) error {
	if f.indexed {
		return nil
	}
	all := []*records{&f.functions, &f.publics, &f.frameRules, &f.windowsRules, &f.files, &f.origins}
	for _, list := range all {
		*list = nil
	}
	var open *records // the list whose last record the lines belong to
	buf := make([]byte, min(readStep, f.data.Size()))
	for offset := int64(0); offset < f.data.Size(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		if f.Progress != nil {
			f.Progress(offset, f.data.Size())
		}
		n, _ := f.data.ReadAt(buf, offset)
		// A last line without its end was cut, and may say something wrong.
		text := buf[:bytes.LastIndexByte(buf[:n], '\n')+1]
		if len(text) == 0 {
			break
		}
		open = f.indexLines(text, offset, open)
		offset += int64(len(text))
	}
	for _, list := range all {
		sort.SliceStable(*list, func(i, j int) bool { return (*list)[i].key < (*list)[j].key })
	}
	f.indexed = true
	return nil
}

func (f *File) indexLines(text []byte, offset int64, open *records) *records {
	for len(text) > 0 {
		end := lineRecordsIn(text)
		if end == 0 {
			end = bytes.IndexByte(text, '\n') + 1
		}
		if text[0] >= 'F' && text[0] <= 'S' {
			if list, r, starts := f.classify(text[:end]); starts {
				open = list
				if list != nil {
					r.offset = offset
					*list = append(*list, r)
				}
			}
		}
		if open != nil {
			last := &(*open)[len(*open)-1]
			last.length = min(last.length+uint32(end), maxRecord)
		}
		text, offset = text[end:], offset+int64(end)
	}
	return open
}

// lineRecordsIn returns the length of some whole lines at the start of text that have no
// capital letter. Nearly all lines are such line records, so it takes eight bytes at a time.
func lineRecordsIn(text []byte) int {
	const letterBits = 0x4040404040404040 // a small letter also has the bit below
	n := 0
	for ; n+8 <= len(text); n += 8 {
		if word := binary.LittleEndian.Uint64(text[n:]); word&^(word<<1)&letterBits != 0 {
			break
		}
	}
	for n > 0 && text[n-1] != '\n' {
		n--
	}
	return n
}

// classify says whether a line starts a record, and which list that belongs in, if any.
func (f *File) classify(line []byte) (list *records, r record, starts bool) {
	w := words{line}
	switch string(w.next()) {
	case "INLINE":
		return nil, r, false
	case "FUNC":
		w.skip("m")
		return &f.functions, record{key: w.hex(), size: uint32(w.hex())}, true
	case "PUBLIC":
		w.skip("m")
		return &f.publics, record{key: w.hex()}, true
	case "FILE":
		return &f.files, record{key: w.decimal()}, true
	case "INLINE_ORIGIN":
		return &f.origins, record{key: w.decimal()}, true
	case "STACK":
		if w.skip("WIN") {
			w.next()
			return &f.windowsRules, record{key: w.hex(), size: uint32(w.hex())}, true
		}
		w.next()
		if !w.skip("INIT") {
			return nil, r, false
		}
		return &f.frameRules, record{key: w.hex(), size: uint32(w.hex())}, true
	default:
		return nil, r, true
	}
}

// lines yields the lines of a record.
func (f *File) lines(r record) iter.Seq[*words] {
	return func(yield func(*words) bool) {
		text, _ := blob.Read(f.data, r.offset, int64(r.length))
		var w words
		for line := range bytes.Lines(text) {
			w.text = line
			if !yield(&w) {
				return
			}
		}
	}
}

func (f *File) firstLine(r record) *words {
	const maxLine = 256 << 10
	r.length = min(r.length, maxLine)
	for w := range f.lines(r) {
		return w
	}
	return new(words)
}
