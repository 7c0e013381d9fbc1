package expr

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/btfull/btfull/internal/cursor"
)

// machine is the stack machine. Like a cursor, it keeps its first error.
type machine struct {
	env    *Env
	stack  []Number
	place  Piece // set by an operation that says the piece is not in memory
	pieces Location
	steps  int
	err    error
	// missing says that err is only something that the environment lacks, which costs one piece.
	missing bool
}

func start(env *Env, initial []uint64) machine {
	m := machine{env: env, stack: make([]Number, 0, 4)}
	if env.AddrSize < 1 || env.AddrSize > 8 {
		m.fail(fmt.Errorf("addresses of %d bytes", env.AddrSize))
	}
	for _, v := range initial {
		m.pushWord(v)
	}
	return m
}

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

func (m *machine) lack(what string) {
	if m.err == nil {
		m.err, m.missing = unavailable(what), true
	}
}

func (m *machine) push(n Number) {
	if len(m.stack) >= maxStack {
		m.fail(fmt.Errorf("expression needs more than %d stack entries", maxStack))
		return
	}
	m.stack = append(m.stack, n)
}

func (m *machine) pushWord(v uint64) { m.push(m.generic(v)) }

func (m *machine) peek(depth int) Number {
	if depth >= len(m.stack) {
		m.fail(errors.New("expression reads below its stack"))
		return Number{}
	}
	return m.stack[len(m.stack)-1-depth]
}

func (m *machine) pop() Number {
	n := m.peek(0)
	m.stack = m.stack[:max(len(m.stack)-1, 0)]
	return n
}

// ask calls one of the environment's optional functions.
func ask[A, R any](m *machine, what string, f func(A) (R, error), arg A) (result R) {
	if m.err != nil {
		return result
	}
	if f == nil {
		m.lack(what)
		return result
	}
	result, m.err = f(arg)
	m.missing = m.err != nil
	return result
}

func (m *machine) address(what string, f func() (uint64, error)) uint64 {
	if f == nil {
		m.lack(what)
		return 0
	}
	return ask(m, what, func(struct{}) (uint64, error) { return f() }, struct{}{})
}

func (m *machine) register(n uint64) uint64 { return ask(m, "a register", m.env.Register, n) }

func (m *machine) baseType(offset uint64) Type {
	if offset == 0 {
		return Type{}
	}
	t := ask(m, "a base type", m.env.BaseType, offset)
	if t.Size < 1 || t.Size > maxNumberSize {
		m.fail(fmt.Errorf("a base type of %d bytes", t.Size))
		return Type{}
	}
	return t
}

func (m *machine) typedRegister(n uint64, t Type) Number {
	size := m.size(t)
	if m.env.RegisterBytes == nil && size <= 8 {
		return m.number(m.register(n), t)
	}
	p := ask(m, "a wide register", m.env.RegisterBytes, n)
	if t.isFloat() {
		p = NarrowX87(p, size)
	}
	if len(p) < size && len(p) != x87Size {
		m.lack("the whole of a register")
	}
	size = min(size, len(p))
	if m.env.Order == binary.BigEndian {
		return m.decode(p[len(p)-size:], t)
	}
	return m.decode(p[:size], t)
}

// load replaces the address on the stack by what is stored there.
func (m *machine) load(size int, t Type, hasAddressSpace bool) {
	addr := m.pop().Low
	if hasAddressSpace {
		m.pop()
	}
	if size < 1 || size > m.size(t) {
		m.fail(fmt.Errorf("a load of %d bytes", size))
	}
	if m.env.Read == nil {
		m.fail(unavailable("memory"))
	}
	if m.err == nil {
		p := make([]byte, size)
		m.err = m.env.Read(addr, p)
		m.push(m.decode(p, t))
	}
}

func (m *machine) endPiece(bits, bitOffset uint64) {
	if m.missing {
		m.err, m.missing, m.stack, m.place = nil, false, m.stack[:0], Piece{}
	}
	p := m.place
	if p.Kind == OptimizedOut && len(m.stack) > 0 {
		p = Piece{Kind: InMemory, Addr: m.pop().Low}
	}
	if len(m.pieces) >= maxPieces {
		m.fail(fmt.Errorf("an object of more than %d pieces", maxPieces))
	}
	p.Bits, p.BitOffset = bits, bitOffset
	m.pieces, m.place = append(m.pieces, p), Piece{}
}

func (m *machine) run(code []byte, depth int) {
	c := cursor.New("DWARF expression", code, 0, m.env.Order)
	for c.Len() > 0 && (m.err == nil || m.missing) {
		m.steps++
		if m.steps > maxSteps {
			c.Fail("more than %d steps", maxSteps)
			break
		}
		op := c.U8()
		if m.place.Kind != OptimizedOut && op != opPiece && op != opBitPiece && op != opGNUUninit {
			c.Fail("operation %#x follows the end of a location", op)
			break
		}
		switch {
		case op >= opLit0 && op < opReg0:
			m.pushWord(uint64(op - opLit0))
		case op >= opReg0 && op < opBreg0:
			m.place = Piece{Kind: InRegister, Register: uint64(op - opReg0)}
		case op >= opBreg0 && op < opRegx:
			m.pushWord(m.register(uint64(op-opBreg0)) + uint64(c.SLEB()))
		case op >= opConst1u && op <= opConst8s:
			if size := 1 << ((op - opConst1u) / 2); op&1 == 0 {
				m.pushWord(c.Uint(size))
			} else {
				m.pushWord(uint64(c.Int(size)))
			}
		case op >= opCall2 && op <= opCallRef:
			m.call(op, &c, depth)
		default:
			m.step(op, &c, code)
		}
	}
	if err := c.Err(); err != nil {
		m.err, m.missing = err, false // an operand that was cut off explains whatever followed from it
	}
}

