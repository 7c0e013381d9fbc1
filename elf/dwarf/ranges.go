package dwarf

import (
	"debug/dwarf"
	"math"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/cursor"
)

// Range is the addresses from Low up to, but not including, High.
type Range struct{ Low, High elf.Addr }

// Contains reports whether pc is in r.
func (r Range) Contains(pc elf.Addr) bool { return r.Low <= pc && pc < r.High }

func (f format) maxAddress() uint64 { return math.MaxUint64 >> (64 - 8*uint(f.addrSize)) }

// discarded reports whether addr is what linkers give to code that they drop:
// 0, 1 where 0 would end a list, or one of the two highest addresses.
func (f format) discarded(addr uint64) bool { return addr <= 1 || addr >= f.maxAddress()-1 }

func (f format) live(low, high uint64) bool { return low < high && !f.discarded(low) }

// Ranges returns the code that e covers, in the order that it is listed.
func (e Entry) Ranges() ([]Range, error) { return e.appendRanges(nil) }

// Covers reports whether pc is in e's code.
func (e Entry) Covers(pc elf.Addr) bool {
	ranges, _ := e.Ranges()
	for _, r := range ranges {
		if r.Contains(pc) {
			return true
		}
	}
	return false
}

func (e Entry) appendRanges(ranges []Range) ([]Range, error) {
	if !e.Valid() || !e.abbrev.hasCode {
		return ranges, nil
	}
	if list := e.Own(dwarf.AttrRanges); list.Valid() {
		kept := len(ranges)
		err := list.walkList(false, func() { ranges = ranges[:kept] }, func(r Range, _ []byte) bool {
			ranges = append(ranges, r)
			return true
		})
		if err != nil {
			ranges = ranges[:kept]
		}
		return ranges, err
	}
	low, _ := e.Own(dwarf.AttrLowpc).Addr()
	end := e.Own(dwarf.AttrHighpc)
	high, isAddress := end.Addr()
	if !isAddress && end.Class() == dwarf.ClassConstant {
		high = low + elf.Addr(end.number)
	}
	if e.unit.live(uint64(low), uint64(high)) {
		ranges = append(ranges, Range{low, high})
	}
	return ranges, nil
}

// Expression returns the expression that a location attribute gives at pc. It
// is empty where the object has no location.
func (v Value) Expression(pc elf.Addr) (code []byte, err error) { return v.expression(pc, false) }

// EntryExpression is Expression for the first instruction of a function, where
// gcc gives an empty range for what that instruction destroys.
func (v Value) EntryExpression(start elf.Addr) (code []byte, err error) {
	return v.expression(start, true)
}

func (v Value) expression(pc elf.Addr, atEntry bool) (code []byte, err error) {
	if class := v.Class(); class != dwarf.ClassLocListPtr && class != dwarf.ClassConstant {
		return v.data, nil
	}
	err = v.walkList(true, func() { code = nil }, func(r Range, expression []byte) bool {
		holds := r.Contains(pc) || atEntry && r == Range{pc, pc}
		if holds {
			code = expression
		}
		// A default entry holds only where no other does.
		return !holds || r.Low == 0
	})
	return code, err
}

// The kinds of entry in a DWARF 5 location list. Range lists have no default
// entry, and number the later ones one lower.
const (
	listEnd = iota
	listBaseIndex
	listIndexIndex
	listIndexLength
	listOffsetPair
	listDefault
	listBase
	listStartEnd
	listStartLength
	listGNUViewPair
)

// walkList visits the live entries of a range or location list until visit
// returns false. It calls restart each time it begins from the first.
func (v Value) walkList(locations bool, restart func(), visit func(Range, []byte) bool) error {
	u, off := v.unit, v.number
	old, s, base := &u.d.ranges, &u.d.rngLists, u.rngListsBase
	if locations {
		old, s, base = &u.d.loc, &u.d.locLists, u.locListsBase
	}
	walk := u.walkList5
	if u.version < 5 {
		s, walk = old, u.walkList4
		if locations && u.skeleton != nil {
			walk = u.walkSplitList4
		}
	}
	if v.form == formRnglistx || v.form == formLoclistx {
		relative, err := s.word(base, v.number, u.offsetSize)
		if err != nil {
			return err
		}
		off = base + relative
	}
	return s.decode(off, 1, func(c *cursor.Cursor) {
		restart()
		walk(c, locations, visit)
	})
}

// listed keeps the empty ranges of locations, for EntryExpression.
func (u *unit) listed(low, high uint64, locations bool) bool {
	return u.live(low, high) || locations && low == high && u.live(low, low+1)
}

func (u *unit) walkList4(c *cursor.Cursor, locations bool, visit func(Range, []byte) bool) {
	for base := u.base; ; {
		low, high := c.Uint(int(u.addrSize)), c.Uint(int(u.addrSize))
		if low|high == 0 || c.Err() != nil {
			return
		}
		if low == u.maxAddress() {
			base = high
			continue
		}
		var code []byte
		if locations {
			code = c.Bytes(uint64(c.U16()))
		}
		// A base of 0 means that the entries hold whole addresses.
		if (base == 0 || !u.discarded(base)) && u.listed(base+low, base+high, locations) &&
			!visit(Range{elf.Addr(base + low), elf.Addr(base + high)}, code) {
			return
		}
	}
}

func (u *unit) walkList5(c *cursor.Cursor, locations bool, visit func(Range, []byte) bool) {
	indexed := func() uint64 {
		addr, _ := u.address(c.ULEB()) // 0 on failure, which is never live
		return addr
	}
	size := int(u.addrSize)
	base, baseDiscarded := u.base, false
	for c.Err() == nil {
		kind := c.U8()
		if !locations && kind >= listDefault {
			kind++
		}
		var low, high uint64
		switch kind {
		case listEnd:
			return
		case listBaseIndex, listBase:
			if kind == listBase {
				base = c.Uint(size)
			} else {
				base = indexed()
			}
			baseDiscarded = u.discarded(base)
			continue
		case listGNUViewPair:
			c.ULEB()
			c.ULEB()
			continue
		case listIndexIndex:
			low, high = indexed(), indexed()
		case listIndexLength:
			low = indexed()
			high = low + c.ULEB()
		case listOffsetPair:
			low, high = base+c.ULEB(), base+c.ULEB()
			if baseDiscarded {
				low = 0
			}
		case listDefault:
			high = math.MaxUint64
		case listStartEnd:
			low, high = c.Uint(size), c.Uint(size)
		case listStartLength:
			low = c.Uint(size)
			high = low + c.ULEB()
		default:
			c.Fail("unknown kind of list entry")
		}
		var code []byte
		if locations {
			code = c.Bytes(c.ULEB())
		}
		if c.Err() == nil && (kind == listDefault || u.listed(low, high, locations)) && !visit(Range{elf.Addr(low), elf.Addr(high)}, code) {
			return
		}
	}
}
