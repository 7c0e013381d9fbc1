package dwarf

import (
	"debug/dwarf"
	"slices"

	"github.com/btfull/btfull/internal/cursor"
)

// The DW_UT_ codes.
const (
	unitCompile      = 1
	unitType         = 2
	unitPartial      = 3
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
)

const (
	maxUnitHeader = 40

	attrGNUAddrBase dwarf.Attr = 0x2133
)

// unit is read in stages, each once: header, root entry, bytes, tree, lines.
type unit struct {
	format
	d                  *Data
	section            *section
	offset, first, end uint64 // of the header, the root entry and the next unit
	kind               uint8
	abbrevOffset       uint64
	signature          uint64
	typeOffset         uint64

	data    []byte // from offset; only as far as the root until loaded
	loaded  bool
	abbrevs abbrevTable
	err     error

	root                                                 Entry
	language                                             Language
	base                                                 uint64 // what range and location lists count from
	addrBase, strOffsetsBase, rngListsBase, locListsBase uint64

	// split is what whole returns, once that is known. A split unit has its skeleton.
	split, skeleton *unit

	tree  *tree
	lines *lineTable
}

func (d *Data) readUnitHeader(s *section, off uint64) (*unit, error) {
	p, err := s.window(off, maxUnitHeader)
	if err != nil {
		return nil, err
	}
	c := s.cursor(p, off)
	u := &unit{d: d, section: s, offset: off, kind: unitCompile}
	var length uint64
	length, u.offsetSize = initialLength(&c)
	if c.Err() != nil || length > s.size()-c.Offset() {
		return nil, s.errorAt(off, "a unit runs past the end of the section")
	}
	u.end = c.Offset() + length
	if u.version = c.U16(); u.version >= 5 {
		u.kind, u.addrSize, u.abbrevOffset = c.U8(), c.U8(), c.Uint(int(u.offsetSize))
	} else {
		u.abbrevOffset, u.addrSize = c.Uint(int(u.offsetSize)), c.U8()
	}
	if s == &d.types {
		u.kind = unitType
	}
	switch u.kind {
	case unitType, unitSplitType:
		u.signature, u.typeOffset = c.U64(), c.Uint(int(u.offsetSize))
	case unitSkeleton, unitSplitCompile:
		u.signature = c.U64()
	}
	u.first = c.Offset()
	// The length is sound, so these faults need not hide the units that follow.
	switch {
	case u.version < 2 || u.version > 5:
		u.err = s.errorAt(off, "DWARF version %d is not supported", u.version)
	case c.Err() != nil || u.first >= u.end:
		u.err = s.errorAt(off, "a unit has no entries")
	case u.addrSize != 2 && u.addrSize != 4 && u.addrSize != 8:
		u.err = s.errorAt(off, "addresses of %d bytes", u.addrSize)
	}
	return u, nil
}

// unitAt returns the unit whose header is at off in .debug_info.
func (d *Data) unitAt(off uint64) (*unit, error) {
	if u := d.units[off]; u != nil {
		return u, nil
	}
	u, err := d.readUnitHeader(&d.info, off)
	if err != nil {
		return nil, err
	}
	d.units[off] = u
	if i, known := slices.BinarySearch(d.starts, off); !known {
		d.starts = slices.Insert(d.starts, i, off)
	}
	return u, nil
}

// EntryAt returns the entry at an offset in .debug_info, or the zero Entry.
func (d *Data) EntryAt(off uint64) Entry {
	var start uint64
	if i, _ := slices.BinarySearch(d.starts, off); i > 0 {
		start = d.starts[i-1]
	}
	for {
		u, err := d.unitAt(start)
		if err != nil {
			return Entry{}
		}
		if off < u.end {
			return u.entryAt(off)
		}
		start = u.end
	}
}

