package pretty_test

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

const (
	gnuPrinters   = "/usr/share/gcc/python"
	libcxxHeaders = "/usr/include/c++/v1"
)

func cxx(name, compiler, flags string, arch crashtest.Arch) crashtest.Build {
	return crashtest.Build{Name: "containers-" + name, Language: crashtest.Containers, Compiler: compiler, Flags: "-g " + flags, Arch: arch}
}

func gnuBuild() crashtest.Build { return cxx("g++-O0", "g++", "-O0", crashtest.Native) }

func libcxxBuild(level string) crashtest.Build {
	return cxx("libc++"+level, "clang++", "-stdlib=libc++ "+level, crashtest.Native)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// opened is a crash with the locals of one function, and the arguments of crash as its line shows them.
type opened struct {
	crashtest.Crash
	session   *analysis.Session
	locals    map[string]report.Value
	arguments string
	frames    []report.Frame
}

func open(t *testing.T, b crashtest.Build, scenario, function string) opened {
	t.Helper()
	crashtest.Need(t, b.Tools()...)
	if strings.Contains(b.Flags, "libc++") {
		crashtest.Need(t, libcxxHeaders)
	}
	crash, err := b.Crash(t.Context(), scenario)
	check(t, err)
	o := opened{Crash: crash, session: analysis.NewSession(analysis.Options{}), locals: map[string]report.Value{}}
	for _, path := range crash.Files() {
		data, err := os.ReadFile(path)
		check(t, err)
		_, err = o.session.Add(t.Context(), []intake.File{{Name: path, Data: bytes.NewReader(data)}})
		check(t, err)
	}
	r, err := o.session.Report(t.Context(), analysis.Lines)
	check(t, err)
	o.frames = r.Threads[0].Frames
	for _, thread := range r.Threads {
		for i, frame := range thread.Frames {
			switch frame.Function {
			case "crash":
				arguments, _, err := o.session.Variables(t.Context(), thread.Number, i, analysis.Arguments)
				check(t, err)
				for _, argument := range arguments {
					o.arguments += argument.Name + "=" + argument.String() + ", "
				}
			case function:
				_, locals, err := o.session.Variables(t.Context(), thread.Number, i, analysis.AllValues)
				check(t, err)
				for _, local := range locals {
					o.locals[local.Name] = local
				}
			}
		}
	}
	return o
}

// gdbLocals returns what gdb, with libstdc++'s own printers, makes of the function sound, and its whole output.
func gdbLocals(t *testing.T, crash crashtest.Crash) (map[string]string, string) {
	t.Helper()
	crashtest.Need(t, crash.Debugger(), gnuPrinters)
	out, err := crash.GDB(t.Context(), "python import sys; sys.path.insert(0, '"+gnuPrinters+"'); import libstdcxx.v6; libstdcxx.v6.register_libstdcxx_printers(None)", "bt full 2")
	check(t, err)
	locals := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^ {8}(\w+) = (.*)$`).FindAllStringSubmatch(out, -1) {
		locals[m[1]] = m[2]
	}
	if len(locals) < 70 {
		t.Fatalf("gdb printed %d locals:\n%s", len(locals), out)
	}
	return locals, out
}

var heapAddress = regexp.MustCompile(`0x[0-9a-f]{6,}`)

// expect compares locals, whatever their addresses.
func (o opened) expect(t *testing.T, want map[string]string) {
	t.Helper()
	for name, text := range want {
		if got := o.locals[name].String(); heapAddress.ReplaceAllString(got, "ADDR") != heapAddress.ReplaceAllString(text, "ADDR") {
			t.Errorf("%s:\n got %.300s\nwant %.300s", name, got, text)
		}
	}
}

func TestLibstdcxxIsSpelledAsByGDB(t *testing.T) {
	for _, b := range []crashtest.Build{
		gnuBuild(),
		cxx("i386-O2", "g++", "-O2 -static", crashtest.I386),
		cxx("clang++-O2", "clang++", "-O2 -fstandalone-debug", crashtest.Native),
	} {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			o := open(t, b, "sound", "sound")
			want, out := gdbLocals(t, o.Crash)
			for name, text := range want {
				if got := o.locals[name].String(); got != text {
					t.Errorf("%s:\n got %.300s\nwant %.300s", name, got, text)
				}
			}
			if line := "crash (" + strings.TrimSuffix(o.arguments, ", ") + ")"; !strings.Contains(out, line) {
				t.Errorf("gdb has no %s, but %s", line, regexp.MustCompile(`#0 .*`).FindString(out))
			}
		})
	}
}

// gdb cannot print all of these builds, but the program sets the same values in all.
func TestOtherBuildsAreSpelledAlike(t *testing.T) {
	for _, b := range []crashtest.Build{libcxxBuild("-O0"), libcxxBuild("-O2"), cxx("declared-strings", "clang++", "-O0", crashtest.Native)} {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			o := open(t, b, "sound", "sound")
			want, _ := gdbLocals(t, open(t, gnuBuild(), "sound", "sound").Crash)
			if strings.Contains(b.Flags, "libc++") {
				for name, text := range want {
					want[name] = strings.NewReplacer("__cxx11::list", "list", "std::binary_", "std::__1::binary_").Replace(text)
				}
				delete(want, "inFlags")
			}
			o.expect(t, want)
		})
	}
}

func TestChildrenArePaged(t *testing.T) {
	o := open(t, gnuBuild(), "sound", "sound")
	for _, name := range []string{"many", "longLine", "longChain", "longSet"} {
		page, seen := o.locals[name], 0
		for {
			for _, child := range page.Children {
				if child.Text != fmt.Sprint(seen) {
					t.Fatalf("element %d of %s is %s", seen, name, child.Text)
				}
				seen++
			}
			if !page.More {
				break
			}
			var err error
			page, err = o.session.Expand(t.Context(), page.Live.Handle, analysis.Expansion{From: page.Live.Next})
			check(t, err)
		}
		if seen != 450 {
			t.Errorf("%s has %d elements, want 450", name, seen)
		}
	}
}

