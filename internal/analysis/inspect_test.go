package analysis_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// inspector is a session on a crash, whose steps fail the test.
type inspector struct {
	*testing.T
	*analysis.Session
	frames []report.Frame
}

func fileOf(path string) (intake.File, bool) {
	data, err := os.ReadFile(path)
	return intake.File{Name: path, Data: bytes.NewReader(data)}, err == nil
}

func inspect(t *testing.T, build, scenario string) inspector {
	t.Helper()
	crash := crashtest.Get(t, build, scenario)
	s := analysis.NewSession(analysis.Options{InRoot: func(path string) (intake.File, bool) {
		return fileOf(filepath.Join(crash.Sysroot, path))
	}})
	for _, path := range crash.Files() {
		file, _ := fileOf(path)
		if _, err := s.Add(t.Context(), []intake.File{file}); err != nil {
			t.Fatal(err)
		}
	}
	r, err := s.Report(t.Context(), analysis.Lines)
	if err != nil {
		t.Fatal(err)
	}
	return inspector{t, s, r.Threads[0].Frames}
}

func (in inspector) loaded(v report.Value, err error) report.Value {
	in.Helper()
	if err != nil {
		in.Fatal(err)
	}
	return v
}

func (in inspector) global(name string) report.Value {
	in.Helper()
	return in.loaded(in.Global(in.Context(), 1, name))
}

func (in inspector) expand(v report.Value, how analysis.Expansion) report.Value {
	in.Helper()
	if v.Live == nil {
		in.Fatalf("%s = %s has no handle", v.Name, v)
	}
	return in.loaded(in.Expand(in.Context(), v.Live.Handle, how))
}

func (in inspector) local(function, name string) report.Value {
	in.Helper()
	frame := slices.IndexFunc(in.frames, func(f report.Frame) bool { return f.Function == function })
	_, locals, err := in.Variables(in.Context(), 1, frame, analysis.AllValues)
	i := slices.IndexFunc(locals, func(v report.Value) bool { return v.Name == name })
	if err != nil || i < 0 {
		in.Fatalf("no %s in %s: %v", name, function, err)
	}
	return locals[i]
}

func (in inspector) ends(v report.Value, want string) {
	in.Helper()
	if got := v.String(); !strings.HasSuffix(got, want) {
		in.Errorf("%s = %s, want it to end in %s", v.Name, got, want)
	}
}

// gdb cannot read some of these, and gets others wrong.
func TestValuesAreTheSources(t *testing.T) {
	for _, name := range []string{
		"gcc-O2/thread", "gcc-O2/altstack", "clang-O2/altstack", "i386/thread", "i386/altstack", "aarch64/altstack", "arm/altstack",
	} {
		t.Run(name, func(t *testing.T) {
			build, scenario, _ := strings.Cut(name, "/")
			in := inspect(t, "kinds-"+build, scenario)
			if build != "i386" { // where gcc gives it no location
				in.ends(in.local("in_registers", "product"), "3.375")
			}
			if build == "aarch64" { // where gcc gives thread-local variables none
				return
			}
			in.ends(in.local("scalars", "mine"), "25")
			in.ends(in.local("through_library", "depth"), "21")
			in.ends(in.global("per_thread"), "31")
			in.ends(in.global("in_library"), "120")
			if build == "gcc-O2" {
				in.ends(in.local("on_entry", "saved"), "1.5")
			}
		})
	}
}

func TestExpandingGlobals(t *testing.T) {
	in := inspect(t, "kinds-gcc-O0", "thread")
	in.ends(in.loaded(in.Global(t.Context(), 2, "in_library")), "100")
	if _, err := in.Global(t.Context(), 1, "absent"); err == nil {
		t.Error("found a variable that does not exist")
	}
	next := in.expand(in.global("first").Children[0], analysis.Expansion{Follow: true})
	if got := next.Children[1].Text; got != "2" || next.Children[0].Live != nil {
		t.Errorf("*first.next = %s, and its null pointer has the handle %v", next, next.Children[0].Live)
	}
	squares := in.global("squares")
	page := in.expand(squares, analysis.Expansion{From: squares.Live.Next})
	in.ends(page.Children[0], "40000")
	in.ends(in.expand(page, analysis.Expansion{From: page.Live.Next}), "248004, 249001}")
	essay := in.global("essay")
	if whole := in.expand(essay, analysis.Expansion{WholeString: true}); !essay.Live.Cut || len(whole.Text) != 999+2 {
		t.Errorf("the whole of %s is %s", essay, whole)
	}
	in.ends(in.expand(in.local("texts", "padded"), analysis.Expansion{Raw: true}), `116 't', 0 '\000' <repeats 59 times>}`)
	in.ends(in.expand(in.local("arrays", "row"), analysis.Expansion{Follow: true}), "{0, 1, 2}")
	if _, err := in.Expand(t.Context(), -1, analysis.Expansion{}); !errors.Is(err, analysis.ErrNotLive) {
		t.Errorf("an unknown handle gives %v", err)
	}
}

