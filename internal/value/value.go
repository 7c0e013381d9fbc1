package value

import (
	"errors"
	"fmt"

	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/unwind/cpu"
)

// The reasons, besides a [MemoryError], that a value has no bytes.
var (
	ErrOptimizedOut = errors.New("optimized out")
	// ErrSynthetic is for a pointer that exists only in the debug information.
	ErrSynthetic = errors.New("synthetic pointer")

	errBadType = errors.New("the type's description makes no sense")
)

// MemoryError is a failed read of the process's memory.
type MemoryError struct {
	Addr cpu.Addr
	Err  error
}

func (e *MemoryError) Error() string {
	text := fmt.Sprintf("Cannot access memory at address %#x", uint64(e.Addr))
	if errors.Is(e.Err, cpu.ErrUnmapped) {
		return text
	}
	return text + ", which is missing from the dump"
}

func (e *MemoryError) Unwrap() error { return e.Err }

func (p *Process) read(addr uint64, into []byte) error {
	data, err := p.Memory.Peek(cpu.Addr(addr), len(into))
	if err != nil {
		return &MemoryError{cpu.Addr(addr), err}
	}
	copy(into, data)
	return nil
}

// Value is a typed object. A step that fails, such as to a member that is not
// there, gives a Value that carries the error to whoever reads it.
type Value struct {
	Type *Type
	// offset is into the composite, or else an address.
	offset    int64
	composite *composite
	err       error
}

// At returns the value of the type that lies at an address.
func (t *Type) At(addr cpu.Addr) Value { return Value{Type: t, offset: int64(addr)} }

// Holding returns a value of the type that has the given bytes.
func (t *Type) Holding(data []byte) Value { return Value{Type: t, composite: knownComposite(data)} }

// At returns the part of v that starts at an offset, as another type.
func (v Value) At(offset int64, t *Type) Value {
	v.Type, v.offset = t, v.offset+offset
	return v
}

// Index returns an element of an array.
func (v Value) Index(i int64) Value { return v.At(i*v.Type.Elem().Size(), v.Type.Elem()) }

// Process returns the process that the value is in.
func (v Value) Process() *Process { return v.Type.process }

// Err returns why the value is known not to be readable, or nil.
func (v Value) Err() error { return v.err }

// Address returns where the value is, if it is in memory.
func (v Value) Address() (cpu.Addr, bool) {
	return cpu.Addr(v.Type.process.Memory.Wrap(uint64(v.offset))), v.composite == nil && v.err == nil
}

// maxRead bounds the bytes of one value that are read at once.
const maxRead = 1 << 20

// Bytes returns the first n bytes at the value's place. They are good until the next read.
func (v Value) Bytes(n int64) ([]byte, error) {
	switch addr, inMemory := v.Address(); {
	case v.err != nil:
		return nil, v.err
	case n < 0 || n > maxRead:
		return nil, errBadType
	case !inMemory:
		return v.composite.bytes(v.offset, n)
	default:
		data, err := v.Type.process.Memory.Peek(addr, int(n))
		if err != nil {
			return nil, &MemoryError{addr, err}
		}
		return data, nil
	}
}

// gather is Bytes for a value of which some bits may be unknown.
func (v Value) gather(n int64) (*composite, error) {
	if v.composite != nil && v.err == nil {
		return v.composite.slice(v.offset, n), nil
	}
	data, err := v.Bytes(n)
	return knownComposite(data), err
}

// Uint returns an integer, enum or pointer of up to eight bytes.
func (v Value) Uint() (uint64, error) {
	size := v.Type.Size()
	if v.err == nil && (size < 1 || size > 8) {
		return 0, errBadType
	}
	data, err := v.Bytes(size)
	if err != nil {
		return 0, err
	}
	c := cursor.New("value", data, 0, v.Type.process.Memory.Order)
	return c.Uint(len(data)), nil
}

// Int is Uint, with the sign of a signed type.
func (v Value) Int() (int64, error) {
	n, err := v.Uint()
	if shift := 64 - 8*v.Type.Size(); err == nil && v.Type.Signed {
		return int64(n<<shift) >> shift, nil
	}
	return int64(n), err
}

// Deref returns what a pointer or reference points to.
func (v Value) Deref() Value {
	if v.composite != nil && v.err == nil {
		if target := v.composite.pointers[v.offset]; target != nil {
			return target().At(0, v.Type.Elem())
		}
	}
	addr, err := v.Uint()
	return Value{Type: v.Type.Elem(), offset: int64(addr), err: err}
}
