// Package pretty shows the values of library types in the libraries' own terms:
// those of libstdc++, libc++, Rust and Go.
//
// A printer checks what it reads. A value that cannot be sound is shown as a
// note, and one whose layout is unknown is left to be shown field by field.
package pretty

import (
	"errors"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/value"
)

// maxWrapping bounds the views that are made of another, as a stack's is of a deque's.
const maxWrapping = 16

// printer makes the view of a value. The view is dropped if the reader has failed.
type printer func(r *reader, v value.Value) value.View

// printers holds what is known of one process's types.
type printers struct {
	chosen map[*value.Type]printer
	// nodes has the type of a linked container's nodes.
	nodes map[*value.Type]*value.Type
	// goTypes has each module's types by where their runtime descriptors are.
	goTypes  map[*module.Module]map[uint64]dwarf.Entry
	wrapping int
}

// New returns the printers for every library that is understood.
func New() value.Pretty {
	p := &printers{
		chosen: map[*value.Type]printer{}, nodes: map[*value.Type]*value.Type{},
		goTypes: map[*module.Module]map[uint64]dwarf.Entry{},
	}
	return p.view
}

func (p *printers) view(v value.Value) (value.View, bool) {
	show := p.printerOf(v.Type)
	if show == nil || v.Err() != nil || p.wrapping == maxWrapping {
		return value.View{}, false
	}
	if _, inMemory := v.Address(); inMemory && sizeOf(v.Type) > 0 {
		if _, err := v.Bytes(1); err != nil {
			return value.View{}, false
		}
	}
	r := reader{printers: p}
	p.wrapping++
	view := show(&r, v)
	p.wrapping--
	var fault corruption
	if errors.As(r.err, &fault) {
		return value.View{Text: "<corrupt " + shortName(v.Type) + ": " + string(fault) + ">"}, true
	}
	return view, r.err == nil
}

// printerOf goes by a C++ type's name alone, as its definition may take a search of every unit.
func (p *printers) printerOf(t *value.Type) printer {
	show, seen := p.chosen[t]
	if seen {
		return show
	}
	switch {
	case t.Language == dwarf.Rust:
		show = rustPrinter(t)
	case t.Language == dwarf.Go:
		show = goPrinter(t)
	case t.Kind == value.Struct && t.Language.IsCPlusPlus():
		show = cxxPrinter(t)
	}
	p.chosen[t] = show
	return show
}