func TestPointersLeadToTheDynamicType(t *testing.T) {
	for _, build := range []string{"gcc-O2", "clang-O0", "clang-O2", "arm", "no-vtable-symbols"} {
		t.Run(build, func(t *testing.T) {
			in := inspect(t, "classes-"+build, "segfault")
			in.ends(in.expand(in.global("zoo::flying"), analysis.Expansion{Follow: true}), "diet = zoo::Diet::Plants}")
			in.ends(in.expand(in.global("remote"), analysis.Expansion{Follow: true}), "secret = 77}, extra = 78}")
		})
	}
}

func TestRegistersAndMemory(t *testing.T) {
	in := inspect(t, "kinds-gcc-O0", "thread")
	inner, _ := in.Registers(t.Context(), 1, 0)
	outer, _ := in.Registers(t.Context(), 1, 2)
	if len(inner) != 17 || inner[16].Value != in.frames[0].PC || !strings.HasPrefix(inner[16].Symbol, "in_registers+") {
		t.Errorf("frame 0 has %v", inner)
	}
	if len(outer) != 8 || outer[0].Name != "rbx" {
		t.Errorf("a caller should have only the preserved registers, rsp and rip: %v", outer)
	}
	rows, _ := in.Memory(t.Context(), in.global("essay").Live.Address+3, 32)
	if len(rows) != 2 || string(rows[0].Bytes) != "abcdefghijklmnop" {
		t.Errorf("essay is %v", rows)
	}
	rows, _ = in.Memory(t.Context(), 0, 16)
	if rows[0].Bytes != nil || rows[0].Missing == "" {
		t.Errorf("address 0 holds %v", rows)
	}
	in.ends(in.local("scalars", "unsaved"), "which is missing from the dump>")
}

// FuzzValues damages the description of variables, and loads them all.
func FuzzValues(f *testing.F) {
	crash := crashtest.Get(f, "classes-gcc-O2", "segfault")
	core, _ := fileOf(crash.Core)
	program, err := os.ReadFile(crash.Executable)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint16(0x3400), []byte{1}, uint16(0x3900), []byte{0x80, 0})
	f.Fuzz(func(t *testing.T, at uint16, patch []byte, otherAt uint16, other []byte) {
		damaged := bytes.Clone(program)
		copy(damaged[int(at)%len(damaged):], patch)
		copy(damaged[int(otherAt)%len(damaged):], other)
		s := analysis.NewSession(analysis.Options{})
		if _, err := s.Add(t.Context(), []intake.File{core, {Name: "app", Data: bytes.NewReader(damaged)}}); err != nil {
			t.Fatal(err)
		}
		r, err := s.Report(t.Context(), analysis.Lines)
		if err == nil {
			_, err = s.WithValues(t.Context(), r, func(*report.Thread, int) analysis.Values { return analysis.AllValues })
		}
		if err != nil {
			t.Errorf("a damaged executable cost the whole report: %v", err)
		}
	})
}

func TestSourceOfNoKnownEndingComesWithTheCrash(t *testing.T) {
	s := analysis.NewSession(analysis.Options{})
	file := func(name, text string) intake.File { return intake.File{Name: name, Data: strings.NewReader(text)} }
	added, err := s.Add(t.Context(), []intake.File{
		file("rules.def", "RULE(a)\n"), file("notes.txt", "none"), file("log", "#0  f () at rules.def:1\n#0  g () at b.c:1\nCore was generated by `a'.\n#0  h () at c.c:1\n"),
	})
	if err != nil || len(added.Refused) != 1 || added.Refused[0].File != "notes.txt" {
		t.Errorf("%+v, %v", added, err)
	}
	if dumps := s.Dumps(); len(dumps) != 3 || dumps[0].Combined || !dumps[2].Combined {
		t.Errorf("%+v", dumps)
	}
}
