package dwarf

import (
	"context"
	"slices"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
)

// maxUnitHint bounds the guess at a unit's size that is made before its header is read.
const maxUnitHint = 4 << 20

// unitIndex finds the unit for an address.
type unitIndex struct {
	started bool
	listed  map[uint64]bool // the units that .debug_aranges covers
	table   spans           // from .debug_aranges
	found   spans           // from the roots of the other units
	next    uint64          // the first unit that the search of roots has not seen
	passed  bool            // whether that search has passed a listed unit
	err     error           // the first fault in that search
}

// readAranges keeps whatever is sound: the units of the rest are found by their roots.
func (d *Data) readAranges() {
	x := &d.index
	if x.started {
		return
	}
	x.started, x.listed = true, map[uint64]bool{}
	data, _ := d.aranges.read(0, d.aranges.size())
	x.table = make(spans, 0, len(data)/16)
	for c := d.aranges.cursor(data, 0); c.Len() > 0; {
		start := c.Offset()
		length, offsetSize := initialLength(&c)
		set := c.Sub(length)
		version, owner := set.U16(), set.Uint(int(offsetSize))
		f, segmentSize := format{addrSize: set.U8()}, set.U8()
		if version != 2 || f.addrSize != 4 && f.addrSize != 8 || segmentSize != 0 || owner >= d.info.size() {
			continue
		}
		pair := 2 * uint64(f.addrSize)
		set.Skip((pair - (set.Offset()-start)%pair) % pair)
		for uint64(set.Len()) >= pair {
			low := set.Uint(int(f.addrSize))
			if high := low + set.Uint(int(f.addrSize)); f.live(low, high) {
				x.table = append(x.table, span{Range: Range{elf.Addr(low), elf.Addr(high)}, owner: owner})
			}
		}
		x.listed[owner] = set.Err() == nil
		d.starts = append(d.starts, owner)
	}
	x.table.sort()
	slices.Sort(d.starts)
	d.starts = slices.Compact(d.starts)
}

// owner returns the offset of the unit that holds pc. Of several units that
// claim one copy of an inline function, the linker kept the first one's.
func (x *unitIndex) owner(pc elf.Addr) (off uint64, ok bool) {
	for _, list := range [...]spans{x.table, x.found} {
		for s := range list.at(pc) {
			if !ok || s.owner < off {
				off, ok = s.owner, true
			}
		}
		if ok {
			break
		}
	}
	return off, ok
}

// findUnits reads the roots of the units that .debug_aranges leaves out, until
// every one of pcs has a unit or there are no more. It fails only if ctx ends.
func (d *Data) findUnits(ctx context.Context, pcs ...elf.Addr) error {
	d.readAranges()
	x := &d.index
	var missing []elf.Addr
	for _, pc := range pcs {
		if _, ok := x.owner(pc); !ok {
			missing = append(missing, pc)
		}
	}
	if len(missing) == 0 || x.next >= d.info.size() {
		return nil
	}
	slices.Sort(missing)
	defer func() { x.found.sort() }()
	onlyStartUp := func() bool {
		return d.config.IsStartUp != nil && x.passed && !slices.ContainsFunc(missing, func(pc elf.Addr) bool { return !d.config.IsStartUp(pc) })
	}
	for len(missing) > 0 && x.next < d.info.size() && !onlyStartUp() {
		if err := ctx.Err(); err != nil {
			return err
		}
		ranges, owner, err := d.nextUnlisted()
		if x.err == nil {
			x.err = err
		}
		x.found = x.found.add(ranges, owner)
		for _, r := range ranges {
			from, _ := slices.BinarySearch(missing, r.Low)
			to, _ := slices.BinarySearch(missing, r.High)
			missing = slices.Delete(missing, from, to)
		}
	}
	return nil
}

