package hostile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// coreEditor adds to a real core of x86-64.
type coreEditor struct {
	data     []byte
	segments []elf.Prog64
	notes    []byte
	others   []intake.File
}

func editCore(t *testing.T, scenario string) *coreEditor {
	e := new(coreEditor)
	for _, path := range crashtest.Get(t, "gcc-O2", scenario).Files() {
		data, err := os.ReadFile(path)
		must(t, err)
		if e.data == nil {
			e.data = data
		} else {
			e.others = append(e.others, file(path, data))
		}
	}
	var header elf.Header64
	_, err := binary.Decode(e.data, binary.LittleEndian, &header)
	must(t, err)
	e.segments = make([]elf.Prog64, header.Phnum)
	_, err = binary.Decode(e.data[header.Phoff:], binary.LittleEndian, e.segments)
	must(t, err)
	e.notes = slices.Clone(e.data[e.segments[0].Off:][:e.segments[0].Filesz])
	return e
}

func encoded(parts ...any) (data []byte) {
	for _, part := range parts {
		data, _ = binary.Append(data, binary.LittleEndian, part)
	}
	return data
}

func noteHeader(kind, size uint32) []byte {
	return encoded(uint32(5), size, kind, []byte("CORE\x00\x00\x00\x00"))
}

// copyThread adds threads with the registers of the first.
func (e *coreEditor) copyThread(count int) {
	const size = 336
	header := noteHeader(uint32(elf.NT_PRSTATUS), size)
	_, status, _ := bytes.Cut(e.notes, header)
	e.notes = append(e.notes, bytes.Repeat(append(header, status[:size]...), count)...)
}

// mapLibraries replaces the list of files with one of libraries that all have one base name.
func (e *coreEditor) mapLibraries(count uint64) {
	const page, noteFiles = 4096, 0x46494c45
	list := encoded(count, uint64(page))
	var paths []string
	for i := range count {
		start := 1<<32 + 2*page*i
		list, paths = append(list, encoded(start, start+page, uint64(0))...), append(paths, fmt.Sprintf("/%d/lib.so\x00", i))
		e.segments = append(e.segments, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: start, Memsz: page})
	}
	names := strings.Join(paths, "")
	list = append(list, names+"\x00\x00\x00"[:-len(names)&3]...)
	e.notes = slices.Concat(e.notes, noteHeader(noteFiles, uint32(len(list))), list)
}

// files writes the count of segments as the kernel does past 65,534: in a section header.
func (e *coreEditor) files() []intake.File {
	end := uint64(len(e.data))
	e.segments[0].Off, e.segments[0].Filesz = end+64+56*uint64(len(e.segments)), uint64(len(e.notes))
	data := slices.Concat(e.data, encoded(elf.Section64{Info: uint32(len(e.segments))}, e.segments), e.notes)
	copy(data[32:], encoded(end+64, end, uint32(0), []uint16{64, 56, 0xffff, 64, 1, 0}))
	return append([]intake.File{file("core", data)}, e.others...)
}

func reportOn(t *testing.T, files ...intake.File) (r *report.Report) {
	capped(t.Name(), func() {
		s := analysis.NewSession(analysis.Options{})
		added, err := s.Add(t.Context(), files)
		must(t, err)
		if r, err = s.Report(t.Context(), analysis.Lines); err != nil {
			t.Fatal(err, added.Refused)
		}
	})
	return r
}

func TestManyThreads(t *testing.T) {
	e := editCore(t, "segfault")
	e.copyThread(100_000)
	r := reportOn(t, e.files()...)
	if groups := r.Groups(); len(r.Threads) != 100_001 || len(groups) != 1 || len(r.Threads[0].Frames) < 3 {
		t.Errorf("%d threads with %d different stacks", len(r.Threads), len(groups))
	}
}

func TestManyMappings(t *testing.T) {
	e := editCore(t, "segfault")
	e.mapLibraries(70_000)
	capped(t.Name(), func() {
		if got := throughEngine(t, e.files()...); got.report == nil || len(got.report.Modules) < 70_000 {
			t.Errorf("modules are missing: %s", got.messages)
		}
	})
}

func TestThreadsShareTheLimitOnFrames(t *testing.T) {
	const limit, least, copies = 2 << 20, 16, 1000
	e := editCore(t, "deep-overflow")
	e.copyThread(copies)
	threads := reportOn(t, e.files()...).Threads
	whole := limit / len(threads[0].Frames)
	for i, thread := range threads {
		if cut := thread.End == report.EndFrameLimit; cut != (i >= whole) || len(thread.Frames) < least || i > whole && len(thread.Frames) > 2*least {
			t.Fatalf("thread %d, of which %d fit, has %d frames and ends with %q", i, whole, len(thread.Frames), thread.End)
		}
	}
}

func TestLimitsOnText(t *testing.T) {
	const gdb = "#0  f () at a.c:1\n#1  0x1 in %s at a.c:2\n"
	for name, c := range map[string]struct {
		limit int
		text  func(n int) string
		// within tells whether the text was read in full.
		within func(outcome) bool
	}{
		"mangled name": {
			16 << 10, func(n int) string { return fmt.Sprintf(gdb, "_Z1f"+strings.Repeat("i", n-4)+" ()") },
			func(o outcome) bool { return strings.HasPrefix(o.report.Threads[0].Frames[1].Function, "f") },
		},
		"lines of text": {
			8 << 20, func(n int) string { return fmt.Sprintf(gdb, "g ()") + strings.Repeat("\n", n-3) + "end" },
			func(o outcome) bool { return o.report != nil },
		},
		"levels of JSON": {
			256, func(n int) string {
				return `{"format":1,"threads":[{}],"x":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + "}"
			},
			func(o outcome) bool { return !strings.Contains(o.messages, "past the limit") },
		},
	} {
		for _, n := range []int{c.limit, c.limit + 1} {
			if got := throughEngine(t, file("text", []byte(c.text(n)))); c.within(got) != (n == c.limit) {
				t.Errorf("%s at %d: %s", name, n, got.messages)
			}
		}
	}
}
