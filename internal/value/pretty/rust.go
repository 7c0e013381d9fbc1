package pretty

import (
	stddwarf "debug/dwarf"
	"errors"
	"strings"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/internal/value"
)

func rustPrinter(t *value.Type) printer {
	switch {
	case t.Kind == value.Array:
		return func(_ *reader, v value.Value) value.View { return rustArray("", v) }
	case t.Kind == value.Int && t.Size() == 0:
		return func(*reader, value.Value) value.View { return value.View{Text: "()", Raw: true} }
	case t.Kind != value.Struct:
		return nil
	}
	for child := range t.Entry().Children() {
		if child.Tag() == stddwarf.TagVariantPart {
			return func(r *reader, v value.Value) value.View { return rustEnum(r, v, child) }
		}
	}
	library := rustLibraryPrinter(t.Tag())
	return func(r *reader, v value.Value) value.View {
		if library != nil {
			attempt := r.fresh()
			view := library(attempt, v)
			if attempt.err == nil || errors.As(attempt.err, new(corruption)) {
				r.fail(attempt.err)
				return view
			}
		}
		if strings.HasPrefix(v.Type.Tag(), "(") {
			return rustStruct("", "", v)
		}
		return rustStruct(v.Type.Tag(), " ", v)
	}
}

func rustArray(text string, v value.Value) value.View {
	return value.View{Text: text, Children: value.Elements(v), Brackets: report.List, Empty: "[]", Raw: text == ""}
}

// rustStruct is the view of a struct, tuple or variant. A tuple's members are named __0, __1 and so on.
func rustStruct(text, joint string, v value.Value) value.View {
	fields := v.Type.Fields()
	view := value.View{Text: text, Joint: joint, Brackets: report.Record, Raw: true}
	if len(fields) > 0 && fields[0].Name == "__0" {
		view.Brackets = report.Tuple
	}
	children := make([]value.Child, len(fields))
	for i := range fields {
		children[i].Value = v.Member(&fields[i])
		if view.Brackets == report.Record {
			children[i].Name = fields[i].Name
		}
	}
	view.Children = fixed(children...)
	return view
}

// rustEnum shows the variant whose value the discriminant has, or else the one that states none.
func rustEnum(r *reader, v value.Value, part dwarf.Entry) value.View {
	var discriminant, mask uint64
	if e := part.Own(stddwarf.AttrDiscr).Entry(); e.Valid() {
		f := v.Type.FieldOf(e)
		discriminant, mask = r.uint(v.Member(&f), ""), 1<<(8*f.Type.Size())-1
	}
	var chosen dwarf.Entry
	for variant := range part.Children() {
		stated := variant.Own(stddwarf.AttrDiscrValue)
		if variant.Tag() == stddwarf.TagVariant && (stated.Valid() && stated.Uint()&mask == discriminant || !stated.Valid() && !chosen.Valid()) {
			chosen = variant
		}
	}
	for member := range chosen.Children() {
		f := v.Type.FieldOf(member)
		return rustStruct(f.Type.Tag(), "", v.Member(&f))
	}
	r.fail(corruption("it is none of its variants"))
	return value.View{}
}
