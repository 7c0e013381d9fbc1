package analysis

import (
	"bytes"
	"cmp"
	"context"
	stdelf "debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/offload"
	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump/core"
	"github.com/btfull/btfull/internal/dump/minidump"
	"github.com/btfull/btfull/internal/dump/tombstone"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/internal/trace"
)

// Added says what became of some files.
type Added struct {
	// Accepted has a notice such as "core dump" or "executable" for each file kept.
	Accepted []report.Notice
	// Refused has the cause for each of the others. Of the files in a folder or
	// archive, only dumps and archives are in either list.
	Refused []report.Notice
}

func (a *Added) note(name, what string, err error) {
	if what != "" {
		a.Accepted = append(a.Accepted, report.Notice{File: name, Text: what})
	}
	if err != nil {
		a.Refused = append(a.Refused, report.Notice{File: name, Text: err.Error()})
	}
}

// kind decides when a file in a folder or archive is opened.
type kind int

const (
	textKind kind = iota
	dumpKind
	symbolsKind
	archiveKind
	uselessKind
)

type format struct {
	kind kind
	// add takes the decompressed file. It is nil for archives and text.
	add func(*Session, intake.File) (what string, err error)
}

// formatOf recognises a file, wherever it came from, by the head of its content.
func formatOf(head []byte) format {
	switch {
	case isCore(head):
		return format{dumpKind, (*Session).addCore}
	case bytes.HasPrefix(head, []byte(stdelf.ELFMAG)):
		return format{symbolsKind, (*Session).addBinary}
	case intake.IsArchive(head):
		return format{kind: archiveKind}
	case minidump.Is(head):
		return format{dumpKind, (*Session).addMinidump}
	case tombstone.Is(head):
		return format{dumpKind, (*Session).addTombstone}
	case offload.Is(head):
		return format{symbolsKind, (*Session).addBundle}
	case breakpad.Is(head):
		return format{symbolsKind, (*Session).addSymbolFile}
	case foreignBinary(head) != nil:
		return format{uselessKind, func(*Session, intake.File) (string, error) { return "", foreignBinary(head) }}
	case len(head) == 0:
		return format{uselessKind, func(*Session, intake.File) (string, error) { return "", errors.New("the file is empty") }}
	default:
		return format{kind: textKind}
	}
}

// isCore reads e_type, in either byte order.
func isCore(head []byte) bool {
	return bytes.HasPrefix(head, []byte(stdelf.ELFMAG)) && len(head) >= stdelf.EI_NIDENT+2 &&
		stdelf.Type(head[stdelf.EI_NIDENT])+stdelf.Type(head[stdelf.EI_NIDENT+1]) == stdelf.ET_CORE
}

// Add takes files in, in any order. A bad file costs only itself. A crash among
// them becomes the chosen one. The error is the context's.
func (s *Session) Add(ctx context.Context, files []intake.File) (Added, error) {
	var added Added
	var named, members, strays []intake.File
	s.chosenRank = 0
	for _, f := range files {
		if f.Member {
			members = append(members, f)
		} else {
			named = append(named, f)
		}
	}
	for i, f := range named {
		s.progress("Reading files", int64(i), int64(len(named)))
		if i%fewMembers == 0 {
			intake.PrefetchEnds(named[i:min(i+fewMembers, len(named))])
		}
		what, err := s.add(ctx, f, &added)
		if ctx.Err() != nil {
			break
		}
		if errors.Is(err, trace.ErrNone) {
			strays = append(strays, f)
			continue
		}
		added.note(f.Name, what, err)
	}
	if len(members) > 0 {
		folder, _, _ := strings.Cut(members[0].Name, "/")
		added.note(cmp.Or(folder, "/"), fmt.Sprintf("folder of %d files", len(members)), nil)
		s.shelve(ctx, members, &added)
	}
	for round, more := 0, true; more && len(s.candidates) == 0 && ctx.Err() == nil; round++ {
		more = s.search(ctx, round, true, &added)
	}
	if slices.ContainsFunc(added.Accepted, func(n report.Notice) bool { return n.Text != sourceFile }) {
		s.forget()
	}
	s.addStrays(ctx, strays, &added)
	return added, ctx.Err()
}

// add returns both a description and an error for an archive that is partly readable.
func (s *Session) add(ctx context.Context, f intake.File, added *Added) (what string, err error) {
	head, compressed, err := intake.Head(f, intake.HeadSize)
	if err != nil {
		return "", err
	}
	format := formatOf(head)
	switch {
	case format.kind == archiveKind:
		members, err := s.inflater.Members(ctx, f)
		if len(members) == 0 || ctx.Err() != nil {
			return "", cmp.Or(err, errors.New("an archive with no files"))
		}
		s.shelve(ctx, members, added)
		return fmt.Sprintf("archive of %d files", len(members)), err
	case compressed && isCore(head) && s.addUnreadCore(f):
		return "core dump", nil
	}
	if f, err = s.inflater.File(ctx, f); err != nil {
		return "", err
	}
	if format.add != nil {
		what, err = format.add(s, f)
	} else {
		what, err = s.addText(ctx, f)
	}
	if f.Cut && err == nil {
		err = errors.New(cutStream)
	}
	return what, err
}

const cutStream = "the compressed data is cut off; what came before the cut is used"

func (s *Session) addCore(f intake.File) (what string, err error) {
	c, err := s.readCore(f)
	if err != nil {
		return "", err
	}
	s.addCrash(c)
	return "core dump", nil
}

func (s *Session) readCore(f intake.File) (candidate, error) {
	file, err := s.openELF(f)
	if err != nil {
		return candidate{}, fmt.Errorf("a damaged ELF file: %w", err)
	}
	if file.Machine == stdelf.EM_AMDGPU {
		return candidate{}, errGPUCore
	}
	process, err := core.Read(file)
	return candidate{dumpFile: f, process: process}, err
}

func (s *Session) addBinary(f intake.File) (what string, err error) {
	file, err := s.openELF(f)
	if err != nil {
		return "", fmt.Errorf("a damaged ELF file: %w", err)
	}
	b, err := newBinary(f.Name, file)
	if err != nil {
		return "", err
	}
	s.pool.Add(b, append(libraryNames(plainName(f.Name)), f.Aliases...)...)
	s.shelf.binaries[b] = f.Member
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
