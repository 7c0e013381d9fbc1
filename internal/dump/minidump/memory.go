package minidump

import (
	stdelf "debug/elf"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// storedRegion is memory that the dump holds, and so probably stack or heap.
func (r *reader) storedRegion(start uint64, where location) dump.Region {
	start = r.Arch.Wrap(start) // Windows extends the sign of a 32-bit address
	return dump.Region{
		Start: cpu.Addr(start), End: cpu.Addr(start + where.size), Access: stdelf.PF_R | stdelf.PF_W,
		Dumped: where.size, Offset: int64(where.offset),
	}
}

func (r *reader) readMemory() {
	// A dump of all memory gives its stacks no place of their own.
	stored := slices.DeleteFunc(r.stacks, func(stack dump.Region) bool { return stack.Offset == 0 })
	for c := range r.list("list of memory", r.streams[streamMemory], 16) {
		stored = append(stored, r.storedRegion(c.U64(), readLocation(c)))
	}
	c := r.stream(streamMemory64, "list of memory")
	for count, offset := c.U64(), c.U64(); count > 0 && c.Len() >= 16; count-- {
		start, size := c.U64(), c.U64()
		stored, offset = append(stored, r.storedRegion(start, location{offset, size})), offset+size
	}
	if slices.ContainsFunc(stored, func(s dump.Region) bool { return uint64(s.Offset)+s.Dumped > uint64(r.data.Size()) }) {
		r.problem("the minidump is cut off in its memory")
	}
	mapped := r.linuxMaps()
	if len(mapped) == 0 {
		mapped = r.memoryInfo()
	}
	r.Memory = dump.NewMemory(r.data, overlay(disjoint(mapped), disjoint(stored)))
	r.Memory.Partial = len(mapped) == 0
}

// disjoint sorts regions, and cuts off what an earlier one covers.
func disjoint(regions []dump.Region) []dump.Region {
	sort.SliceStable(regions, func(i, j int) bool { return regions[i].Start < regions[j].Start })
	var kept []dump.Region
	var end cpu.Addr
	for _, region := range regions {
		if region.End > max(end, region.Start) {
			kept, end = append(kept, part(region, max(end, region.Start), region.End)), region.End
		}
	}
	return kept
}

func part(region dump.Region, start, end cpu.Addr) dump.Region {
	if region.Dumped > 0 {
		region.Offset, region.Dumped = region.Offset+int64(start-region.Start), uint64(end-start)
	}
	region.Start, region.End = start, end
	return region
}

// overlay cuts the mappings around what is stored, which takes on their access.
func overlay(mapped, stored []dump.Region) (all []dump.Region) {
	var at cpu.Addr
	emitMapped := func(end cpu.Addr) {
		for len(mapped) > 0 && mapped[0].Start < end {
			m := mapped[0]
			if from := max(at, m.Start); from < min(end, m.End) {
				all = append(all, part(m, from, min(end, m.End)))
			}
			if m.End > end {
				break
			}
			mapped = mapped[1:]
		}
	}
	for _, s := range stored {
		emitMapped(s.Start)
		if len(mapped) > 0 && mapped[0].Start <= s.Start && s.End <= mapped[0].End {
			s.Access, s.AccessKnown = mapped[0].Access, true
		}
		all, at = append(all, s), s.End
	}
	emitMapped(^cpu.Addr(0))
	return all
}

// linuxMaps reads a copy of /proc/self/maps.
func (r *reader) linuxMaps() (regions []dump.Region) {
	c := r.stream(streamMaps, "memory map")
	text := string(c.Rest())
	for line := range strings.Lines(text) {
		from, rest, _ := strings.Cut(line, "-")
		to, access, _ := strings.Cut(rest, " ")
		start, startErr := strconv.ParseUint(from, 16, 64)
		end, endErr := strconv.ParseUint(to, 16, 64)
		if startErr != nil || endErr != nil || len(access) < 3 {
			continue
		}
		region := dump.Region{Start: cpu.Addr(start), End: cpu.Addr(end), AccessKnown: true}
		for i, flag := range []stdelf.ProgFlag{stdelf.PF_R, stdelf.PF_W, stdelf.PF_X} {
			if access[i] != '-' {
				region.Access |= flag
			}
		}
		regions = append(regions, region)
	}
	if text != "" {
		r.Attachments = append(r.Attachments, report.Attachment{Title: "Memory map", Text: text})
	}
	return regions
}

// memoryInfo reads the list of mappings in Windows' terms.
func (r *reader) memoryInfo() (regions []dump.Region) {
	const entrySize, committed, noAccess, writable, executable = 48, 0x1000, 0x01, 0xcc, 0xf0
	c := r.stream(streamMemoryInfo, "memory map")
	headerSize, size := uint64(c.U32()), uint64(c.U32())
	for c.Seek(headerSize); size >= entrySize && uint64(c.Len()) >= size; {
		entry := c.Sub(size)
		region := dump.Region{Start: cpu.Addr(r.Arch.Wrap(entry.U64())), AccessKnown: true}
		entry.Skip(16) // how it was first allocated
		region.End = region.Start + cpu.Addr(entry.U64())
		state, protection := entry.U32(), entry.U32()
		for i, mask := range [...]uint32{executable, writable, 0xff &^ noAccess} { // PF_X, PF_W, PF_R
			if protection&mask != 0 {
				region.Access |= 1 << i
			}
		}
		if state == committed {
			regions = append(regions, region)
		}
	}
	return regions
}
