package analysis

import (
	"bytes"
	"errors"
	"slices"

	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump/minidump"
	"github.com/btfull/btfull/internal/intake"
)

func (s *Session) addMinidump(f intake.File) (what string, err error) {
	process, err := minidump.Read(f.Data)
	if err != nil {
		return "", err
	}
	s.addCrash(candidate{dumpFile: f, process: process})
	return "minidump", nil
}

func (s *Session) addSymbolFile(f intake.File) (what string, err error) {
	symbols, err := breakpad.Open(f.Name, f.Data)
	if err != nil {
		return "", err
	}
	symbols.Progress = func(done, total int64) { s.progress("Indexing "+f.Name, done, total) }
	s.symbolFiles = append(s.symbolFiles, symbols)
	return "Breakpad symbols", nil
}

// foreignBinary returns why another system's binary is of no use, or nil if head starts none.
func foreignBinary(head []byte) error {
	startsWith := func(magics ...string) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
	}
	var kind string
	switch {
	case startsWith("Microsoft C/C++ "):
		kind = "a Windows PDB file"
	case startsWith("MZ") && bytes.IndexByte(head, 0) >= 0:
		kind = "a Windows executable or DLL"
	case startsWith("\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe", "\xca\xfe\xba\xbe\x00\x00\x00\x01", "\xca\xfe\xba\xbe\x00\x00\x00\x02", "\xca\xfe\xba\xbe\x00\x00\x00\x03"):
		kind = "a Mach-O file"
	default:
		return nil
	}
	return errors.New(kind + ", which btfull does not read: turn it into a Breakpad .sym file with dump_syms, and add that")
}
