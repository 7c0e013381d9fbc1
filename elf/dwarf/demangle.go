package dwarf

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxDemangledBits bounds a demangled name, as a power of two.
const maxDemangledBits = 18

// maxSymbol bounds the demangler's recursion, which can go a level deeper with each byte.
const maxSymbol = 16 << 10

// demangled returns a function's signature without its return type, and its name.
func demangled(symbol string) (signature, name string) {
	if len(symbol) > maxSymbol {
		return symbol, symbol
	}
	tree, err := demangle.ToAST(symbol, demangle.NoClones)
	if err != nil {
		// gcc's older spelling of some return types defeats the demangler, but
		// the name comes before those.
		tree, err = demangle.ToAST(symbol, demangle.NoClones, demangle.NoParams)
	}
	if err != nil {
		return symbol, symbol
	}
	limit := demangle.MaxLength(maxDemangledBits)
	typed, ok := tree.(*demangle.Typed)
	if !ok {
		name = demangle.ASTToString(tree, limit)
		return name, name
	}
	function := typed.Type
	if method, ok := function.(*demangle.MethodWithQualifiers); ok {
		function = method.Method
	}
	if f, ok := function.(*demangle.FunctionType); ok {
		f.Return = nil
	}
	name = demangle.ASTToString(typed.Name, limit)
	if !strings.Contains(symbol, "J") { // it has no pack
		return demangle.ASTToString(typed, limit), name
	}
	if template, ok := typed.Name.(*demangle.Template); ok {
		typed.Name = withEmptyPacks(*template)
	}
	markTrailingPacks(typed)
	unmark := strings.NewReplacer(", , "+packMark, "", ", "+packMark, "", packMark, "")
	return unmark.Replace(demangle.ASTToString(typed, limit)), name
}

// withEmptyPacks makes a function template print as in gdb, whose demangler
// leaves a gap for an empty pack that other arguments follow: "f<int, , void>".
func withEmptyPacks(template demangle.Template) demangle.AST {
	template.Args = slices.Clone(template.Args) // parameter types refer to the original
	followed := false
	for i, arg := range slices.Backward(template.Args) {
		if pack, ok := arg.(*demangle.ArgumentPack); !ok || len(pack.Args) > 0 {
			followed = true
		} else if followed {
			template.Args[i] = &demangle.Name{}
		}
	}
	return &template
}

// packMark is a last template argument that is cut from the printed text.
const packMark = "\x00"

// markTrailingPacks is for another habit of that demangler: it writes ">>"
// without a space where the last argument is an empty pack.
func markTrailingPacks(tree demangle.AST) {
	seen := map[demangle.AST]bool{}
	tree.Traverse(func(node demangle.AST) bool {
		if seen[node] {
			return false
		}
		seen[node] = true
		if t, ok := node.(*demangle.Template); ok && len(t.Args) > 0 && endsEmpty(t.Args[len(t.Args)-1]) {
			t.Args = append(slices.Clip(t.Args), &demangle.Name{Name: packMark})
		}
		return true
	})
}

func endsEmpty(arg demangle.AST) bool {
	switch arg := arg.(type) {
	case *demangle.ArgumentPack:
		return len(arg.Args) == 0 || endsEmpty(arg.Args[len(arg.Args)-1])
	case *demangle.ExprList: // an expanded pack
		return len(arg.Exprs) == 0
	}
	return false
}
