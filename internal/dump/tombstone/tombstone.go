// Package tombstone is the model of Android's crash reports, and the reader of
// their protobuf form. A tombstone holds finished stacks and next to no memory,
// so package trace, which reads the text form, makes the report from either.
package tombstone

import (
	"fmt"
	"strings"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
)

// Tombstone is what debuggerd wrote down about a process.
type Tombstone struct {
	// ABI is Android's name for the architecture, such as "arm64".
	ABI string
	PID int64
	// Process is the first word of Command, and may be known without it.
	Process, Command string
	Signal           *dump.Signal
	// HasAddress says whether the signal's address is known.
	HasAddress   bool
	AbortMessage string
	Causes       []string
	Stacks       []Stack
	// Problems name the parts that are cut off or damaged.
	Problems []string

	sections [sectionCount]strings.Builder
}

// Stack is a thread's stack, or the one that allocated or freed the memory at fault.
type Stack struct {
	// Thread has no frames of its own.
	report.Thread
	Calls []Call
}

// Call is a frame as libunwindstack describes it, or a frame of a Java stack.
type Call struct {
	// Number is the one that a text gives the frame, or 0.
	Number int
	// PC is the address in the process, if known, and RelPC that in the ELF file.
	// In a caller, both are already moved back into the call instruction.
	PC, RelPC uint64
	Function  string
	// Mapping is the mapped file, and MapOffset where the ELF file starts in it.
	Mapping   string
	MapOffset uint64
	BuildID   string
	// Java is set, in place of all else, for a frame that Java's runtime printed.
	Java *report.Frame
}

// Section is a part of a tombstone that is shown as text.
type Section int

// The sections, in the order that they are shown.
const (
	Device Section = iota
	Message
	Registers
	Memory
	Maps
	OpenFiles
	Log
	MemoryUse
	sectionCount
)

// Printf adds a line to a section.
func (t *Tombstone) Printf(s Section, format string, args ...any) {
	fmt.Fprintf(&t.sections[s], format+"\n", args...)
}

// Attachments returns the sections that have text.
func (t *Tombstone) Attachments() (attachments []report.Attachment) {
	for i, title := range [sectionCount]string{
		"Device and process", "Abort message", "Registers", "Memory near the registers", "Memory map", "Open files", "Log", "Memory use",
	} {
		if text := strings.Trim(t.sections[i].String(), "\n"); text != "" {
			attachments = append(attachments, report.Attachment{Title: title, Text: text + "\n"})
		}
	}
	return attachments
}

// Arch returns btfull's name for the architecture and its word size, or zero values.
func (t *Tombstone) Arch() (name string, wordSize int) {
	switch t.ABI {
	case "arm":
		return "arm", 4
	case "arm64":
		return "aarch64", 8
	case "x86":
		return "i386", 4
	case "x86_64":
		return "x86-64", 8
	case "riscv64":
		return "riscv64", 8
	default:
		return "", 0
	}
}

// HeapStack returns an empty stack for the thread that allocated or freed memory.
func HeapStack(freed bool, thread int64) Stack {
	verb := "allocated"
	if freed {
		verb = "freed"
	}
	return Stack{Thread: report.Thread{Label: fmt.Sprintf("%s by thread %d", verb, thread)}}
}
