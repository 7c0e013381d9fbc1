package analysis

import (
	"context"
	"errors"
	"fmt"

	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/internal/value"
	"github.com/btfull/btfull/internal/value/pretty"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// maxWholeString is how much of a string is shown on request.
	maxWholeString = 1 << 16
	// maxMemoryView is how much memory is shown at once.
	maxMemoryView = 4096
)

// ErrNotLive means that the report's dump is not at hand, or has changed since.
var ErrNotLive = errors.New("the dump that this came from is not loaded")

// live returns a thread of the latest report that had lines.
func (s *Session) live(ctx context.Context, thread int) (liveStack, error) {
	if !s.HasDump() {
		return liveStack{}, ErrNotLive
	}
	return s.crash.liveStack(ctx, thread), nil
}

// HasDump reports whether the latest report's variables, registers and memory can be read.
func (s *Session) HasDump() bool { return s.crash != nil && s.crash.calls != nil && s.opened == nil }

// keepingLoader gives each value that has more to show a handle. A value that
// is loaded again gets the same one.
func (s *Session) keepingLoader() *value.Loader {
	c := s.crash
	loader := value.NewLoader(pretty.New())
	loader.Keep = func(v value.Value) int {
		handle, kept := c.handles[v]
		if !kept {
			if c.handles == nil {
				c.handles, c.kept = map[value.Value]int{}, map[int]value.Value{}
			}
			s.lastHandle++
			handle = s.lastHandle
			c.handles[v], c.kept[handle] = handle, v
		}
		return handle
	}
	return loader
}

// Variables loads a frame's variables, with handles. thread is a Number, and
// frame an index into its Frames.
func (s *Session) Variables(ctx context.Context, thread, frame int, want Values) (args, locals []report.Value, err error) {
	stack, err := s.live(ctx, thread)
	if err != nil {
		return nil, nil, err
	}
	args, locals = stack.variables(s.keepingLoader(), frame, want)
	return args, locals, ctx.Err()
}

// Expansion is what is wanted of a value that has a handle.
type Expansion struct {
	// Follow asks for what a pointer points to, as its dynamic type.
	Follow bool
	// Raw asks for the fields that a pretty view hides.
	Raw bool
	// From is the index of the first child wanted.
	From int
	// WholeString lifts the limit on a string's length.
	WholeString bool
}

// Expand loads more of a value.
func (s *Session) Expand(ctx context.Context, handle int, how Expansion) (report.Value, error) {
	if _, err := s.live(ctx, 0); err != nil {
		return report.Value{}, err
	}
	v, ok := s.crash.kept[handle]
	if !ok {
		return report.Value{}, ErrNotLive
	}
	loader := s.keepingLoader()
	if how.Follow {
		v = loader.Follow(v)
	}
	if how.WholeString {
		loader.Characters = maxWholeString
	}
	return loader.LoadPart("", v, max(how.From, 0), how.Raw), ctx.Err()
}

// Global loads a global variable by its qualified name, as a thread sees it.
func (s *Session) Global(ctx context.Context, thread int, name string) (report.Value, error) {
	stack, err := s.live(ctx, thread)
	if err != nil {
		return report.Value{}, err
	}
	v, ok := stack.values.Global(name, stack.frame(0))
	if !ok {
		return report.Value{}, fmt.Errorf("no global variable is named %s in the debug information at hand", name)
	}
	return s.keepingLoader().Load(name, v), ctx.Err()
}

// Registers returns those of a frame's general registers that are known.
func (s *Session) Registers(ctx context.Context, thread, frame int) ([]report.Register, error) {
	stack, err := s.live(ctx, thread)
	if err != nil {
		return nil, err
	}
	// A runtime's own threads have no registers, nor have the frames that it keeps off the stack.
	if thread > len(stack.stacks) || frame >= 0 && frame < len(stack.places) && stack.places[frame].offStack() {
		return nil, nil
	}
	f := stack.frame(frame)
	if f == nil {
		return nil, ErrNotLive
	}
	var registers []report.Register
	for reg, name := range stack.process.Arch.Names {
		if content, known := f.Regs.Get(cpu.Reg(reg)); known {
			registers = append(registers, report.Register{Name: name, Value: report.Addr(content), Symbol: stack.values.SymbolAt(cpu.Addr(content))})
		}
	}
	return registers, nil
}

// Memory returns up to size bytes around an address, in rows that start at multiples of 16.
func (s *Session) Memory(ctx context.Context, addr report.Addr, size int) ([]report.MemoryRow, error) {
	stack, err := s.live(ctx, 0)
	if err != nil {
		return nil, err
	}
	var rows []report.MemoryRow
	for offset := 0; offset < min(size, maxMemoryView); offset += report.MemoryRowSize {
		row := report.MemoryRow{Address: addr&^(report.MemoryRowSize-1) + report.Addr(offset), Bytes: make([]byte, report.MemoryRowSize)}
		if err := stack.values.Memory.Read(cpu.Addr(row.Address), row.Bytes); err != nil {
			row.Bytes, row.Missing = nil, err.Error()
		}
		rows = append(rows, row)
	}
	return rows, nil
}
