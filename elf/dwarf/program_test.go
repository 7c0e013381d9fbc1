package dwarf_test

import (
	"bytes"
	stdelf "debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/crashtest"
)

// program is a built file, with a count of the bytes read from its sections.
type program struct {
	path      string
	file      *stdelf.File
	sections  map[string][]byte
	bytesRead int
	isStartUp func(elf.Addr) bool
}

// build runs commands on a copy of testdata. They must write a file named app.
func build(t testing.TB, commands ...string) *program {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	for _, command := range commands {
		args := strings.Fields(command)
		crashtest.Need(t, args[0])
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	return open(t, filepath.Join(dir, "app"))
}

func open(t testing.TB, path string) *program {
	t.Helper()
	raw, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p := &program{path: path, sections: map[string][]byte{}}
	if p.file, err = stdelf.NewFile(bytes.NewReader(raw)); err != nil {
		t.Fatal(err)
	}
	for _, s := range p.file.Sections {
		if strings.HasPrefix(s.Name, ".debug_") {
			if p.sections[s.Name], err = s.Data(); err != nil {
				t.Fatal(err)
			}
		}
	}
	return p
}

type countingReader struct {
	*bytes.Reader
	total *int
}

func (r countingReader) ReadAt(p []byte, off int64) (int, error) {
	*r.total += len(p)
	return r.Reader.ReadAt(p, off)
}

func (p *program) data(t testing.TB) *dwarf.Data {
	return dwarf.New(dwarf.Config{
		Order: p.file.ByteOrder, IsStartUp: p.isStartUp,
		Section: func(name string) blob.Reader {
			if p.sections[name] == nil {
				return nil
			}
			return countingReader{bytes.NewReader(p.sections[name]), &p.bytesRead}
		},
		Supplement: func() *dwarf.Data {
			path := filepath.Join(filepath.Dir(p.path), "shared.debug")
			if _, err := os.Stat(path); err != nil {
				return nil
			}
			return open(t, path).data(t)
		},
	})
}

// addresses returns about count addresses, spread over the code.
func (p *program) addresses(count uint64) []elf.Addr {
	text := p.file.Section(".text")
	var pcs []elf.Addr
	for off := uint64(0); off < text.Size; off += text.Size/count + 1 {
		pcs = append(pcs, elf.Addr(text.Addr+off))
	}
	return pcs
}

func (p *program) symbol(t testing.TB, name string) elf.Addr {
	t.Helper()
	symbols, err := p.file.Symbols()
	for _, s := range symbols {
		if s.Name == name {
			return elf.Addr(s.Value)
		}
	}
	t.Fatalf("no symbol %s (%v)", name, err)
	return 0
}

func lookup(t testing.TB, d *dwarf.Data, pc elf.Addr) []dwarf.Frame {
	t.Helper()
	frames, err := d.Lookup(t.Context(), pc)
	if err != nil {
		t.Fatalf("Lookup(%#x): %v", pc, err)
	}
	return frames
}
