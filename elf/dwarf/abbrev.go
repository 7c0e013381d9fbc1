package dwarf

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"

	"github.com/btfull/btfull/internal/cursor"
)

// maxAttributes bounds one entry. Compilers write about 20 at most.
const maxAttributes = 256

// abbrev is the layout that entries with one code share.
type abbrev struct {
	code     uint64
	tag      dwarf.Tag
	children bool
	hasCode  bool // it has DW_AT_low_pc or DW_AT_ranges
	fields   []field
	gaps     []gap  // the fields of variable size
	tail     uint64 // the bytes after the last of those
}

type field struct {
	attr     dwarf.Attr
	form     form
	size     int16
	constant int64
}

// gap is a run of fixed-size fields and the variable one that ends it.
type gap struct {
	fixed uint16
	form  form
}

func (a *abbrev) skip(c *cursor.Cursor, f format) {
	for _, g := range a.gaps {
		c.Skip(uint64(g.fixed))
		f.read(c, g.form)
	}
	c.Skip(a.tail)
}

type abbrevKey struct {
	offset uint64
	format format
}

// abbrevTable is sorted by code.
type abbrevTable []abbrev

func (t abbrevTable) find(code uint64) *abbrev {
	if code-1 < uint64(len(t)) && t[code-1].code == code {
		return &t[code-1]
	}
	i, ok := slices.BinarySearchFunc(t, code, func(a abbrev, code uint64) int { return cmp.Compare(a.code, code) })
	if !ok {
		return nil
	}
	return &t[i]
}

// abbrevTable returns a whole table, which units may share.
func (d *Data) abbrevTable(key abbrevKey) (abbrevTable, error) {
	if t := d.abbrevs[key]; t != nil {
		return *t, nil
	}
	var t abbrevTable
	err := d.abbrev.decode(key.offset, 4*pageSize, func(c *cursor.Cursor) {
		t = make(abbrevTable, 0, 128)
		r := abbrevReader{format: key.format}
		for code := c.ULEB(); code != 0; code = c.ULEB() {
			t = append(t, r.read(c, code))
		}
	})
	if err != nil {
		return nil, err
	}
	sort.SliceStable(t, func(i, j int) bool { return t[i].code < t[j].code })
	d.abbrevs[key] = &t
	return t, nil
}

// oneAbbrev reads a table only as far as one code, for a look at a unit's root.
func (d *Data) oneAbbrev(key abbrevKey, wanted uint64) (*abbrev, error) {
	if t := d.abbrevs[key]; t != nil {
		return t.find(wanted), nil
	}
	var found *abbrev
	err := d.abbrev.decode(key.offset, 256, func(c *cursor.Cursor) {
		r := abbrevReader{format: key.format, fields: make([]field, 0, 16)}
		for code := c.ULEB(); code != 0; code = c.ULEB() {
			r.fields, r.gaps = r.fields[:0], r.gaps[:0]
			if a := r.read(c, code); code == wanted {
				found = new(a)
				return
			}
		}
	})
	return found, err
}

// abbrevReader lets the abbreviations of a table share their allocations.
type abbrevReader struct {
	format format
	fields []field
	gaps   []gap
}

func (r *abbrevReader) read(c *cursor.Cursor, code uint64) abbrev {
	a := abbrev{code: code, tag: dwarf.Tag(c.ULEB()), children: c.U8() != 0}
	if len(r.fields) > 0 && cap(r.fields)-len(r.fields) < 16 {
		r.fields = make([]field, 0, 2*maxAttributes)
	}
	firstField, firstGap := len(r.fields), len(r.gaps)
	for {
		f := field{attr: dwarf.Attr(c.ULEB()), form: form(c.ULEB())}
		if f.attr == 0 && f.form == 0 {
			break
		}
		if len(r.fields)-firstField == maxAttributes {
			c.Fail("an entry has more than %d attributes", maxAttributes)
			break
		}
		if f.form == formImplicitConst {
			f.constant = c.SLEB()
		}
		if f.size = int16(r.format.sizeOf(f.form)); f.size == variableSize {
			r.gaps = append(r.gaps, gap{uint16(a.tail), f.form})
			a.tail = 0
		} else {
			a.tail += uint64(f.size)
		}
		a.hasCode = a.hasCode || f.attr == dwarf.AttrLowpc || f.attr == dwarf.AttrRanges
		r.fields = append(r.fields, f)
	}
	a.fields, a.gaps = r.fields[firstField:], r.gaps[firstGap:]
	return a
}
