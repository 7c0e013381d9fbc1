package dwarf_test

import (
	"context"
	stddwarf "debug/dwarf"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/elf/dwarf/expr"
)

func walk(e dwarf.Entry, visit func(parent, child dwarf.Entry)) {
	for child := range e.Children() {
		visit(e, child)
		walk(child, visit)
	}
}

func TestEntriesAgreeWithStandardLibrary(t *testing.T) {
	for name, command := range map[string]string{
		"g++":               "g++ -O1" + cppSources,
		"64-bit DWARF 4":    "gcc -O2 -gdwarf-4 -gdwarf64" + cSources,
		"big-endian 32-bit": "clang --target=powerpc-linux-gnu -gdwarf-4" + bare,
		"big-endian 64-bit": "clang --target=aarch64_be-linux-gnu -gdwarf-4" + bare,
		"little-endian ARM": "clang --target=armv7-linux-gnueabihf" + bare,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := build(t, command)
			d := p.data(t)
			oracle, err := p.file.DWARF()
			if err != nil {
				t.Fatal(err)
			}
			var parents []dwarf.Entry
			r := oracle.Reader()
			for want, err := r.Next(); want != nil || err != nil; want, err = r.Next() {
				if err != nil {
					t.Fatal(err)
				}
				if want.Tag == 0 {
					parents = parents[:len(parents)-1]
					continue
				}
				got := d.EntryAt(uint64(want.Offset))
				compareEntry(t, d, oracle, got, want)
				if len(parents) > 0 && got.Parent() != parents[len(parents)-1] {
					t.Fatalf("entry %#x has parent %#x", want.Offset, got.Parent().Offset())
				}
				if want.Children {
					parents = append(parents, got)
				}
			}
		})
	}
}

func compareEntry(t *testing.T, d *dwarf.Data, oracle *stddwarf.Data, got dwarf.Entry, want *stddwarf.Entry) {
	if got.Tag() != want.Tag {
		t.Fatalf("entry %#x is %v, want %v", want.Offset, got.Tag(), want.Tag)
	}
	for _, f := range want.Field {
		v, same := got.Own(f.Attr), true
		switch w := f.Val.(type) {
		case string:
			same = v.Text() == w
		case []byte:
			same = slices.Equal(v.Bytes(), w)
		case int64:
			same = v.Uint() == uint64(w)
		case bool:
			same = v.Flag() == w
		case stddwarf.Offset:
			same = v.Entry().Offset() == uint64(w)
		}
		if !same {
			t.Fatalf("entry %#x: %v is not %v", want.Offset, f.Attr, f.Val)
		}
	}
	ranges, _ := oracle.Ranges(want)
	ours, err := got.Ranges()
	for _, r := range ours {
		if !slices.Contains(ranges, [2]uint64{uint64(r.Low), uint64(r.High)}) || len(lookup(t, d, r.Low)) == 0 && want.Tag == stddwarf.TagSubprogram {
			t.Fatalf("entry %#x covers %x, want %x", want.Offset, ours, ranges)
		}
	}
	if live := slices.DeleteFunc(ranges, func(r [2]uint64) bool { return r[0] <= 1 || r[0] == r[1] }); err != nil || len(ours) != len(live) {
		t.Fatalf("entry %#x covers %x (%v), want %x", want.Offset, ours, err, live)
	}
}

func TestCallSites(t *testing.T) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		p := build(t, "gcc -O2 "+version+cSources)
		d := p.data(t)
		sites := d.TailCalls(t.Context(), p.symbol(t, "hop"))
		if len(sites) != 1 || len(sites[0].Targets) == 0 || sites[0].Targets[0] != p.symbol(t, "leaf") {
			t.Fatalf("%s: hop's tail calls are %+v, want one to leaf", version, sites)
		}
		if site, ok := d.CallSite(t.Context(), sites[0].ReturnPC); !ok || site.Entry != sites[0].Entry {
			t.Errorf("%s: the call is not found by its return address", version)
		}
		if sites := d.TailCalls(t.Context(), p.symbol(t, "leave")); len(sites) != 1 || sites[0].TargetName != "puts" {
			t.Errorf("%s: leave's tail calls are %+v, want one to puts", version, sites)
		}
		if sites := d.TailCalls(t.Context(), p.symbol(t, "main")); len(sites) != 0 {
			t.Errorf("%s: main has tail calls %+v", version, sites)
		}
	}
}

func TestParameterIsInARegisterOnlyAtFirst(t *testing.T) {
	for _, compiler := range []string{"gcc -gdwarf-4", "gcc", "clang"} {
		p := build(t, compiler+" -O2"+cSources)
		frames := lookup(t, p.data(t), p.symbol(t, "leaf"))
		leaf := frames[len(frames)-1]
		n := slices.Collect(leaf.Entry.Children())[0]
		env := n.Env()
		code, err := n.Attr(stddwarf.AttrLocation).Expression(leaf.Start)
		if err != nil {
			t.Fatal(err)
		}
		if where, err := expr.Locate(code, &env); err != nil || where[0].Kind != expr.InRegister || n.Name() != "n" {
			t.Errorf("%s: %s is at %+v (%v)", compiler, n.Name(), where, err)
		}
		if code, err := n.Attr(stddwarf.AttrLocation).Expression(leaf.Start - 1); len(code) > 0 || err != nil {
			t.Errorf("%s: n is at %x (%v) outside its function", compiler, code, err)
		}
	}
}

