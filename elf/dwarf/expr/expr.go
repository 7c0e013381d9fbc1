// Package expr evaluates DWARF expressions, for call frame information and
// for the locations of variables.
package expr

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Limits on one evaluation. Compilers stay far below them.
const (
	maxSteps     = 100_000
	maxStack     = 1024
	maxPieces    = 4096
	maxCallDepth = 32
)

// ErrUnavailable reports that an expression needs something that its Env lacks.
var ErrUnavailable = errors.New("not available")

func unavailable(what string) error { return fmt.Errorf("%s is %w", what, ErrUnavailable) }

// Env is what an expression may ask about. A nil function means unavailable.
// Errors that the functions return come back unchanged.
type Env struct {
	Order      binary.ByteOrder
	AddrSize   int
	OffsetSize int    // 4, or 8 in 64-bit DWARF; 0 means 4
	Bias       uint64 // added to file addresses

	// Register returns a register by its DWARF number.
	Register func(n uint64) (uint64, error)
	// RegisterBytes returns a register of any width in the target's byte order.
	RegisterBytes func(n uint64) ([]byte, error)
	// Read fills p from the process's memory.
	Read func(addr uint64, p []byte) error

	CFA           func() (uint64, error)
	FrameBase     func() (uint64, error)
	ObjectAddress func() (uint64, error)
	// TLS turns an offset in the module's thread-local block into an address.
	TLS func(offset uint64) (uint64, error)
	// AddrIndex returns an entry of the unit's .debug_addr table, without bias.
	AddrIndex func(index uint64) (uint64, error)
	// BaseType describes the entry at an offset from the start of the unit.
	BaseType func(unitOffset uint64) (Type, error)
	// EntryValue returns what code gave when the function was entered.
	EntryValue func(code []byte) (Number, error)
	// Parameter returns what the caller passed for the parameter at an offset in the unit.
	Parameter func(unitOffset uint64) (Number, error)
	// Variable returns the value of the variable at an offset in .debug_info.
	Variable func(offset uint64) (Number, error)
	// Procedure returns the location expression of the entry at an offset in
	// the unit or, when inUnit is false, in .debug_info.
	Procedure func(offset uint64, inUnit bool) ([]byte, error)
}

// Kind says where a piece of an object is.
type Kind uint8

// The places where a piece can be.
const (
	OptimizedOut    Kind = iota // nowhere
	InMemory                    // at Piece.Addr
	InRegister                  // in Piece.Register
	Computed                    // nowhere, but its value is Piece.Number
	Literal                     // nowhere, but its bytes are Piece.Bytes
	ImplicitPointer             // a pointer to Piece.Offset bytes into the entry at Piece.Target
)

// Piece is where one part of an object is.
type Piece struct {
	Kind      Kind
	Bits      uint64 // the size; 0 when the piece is the whole object
	BitOffset uint64 // where the piece starts in its place
	Addr      uint64
	Register  uint64
	Number    Number
	Bytes     []byte
	Target    uint64 // an offset in .debug_info
	Offset    int64
}

// Location is the pieces of an object, in order. There is at least one.
type Location []Piece

// Value runs code with initial on the stack and returns the top of the stack.
// An expression that only names a register gives that register's content.
func Value(code []byte, env *Env, initial ...uint64) (uint64, error) {
	n, err := TypedValue(code, env, initial...)
	return n.Low, err
}

// TypedValue is Value for results that may be floating-point or wide.
func TypedValue(code []byte, env *Env, initial ...uint64) (Number, error) {
	m := start(env, initial)
	m.run(code, 0)
	var n Number
	switch {
	case len(m.pieces) > 0:
		m.fail(errors.New("expression gives pieces where a value is needed"))
	case m.place.Kind == InRegister:
		n = m.generic(m.register(m.place.Register))
	case m.place.Kind == Computed:
		n = m.place.Number
	case m.place.Kind == Literal:
		n = m.decode(m.place.Bytes, Type{Size: len(m.place.Bytes), Encoding: encodingUnsigned})
	case m.place.Kind == ImplicitPointer:
		m.fail(unavailable("the address behind an implicit pointer"))
	default:
		n = m.pop()
	}
	if m.err != nil {
		return Number{}, m.err
	}
	return n, nil
}

// Locate runs code as a location description. In an object of several pieces,
// one that the environment cannot answer for is OptimizedOut.
func Locate(code []byte, env *Env, initial ...uint64) (Location, error) {
	if len(code) == 0 {
		return Location{{}}, nil
	}
	m := start(env, initial)
	m.run(code, 0)
	if len(m.pieces) == 0 && m.err == nil {
		m.endPiece(0, 0)
	}
	if m.err != nil {
		return nil, m.err
	}
	return m.pieces, nil
}
