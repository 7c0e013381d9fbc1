package analysis

import (
	"context"
	stdelf "debug/elf"
	"errors"
	"fmt"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/offload"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump/core"
	"github.com/btfull/btfull/internal/dump/minidump"
	"github.com/btfull/btfull/internal/dump/tombstone"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
)

// Added says what became of some files.
type Added struct {
	// Accepted has a notice such as "core dump" or "executable" for each file kept.
	Accepted []report.Notice
	// Refused has the cause for each of the others.
	Refused []report.Notice
}

// Add takes files in, in any order. A bad file costs only itself. The last dump
// added is the chosen one. The error is the context's.
func (s *Session) Add(ctx context.Context, files []intake.File) (Added, error) {
	var added Added
	var lastDump candidate
	for i, f := range files {
		s.progress("Reading files", int64(i), int64(len(files)))
		before := s.process
		what, err := s.add(ctx, f)
		if s.process != nil && s.process != before {
			lastDump = s.candidate
		} else if s.pasted != nil && lastDump.process != nil {
			s.candidate = lastDump // A dump says more than a log that came with it.
		}
		switch {
		case ctx.Err() != nil:
			return added, ctx.Err()
		case err != nil:
			added.Refused = append(added.Refused, report.Notice{File: f.Name, Text: err.Error()})
		default:
			added.Accepted = append(added.Accepted, report.Notice{File: f.Name, Text: what})
			s.crash = nil
		}
	}
	return added, nil
}

func (s *Session) add(ctx context.Context, f intake.File) (what string, err error) {
	if f, err = s.inflater.File(ctx, f); err != nil {
		return "", err
	}
	if f.Data.Size() == 0 {
		return "", errors.New("the file is empty")
	}
	switch head, _ := blob.ReadUpTo(f.Data, 0, 512); {
	case minidump.Is(head):
		return s.addMinidump(f)
	case tombstone.Is(head):
		return s.addTombstone(f)
	case offload.Is(head):
		return s.addBundle(f)
	case breakpad.Is(head):
		return s.addSymbolFile(f)
	case foreignBinary(head) != nil:
		return "", foreignBinary(head)
	}
	file, err := s.openELF(f)
	switch {
	case errors.Is(err, elf.ErrNotELF):
		return s.addText(ctx, f)
	case err != nil:
		return "", fmt.Errorf("a damaged ELF file: %w", err)
	case file.Type == stdelf.ET_CORE && file.Machine == stdelf.EM_AMDGPU:
		return "", errGPUCore
	case file.Type == stdelf.ET_CORE:
		process, err := core.Read(file)
		if err != nil {
			return "", err
		}
		s.addCrash(candidate{dumpFile: f, process: process})
		return "core dump", nil
	}
	b, err := newBinary(f.Name, file)
	if err != nil {
		return "", err
	}
	s.pool.Add(b)
	return b.Describe(), nil
}

func (s *Session) openELF(f intake.File) (*elf.File, error) {
	file, err := elf.Open(f.Data, f.Data.Size())
	if err != nil {
		return nil, err
	}
	file.Inflate = s.inflater.Section
	return file, nil
}

func newBinary(name string, file *elf.File) (*module.Binary, error) {
	if missing := file.MissingBytes(); missing > 0 {
		return nil, fmt.Errorf("the file is cut off: %d of its %d bytes are missing", missing, file.Data().Size()+missing)
	}
	return module.NewBinary(name, file), nil
}

// opener turns a way to open files into a way to open binaries.
func (s *Session) opener(open func(path string) (intake.File, bool)) module.Opener {
	if open == nil {
		return nil
	}
	return func(path string) *module.Binary {
		f, ok := open(path)
		if !ok {
			return nil
		}
		file, err := s.openELF(f)
		if err != nil {
			return nil
		}
		b, _ := newBinary(f.Name, file)
		return b
	}
}
