package value

import (
	stddwarf "debug/dwarf"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/btfull/btfull/unwind/cpu"
)

// scalarText spells a value that has no parts.
func (l *Loader) scalarText(v Value) (string, error) {
	switch t := v.Type; t.Kind {
	case Bool:
		n, err := v.Uint()
		if n > 1 {
			return strconv.FormatUint(n, 10), err
		}
		return strconv.FormatBool(n == 1), err
	case Int:
		return integerText(v)
	case Char:
		text, err := integerText(v)
		n, _ := v.Uint()
		return text + " " + t.prefix + quoteCharacter(n, t.Size()), err
	case Float:
		return floatText(v, t.Size())
	case Complex:
		re, err := floatText(v, t.Size()/2)
		if err != nil {
			return "", err
		}
		im, err := floatText(v.At(t.Size()/2, t), t.Size()/2)
		return re + " + " + im + "i", err
	case Enum:
		n, err := v.Int()
		return t.enumText(n), err
	case Pointer:
		if t.entry.Tag() == stddwarf.TagUnspecifiedType { // nullptr_t, whose bytes mean nothing
			return "0", nil
		}
		return l.pointerText(v)
	case MemberPointer:
		return memberPointerText(v)
	case Function:
		addr, _ := v.Address()
		return "{" + t.Name() + "} " + t.process.AddressText(addr), v.err
	default:
		return "<unknown type>", nil
	}
}

func integerText(v Value) (string, error) {
	if v.Type.Size() <= 8 {
		n, err := v.Int()
		if v.Type.Signed {
			return strconv.FormatInt(n, 10), err
		}
		return strconv.FormatUint(uint64(n), 10), err
	}
	n, err := v.wide(v.Type.Size())
	if width := int(8 * v.Type.Size()); v.Type.Signed && n.Bit(width-1) == 1 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(width)))
	}
	return n.String(), err
}

// wide returns the first size bytes of a value as an unsigned number.
func (v Value) wide(size int64) (*big.Int, error) {
	const maxSize = 64
	if size > maxSize {
		return new(big.Int), errBadType
	}
	data, err := v.Bytes(size)
	data = slices.Clone(data)
	if v.Type.process.Memory.Order != binary.BigEndian {
		slices.Reverse(data)
	}
	return new(big.Int).SetBytes(data), err
}

// AddressText spells an address with the symbol that it lies in.
func (p *Process) AddressText(addr cpu.Addr) string {
	text := "0x" + strconv.FormatUint(uint64(addr), 16)
	if symbol := p.SymbolAt(addr); symbol != "" {
		return text + " <" + symbol + ">"
	}
	return text
}

func (l *Loader) pointerText(v Value) (string, error) {
	n, err := v.Uint()
	if err != nil {
		return "", err
	}
	return l.targetText(v.Type.Elem(), cpu.Addr(n)), nil
}

// targetText spells the address of a value of type t, with the string there if it is a character.
func (l *Loader) targetText(t *Type, addr cpu.Addr) string {
	text := t.process.AddressText(addr)
	if t.Kind == Char && addr != 0 {
		return text + " " + l.terminatedString(t, addr)
	}
	return text
}

type enumerator struct {
	name  string
	value int64
}

func (t *Type) enumText(n int64) string {
	if t.enumerators == nil {
		for e := range t.Entry().Children() {
			if e.Tag() == stddwarf.TagEnumerator {
				t.enumerators = append(t.enumerators, enumerator{e.QualifiedName(), int64(e.Own(stddwarf.AttrConstValue).Uint())})
			}
		}
	}
	areFlags := true
	for _, e := range t.enumerators {
		if spare := 64 - 8*t.Size(); spare >= 0 && e.value<<spare == n<<spare {
			return e.name
		}
		areFlags = areFlags && e.value >= 0 && bits.OnesCount64(uint64(e.value)) <= 1
	}
	if !areFlags || n == 0 {
		return strconv.FormatInt(n, 10)
	}
	var names []string
	for _, e := range t.enumerators {
		if n&e.value != 0 {
			names, n = append(names, e.name), n&^e.value
		}
	}
	if n != 0 {
		names = append(names, fmt.Sprintf("unknown: %#x", uint64(n)))
	}
	return "(" + strings.Join(names, " | ") + ")"
}
