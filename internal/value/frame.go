package value

import (
	stddwarf "debug/dwarf"
	"encoding/binary"
	"errors"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/elf/dwarf/expr"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/unwind/cpu"
)

// Bounds on the entry values, frame bases and variables that one location goes through: in depth, and in all.
const maxIndirection, maxNested = 16, 256

// Frame is a physical frame, as the locations of variables see it.
type Frame struct {
	Process *Process
	Thread  *dump.Thread
	Module  *module.Module
	cpu.Site
	Regs cpu.Regs
	// Vectors is set for a frame that was interrupted, as opposed to one that made a call.
	Vectors dump.Vectors
	CFA     cpu.Addr
	// Function is the real function, or nil without debug information.
	Function *dwarf.Frame
	// Caller returns the frame that called this one, or nil.
	Caller func() *Frame
	// Interrupted returns the frame at the end of this one's calls, if they are
	// few and stay inside its module, or else nil. It is not set in that frame itself.
	Interrupted func() *Frame
}

// nest starts an evaluation inside another, unless that goes too far. unnest ends it.
func (p *Process) nest() bool {
	if p.depth == 0 {
		p.nested = 0
	}
	if p.depth >= maxIndirection || p.nested >= maxNested {
		return false
	}
	p.depth, p.nested = p.depth+1, p.nested+1
	return true
}

func (p *Process) unnest() { p.depth-- }

// env returns the environment of the expressions in e's unit.
func (f *Frame) env(e dwarf.Entry) *expr.Env {
	env := e.Env()
	env.Bias, env.Read = uint64(f.Module.Bias), f.Process.read
	env.Register, env.RegisterBytes, env.FrameBase, env.EntryValue, env.TLS = f.register, f.registerBytes, f.base, f.entryValue, f.threadLocal
	env.CFA = func() (uint64, error) {
		if f.CFA == 0 {
			return 0, ErrOptimizedOut
		}
		return uint64(f.CFA), nil
	}
	env.Parameter = func(offset uint64) (expr.Number, error) { return f.passedFor(e.InUnit(offset)) }
	env.Variable = func(offset uint64) (expr.Number, error) {
		n, err := f.number(e.InFile(offset))
		return expr.Number{Low: uint64(n)}, err
	}
	return &env
}

// variable describes an entry at the frame's address.
func (f *Frame) variable(e dwarf.Entry, language dwarf.Language) variable {
	atEntry := f.Function != nil && f.Module.FileAddr(f.LookupPC()) == f.Function.Start
	v := variable{name: e.Name(), entry: e, typ: f.Process.TypeOf(e.Type(), f.Module, language), isArgument: e.Tag() == stddwarf.TagFormalParameter}
	v.constant = e.Attr(stddwarf.AttrConstValue)
	switch {
	case v.constant.Valid():
	case atEntry:
		v.location, v.err = e.Attr(stddwarf.AttrLocation).EntryExpression(f.Function.Start)
	default:
		v.location, v.err = e.Attr(stddwarf.AttrLocation).Expression(f.Module.FileAddr(f.LookupPC()))
	}
	return v
}

func (f *Frame) base() (uint64, error) {
	if f.Function == nil || !f.Process.nest() {
		return 0, ErrOptimizedOut
	}
	defer f.Process.unnest()
	code, err := f.Function.Entry.Attr(stddwarf.AttrFrameBase).Expression(f.Module.FileAddr(f.LookupPC()))
	if err != nil || len(code) == 0 {
		return 0, ErrOptimizedOut
	}
	const opCallFrameCFA = 0x9c
	if len(code) == 1 && code[0] == opCallFrameCFA && f.CFA != 0 { // nearly always
		return uint64(f.CFA), nil
	}
	return expr.Value(code, f.env(f.Function.Entry))
}

// number returns the value of an integer variable.
func (f *Frame) number(e dwarf.Entry) (int64, error) {
	if !f.Process.nest() {
		return 0, ErrOptimizedOut
	}
	defer f.Process.unnest()
	return f.read(f.variable(e, e.Language())).Int()
}

// read finds where a variable is.
func (f *Frame) read(v variable) Value {
	t, err := f.sized(v.typ, 0)
	if err != nil || t != v.typ && !f.hasRoomFor(t) { // an array of unknown length shows its address
		t = v.typ.Elem().ArrayOf(0)
	}
	switch {
	case v.err != nil:
		return Value{Type: t, err: v.err}
	case v.constant.Valid():
		return t.constant(v.constant, f.Module)
	}
	if at, ok := f.slotOf(v.location); ok && v.location[0] == opFbreg { // the usual case, without an evaluator
		base, err := f.base()
		return Value{Type: t, offset: int64(base) + at.number, err: unavailable(err)}
	}
	location, err := expr.Locate(v.location, f.env(v.entry))
	if err != nil {
		return Value{Type: t, err: unavailable(err)}
	}
	if first := &location[0]; len(location) == 1 && first.Bits == 0 {
		switch first.Kind {
		case expr.InMemory:
			return t.At(cpu.Addr(first.Addr))
		case expr.OptimizedOut:
			return Value{Type: t, err: ErrOptimizedOut}
		default:
		}
	}
	return f.assemble(t, location, v.entry)
}

