package dwarf

import (
	"cmp"
	"context"
	"debug/dwarf"

	"github.com/btfull/btfull/elf"
)

// Frame is a function, or a call inlined into one, at some address.
type Frame struct {
	// Function is the name that gdb prints in a backtrace. That has no parameter
	// types, except for the C++ names that gdb cannot parse, such as lambdas'.
	// It is "" where there are only lines, as in some assembly.
	Function string
	// Name is Function, but never with parameter types.
	Name        string
	LinkageName string
	Language    Language

	File string // as gdb prints it; "" if unknown
	Dir  string // the directory of the compilation
	Line int
	// LineStart says that the address starts a statement in the line table, where gdb
	// prints no address for frame 0. Only the innermost frame has it.
	LineStart bool

	Entry Entry    // the subprogram or inlined subroutine
	Start elf.Addr // its entry point
}

// Lookup returns the frames at pc: the innermost inlined call first, the real
// function last, and none if nothing covers pc. For a return address, pass the
// address before it. Frames may come with an error that says what they lack.
func (d *Data) Lookup(ctx context.Context, pc elf.Addr) ([]Frame, error) {
	u, err := d.unitFor(ctx, pc)
	if u == nil {
		return nil, err
	}
	b, bodyErr := u.bodyAt(ctx, pc)
	lines, err := u.readLines(ctx)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(bodyErr, lines.err)

	at := Frame{Language: u.language, Dir: lines.dir}
	if r, ok := lines.rowAt(pc); ok {
		at.File, at.Line, at.LineStart = lines.fileName(uint64(r.file&^notStmt)), int(r.line), r.addr == pc && r.file&notStmt == 0
	}
	if b == nil {
		if at.Line == 0 {
			return nil, err
		}
		return []Frame{at}, err
	}

	var innermost uint64
	for s := range b.inlines.at(pc) {
		innermost = max(innermost, s.owner)
	}
	var frames []Frame
	for e := u.entryAt(innermost); e.Valid() && e != b.function; e = e.Parent() {
		file, line := e.Own(dwarf.AttrCallFile), e.Own(dwarf.AttrCallLine)
		if e.Tag() != dwarf.TagInlinedSubroutine || !file.Valid() || !line.Valid() {
			continue // like gdb, show no call without its place
		}
		frames = append(frames, at.of(e))
		at.File, at.Line, at.LineStart = "", int(line.Uint()), false
		if at.Line != 0 {
			at.File = lines.fileName(file.Uint())
		}
	}
	return append(frames, at.of(b.function)), err
}

// of returns f with the function filled in.
func (f Frame) of(e Entry) Frame {
	f.Entry, f.LinkageName = e, e.LinkageName()
	f.Function, f.Name = functionName(e, f.LinkageName, f.Language)
	if ranges, _ := e.Ranges(); len(ranges) > 0 {
		f.Start = ranges[0].Low
	}
	if entry, ok := e.Own(dwarf.AttrEntrypc).Addr(); ok {
		f.Start = entry
	}
	return f
}
