package dwarf

import (
	"cmp"
	"context"
	"debug/dwarf"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
)

// What split DWARF used before version 5.
const (
	attrGNUDwoName    dwarf.Attr = 0x2130
	attrGNUDwoID      dwarf.Attr = 0x2131
	attrGNURangesBase dwarf.Attr = 0x2132
)

// Sections returns a file's section by name, or nil.
type Sections func(name string) blob.Reader

// whole returns the unit that has u's entries: u itself, or the one in a .dwo
// or .dwp file that u is the skeleton of. Without that file there are only lines.
func (u *unit) whole() *unit {
	if u.split != nil || u.open() != nil {
		return cmp.Or(u.split, u)
	}
	u.split = u
	name := u.root.firstOwn(dwarf.AttrDwoName, attrGNUDwoName).Text()
	if name == "" || u.skeleton != nil || u.d.config.Split == nil {
		return u
	}
	u.d.config.Split(u.root.Own(dwarf.AttrCompDir).Text(), name, func(sections Sections) bool {
		u.split = cmp.Or(u.openSplit(sections), u)
		return u.split != u
	})
	return u.split
}

func (u *unit) splitID() uint64 {
	if u.version >= 5 {
		return u.signature
	}
	return u.root.Own(attrGNUDwoID).Uint()
}

// openSplit returns the skeleton's unit in a file, if it is there and of the same build.
func (u *unit) openSplit(sections Sections) *unit {
	parent := u.d.config
	parts, isPackage := packageParts(sections(".debug_cu_index"), parent, u.splitID())
	d := New(Config{Order: parent.Order, Section: func(name string) blob.Reader {
		switch data := sections(name + ".dwo"); {
		case name == ".debug_addr":
			return parent.Section(name)
		case name == ".debug_ranges" && parent.Section(name) != nil:
			return blob.Slice(parent.Section(name), int64(u.root.Own(attrGNURangesBase).Uint()), -1)
		case data == nil || !isPackage || name == ".debug_str":
			return data
		default:
			return blob.Slice(data, parts[name].Off, parts[name].Len)
		}
	}})
	d.skeleton = u
	for split, err := d.unitAt(0); err == nil; split, err = d.unitAt(split.end) {
		if split.kind != unitSplitType && split.open() == nil && split.splitID() == u.splitID() {
			u.d.splits = append(u.d.splits, d)
			return split
		}
	}
	return nil
}

// inherit gives a split unit what its skeleton states for it. Its own tables
// start right after their headers.
func (u *unit) inherit(skeleton *unit) {
	u.skeleton, u.addrBase, u.base = skeleton, skeleton.addrBase, skeleton.base
	if u.version >= 5 {
		length := uint64(4)
		if u.offsetSize == 8 {
			length = 12
		}
		u.strOffsetsBase, u.rngListsBase, u.locListsBase = length+4, length+8, length+8
	}
}

// packageParts finds one unit's share of each section in a .dwp file's index.
func packageParts(index blob.Reader, config Config, id uint64) (parts map[string]blob.Range, isPackage bool) {
	if index == nil {
		return nil, false
	}
	at := func(off, n uint64) cursor.Cursor {
		data, _ := blob.Read(index, int64(off), int64(n))
		return cursor.New(".debug_cu_index", data, off, config.Order)
	}
	const headerSize = 16
	c := at(0, headerSize)
	isGNU, columns, units, slots := c.U32() == 2, uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	names := []string{1: "info", 3: "abbrev", 5: "loclists", 6: "str_offsets", 8: "rnglists"}
	if isGNU {
		names = []string{1: "info", 3: "abbrev", 5: "loc", 6: "str_offsets"}
	}
	parts = map[string]blob.Range{}
	const maxProbes, maxColumns = 1024, 16
	for slot, probes := id, 0; probes < maxProbes && columns <= maxColumns; slot, probes = slot+(id>>32|1), probes+1 {
		signature, rowNumber := at(headerSize+8*(slot&(slots-1)), 8), at(headerSize+8*slots+4*(slot&(slots-1)), 4)
		row := uint64(rowNumber.U32())
		if row == 0 {
			break
		}
		if signature.U64() != id {
			continue
		}
		table, width := headerSize+12*slots, 4*columns
		kinds, offsets, sizes := at(table, width), at(table+row*width, width), at(table+(units+row)*width, width)
		for range columns {
			kind, part := int(kinds.U32()), blob.Range{Off: int64(offsets.U32()), Len: int64(sizes.U32())}
			if kind < len(names) {
				parts[".debug_"+names[kind]] = part
			}
		}
		break
	}
	return parts, true
}

// walkSplitList4 reads the location lists of split DWARF before version 5.
func (u *unit) walkSplitList4(c *cursor.Cursor, _ bool, visit func(Range, []byte) bool) {
	for kind := c.U8(); kind != listEnd && c.Err() == nil; kind = c.U8() {
		low, _ := u.address(c.ULEB())
		var high uint64
		switch kind {
		case listIndexIndex:
			high, _ = u.address(c.ULEB())
		case listIndexLength:
			high = low + uint64(c.U32())
		default:
			c.Fail("unknown kind of list entry %d", kind)
		}
		if code := c.Bytes(uint64(c.U16())); c.Err() == nil && u.listed(low, high, true) && !visit(Range{elf.Addr(low), elf.Addr(high)}, code) {
			return
		}
	}
}

// findInSplits searches the split units that are open, and then, if asked, all others.
func (d *Data) findInSplits(ctx context.Context, key globalKey, everywhere bool) Entry {
	for i, searched := 0, 0; ctx.Err() == nil; i++ {
		for ; searched < len(d.splits); searched++ {
			if e := d.splits[searched].findGlobal(ctx, key, true); e.Valid() {
				return e
			}
		}
		if !everywhere || len(d.splits) == 0 || i >= len(d.starts) {
			break
		}
		if u, err := d.unitAt(d.starts[i]); err == nil {
			u.whole()
		}
	}
	return Entry{}
}