// nextUnlisted passes one unit, and returns its code unless that is known already.
func (d *Data) nextUnlisted() (ranges []Range, owner uint64, err error) {
	x := &d.index
	u, err := d.unitAt(x.next)
	if err != nil {
		i, _ := slices.BinarySearch(d.starts, x.next+1)
		x.next = d.info.size()
		if i < len(d.starts) {
			x.next = d.starts[i]
		}
		return nil, 0, err
	}
	x.next, x.passed = u.end, x.passed || x.listed[u.offset]
	if x.listed[u.offset] || u.kind == unitType || u.kind == unitPartial {
		return nil, 0, nil
	}
	if err := u.open(); err != nil {
		return nil, 0, err
	}
	ranges, err = u.root.Ranges()
	return ranges, u.offset, err
}

// unitFor returns the unit that holds pc, or nil.
func (d *Data) unitFor(ctx context.Context, pc elf.Addr) (*unit, error) {
	if err := d.findUnits(ctx, pc); err != nil {
		return nil, err
	}
	off, ok := d.index.owner(pc)
	if !ok {
		return nil, d.index.err
	}
	u, err := d.unitAt(off)
	if err != nil {
		return nil, err
	}
	return u.whole(), nil
}

// Prefetch prepares for lookups of pcs. It tells the sections what will be
// read, and decodes each unit while the later ones are still on their way. It
// fails only if ctx ends: a damaged unit is left for Lookup to report.
func (d *Data) Prefetch(ctx context.Context, pcs []elf.Addr) error {
	if err := d.findUnits(ctx, pcs...); err != nil {
		return err
	}
	wanted := d.index.owners(pcs)
	d.hintUnits(wanted)
	d.hintTables(wanted, &d.abbrev, &d.line, &d.str, &d.rngLists, &d.ranges, &d.lineStr, &d.strOffsets, &d.addr)
	for _, off := range wanted {
		if u, err := d.unitAt(off); err == nil {
			_, _ = u.whole().readFunctions(ctx)
			_, _ = u.readLines(ctx)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Hint starts to inflate the units that hold pcs, as far as .debug_aranges knows
// them. They take longest, and other sections would compete with the caller's work.
func (d *Data) Hint(pcs []elf.Addr) {
	d.readAranges()
	d.hintUnits(d.index.owners(pcs))
}

// HintLocations starts to read or inflate the tables that locate the variables at pcs.
func (d *Data) HintLocations(pcs []elf.Addr) {
	d.readAranges()
	d.hintTables(d.index.owners(pcs), &d.loc, &d.locLists)
}

// owners returns the sorted offsets of the units that are known to hold pcs.
func (x *unitIndex) owners(pcs []elf.Addr) []uint64 {
	var offsets []uint64
	for _, pc := range pcs {
		if off, ok := x.owner(pc); ok {
			offsets = append(offsets, off)
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

func (d *Data) hintUnits(offsets []uint64) {
	if len(offsets) == 0 {
		return
	}
	ranges := make([]blob.Range, len(offsets))
	for i, off := range offsets {
		end := d.info.size()
		if u := d.units[off]; u != nil {
			end = u.end
		} else if next, _ := slices.BinarySearch(d.starts, off+1); next < len(d.starts) {
			end = d.starts[next]
		}
		ranges[i] = blob.Range{Off: int64(off), Len: int64(min(end-off, maxUnitHint))}
	}
	d.info.hint(ranges...)
}

// hintTables relies on linkers joining every section in the same order: the last
// unit's tables lie about as far into theirs. One byte there starts their
// inflation. A table that is a plain slice of its file gets a read for each unit.
func (d *Data) hintTables(offsets []uint64, tables ...*section) {
	if len(offsets) == 0 {
		return
	}
	share := float64(offsets[len(offsets)-1]) / float64(d.info.size())
	for _, s := range tables {
		s.expect(uint64(len(offsets)))
		if !blob.IsSlice(s.reader) {
			s.hint(blob.Range{Off: int64(share * float64(s.size())), Len: 1})
		}
	}
}
