// Package minidump reads the minidumps of Breakpad, Crashpad, lldb and Windows.
package minidump

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Stream types.
const (
	streamThreads     = 3
	streamModules     = 4
	streamMemory      = 5
	streamException   = 6
	streamSystem      = 7
	streamMemory64    = 9
	streamMisc        = 15
	streamMemoryInfo  = 16
	streamThreadNames = 24
	streamBreakpad    = 0x47670001
	streamCommandLine = 0x47670006
	streamAuxVector   = 0x47670008
	streamMaps        = 0x47670009
	streamCrashpad    = 0x43500001
)

const (
	// maxString is above Windows' longest path.
	maxString = 64 << 10
	// maxStreams is far above the few dozen kinds that there are.
	maxStreams = 1 << 16
)

// Is reports whether a file that starts with head is a minidump.
func Is(head []byte) bool { return bytes.HasPrefix(head, []byte("MDMP")) }

// location is where a part of the dump is.
type location struct{ offset, size uint64 }

func readLocation(c *cursor.Cursor) location {
	return location{size: uint64(c.U32()), offset: uint64(c.U32())}
}

type reader struct {
	*dump.Process
	data    blob.Reader
	streams map[uint32]location
	system  system
	// budget is how much more may be read: parts can overlap, but may not multiply the work.
	budget int64
	stacks []dump.Region
}

// Read describes the process in a minidump. What is damaged or cut off is left
// out and named among the process's problems.
func Read(data blob.Reader) (*dump.Process, error) {
	r := &reader{Process: &dump.Process{Kind: report.KindMinidump}, data: data, streams: map[uint32]location{}, budget: 8*data.Size() + 1<<20}
	header := r.at("header", location{0, 16})
	header.Skip(8) // signature and version
	count, offset := uint64(header.U32()), uint64(header.U32())
	for c := r.at("directory", location{offset, 12 * min(count, maxStreams)}); c.Len() >= 12; {
		kind, where := c.U32(), readLocation(&c)
		if _, seen := r.streams[kind]; !seen {
			r.streams[kind] = where
		}
	}
	if err := r.readSystem(); err != nil {
		return nil, err
	}
	r.readThreads()
	r.readException()
	if len(r.Threads) == 0 {
		return nil, fmt.Errorf("a minidump with no thread that can be read%s", r.firstProblem())
	}
	r.readThreadNames()
	r.readMemory()
	r.readModules()
	r.readProcess()
	r.readAnnotations()
	return r.Process, nil
}

func (r *reader) firstProblem() string {
	if len(r.Problems) == 0 {
		return ""
	}
	return ": " + r.Problems[0]
}

func (r *reader) problem(text string) {
	const most = 8
	if !slices.Contains(r.Problems, text) && len(r.Problems) < most {
		r.Problems = append(r.Problems, text)
	}
}

// at returns a cursor over as much of a part as the file has.
func (r *reader) at(name string, where location) cursor.Cursor {
	data, _ := blob.ReadUpTo(r.data, int64(where.offset), min(int64(where.size), r.budget))
	r.budget -= int64(len(data))
	if uint64(len(data)) < where.size {
		r.problem("the minidump is cut off or damaged in its " + name)
	}
	return cursor.New(name, data, 0, binary.LittleEndian)
}

func (r *reader) stream(kind uint32, name string) cursor.Cursor { return r.at(name, r.streams[kind]) }

// list yields the entries of a part that is a count and then entries of one size.
func (r *reader) list(name string, where location, entrySize uint64) func(func(*cursor.Cursor) bool) {
	return func(yield func(*cursor.Cursor) bool) {
		c := r.at(name, where)
		if c.Len() == 0 {
			return
		}
		count := uint64(c.U32())
		if where.size == 8+count*entrySize {
			c.Skip(4) // some writers align the entries
		}
		for ; count > 0 && uint64(c.Len()) >= entrySize; count-- {
			if entry := c.Sub(entrySize); !yield(&entry) {
				return
			}
		}
		if count > 0 {
			r.problem("the minidump is cut off or damaged in its " + name)
		}
	}
}

// counted returns the bytes that follow a 32-bit count of them.
func (r *reader) counted(name string, offset uint64) []byte {
	if offset == 0 {
		return nil
	}
	c := r.at(name, location{offset, 4})
	c = r.at(name, location{offset + 4, uint64(min(c.U32(), maxString))})
	return c.Rest()
}

func (r *reader) wideString(name string, offset uint64) string {
	raw := r.counted(name, offset)
	units := make([]uint16, len(raw)/2)
	_, _ = binary.Decode(raw, binary.LittleEndian, units) // there are enough bytes
	return strings.TrimRight(string(utf16.Decode(units)), "\x00")
}

// system is the kind of operating system, by its platform id.
type system uint32

func (s system) isLinux() bool   { return s == 0x8201 || s == 0x8203 }
func (s system) isApple() bool   { return s == 0x8101 || s == 0x8102 }
func (s system) isWindows() bool { return s < 0x8000 }

func (r *reader) readSystem() error {
	c := r.stream(streamSystem, "system information")
	processor := c.U16()
	c.Skip(18)
	r.system = system(c.U32())
	if c.Err() != nil {
		return errors.New("a minidump that does not say what processor it is from" + r.firstProblem())
	}
	switch processor {
	case 0:
		r.Arch = cpu.I386()
	case 9:
		r.Arch = cpu.AMD64()
	case 5:
		r.Arch = cpu.ARM()
	case 12, 0x8003:
		r.Arch = cpu.ARM64()
	default:
		name := map[uint16]string{1: "MIPS", 3: "PowerPC", 6: "Itanium", 0x8001: "SPARC", 0x8002: "PowerPC64", 0x8004: "MIPS64", 0x8005: "RISC-V", 0x8006: "RISC-V"}[processor]
		return fmt.Errorf("a minidump from processor %#x %s; btfull reads x86-64, i386, AArch64 and ARM", processor, name)
	}
	r.Foreign = !r.system.isLinux()
	if r.Foreign {
		r.Arch.SignalFrames = nil
	}
	if r.system.isWindows() && processor == 9 {
		r.Arch.Preserved |= cpu.SetOf(r.Arch.Named("rsi"), r.Arch.Named("rdi"))
	}
	return nil
}

func (r *reader) readProcess() {
	misc := r.stream(streamMisc, "process information")
	misc.Skip(4)
	if hasPID := misc.U32()&1 != 0; hasPID {
		r.PID = int64(misc.U32())
	}
	command := r.stream(streamCommandLine, "command line")
	r.Command = strings.TrimSpace(strings.ReplaceAll(string(command.Rest()), "\x00", " "))
}
