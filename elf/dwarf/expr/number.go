package expr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Type is a base type. The zero Type is DWARF's generic one: an integer as
// wide as an address.
type Type struct {
	Size     int
	Encoding uint8 // DW_ATE_
}

const (
	encodingFloat      = 0x04
	encodingSigned     = 0x05
	encodingSignedChar = 0x06
	encodingUnsigned   = 0x07

	maxNumberSize = 16
)

func (t Type) isFloat() bool { return t.Encoding == encodingFloat }

func (t Type) isSigned() bool {
	return t.Encoding == encodingSigned || t.Encoding == encodingSignedChar
}

// Number is a value on the stack: its bits, padded with zeros, and its type.
// Values wider than eight bytes can be moved, but not computed with.
type Number struct {
	Low, High uint64
	Type      Type
}

// Bytes returns the low size bytes of n, at most 16, in the given order.
func (n Number) Bytes(size int, order binary.ByteOrder) []byte {
	p := binary.LittleEndian.AppendUint64(nil, n.Low)
	p = binary.LittleEndian.AppendUint64(p, n.High)[:min(max(size, 0), maxNumberSize)]
	if order == binary.BigEndian {
		slices.Reverse(p)
	}
	return p
}

func (n Number) isZero() bool { return n.Low|n.High == 0 }

func (m *machine) size(t Type) int { return cmp.Or(t.Size, m.env.AddrSize) }

func (m *machine) spareBits(t Type) uint { return uint(max(64-8*m.size(t), 0)) }

func (m *machine) generic(v uint64) Number { return m.number(v, Type{}) }

func (m *machine) number(v uint64, t Type) Number {
	spare := m.spareBits(t)
	return Number{Low: v << spare >> spare, Type: t}
}

func (m *machine) signed(n Number) int64 {
	spare := m.spareBits(n.Type)
	return int64(n.Low<<spare) >> spare
}

func (m *machine) decode(p []byte, t Type) Number {
	if len(p) > min(m.size(t), maxNumberSize) {
		m.fail(fmt.Errorf("a number of %d bytes", len(p)))
		return Number{}
	}
	var b [maxNumberSize]byte
	copy(b[:], p)
	if m.env.Order == binary.BigEndian {
		slices.Reverse(b[:len(p)])
	}
	return Number{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]), t}
}

// needNarrow refuses types that Go has no arithmetic for.
func (m *machine) needNarrow(t Type) {
	if t.Size > 8 || t.isFloat() && t.Size != 4 && t.Size != 8 {
		m.lack(fmt.Sprintf("arithmetic on %d bytes", t.Size))
	}
}

func (n Number) float() float64 {
	if n.Type.Size == 4 {
		return float64(math.Float32frombits(uint32(n.Low)))
	}
	return math.Float64frombits(n.Low)
}

func fromFloat(f float64, t Type) Number {
	if t.Size == 4 {
		return Number{Low: uint64(math.Float32bits(float32(f))), Type: t}
	}
	return Number{Low: math.Float64bits(f), Type: t}
}

const x87Size = 10

// NarrowX87 turns the ten bytes of an x87 register into a float or double of
// the given size. Any other register or size comes back as it is.
func NarrowX87(register []byte, size int) []byte {
	if len(register) != x87Size || size != 4 && size != 8 {
		return register
	}
	const maxExponent, bias = 0x7fff, 0x3fff
	fraction, top := binary.LittleEndian.Uint64(register), int(binary.LittleEndian.Uint16(register[8:]))
	f := math.Ldexp(float64(fraction), top&maxExponent-bias-63)
	if top&maxExponent == maxExponent {
		f = math.Float64frombits(math.Float64bits(math.Inf(1)) | fraction<<1>>12)
	}
	if top > maxExponent {
		f = -f
	}
	return fromFloat(f, Type{Size: size}).Bytes(size, binary.LittleEndian)
}

func (m *machine) convert(n Number, to Type) Number {
	from := n.Type
	if from == to {
		return n
	}
	if from.isFloat() || to.isFloat() {
		m.needNarrow(from)
		m.needNarrow(to)
	}
	switch {
	case from.isFloat() && to.isFloat():
		return fromFloat(n.float(), to)
	case from.isFloat() && n.float() < 0:
		return m.number(uint64(int64(n.float())), to)
	case from.isFloat():
		return m.number(uint64(n.float()), to)
	case to.isFloat() && from.isSigned():
		return fromFloat(float64(m.signed(n)), to)
	case to.isFloat():
		return fromFloat(float64(n.Low), to)
	}
	if from.isSigned() && from.Size <= 8 {
		v := m.signed(n)
		n.Low, n.High = uint64(v), uint64(v>>63)
	}
	if to.Size > 8 {
		return Number{n.Low, n.High, to}
	}
	return m.number(n.Low, to)
}

func (m *machine) unary(op byte, n Number) Number {
	t := n.Type
	m.needNarrow(t)
	switch {
	case op == opNot:
		return m.number(^n.Low, t)
	case t.isFloat() && op == opAbs:
		return fromFloat(math.Abs(n.float()), t)
	case t.isFloat():
		return fromFloat(-n.float(), t)
	case op == opNeg || (t.isSigned() || t == Type{}) && m.signed(n) < 0:
		return m.number(-n.Low, t)
	}
	return n
}

func compare[T cmp.Ordered](op byte, a, b T) Number {
	if [...]bool{a == b, a >= b, a > b, a <= b, a < b, a != b}[op-opEq] {
		return Number{Low: 1}
	}
	return Number{}
}

func (m *machine) binary(op byte, left, right Number) Number {
	t := left.Type
	m.needNarrow(t)
	m.needNarrow(right.Type)
	if t.isFloat() || right.Type.isFloat() {
		return m.floatBinary(op, left, right)
	}
	// The generic type is signed in all but the remainder.
	signed := t.isSigned() || t == Type{} && op != opMod
	a, b := left.Low, right.Low
	if (op == opDiv || op == opMod) && b == 0 {
		m.fail(errors.New("expression divides by zero"))
		return Number{}
	}
	switch {
	case op >= opEq && signed:
		return compare(op, m.signed(left), m.signed(right))
	case op >= opEq:
		return compare(op, a, b)
	case op == opDiv && signed && m.signed(right) != 0:
		return m.number(uint64(m.signed(left)/m.signed(right)), t)
	case op == opMod && signed && m.signed(right) != 0:
		return m.number(uint64(m.signed(left)%m.signed(right)), t)
	}
	switch op {
	case opAnd:
		a &= b
	case opOr:
		a |= b
	case opXor:
		a ^= b
	case opPlus:
		a += b
	case opMinus:
		a -= b
	case opMul:
		a *= b
	case opDiv:
		a /= b
	case opMod:
		a %= b
	case opShl:
		a <<= b
	case opShr:
		a >>= b
	case opShra:
		a = uint64(m.signed(left) >> b)
	}
	return m.number(a, t)
}

func (m *machine) floatBinary(op byte, left, right Number) Number {
	a, b, t := left.float(), right.float(), left.Type
	switch {
	case t != right.Type:
	case op >= opEq:
		return compare(op, a, b)
	case op == opPlus:
		return fromFloat(a+b, t)
	case op == opMinus:
		return fromFloat(a-b, t)
	case op == opMul:
		return fromFloat(a*b, t)
	case op == opDiv:
		return fromFloat(a/b, t)
	}
	m.fail(fmt.Errorf("operation %#x does not suit its floating-point operands", op))
	return Number{}
}