func TestDiscardedCodeNeverMatches(t *testing.T) {
	for _, compiler := range []string{"gcc", "gcc -gdwarf-4", "clang -fuse-ld=lld", "clang -fuse-ld=lld -gdwarf-4"} {
		d := build(t, compiler+" -O2"+dropUnused+cSources).data(t)
		for pc := range elf.Addr(64) {
			if frames := lookup(t, d, pc); frames != nil {
				t.Fatalf("%s: %#x is in %s", compiler, pc, describe(frames))
			}
		}
	}
}

func TestLookupReadsLittleOfALargeFile(t *testing.T) {
	p := build(t, "rustc -g -o app words.rs")
	total := 0
	for _, s := range p.sections {
		total += len(s)
	}
	d := p.data(t)
	if p.bytesRead != 0 {
		t.Errorf("New read %d bytes", p.bytesRead)
	}
	pc := p.symbol(t, "marker")
	if frames := lookup(t, d, pc); len(frames) == 0 || frames[0].Function != "words::marker" {
		t.Fatalf("got %s", describe(frames))
	}
	first := p.bytesRead
	if first > total/8 {
		t.Errorf("one lookup read %d of %d bytes", first, total)
	}
	lookup(t, d, pc)
	if p.bytesRead != first {
		t.Errorf("the same lookup read %d bytes more", p.bytesRead-first)
	}
}

func TestDamageCostsOnlyItsUnit(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang"} {
		p := build(t, compiler+" -O0"+cSources)
		p.sections[".debug_info"][4] = 99 // the first unit's version
		d := p.data(t)
		if frames, err := d.Lookup(t.Context(), p.symbol(t, "main")); err == nil {
			t.Errorf("%s: the damaged unit gave %s and no error", compiler, describe(frames))
		}
		if got := describe(lookup(t, d, p.symbol(t, "other"))); got != "other at other.c:4" {
			t.Errorf("%s: the sound unit gave %s", compiler, got)
		}
	}
}

func TestIncompleteAranges(t *testing.T) {
	p := build(t, "gcc -g -c calls.c", "clang -g -c other.c", "gcc -o app other.o calls.o")
	d := p.data(t)
	for _, name := range []string{"main", "other"} {
		if frames := lookup(t, d, p.symbol(t, name)); len(frames) != 1 || frames[0].Function != name {
			t.Errorf("%s is in %s", name, describe(frames))
		}
	}
}

func TestStartUpCodeIsSoughtOnlyAtTheFront(t *testing.T) {
	for objects, found := range map[string]bool{"other.o calls.o": true, "calls.o other.o": false} {
		p := build(t, "gcc -g -c calls.c", "clang -g -c other.c", "gcc -o app "+objects)
		other := p.symbol(t, "other")
		p.isStartUp = func(pc elf.Addr) bool { return pc == other }
		d := p.data(t)
		if frames := lookup(t, d, other); len(frames) > 0 != found {
			t.Errorf("%s: the start-up code is in %s", objects, describe(frames))
		}
		if frames := lookup(t, d, other+1); len(frames) != 1 {
			t.Errorf("%s: the code after it is in %s", objects, describe(frames))
		}
	}
}

func TestCancelledLookupCanBeRepeated(t *testing.T) {
	p := build(t, "clang -O0"+cSources)
	d := p.data(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := d.Lookup(ctx, p.symbol(t, "other")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if got := describe(lookup(t, d, p.symbol(t, "other"))); got != "other at other.c:4" {
		t.Errorf("got %s", got)
	}
}

// FuzzSections overwrites a part of one section of a real program.
func FuzzSections(f *testing.F) {
	programs := []*program{
		build(f, "gcc -O2 -gdwarf-4"+cSources),
		build(f, "clang -O2"+cSources),
		build(f, "g++ -O2 -flto -fdebug-types-section -x c++"+cSources),
	}
	for i := range uint8(24) {
		f.Add(i, i/3, uint16(i)*5, []byte{0xff, i})
	}
	f.Fuzz(func(t *testing.T, which, section uint8, off uint16, patch []byte) {
		p := *programs[int(which)%len(programs)]
		p.sections = maps.Clone(p.sections)
		names := slices.Sorted(maps.Keys(p.sections))
		name := names[int(section)%len(names)]
		p.sections[name] = slices.Clone(p.sections[name])
		copy(p.sections[name][int(off)%len(p.sections[name]):], patch)

		d, pcs := p.data(t), p.addresses(40)
		if err := d.Prefetch(t.Context(), pcs); err != nil {
			t.Fatal(err)
		}
		for _, pc := range pcs {
			d.TailCalls(t.Context(), pc)
			frames, _ := d.Lookup(t.Context(), pc)
			if len(frames) == 0 {
				continue
			}
			walk(frames[len(frames)-1].Entry, func(parent, child dwarf.Entry) {
				if child.Offset() <= parent.Offset() {
					t.Fatalf("entry %#x is inside %#x", child.Offset(), parent.Offset())
				}
				child.Type().QualifiedName()
				code, _ := child.Attr(stddwarf.AttrLocation).Expression(pc)
				env := child.Env()
				_, _ = expr.Locate(code, &env)
			})
		}
	})
}

// The standard library cannot read this one.
func TestBigEndianDWARF5(t *testing.T) {
	p := build(t, "clang --target=aarch64_be-linux-gnu -gdwarf-5"+bare)
	if got := describe(lookup(t, p.data(t), p.symbol(t, "sum"))); got != "sum at bare.c:6" {
		t.Errorf("got %s", got)
	}
}
