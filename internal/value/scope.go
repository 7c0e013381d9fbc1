package value

import (
	"bytes"
	stddwarf "debug/dwarf"
	"slices"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/dwarf"
)

// maxBlockDepth bounds the nesting of lexical blocks.
const maxBlockDepth = 256

// variable is what the debug information says of a variable at one address.
type variable struct {
	name       string
	entry      dwarf.Entry
	typ        *Type
	isArgument bool
	location   []byte
	constant   dwarf.Value
	// passedIn is an argument's location at the function's entry.
	passedIn []byte
	err      error
}

// Variable is an argument or local, under the name that gdb prints for it.
type Variable struct {
	Name string
	Value
}

// Arguments returns the arguments of one of the frame's calls, with the values
// that they had on entry where those are known.
func (f *Frame) Arguments(call *dwarf.Frame) []Variable {
	var arguments []Variable
	for _, v := range f.variables(call) {
		if !v.isArgument {
			continue
		}
		now := f.read(v)
		switch before, known := f.onEntry(v); {
		case !known:
			arguments = append(arguments, Variable{v.name, now})
		case sameBytes(now, before):
			arguments = append(arguments, Variable{v.name + "=" + v.name + "@entry", now})
		default:
			arguments = append(arguments, Variable{v.name, now}, Variable{v.name + "@entry", before})
		}
	}
	return arguments
}

// sameBytes compares a value with one that is not in memory.
func sameBytes(a, b Value) bool {
	first, firstErr := a.Bytes(a.Type.Size())
	second, secondErr := b.Bytes(a.Type.Size())
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// Locals returns the local variables of one of the frame's calls, those of the
// innermost block first.
func (f *Frame) Locals(call *dwarf.Frame) []Variable {
	var locals []Variable
	for _, v := range f.variables(call) {
		if !v.isArgument {
			locals = append(locals, Variable{v.name, f.read(v)})
		}
	}
	return locals
}

// variables reads a call's entries once, however many frames stand at its site.
func (f *Frame) variables(call *dwarf.Frame) []variable {
	p := f.Process
	variables, seen := p.scopes[call]
	if seen {
		return variables
	}
	for _, e := range visible(call.Entry, f.Module.FileAddr(f.LookupPC()), 0) {
		v := f.variable(e, call.Language)
		if v.name == "" {
			continue
		}
		if v.isArgument && f.Function != nil {
			v.passedIn, _ = e.Own(stddwarf.AttrLocation).EntryExpression(f.Function.Start)
		}
		variables = append(variables, v)
	}
	p.scopes[call] = variables
	return variables
}

// visible returns the variables of a block and of the blocks in it that hold pc.
func visible(block dwarf.Entry, pc elf.Addr, depth int) []dwarf.Entry {
	var inner, own, origins []dwarf.Entry
	for child := range block.Children() {
		switch {
		case isVariable(child):
			own, origins = append(own, child), append(origins, child.Origin())
		case child.Tag() != stddwarf.TagLexDwarfBlock || depth == maxBlockDepth:
		case child.Covers(pc):
			inner = append(inner, visible(child, pc, depth+1)...)
		case !child.Own(stddwarf.AttrLowpc).Valid() && !child.Own(stddwarf.AttrRanges).Valid():
			own = append(own, visible(child, pc, depth+1)...)
		}
	}
	// A copy of a function leaves out what it has nothing to add to.
	for child := range block.Own(stddwarf.AttrAbstractOrigin).Entry().Children() {
		if isVariable(child) && !slices.Contains(origins, child) {
			own = append(own, child)
		}
	}
	return append(inner, own...)
}

func isVariable(e dwarf.Entry) bool {
	return e.Tag() == stddwarf.TagFormalParameter || e.Tag() == stddwarf.TagVariable && !e.Own(stddwarf.AttrDeclaration).Flag()
}
