package value

import (
	stddwarf "debug/dwarf"
	"fmt"
	"strconv"
	"strings"

	"github.com/btfull/btfull/elf/dwarf/expr"
	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/unwind/cpu"
)

// memberPointerText spells a C++ pointer to a member.
func memberPointerText(v Value) (string, error) {
	t := v.Type
	class := t.Of(t.entry.Own(stddwarf.AttrContainingType).Entry())
	n, err := v.At(0, class.PointerTo()).Uint()
	switch {
	case err != nil:
		return "", err
	case t.Elem().Kind == Function:
		return methodPointerText(v, class, n)
	case n == t.process.Memory.Wrap(^uint64(0)):
		return "NULL", nil
	}
	for _, f := range class.Fields() {
		if !f.Static && !f.Base && f.offset == int64(n) {
			return "&" + class.Tag() + "::" + f.Name, nil
		}
	}
	return strconv.FormatUint(n, 10), nil
}

func methodPointerText(v Value, class *Type, target uint64) (string, error) {
	p := class.process
	word := uint64(p.Memory.WordSize)
	adjustment, err := v.At(int64(word), class.PointerTo()).Uint()
	// On ARM a function's address can be odd, so the mark of a virtual one is in the second word.
	isVirtual := target&1 != 0
	if !p.isX86() {
		isVirtual, adjustment = adjustment&1 != 0, adjustment>>1
	}
	var text string
	switch {
	case isVirtual:
		text = "&virtual " + class.virtualName(target/word, adjustment)
	case target == 0:
		return "NULL", err
	default:
		this := "::*)(" + class.Tag() + " * const"
		name := strings.NewReplacer("::*)(void)", this+")", "::*)(", this+", ").Replace(v.Type.entry.TypeName(class.Language))
		text = "(" + name + ") " + p.AddressText(cpu.Addr(target))
	}
	if adjustment != 0 {
		text += fmt.Sprintf(", this adjustment %d", adjustment)
	}
	return text, err
}

func (t *Type) virtualName(slot, adjustment uint64) string {
	for method := range t.Entry().Children() {
		env := method.Env()
		at, err := expr.Value(method.Own(stddwarf.AttrVtableElemLoc).Bytes(), &env)
		if err == nil && at == slot && adjustment == 0 && method.LinkageName() != "" {
			return mangle.Demangle(method.LinkageName())
		}
	}
	return fmt.Sprintf("table offset %d", slot)
}
