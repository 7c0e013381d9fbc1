package elf_test

import (
	"bytes"
	stdelf "debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/crashtest"
)

const librarySource = "int counter = 1;\nint first(int x) { return x + counter; }\nint second(int x) { return first(x) * 3; }\n"

// library links a small shared library with clang, which has every target built in.
func library(t testing.TB, target string, flags ...string) string {
	t.Helper()
	crashtest.Need(t, "clang", "ld.lld")
	out := filepath.Join(t.TempDir(), "lib.so")
	args := append([]string{"-target", target, "-g", "-fPIC", "-shared", "-nostdlib", "-fuse-ld=lld",
		"-Wl,--build-id=0xdeadbeef01,-soname,libtiny.so.1", "-o", out, "-xc", "-"}, flags...)
	cmd := exec.CommandContext(t.Context(), "clang", args...)
	cmd.Stdin = bytes.NewBufferString(librarySource)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return out
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func open(t testing.TB, data []byte) *elf.File {
	t.Helper()
	f, err := elf.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestAgreesWithStandardLibrary(t *testing.T) {
	for _, target := range []string{"x86_64-linux-gnu", "i386-linux-gnu", "aarch64_be-linux-gnu", "powerpc-linux-gnu"} {
		t.Run(target, func(t *testing.T) {
			data := read(t, library(t, target, "-Wl,--compress-debug-sections=zlib"))
			got := open(t, data)
			want, err := stdelf.NewFile(bytes.NewReader(data))
			if err != nil {
				t.Fatal(err)
			}
			if got.Order != want.ByteOrder || got.Machine != want.Machine || len(got.Segments) != len(want.Progs) {
				t.Fatalf("header: got %+v, want %+v", got, want.FileHeader)
			}
			for i, p := range want.Progs {
				if s := got.Segments[i]; s.Flags != p.Flags || uint64(s.Addr) != p.Vaddr || s.MemSize != p.Memsz {
					t.Errorf("segment %d: got %+v, want %+v", i, s, p.ProgHeader)
				}
			}
			for _, s := range want.Sections[1:] {
				if wanted, err := s.Data(); err == nil {
					if content, _ := io.ReadAll(blob.Stream(got.SectionData(s.Name))); !bytes.Equal(content, wanted) {
						t.Errorf("section %s differs", s.Name)
					}
				}
			}
			if got.BuildID() != "deadbeef01" || got.SharedName() != "libtiny.so.1" {
				t.Errorf("build id %q, name %q", got.BuildID(), got.SharedName())
			}
			checkFunctions(t, got, want)
		})
	}
}

func checkFunctions(t *testing.T, got *elf.File, want *stdelf.File) {
	t.Helper()
	table, err := got.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	symbols, _ := want.DynamicSymbols()
	if len(symbols) != 3 {
		t.Fatalf("the library exports %v", symbols)
	}
	for _, s := range symbols {
		if found, _ := table.Lookup(elf.Addr(s.Value + s.Size - 1)); found.Name != s.Name {
			t.Errorf("the last byte of %s is in %q", s.Name, found.Name)
		}
		if found, _ := table.Named(s.Name); uint64(found.Addr) != s.Value {
			t.Errorf("%s is at %#x, not %#x", s.Name, s.Value, found.Addr)
		}
	}
	if found, ok := table.Named("irst"); ok {
		t.Errorf("the end of a name found %v", found)
	}
}

func TestNoSectionHeaders(t *testing.T) {
	for _, style := range []string{"gnu", "sysv"} {
		data := read(t, library(t, "x86_64-linux-gnu", "-Wl,--hash-style="+style))
		want, err := stdelf.NewFile(bytes.NewReader(bytes.Clone(data)))
		if err != nil {
			t.Fatal(err)
		}
		clear(data[0x28:0x30]) // e_shoff
		got := open(t, data)
		if got.BuildID() != "deadbeef01" {
			t.Errorf("%s: build id %q", style, got.BuildID())
		}
		checkFunctions(t, got, want)
	}
}

func TestLabelsOutsideMemoryNameNoCode(t *testing.T) {
	// gcc's link-time optimisation leaves such a label in .debug_info for each source file.
	source := filepath.Join(t.TempDir(), "label.s")
	if err := os.WriteFile(source, []byte(".section .notes,\"\"\nlabel: .zero 0x1000\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	symbols, _ := open(t, read(t, library(t, "x86_64-linux-gnu", "-xassembler", source))).Symbols()
	if found, ok := symbols.Lookup(0x10); ok {
		t.Errorf("found %+v", found)
	}
}

func TestExports(t *testing.T) {
	// The linker stores the name "first" as the end of the longer one.
	crashtest.Need(t, "ld.bfd")
	f := open(t, read(t, library(t, "x86_64-linux-gnu", "-fuse-ld=bfd", "-Dsecond=not_first", "-Wl,-u,imported")))
	for name, want := range map[string]bool{"first": true, "not_first": true, "irst": false, "imported": false} {
		if f.Exports(name) != want {
			t.Errorf("%s is exported: %t", name, !want)
		}
	}
}

func TestOtherSectionCompressions(t *testing.T) {
	crashtest.Need(t, "objcopy")
	plain := library(t, "x86_64-linux-gnu")
	want, _ := io.ReadAll(blob.Stream(open(t, read(t, plain)).SectionData(".debug_line")))
	for _, method := range []string{"zstd", "zlib-gnu"} {
		out := filepath.Join(t.TempDir(), method)
		if output, err := exec.CommandContext(t.Context(), "objcopy", "--compress-debug-sections="+method, plain, out).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		f := open(t, read(t, out))
		if got, _ := io.ReadAll(blob.Stream(f.SectionData(".debug_line"))); len(want) == 0 || !bytes.Equal(got, want) {
			t.Errorf("%s: got %x, want %x", method, got, want)
		}
	}
}

func manySegments(count int) []byte {
	header := stdelf.Header64{
		Type: uint16(stdelf.ET_CORE), Phoff: 128, Phentsize: 56, Phnum: 0xffff, Shoff: 64, Shentsize: 64, Shnum: 1,
	}
	copy(header.Ident[:], "\x7fELF\x02\x01\x01")
	data, _ := binary.Append(nil, binary.LittleEndian, header)
	data, _ = binary.Append(data, binary.LittleEndian, stdelf.Section64{Info: uint32(count)})
	for i := range count {
		data, _ = binary.Append(data, binary.LittleEndian, stdelf.Prog64{Type: uint32(stdelf.PT_LOAD), Vaddr: uint64(i) << 12})
	}
	return data
}

func TestMoreThan65535Segments(t *testing.T) {
	f := open(t, manySegments(70000))
	if len(f.Segments) != 70000 || f.Segments[69999].Addr != 69999<<12 {
		t.Errorf("%d segments", len(f.Segments))
	}
}

func TestCutAndForeignFiles(t *testing.T) {
	data := read(t, library(t, "x86_64-linux-gnu"))
	for size, want := range map[int]error{0: elf.ErrNotELF, 10: blob.ErrShort, 40: blob.ErrShort, 100: blob.ErrShort} {
		if _, err := elf.Open(bytes.NewReader(data[:size]), int64(size)); !errors.Is(err, want) {
			t.Errorf("%d bytes: got %v, want %v", size, err, want)
		}
	}
	if missing := open(t, data[:len(data)-7]).MissingBytes(); missing != 7 {
		t.Errorf("%d bytes missing, want 7", missing)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(manySegments(2))
	f.Add(read(f, library(f, "i386-linux-gnu", "-Wl,--compress-debug-sections=zlib")))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elf.Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		file.BuildID()
		file.DebugLink()
		file.SupplementLink()
		file.SharedName()
		file.Interpreter()
		if info := file.SectionData(".debug_info"); info != nil {
			_, _ = blob.ReadUpTo(info, 0, 1024)
		}
		symbols, _ := file.Symbols()
		symbols.Named("first")
		if s, ok := symbols.Lookup(0x1300); ok && s.Addr > 0x1300 {
			t.Errorf("found %+v above the address", s)
		}
	})
}
