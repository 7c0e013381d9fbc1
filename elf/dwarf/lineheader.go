package dwarf

import (
	"cmp"
	"debug/dwarf"
	"path"
	"strings"

	"github.com/btfull/btfull/internal/cursor"
)

// The DW_LNCT_ codes.
const (
	contentPath      = 1
	contentDirectory = 2
	contentMD5       = 5
)

// lineHeader is how to run a line program.
type lineHeader struct {
	format
	instructionSize uint64
	defaultIsStmt   bool
	lineBase        int8
	lineRange       uint8
	opcodeBase      uint8
	operandCounts   []byte
}

// sourceFile is an entry of a line table's directories or files. Its name is
// resolved on first use, since a C++ unit lists hundreds and needs a few.
type sourceFile struct {
	path Value
	dir  uint64
	md5  []byte

	resolved bool
	name     string
	same     uint32 // the first index that was seen to mean the same file
}

// readHeader leaves c at the start of the program.
func (t *lineTable) readHeader(c *cursor.Cursor, u *unit, offsetSize uint8) lineHeader {
	h := lineHeader{format: format{c.U16(), u.addrSize, offsetSize}}
	if h.version < 2 || h.version > 5 {
		c.Fail("line table version %d is not supported", h.version)
	}
	if h.version >= 5 {
		c.Skip(2) // the sizes of an address and a segment
	}
	r := c.Sub(c.Uint(int(offsetSize)))
	h.instructionSize = uint64(r.U8())
	if h.version >= 4 {
		r.Skip(1) // operations per instruction, for VLIW
	}
	h.defaultIsStmt, h.lineBase, h.lineRange, h.opcodeBase = r.U8() != 0, int8(r.U8()), r.U8(), r.U8()
	if h.lineRange == 0 || h.opcodeBase == 0 {
		r.Fail("a line table has no opcodes")
	}
	h.operandCounts = r.Bytes(uint64(h.opcodeBase - 1))

	if h.version >= 5 {
		t.dirs, t.files = h.readEntries(&r, u), h.readEntries(&r, u)
	} else {
		t.dirs, t.files = make([]sourceFile, 1), make([]sourceFile, 1) // both count from 1
		for name := r.CBytes(); len(name) > 0; name = r.CBytes() {
			t.dirs = append(t.dirs, sourceFile{path: Value{unit: u, form: formString, data: name}})
		}
		for name := r.CBytes(); len(name) > 0; name = r.CBytes() {
			t.files = append(t.files, sourceFile{path: Value{unit: u, form: formString, data: name}, dir: r.ULEB()})
			r.ULEB() // time
			r.ULEB() // size
		}
	}
	t.err = r.Err()
	return h
}

// maxFiles bounds the files of one unit. The largest have some thousands.
const maxFiles = 1 << 20

func (h *lineHeader) readEntries(c *cursor.Cursor, u *unit) []sourceFile {
	columns := make([][2]uint64, c.U8())
	for i := range columns {
		columns[i] = [2]uint64{c.ULEB(), c.ULEB()}
	}
	count := c.ULEB()
	if count > min(uint64(c.Len()), maxFiles) {
		c.Fail("a line table claims %d files", count)
		return nil
	}
	entries := make([]sourceFile, count)
	for i := range entries {
		for _, column := range columns {
			v := h.read(c, form(column[1]))
			v.unit = u
			switch column[0] {
			case contentPath:
				entries[i].path = v
			case contentDirectory:
				entries[i].dir = v.number
			case contentMD5:
				entries[i].md5 = v.data
			}
		}
	}
	return entries
}

// within joins without cleaning, as gdb does.
func within(dir, name string) string {
	if dir == "" || path.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// file returns nil if the table has no such file.
func (t *lineTable) file(index uint64) *sourceFile {
	if index >= uint64(len(t.files)) || !t.files[index].path.Valid() {
		return nil
	}
	f := &t.files[index]
	if f.resolved {
		return f
	}
	f.resolved, f.name = true, f.path.Text()
	if f.dir < uint64(len(t.dirs)) && f.name != "" {
		f.name = within(t.dirs[f.dir].path.Text(), f.name)
	}
	// gdb calls the unit's own file by the name that the compiler was given.
	full := within(t.dir, f.name)
	if full == within(t.dir, t.unitName) {
		f.name = t.unitName
	}
	same, seen := t.byPath[full]
	if !seen {
		same = uint32(index)
		t.byPath[full] = same
	}
	f.same = same
	return f
}

func (t *lineTable) fileName(index uint64) string {
	if f := t.file(index); f != nil {
		return f.name
	}
	return ""
}

// SourceMD5 returns the checksum that the compiler recorded for f's file, or nil.
func (f Frame) SourceMD5() []byte {
	if !f.Entry.Valid() {
		return nil
	}
	lines := cmp.Or(f.Entry.unit.skeleton, f.Entry.unit).lines
	if lines == nil {
		return nil
	}
	for _, file := range lines.files {
		if file.resolved && file.name == f.File {
			return file.md5
		}
	}
	return nil
}

func newLineTable(root Entry) *lineTable {
	return &lineTable{
		dir:      root.Own(dwarf.AttrCompDir).Text(),
		unitName: root.Own(dwarf.AttrName).Text(),
		byPath:   map[string]uint32{},
	}
}
