package pretty

import (
	"errors"
	"strings"

	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/internal/value"
	"github.com/btfull/btfull/unwind/cpu"
)

// maxElements is more than any container in a process can hold.
const maxElements = 1 << 40

var errLayout = errors.New("the type's layout is not known")

// corruption says why a value cannot be sound. It may also be uninitialised or destroyed.
type corruption string

func (c corruption) Error() string { return string(c) }

const (
	errSize     corruption = "its size is impossible"
	errPointers corruption = "its pointers do not agree"
	errLinks    corruption = "its links do not agree"
	errCycle    corruption = "its links form a cycle"
	errCount    corruption = "its size does not match its elements"
	errState    corruption = "its state is impossible"
)

// get follows a path of members, such as "a.b|c", in which b or c may follow a.
// An empty choice makes a step optional. A compressed pair of libc++ stands for its first half.
func get(v value.Value, path string) value.Value {
	for step := range strings.SplitSeq(path, ".") {
		outer := v
		for name := range strings.SplitSeq(step, "|") {
			v = outer
			if name != "" {
				v = outer.Field(name)
			}
			if !isMissing(v) {
				break
			}
		}
		if v.Type.Kind == value.Struct && templateName(v.Type) == "__compressed_pair" {
			v = v.Field("__value_")
		}
	}
	return v
}

func isMissing(v value.Value) bool {
	var missing value.NoFieldError
	return errors.As(v.Err(), &missing)
}

// reader reads the parts of a value and keeps its first error.
type reader struct {
	*printers
	err error
}

// fresh returns a reader for work that is done later, or whose failure is its own.
func (r *reader) fresh() *reader { return &reader{printers: r.printers} }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// require fails with err unless ok, and reports whether all is well so far.
func (r *reader) require(ok bool, err error) bool {
	if !ok {
		r.fail(err)
	}
	return r.err == nil
}

// member is get for a member that must be there.
func (r *reader) member(v value.Value, path string) value.Value {
	v = get(v, path)
	r.fail(v.Err())
	return v
}

// uint returns the integer or pointer at the end of a path.
func (r *reader) uint(v value.Value, path string) uint64 {
	n, err := get(v, path).Uint()
	r.fail(err)
	return n
}

// number returns an integer whose place an ABI fixes, for types that are often only declared.
func (r *reader) number(v value.Value, offset, size int64) uint64 {
	data, err := v.At(offset, v.Type).Bytes(size)
	r.fail(err)
	if err != nil {
		return 0
	}
	c := cursor.New("value", data, 0, v.Process().Memory.Order)
	return c.Uint(len(data))
}

// address returns where a value is that others point to.
func (r *reader) address(v value.Value) uint64 {
	addr, inMemory := v.Address()
	r.require(inMemory, value.ErrOptimizedOut)
	return uint64(addr)
}

// argument returns a template argument. On failure it returns t.
func (r *reader) argument(t *value.Type, n int) *value.Type {
	if argument := t.TemplateArgument(n); argument != nil {
		return argument
	}
	r.fail(errLayout)
	return t
}

// mapped fails if the process had no memory at a value. Memory that the dump left out is no fault.
func (r *reader) mapped(v value.Value) {
	if _, err := v.Bytes(1); errors.Is(err, cpu.ErrUnmapped) {
		r.fail(corruption(err.Error()))
	}
}

// extent checks that count values of a size can lie side by side from first on.
func (r *reader) extent(first value.Value, count uint64, size int64) {
	if count == 0 || size == 0 {
		return
	}
	if r.require(count <= min(maxElements, first.Process().Memory.Wrap(^uint64(0)))/uint64(size), errSize) {
		r.mapped(first)
		r.mapped(first.At(int64(count)*size-1, first.Type))
	}
}

// stride returns the size of a C++ element, which is never 0.
func (r *reader) stride(t *value.Type) uint64 {
	size := sizeOf(t)
	r.require(size > 0, errLayout)
	return uint64(max(size, 1))
}

// distance counts the elements between two pointers.
func (r *reader) distance(from, to, size uint64) uint64 {
	r.require(from <= to && (to-from)%size == 0, errPointers)
	return (to - from) / size
}

func wordSize(t *value.Type) int64 { return t.PointerTo().Size() }

func at(t *value.Type, addr uint64) value.Value { return t.At(cpu.Addr(addr)) }