// typeBySignature returns the type that a type unit defines.
func (d *Data) typeBySignature(signature uint64) Entry {
	if d.signatures == nil {
		d.signatures = map[uint64]*unit{}
		add := func(at func(uint64) (*unit, error)) {
			for u, err := at(0); err == nil; u, err = at(u.end) {
				if u.kind == unitType || u.kind == unitSplitType {
					d.signatures[u.signature] = u
				}
			}
		}
		add(func(off uint64) (*unit, error) { return d.readUnitHeader(&d.types, off) })
		add(d.unitAt)
	}
	if u := d.signatures[signature]; u != nil {
		return u.entryAt(u.offset + u.typeOffset)
	}
	return Entry{}
}

func (u *unit) abbrevKey() abbrevKey { return abbrevKey{u.abbrevOffset, u.format} }

// open reads the root entry, and no more of the unit.
func (u *unit) open() error {
	if u.err != nil || u.root.Valid() {
		return u.err
	}
	var root Entry
	var abbrevErr error
	u.err = u.section.decode(u.offset, maxUnitHeader+64, func(c *cursor.Cursor) {
		whole := *c
		u.data = whole.Bytes(min(uint64(c.Len()), u.end-u.offset))
		c.Seek(u.first)
		var a *abbrev
		if a, abbrevErr = u.d.oneAbbrev(u.abbrevKey(), c.ULEB()); a != nil && abbrevErr == nil {
			root = Entry{u, a, u.first, c.Offset()}
			a.skip(c, u.format)
		}
	})
	switch {
	case abbrevErr != nil:
		u.err = abbrevErr
	case u.err == nil && !root.Valid():
		u.err = u.section.errorAt(u.first, "a unit has no root entry")
	case u.err == nil:
		u.setRoot(root)
	}
	return u.err
}

func (u *unit) setRoot(root Entry) {
	u.root = root
	for attr, v := range root.Attrs() {
		switch attr {
		case dwarf.AttrLanguage:
			u.language = Language(v.number)
		case dwarf.AttrAddrBase, attrGNUAddrBase:
			u.addrBase = v.number
		case dwarf.AttrStrOffsetsBase:
			u.strOffsetsBase = v.number
		case dwarf.AttrRnglistsBase:
			u.rngListsBase = v.number
		case dwarf.AttrLoclistsBase:
			u.locListsBase = v.number
		}
	}
	base, _ := root.Own(dwarf.AttrLowpc).Addr()
	u.base = uint64(base)
	if u.d.skeleton != nil {
		u.inherit(u.d.skeleton)
	}
}

// load reads the unit's bytes in one call.
func (u *unit) load() error {
	if u.loaded || u.err != nil {
		return u.err
	}
	u.abbrevs, u.err = u.d.abbrevTable(u.abbrevKey())
	if u.open() != nil {
		return u.err
	}
	if size := u.end - u.offset; uint64(len(u.data)) < size {
		u.data, u.err = u.section.read(u.offset, size)
	}
	u.loaded = true
	return u.err
}

func (u *unit) cursorAt(off uint64) cursor.Cursor {
	c := u.section.cursor(u.data, u.offset)
	c.Seek(off)
	return c
}

// next reads the code that starts an entry. It returns the zero Entry at the
// end of a list of children, and after an error.
func (u *unit) next(c *cursor.Cursor) Entry {
	off := c.Offset()
	code := c.ULEB()
	if code == 0 {
		return Entry{}
	}
	a := u.abbrevs.find(code)
	if a == nil {
		c.Fail("unknown abbreviation %d", code)
		return Entry{}
	}
	return Entry{u, a, off, c.Offset()}
}

func (u *unit) entryAt(off uint64) Entry {
	if off < u.first || u.load() != nil {
		return Entry{}
	}
	if off == u.first {
		return u.root
	}
	c := u.cursorAt(off)
	return u.next(&c)
}

func (u *unit) address(index uint64) (uint64, error) {
	return u.d.addr.word(u.addrBase, index, u.addrSize)
}
