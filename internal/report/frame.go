package report

import (
	"fmt"
	"strconv"
	"strings"
)

// Addr is an address in the process. In JSON it is a hex string.
type Addr uint64

func (a Addr) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// MarshalText implements [encoding.TextMarshaler].
func (a Addr) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Addr) UnmarshalText(text []byte) error {
	digits, isHex := strings.CutPrefix(string(text), "0x")
	v, err := strconv.ParseUint(digits, 16, 64)
	if !isHex || err != nil {
		return fmt.Errorf("%q is not a hex address", text)
	}
	*a = Addr(v)
	return nil
}

// ParseAddr reads hex digits as a person types them, with or without 0x.
func ParseAddr(text string) (Addr, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 64)
	return Addr(n), err == nil
}

// SignalFrameName is what gdb prints for a frame whose Signal is set.
const SignalFrameName = "<signal handler called>"

// Frame is one line of a backtrace: a call, inlined or not.
type Frame struct {
	// PC is the faulting address in the innermost frame, else a return address.
	// Inlined calls share it with the frame that holds them.
	PC Addr `json:"pc"`
	// Function is gdb's name for the function, or "" when it is not known.
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// Module is the Name of a module, or "".
	Module string `json:"module"`
	// Inline marks a call that was inlined into the next frame.
	Inline bool  `json:"inline"`
	Trust  Trust `json:"trust"`
	Column int   `json:"column,omitempty"`
	// Kind is a runtime's fixed words for a frame that is not native code: "JavaScript, interpreted".
	Kind string `json:"kind,omitempty"`
	// Internal marks a runtime's own plumbing between the frames of its language.
	Internal bool `json:"internal,omitempty"`
	// Skipped counts the frames above this one that a pasted text leaves out. Its number is its index plus that.
	Skipped int `json:"skipped,omitempty"`
	// Signature is the parameter types that gdb prints after a few C++ names.
	Signature string `json:"signature,omitempty"`
	// Offset is the distance of PC from the module's start.
	Offset Addr `json:"offset,omitempty"`
	// Dir is the directory that a relative File was compiled in.
	Dir string `json:"dir,omitempty"`
	// HideAddress is set where gdb prints no address: PC is the first
	// instruction of Line, or was already shown by an inlined call.
	HideAddress bool `json:"hideAddress,omitempty"`
	// Signal marks the kernel's frame below a signal handler.
	Signal bool `json:"signal,omitempty"`
	// Scoped says that debug information describes the frame's variables,
	// whether or not Args and Locals have been loaded.
	Scoped bool    `json:"scoped,omitempty"`
	Args   []Value `json:"args,omitempty"`
	Locals []Value `json:"locals,omitempty"`
	// Source is loaded with all values, where the dump holds it.
	Source *Source `json:"-"`
}

// Trust says how a frame was found.
type Trust string

// The ways to find a frame.
const (
	TrustContext      Trust = "context"       // the thread's saved registers
	TrustSignal       Trust = "signal"        // the registers that the kernel saved for a handler
	TrustCFI          Trust = "cfi"           // DWARF call frame information
	TrustEHABI        Trust = "ehabi"         // ARM's exception tables
	TrustGoTable      Trust = "go-table"      // the Go runtime's own tables
	TrustV8           Trust = "v8"            // the layout of V8's frames
	TrustSTG          Trust = "stg"           // the structures of GHC's runtime
	TrustTailCall     Trust = "tail-call"     // DWARF call sites prove that it was there
	TrustCall         Trust = "call"          // the return address of a call that had only just been made
	TrustPrologue     Trust = "prologue"      // the function's own instructions
	TrustFramePointer Trust = "frame-pointer" // the chain of frame pointers
	TrustScan         Trust = "scan"          // a search of the stack
	TrustText         Trust = "text"          // a pasted trace says so
	TrustImport       Trust = "import"        // the caller's PLT names it, in a library that is missing
)

// Guessed reports whether a frame found this way could be wrong.
func (t Trust) Guessed() bool { return t == TrustFramePointer || t == TrustScan || t == TrustImport }