func (m *machine) offsetSize() int { return max(m.env.OffsetSize, 4) }

func (m *machine) call(op byte, c *cursor.Cursor, depth int) {
	offset := c.Uint([]int{2, 4, m.offsetSize()}[op-opCall2])
	switch {
	case m.env.Procedure == nil:
		m.fail(unavailable("a DWARF procedure"))
	case depth >= maxCallDepth:
		c.Fail("calls nest more than %d deep", maxCallDepth)
	default:
		code, err := m.env.Procedure(offset, op != opCallRef)
		m.fail(err)
		if m.err == nil {
			m.run(code, depth+1)
		}
	}
}

func (m *machine) step(op byte, c *cursor.Cursor, code []byte) {
	env := m.env
	switch op {
	case opNop, opGNUUninit:
	case opAddr:
		addr := c.Uint(env.AddrSize)
		// Old gcc gives the offset of a thread-local variable as an address.
		if c.Len() == 0 || code[c.Offset()] != opGNUPushTLSAddress {
			addr += env.Bias
		}
		m.pushWord(addr)
	case opAddrx, opGNUAddrIndex:
		m.pushWord(ask(m, "the address table", env.AddrIndex, c.ULEB()) + env.Bias)
	case opConstx, opGNUConstIndex:
		m.pushWord(ask(m, "the address table", env.AddrIndex, c.ULEB()))
	case opConstu:
		m.pushWord(c.ULEB())
	case opConsts:
		m.pushWord(uint64(c.SLEB()))
	case opConstType, opGNUConstType:
		t := m.baseType(c.ULEB())
		m.push(m.decode(c.Bytes(uint64(c.U8())), t))

	case opDup:
		m.push(m.peek(0))
	case opOver:
		m.push(m.peek(1))
	case opPick:
		m.push(m.peek(int(c.U8())))
	case opDrop:
		m.pop()
	case opSwap:
		top, second := m.pop(), m.pop()
		m.stack = append(m.stack, top, second)
	case opRot:
		top, second, third := m.pop(), m.pop(), m.pop()
		m.stack = append(m.stack, top, third, second)

	case opDeref, opXderef:
		m.load(env.AddrSize, Type{}, op == opXderef)
	case opDerefSize, opXderefSize:
		m.load(int(c.U8()), Type{}, op == opXderefSize)
	case opDerefType, opGNUDerefType, opXderefType:
		m.load(int(c.U8()), m.baseType(c.ULEB()), op == opXderefType)
	case opBregx:
		m.pushWord(m.register(c.ULEB()) + uint64(c.SLEB()))
	case opRegvalType, opGNURegvalType:
		m.push(m.typedRegister(c.ULEB(), m.baseType(c.ULEB())))
	case opFbreg:
		m.pushWord(m.address("the frame base", env.FrameBase) + uint64(c.SLEB()))
	case opCallFrameCFA:
		m.pushWord(m.address("the frame address", env.CFA))
	case opPushObjectAddress:
		m.pushWord(m.address("the object's address", env.ObjectAddress))
	case opFormTLSAddress, opGNUPushTLSAddress:
		m.pushWord(ask(m, "thread-local storage", env.TLS, m.pop().Low))
	case opEntryValue, opGNUEntryValue:
		m.push(ask(m, "a value at entry", env.EntryValue, c.Bytes(c.ULEB())))
	case opGNUParameterRef:
		m.push(ask(m, "a value at entry", env.Parameter, uint64(c.U32())))
	case opGNUVariableValue:
		m.push(ask(m, "another variable", env.Variable, c.Uint(m.offsetSize())))

	case opAbs, opNeg, opNot:
		m.push(m.unary(op, m.pop()))
	case opPlusUconst:
		n := m.pop()
		m.push(m.binary(opPlus, n, m.number(c.ULEB(), n.Type)))
	case opAnd, opDiv, opMinus, opMod, opMul, opOr, opPlus, opShl, opShr, opShra, opXor,
		opEq, opGe, opGt, opLe, opLt, opNe:
		right, left := m.pop(), m.pop()
		m.push(m.binary(op, left, right))
	case opConvert, opGNUConvert:
		m.push(m.convert(m.pop(), m.baseType(c.ULEB())))
	case opReinterpret, opGNUReinterpret:
		n, t := m.pop(), m.baseType(c.ULEB())
		if m.err == nil && m.size(t) != m.size(n.Type) {
			c.Fail("a value is reinterpreted at another size")
		}
		n.Type = t
		m.push(n)

	case opSkip, opBra:
		distance := c.Int(2)
		if m.err == nil && (op == opSkip || !m.pop().isZero()) {
			c.Seek(c.Offset() + uint64(distance))
		}

	case opRegx:
		m.place = Piece{Kind: InRegister, Register: c.ULEB()}
	case opStackValue:
		m.place = Piece{Kind: Computed, Number: m.pop()}
	case opImplicitValue:
		m.place = Piece{Kind: Literal, Bytes: c.Bytes(c.ULEB())}
	case opImplicitPointer, opGNUImplicitPointer:
		m.place = Piece{Kind: ImplicitPointer, Target: c.Uint(m.offsetSize()), Offset: c.SLEB()}
	case opPiece:
		m.endPiece(c.ULEB()*8, 0)
	case opBitPiece:
		m.endPiece(c.ULEB(), c.ULEB())
	default:
		c.Fail("unknown operation %#x", op)
	}
}