func TestDamageEndsInANote(t *testing.T) {
	for _, b := range []crashtest.Build{gnuBuild(), libcxxBuild("-O0")} {
		o := open(t, b, "damaged", "damaged")
		ends := map[string]string{
			"shortList": "{[0] = 1, [1] = 2, <error: its size does not match its elements>}",
			"loop":      "{[0] = 1, [1] = 2, <error: its links form a cycle>}",
			"treeLoop":  "{<error: its links do not agree>}",
		}
		for name, local := range o.locals {
			got := local.String()
			if end, walks := ends[name]; walks && !strings.HasSuffix(got, end) || !walks && name != "root" && !strings.HasPrefix(got, "<corrupt std::") {
				t.Errorf("%s: %s = %.300s", b.Name, name, got)
			}
		}
		if len(o.locals) != 17 {
			t.Errorf("%s has %d locals, want 17", b.Name, len(o.locals))
		}
	}
}

// expectDoubles checks a hash map from each number to its double, in any order.
func expectDoubles(t *testing.T, table report.Value, text string, shown int) {
	t.Helper()
	keys := map[int]bool{}
	for _, child := range table.Children {
		var key, double int
		if _, err := fmt.Sscanf(child.Name+child.Text, "[%d]%d", &key, &double); err != nil || double != 2*key {
			t.Errorf("%s = %s", child.Name, child.Text)
		}
		keys[key] = true
	}
	if table.Text != text || len(keys) != shown {
		t.Errorf("got %q and %d keys, want %q and %d", table.Text, len(keys), text, shown)
	}
}

// The spellings are rust-gdb's, which only works with the compiler that it came with.
func TestRust(t *testing.T) {
	b := crashtest.Build{Name: "containers-rust", Language: crashtest.RustContainers, Compiler: "rustc", Flags: "-g"}
	o := open(t, b, "sound", "containers::main")
	o.expect(t, map[string]string{
		"point": "containers::Point {x: 1, y: -2}", "pair": "containers::Pair (3, 4.5)", "unit": "containers::Unit",
		"nothing": "()", "tuple": `(1, true, 120 'x', "t")`, "colour": "containers::Colour::Green",
		"dot": "containers::Shape::Dot", "circle": "containers::Shape::Circle(7)", "rect": "containers::Shape::Rect{w: 2, h: 3}",
		"none":      "core::option::Option<alloc::string::String>::None",
		"some_text": `core::option::Option<alloc::string::String>::Some("yes")`,
		"result":    "core::result::Result<u8, i64>::Err(-1)",
		"bytes":     "[104, 105]", "zeros": "[0 <repeats 20 times>]", "text": `"héllo \"you\"\n"`,
		"slice": "&[i32](size=2) = {2, 3}", "string": `"owned"`, "no_string": `""`, "no_vector": "Vec(size=0)",
		"points":      "Vec(size=1) = {containers::Point {x: 3, y: 4}}",
		"boxed_slice": "alloc::boxed::Box<[i32], alloc::alloc::Global> [8, 9]",
		"counted":     "Rc(strong=1, weak=0) = {value = 6, strong = 1, weak = 0}",
		"ring":        "VecDeque(size=3) = {1, 2, 3}",
		"map":         `HashMap(size=1) = {["k"] = 1}`, "no_map": "HashMap(size=0)", "set": "HashSet(size=1) = {4}",
		"twice_counted": "Rc(strong=1, weak=0) = {value = Rc(strong=1, weak=0) = {value = 7, strong = 1, weak = 0}, strong = 1, weak = 0}",
	})
	// The first two of its twenty pointers use up the members that a graph may have.
	if graph := o.locals["graph"].String(); strings.Count(graph, "Vec(size=150)") != 2 || strings.Count(graph, "weak=0) = {...}") != 18 {
		t.Errorf("graph = %s", graph)
	}
	expectDoubles(t, o.locals["big_map"], "HashMap(size=40) = ", 40)
}

func TestGo(t *testing.T) {
	o := open(t, crashtest.Build{Name: "containers-go", Language: crashtest.GoContainers, Compiler: "go"}, "sound", "main.main")
	o.expect(t, map[string]string{
		"text": `"héllo"`, "noText": `""`, "named": `"tag"`,
		"numbers": "[]int = {1, 2, 3}", "noNumbers": "[]int(nil)", "words": `[]string = {"a", "b"}`,
		"number": "(int) 42", "boxed": "(main.point) {x = 1, y = 2}", "pointer": "(*main.point) ADDR", "nothing": "nil",
		"err": "(*errors.errorString) ADDR", "noErr": "nil",
		"table": `map[string]int = {["k"] = 1}`, "noTable": "map[int]int(nil)",
	})
	expectDoubles(t, o.locals["big"], "map[int]int = ", 100)
}

func TestRawFieldsOfAReference(t *testing.T) {
	o := open(t, gnuBuild(), "sound", "sound")
	frame := slices.IndexFunc(o.frames, func(f report.Frame) bool { return f.Function == "crash" })
	arguments, _, err := o.session.Variables(t.Context(), 1, frame, analysis.AllValues)
	check(t, err)
	raw, err := o.session.Expand(t.Context(), arguments[1].Live.Handle, analysis.Expansion{Raw: true})
	if err != nil || !strings.Contains(raw.String(), "_M_start") {
		t.Errorf("%s, %v", raw, err)
	}
}
