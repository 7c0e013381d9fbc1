package breakpad

import "slices"

// maxInlineDepth is far above what optimisers produce.
const maxInlineDepth = 1024

// Call is a function, or a call inlined into one, at an address.
type Call struct {
	Function, File string
	Line           int
}

// HasLines reports whether the file, once indexed, names any source file.
func (f *File) HasLines() bool { return !f.indexed || len(f.files) > 0 }

// symbolAt returns the FUNC or else the PUBLIC record for an offset in the module.
func (f *File) symbolAt(addr uint64) (r record, ok bool) {
	for r := range f.functions.covering(addr) {
		return r, true
	}
	public, function := f.publics.atOrBelow(addr), f.functions.atOrBelow(addr)
	// A public symbol has no size, and ends where anything else begins.
	if public < 0 || function >= 0 && f.functions[function].key >= f.publics[public].key {
		return record{}, false
	}
	return f.publics[public], true
}

// readSymbol reads the first line of a FUNC or PUBLIC record.
func readSymbol(w *words) (parameterSize uint64, name string) {
	isFunction := string(w.next()) == "FUNC"
	w.skip("m")
	w.next()
	if isFunction {
		w.next()
	}
	return w.hex(), w.rest()
}

// inlined is an INLINE record that covers the address.
type inlined struct {
	line, file, origin uint64
	found              bool
}

// Lookup returns the calls at an offset in the module, innermost first.
func (f *File) Lookup(addr uint64) []Call {
	r, ok := f.symbolAt(addr)
	if !ok {
		return nil
	}
	var (
		calls   []Call
		inlines []inlined // by depth
		last    Call
	)
	for w := range f.lines(r) {
		switch {
		case calls == nil:
			_, name := readSymbol(w)
			calls = []Call{{Function: name}}
		case w.skip("INLINE"):
			depth := w.decimal()
			in := inlined{line: w.decimal(), file: w.decimal(), origin: w.decimal()}
			for !w.done() && !in.found {
				start := w.hex()
				in.found = addr-start < w.hex()
			}
			if in.found && depth < maxInlineDepth {
				inlines = append(inlines, make([]inlined, max(int(depth)+1-len(inlines), 0))...)
				inlines[depth] = in
			}
		default:
			if start := w.hex(); addr-start < w.hex() {
				last.Line = int(int32(w.decimal()))
				last.File = f.named(f.files, w.decimal())
			}
		}
	}
	for _, in := range inlines {
		if !in.found {
			break
		}
		outer := &calls[len(calls)-1]
		outer.File, outer.Line = f.named(f.files, in.file), int(int32(in.line))
		calls = append(calls, Call{Function: f.named(f.origins, in.origin)})
	}
	if len(calls) > 0 && last.Line > 0 {
		calls[len(calls)-1].File, calls[len(calls)-1].Line = last.File, last.Line
	}
	slices.Reverse(calls)
	return calls
}

// named returns the text of the FILE or INLINE_ORIGIN record with a number.
func (f *File) named(list records, number uint64) string {
	i := list.atOrBelow(number)
	if i < 0 || list[i].key != number {
		return ""
	}
	w := f.firstLine(list[i])
	w.next()
	w.next()
	return w.rest()
}
