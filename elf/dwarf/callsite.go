package dwarf

import (
	"cmp"
	"context"
	"debug/dwarf"
	"slices"

	"github.com/btfull/btfull/elf"
)

// What gcc wrote for call sites before DWARF 5.
const (
	tagGNUCallSite dwarf.Tag = 0x4109

	attrGNUCallSiteTarget   dwarf.Attr = 0x2113
	attrGNUTailCall         dwarf.Attr = 0x2115
	attrGNUAllTailCallSites dwarf.Attr = 0x2116
	attrGNUAllCallSites     dwarf.Attr = 0x2117
)

// CallSite is a call that the compiler described. At most one of its three
// kinds of target is set.
type CallSite struct {
	ReturnPC   elf.Addr
	Targets    []elf.Addr // the callee's entry, then the starts of its other parts
	TargetName string     // the symbol of a callee that is only declared here
	TargetExpr []byte     // computes the callee of an indirect call
	Entry      Entry      // its children are the parameters
}

// CallSite returns the call that returns to returnPC.
func (d *Data) CallSite(ctx context.Context, returnPC elf.Addr) (CallSite, bool) {
	b := d.bodyAt(ctx, returnPC-1)
	if b == nil {
		return CallSite{}, false
	}
	i, ok := slices.BinarySearchFunc(b.calls, returnPC, func(c call, pc elf.Addr) int { return cmp.Compare(c.returnPC, pc) })
	if !ok {
		return CallSite{}, false
	}
	return callSite(b.function.unit.entryAt(b.calls[i].offset), returnPC), true
}

// TailCalls returns the tail calls of the function at functionEntry, if the
// compiler promises that it has listed them all.
func (d *Data) TailCalls(ctx context.Context, functionEntry elf.Addr) []CallSite {
	b := d.bodyAt(ctx, functionEntry)
	if b == nil || !b.function.firstOwn(dwarf.AttrCallAllCalls, dwarf.AttrCallAllTailCalls,
		attrGNUAllCallSites, attrGNUAllTailCallSites).Flag() {
		return nil
	}
	var sites []CallSite
	for _, c := range b.calls {
		if e := b.function.unit.entryAt(c.offset); e.firstOwn(dwarf.AttrCallTailCall, attrGNUTailCall).Flag() {
			sites = append(sites, callSite(e, c.returnPC))
		}
	}
	return sites
}

// bodyAt leaves faults for Lookup to report.
func (d *Data) bodyAt(ctx context.Context, pc elf.Addr) *body {
	u, _ := d.unitFor(ctx, pc)
	if u == nil {
		return nil
	}
	b, _ := u.bodyAt(ctx, pc)
	return b
}

// firstOwn returns the first of attrs that e itself has.
func (e Entry) firstOwn(attrs ...dwarf.Attr) Value {
	for _, attr := range attrs {
		if v := e.Own(attr); v.Valid() {
			return v
		}
	}
	return Value{}
}

func callSite(e Entry, returnPC elf.Addr) CallSite {
	site := CallSite{ReturnPC: returnPC, Entry: e}
	target := e.firstOwn(dwarf.AttrCallTarget, attrGNUCallSiteTarget, dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin)
	if target.Class() == dwarf.ClassBlock {
		site.TargetExpr = target.Bytes()
		return site
	}
	callee := target.Entry()
	if callee.Attr(dwarf.AttrDeclaration).Flag() && !callee.Attr(dwarf.AttrSpecification).Valid() {
		site.TargetName = cmp.Or(callee.LinkageName(), callee.Name())
		return site
	}
	ranges, _ := callee.Ranges()
	for _, r := range ranges {
		site.Targets = append(site.Targets, r.Low)
	}
	return site
}
