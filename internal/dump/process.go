// Package dump is the model of a dead process: its threads, memory and
// mappings. Each format of dump has a reader in a package below this one.
package dump

import (
	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Process is what a dump says, before any other file is consulted.
type Process struct {
	Kind    report.Kind
	Arch    *cpu.Arch
	PID     int64
	Program string
	Command string
	// Signal is nil for a snapshot of a process that had not crashed.
	Signal *Signal
	// Foreign marks a process that did not run on Linux. Its Fault stands in for a Signal.
	Foreign     bool
	Fault       *report.Fault
	Attachments []report.Attachment
	Threads     []Thread
	Memory      *Memory
	Images      []Image
	// CutOff is nil for a whole dump.
	CutOff *report.CutOff
	// Problems are the parts of the dump that are damaged or missing.
	Problems []string
}

// Thread is a thread as it was stopped.
type Thread struct {
	ID      int64
	Name    string
	Crashed bool
	Regs    cpu.Regs
	Vectors Vectors
	// Pointer is the thread pointer, or 0 if the dump does not record it.
	Pointer cpu.Addr
}

// Image is an executable or library in the process's memory.
type Image struct {
	// Path is where the process had the file, or "" if the dump does not say.
	Path string
	// Start is the address of the file's first byte.
	Start, End cpu.Addr
	BuildID    string
	// DebugID is Breakpad's id of the build, where there is no build id.
	DebugID string
	Role    Role
	// InMemory is the file as far as the dump holds it, or nil without its header.
	InMemory *elf.File
	// Dynamic and Entry are the addresses of the dynamic segment and the entry
	// point, or 0. They identify a file that has no build id.
	Dynamic, Entry cpu.Addr
	// Copies are further mappings of the file's code, which the process made itself.
	Copies []Copy
}

// Copy is a range of memory that holds a file from Offset on.
type Copy struct {
	Start, End cpu.Addr
	Offset     uint64
}

// Role is an image's part in the process.
type Role int

// The roles.
const (
	Library Role = iota
	Executable
	Loader
	VDSO
)
