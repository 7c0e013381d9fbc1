package dwarf

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/btfull/btfull/elf"
)

// span is a range of code and the offset of the unit or entry that it belongs to.
type span struct {
	Range
	owner uint64
	reach elf.Addr // the highest High of this span and those before it
}

// spans finds ranges, which may overlap, by address.
type spans []span

func (s spans) add(ranges []Range, owner uint64) spans {
	for _, r := range ranges {
		s = append(s, span{Range: r, owner: owner})
	}
	return s
}

// sort must be called between add and at.
func (s spans) sort() {
	slices.SortFunc(s, func(a, b span) int { return cmp.Compare(a.Low, b.Low) })
	var reach elf.Addr
	for i := range s {
		reach = max(reach, s[i].High)
		s[i].reach = reach
	}
}

// at yields the spans that hold pc, from the one that starts last.
func (s spans) at(pc elf.Addr) iter.Seq[span] {
	return func(yield func(span) bool) {
		after := sort.Search(len(s), func(i int) bool { return s[i].Low > pc })
		for i := after - 1; i >= 0 && s[i].reach > pc; i-- {
			if pc < s[i].High && !yield(s[i]) {
				return
			}
		}
	}
}
