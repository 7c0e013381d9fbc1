package core_test

import (
	"bytes"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/dump/core"
)

func coreOf(t testing.TB, build, scenario string) []byte {
	t.Helper()
	data, err := os.ReadFile(crashtest.Get(t, build, scenario).Core)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func read(data []byte) (*dump.Process, error) {
	f, err := elf.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return core.Read(f)
}

func TestNamesItsImagesWithoutTheirFiles(t *testing.T) {
	for _, build := range []string{"gcc-O2", "gcore", "i386-O2", "aarch64-O2", "thumb-O2"} {
		p, err := read(coreOf(t, build, "segfault"))
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, image := range p.Images {
			names = append(names, path.Base(image.Path))
			if (image.Role == dump.Executable) != (path.Base(image.Path) == "app") {
				t.Errorf("%s: %s has role %d", build, image.Path, image.Role)
			}
		}
		for _, want := range []string{"app", "libstock.so", "libc.so.6"} {
			if !slices.Contains(names, want) {
				t.Errorf("%s: no %s among %q", build, want, names)
			}
		}
		if fault := p.Signal.Fault(); fault.Name != "SIGSEGV" || p.Program != "app" || p.PID != p.Threads[0].ID {
			t.Errorf("%s: %+v in %s, process %d", build, fault, p.Program, p.PID)
		}
	}
}

func TestFaultAddress(t *testing.T) {
	for _, build := range []string{"gcc-O2", "gcore", "i386-O2"} {
		p, err := read(coreOf(t, build, "segfault"))
		if err != nil {
			t.Fatal(err)
		}
		if fault := p.Signal.Fault(); fault.Code != "SEGV_MAPERR" || fault.Address == nil || *fault.Address > 64 {
			t.Errorf("%s: %+v", build, fault)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, build := range []string{"gcc-O2", "thumb-O2"} {
		f.Add(coreOf(f, build, "segfault")[:24<<10])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := read(data); err == nil && len(p.Threads) == 0 {
			t.Error("a process with no thread")
		}
	})
}