// hasRoomFor is false for an array of variable length that is larger than its
// frame: its length has not been set yet, or has been overwritten.
func (f *Frame) hasRoomFor(t *Type) bool {
	sp, known := f.Regs.Get(f.Process.Memory.SP)
	const redZone = 128
	return t.Kind != Array || !known || f.CFA == 0 || uint64(t.Size()) <= uint64(f.CFA)-sp+redZone
}

func unavailable(err error) error {
	if errors.Is(err, expr.ErrUnavailable) {
		return ErrOptimizedOut
	}
	return err
}

func (t *Type) constant(c dwarf.Value, m *module.Module) Value {
	order := t.process.Memory.Order
	n := expr.Number{Low: c.Uint()}
	switch c.Class() {
	case stddwarf.ClassBlock:
		return t.Holding(c.Bytes())
	case stddwarf.ClassString:
		return t.Holding(append([]byte(c.Text()), 0))
	case stddwarf.ClassAddress:
		addr, _ := c.Addr()
		n.Low = uint64(m.Addr(addr))
	default:
		if t.Signed && int64(n.Low) < 0 {
			n.High--
		}
	}
	return t.Holding(n.Bytes(int(min(t.Size(), 16)), order))
}

// assemble puts an object together from its pieces.
func (f *Frame) assemble(t *Type, location expr.Location, owner dwarf.Entry) Value {
	size, order := min(t.Size(), maxRead), f.Process.Memory.Order
	whole := newComposite(size)
	var at int64
	for _, piece := range location {
		bits := min(int64(piece.Bits), 8*size-at)
		if piece.Bits == 0 {
			bits = 8 * size
		}
		if bits <= 0 {
			break
		}
		if piece.Kind == expr.ImplicitPointer {
			if whole.pointers == nil {
				whole.pointers = map[int64]func() Value{}
			}
			whole.pointers[at/8] = func() Value {
				target := f.read(f.variable(owner.InFile(piece.Target), t.Language))
				return target.At(piece.Offset, target.Type)
			}
		} else if data := f.pieceBytes(piece, (int64(piece.BitOffset)+bits+7)/8); data != nil {
			from := int64(piece.BitOffset)
			if order == binary.BigEndian && piece.Kind != expr.InMemory {
				from = 8*int64(len(data)) - from - bits
			}
			whole.copyBits(at, knownComposite(data), from, bits, order)
		}
		at += bits
	}
	return Value{Type: t, composite: whole}
}

// pieceBytes returns what a piece's place holds, or nil. n bytes of it are wanted.
func (f *Frame) pieceBytes(piece expr.Piece, n int64) []byte {
	var data []byte
	switch piece.Kind {
	case expr.InMemory:
		data, _ = f.Process.TypeOf(dwarf.Entry{}, f.Module, 0).At(cpu.Addr(piece.Addr)).Bytes(n)
	case expr.InRegister:
		if whole, err := f.registerBytes(piece.Register); err == nil {
			data = expr.NarrowX87(whole, int(n))
		}
	case expr.Computed:
		data = piece.Number.Bytes(int(min(max(n, 0), 16)), f.Process.Memory.Order)
	case expr.Literal:
		data = piece.Bytes
	default:
	}
	return data
}

// sized gives an array of variable length the length that it has in this frame.
func (f *Frame) sized(t *Type, depth int) (*Type, error) {
	switch {
	case depth > maxTypeDepth || t.Kind != Array && !t.isIndirect():
		return t, nil
	case t.Kind != Array:
		elem, err := f.sized(t.Elem(), depth+1)
		if err == nil && elem != t.elem {
			pointer := *t
			pointer.elem = elem
			return &pointer, nil
		}
		return t, nil
	}
	elem, err := f.sized(t.elem, depth+1)
	if err != nil || elem == t.elem && !t.bound.Valid() {
		return t, err
	}
	count := t.count
	if t.bound.Valid() {
		if count, err = f.length(t.bound); err != nil {
			return t, err
		}
	}
	sized := elem.ArrayOf(count)
	sized.name = t.Name()
	return sized, nil
}

func (f *Frame) length(dimension dwarf.Entry) (count int64, err error) {
	bound, extra := dimension.Attr(stddwarf.AttrCount), int64(0)
	if !bound.Valid() {
		bound, extra = dimension.Attr(stddwarf.AttrUpperBound), 1
	}
	if bound.Class() == stddwarf.ClassReference {
		count, err = f.number(bound.Entry())
		return count + extra, err
	}
	n, err := expr.Value(bound.Bytes(), f.env(dimension))
	return int64(f.Process.Memory.Wrap(n + uint64(extra))), err
}
