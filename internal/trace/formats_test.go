package trace

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

func tracesOf(t *testing.T, text string) []*Trace {
	t.Helper()
	result, err := Parse(t.Context(), text, context.Cause)
	if err != nil {
		t.Fatal(err)
	}
	return result.Traces
}

func textOf(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// outline writes a line for each trace and each stack. A crashed stack has a star, an inlined call a plus
// and a guess a question mark. A frame is its function, then its line, or else its module and offset.
func outline(traces []*Trace) string {
	var b strings.Builder
	for _, trace := range traces {
		b.WriteString(trace.Tool)
		if f := trace.Fault; f != nil {
			b.WriteString(" " + f.Name)
			if f.Address != nil {
				b.WriteString("@" + f.Address.String())
			}
		}
		for _, f := range trace.Findings {
			b.WriteString(", " + f.Kind)
		}
		for _, thread := range trace.Threads {
			b.WriteString("\n" + markIf(thread.Crashed, "*") + "[" + thread.Label + "]")
			for _, f := range thread.Frames {
				b.WriteString(" " + markIf(f.Inline, "+") + markIf(f.Trust.Guessed(), "?") + f.Function)
				switch {
				case f.File != "":
					fmt.Fprintf(&b, "@%s:%d", filepath.Base(f.File), f.Line)
				case f.Offset != 0:
					fmt.Fprintf(&b, "@%s+%v", f.Module, f.Offset)
				case f.Module != "":
					b.WriteString("@" + f.Module)
				}
			}
			b.WriteString(";")
		}
		b.WriteString("\n")
	}
	return b.String()
}

// calls spells frames as outline does, taking each line from the comment that marks it in the program.
// A frame is "function", or "function=mark" where the two differ.
func calls(t *testing.T, program, frames string) string {
	t.Helper()
	source := textOf(t, "testdata/programs", program)
	var out []string
	for frame := range strings.FieldsSeq(frames) {
		function, mark, ok := strings.Cut(frame, "=")
		if !ok {
			mark = strings.TrimPrefix(function, "+")
		}
		before, _, ok := strings.Cut(source, "// "+mark+"\n")
		if !ok {
			t.Fatalf("%s has no mark %q", program, mark)
		}
		out = append(out, fmt.Sprintf("%s@%s:%d", function, program, strings.Count(before, "\n")+1))
	}
	return strings.Join(out, " ")
}

func TestFixturesSayWhatTheirProgramsDid(t *testing.T) {
	c := func(frames string) string { return calls(t, "shop.c", frames) }
	read := c("+price total checkout main")
	golang := func(frames string) string { return calls(t, "shop.go", frames) }
	apple := []string{"Apple SIGSEGV@0x8\n*[thread 1] +price@shop.c:12 -[Cart total:]@shop.c:15 @Corner Shop+0x3f80;\n" +
		"[thread 0] mach_msg2_trap@libsystem_kernel.dylib+0xf14;\n[thread 2];\n"}
	// Each part must be there, in this order.
	for name, parts := range map[string][]string{
		"asan-gcc": {"AddressSanitizer, heap-use-after-free", "*[read by thread T0] " + read,
			"[freed by thread T0] __interceptor_free", c("empty"), "[previously allocated by thread T0]", c("fill")},
		"asan-bare":      {"*[read by thread T0] @shop+0x", "[freed by thread T0] @shop+0x", "[previously allocated by thread T0] @shop+0x"},
		"asan-null":      {"AddressSanitizer SIGSEGV@0x0\n*[read] " + read},
		"lsan":           {"LeakSanitizer, memory leak\n*[direct leak] __interceptor_malloc", c("fill")},
		"ubsan":          {"UndefinedBehaviorSanitizer, undefined behavior\n*[] " + c("checkout=overflow main")},
		"ubsan-bare":     {"UndefinedBehaviorSanitizer, undefined behavior\n*[] " + c("=overflow") + ";"},
		"lldb":           {"lldb SIGSEGV@0x0\n*[] " + read, " _start@shop;"},
		"eu-stack":       {"eu-stack\n*[] " + read, " _start@shop+0x"},
		"eu-stack-plain": {"eu-stack\n*[] total checkout main __libc_start_call_main __libc_start_main _start;"},
		"glibc":          {"glibc\n*[] dump@shop+0x", " checkout@shop+0x", " main@shop+0x", " @libc.so.6+0x", " _start@shop+0x"},
		"valgrind":       {"Valgrind, invalid read", "*[invalid read] " + read + ";\n[freed] free@vgpreload", c("empty"), "[allocated] malloc", c("fill")},
		"valgrind-null":  {"*[invalid read] " + read, "Valgrind SIGSEGV@0x0\n*[fatal signal] " + read + ";"},
		"tsan": {"ThreadSanitizer, data race\n*[write by main thread] " + c("sell checkout=race main"),
			"[previous write by thread T1] " + c("sell") + ";", "[thread T1 created by main thread] pthread_create@shop+", c("checkout=create main")},
		"go-panic": {"Go, Go panic\n*[goroutine 1] " + golang("main.(*cart).total=panic main.main=main") + ";",
			golang("+main.wait=wait main.main=go") + ";"},
		"go-null":    {"Go SIGSEGV@0x0, Go panic\n*[goroutine 1] panic@", golang("main.(*cart).total=total main.main=main"), golang("main.wait=wait")},
		"rust":       {"Rust, Rust panic\n*[] ", calls(t, "shop.rs", "shop::total=total shop::main=main")},
		"rust-full":  {"*[] +std::backtrace_rs::backtrace::libunwind::trace@", " " + calls(t, "shop.rs", "shop::total=total shop::main=main"), " _start"},
		"node-throw": {"Node.js, JavaScript exception\n*[JavaScript] " + calls(t, "shop.js", "total checkout"), " @run_main_module:"},
		"node-abort": {"*[native] @node v8::", "@node;\n[JavaScript] " + calls(t, "shop.js", "total=abort checkout")},
		"jvm": {"JVM SIGSEGV@0x0\n*[] Unsafe_PutInt@libjvm.so+0x", " sun.misc.Unsafe.putInt Shop.total Shop.main StubRoutines::call_stub JavaCalls",
			" ThreadJavaMain@libjli.so+0x", "[Java frames] jdk.internal.misc.Unsafe.putInt", "Shop.main"},
		"kernel":       {"Linux kernel, null pointer\n*[] total@shop ?__die_body checkout@shop do_syscall_64 entry_SYSCALL_64_after_hwframe;"},
		"kernel-old":   {"Linux kernel, kernel oops\n*[] total@shop checkout@shop ?do_one_initcall system_call_fastpath;"},
		"kernel-arm64": {"Linux kernel, null pointer\n*[] total@shop checkout@shop el0t_64_sync;"},
		"systemd": {"systemd-coredump SIGSEGV\n*[] shop::total(int*)@shop+0x1201 @shop+0x1404 __libc_start_call_main@libc.so.6+0x2724a ;\n" +
			"[] __poll@libc.so.6+0xfc26f;\nsystemd-coredump\n*[] raise@libc.so.6 main@till;"},
		"apple":     apple,
		"apple-ips": apple,
	} {
		t.Run(name, func(t *testing.T) {
			text := textOf(t, "testdata", name+".txt")
			traces := tracesOf(t, text)
			if want := 1 + strings.Count("systemd;valgrind-null;", name+";"); len(traces) != want {
				t.Errorf("%d traces, want %d", len(traces), want)
			}
			rest := outline(traces)
			for _, part := range parts {
				var ok bool
				if _, rest, ok = strings.Cut(rest, part); !ok {
					t.Fatalf("no %q in its place in\n%s", part, outline(traces))
				}
			}
			checkSecretStaysPrivate(t, traces, strings.Contains(text, "hunter2"))
		})
	}
}

// checkSecretStaysPrivate looks for the programs' secret in the fields that links hold by default.
func checkSecretStaysPrivate(t *testing.T, traces []*Trace, printed bool) {
	t.Helper()
	if all, _ := json.Marshal(traces); printed && !strings.Contains(string(all), "hunter2") {
		t.Error("the message, value or name was lost")
	}
	for _, trace := range traces {
		trace.Command = ""
		for i := range trace.Findings {
			trace.Findings[i].Text = ""
		}
		for i := range trace.Threads {
			trace.Threads[i].Name = ""
			for j := range trace.Threads[i].Frames {
				trace.Threads[i].Frames[j].Args = nil
			}
		}
	}
	if public, _ := json.Marshal(traces); strings.Contains(string(public), "hunter2") {
		t.Errorf("the secret is in %s", public)
	}
}

func TestFormatsAsPasted(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"thread 'hunter2' panicked at 'hunter2', src/a.rs:2:5\nnote: run with `RUST_BACKTRACE=1`", "Rust, Rust panic\n*[] @a.rs:2;"},
		{"stack backtrace:\n0: a::inner\nat a.rs:1\na::outer\nat a.rs:2\n1: _$LT$T$u20$as$u20$U$GT$::f::h0123456789abcdef\n2: <unknown>",
			"Rust\n[] +a::inner@a.rs:1 a::outer@a.rs:2 <T as U>::f ;"},
		{"goroutine 5 [select labels:{\"k\": \"hunter2\"}]:\nmain.f(0x1, 0x\n    /src/a.go:3 +0\nexample.org/cut/sho\n    /src/b.go:4\nnon-Go function\n    pc=0x7f00",
			"Go\n[goroutine 5] main.f@a.go:3 example.org/cut/sho@b.go:4 ;"},
		{"fatal error: stack overflow\n\nruntime stack:\nruntime.throw({0x1})\n\t/a.go:1\n\ngoroutine 1 [running]:\nmain.f()\n\t/b.go:2\n\ngoroutine 1 [running]:\nmain.g()\n\t/b.go:3",
			"Go, stack overflow\n*[goroutine 1] main.f@b.go:2;\n[runtime stack] runtime.throw@a.go:1;\nGo\n[goroutine 1] main.g@b.go:3;"},
		{"* thread #1, queue = 'hunter2', stop reason = EXC_BAD_ACCESS (code=1, address=0x8)\n* frame #0: 0x10 a`f(s=\"hunter2) at x:1, t=(\", n=1) at a.c:1 [opt]\n" +
			"frame #1: 0x20 a`___lldb_unnamed_symbol7$$a + 4\nframe #2: 0x30\n(lldb) f 0\nframe #0: 0x10 a`f(n=1) at a.c:1\na`f:",
			"lldb EXC_BAD_ACCESS@0x8\n*[] f@a.c:1 @a ;"},
		{"#0 0x10 in f(int, char) const /my src/a.cc:1\n#1 0x20 in g /a.cc:2\n#2 0x20 in g /a.cc:2\n#3 0x30  (<unknown module>)",
			"sanitizers\n*[] f(int, char) const@a.cc:1 g@a.cc:2 g@a.cc:2 ;"},
		{"==7==ERROR: AddressSanitizer: stack-overflow on address 0x7ffe\n#0 0x10 in f /a.c:1\n\nThread T2 (hunter2) created by T0 here:\n#0 0x20 in g /a.c:2",
			"AddressSanitizer, stack overflow\n*[] f@a.c:1;\n[thread T2 created by thread T0] g@a.c:2;"},
		{"*** Error in `./a': free(): invalid pointer: 0x10 ***\n======= Backtrace: =========\n/lib/libc.so.6(cfree+0x4c)\n[0x7f10]\n./a[0x400123]\n" +
			"======= Memory map: ========\n00400000-00401000 r-xp 00000000 08:01 12 /bin/a", "glibc\n*[] cfree@libc.so.6 @a+0x123;"},
		{"==== JS stack trace ====\n    0: ExitFrame [pc: 0x14]\nSecurity context: 0x0d <JSObject>\n    1: f [0x42] [/a.js:~7] [pc=0x26](this=0x04 <String: hunter2>)\n\n" +
			"FATAL ERROR: JavaScript heap out of memory\n 1: node::Abort() [node hunter2]\n 2: 0x12b717c [node hunter2]",
			"Node.js, out of memory\n*[native] node::Abort()@node @node;\n[JavaScript] f@a.js:7;"},
		{"#0 0x10 in f /a.c:1\n#1 0x20 in g /b.c\nlogin hunter2", "sanitizers\n*[] f@a.c:1 g@b.c:0;"},
		{"Stack trace of thread 1:\n#0  0x10 f (a + 0x10)\n#1  0x20 g\nlogin hunter2", "systemd-coredump\n*[] f@a+0x10 g;"},
		{"[ 1.000001] ==7== Invalid write of size 1\n[ 1.000002] ==7==    at 0x10: f(int)\n[ 1.000003] ==7== const (a.c:1)", "Valgrind, invalid write\n*[invalid write] f(int) const@a.c:1;"},
		{"40 bytes in 1 blocks are definitely lost in loss record 1 of 1\nat 0x48: malloc (a.c:1)\nby 0x10: ??? (in /bin/a)\nby 0x20: ???",
			"Valgrind, memory leak\n*[memory leak] malloc@a.c:1 @a ;"},
		{"SIGBUS (0x7) at pc=0x7f10, pid=1, tid=2\n\nProblematic frame:\nJ 12 c2 a.B.f(I)V (9 bytes) @ 0x7f10 [0x7f00+0x10]\n\nFailed to write core dump.",
			"JVM SIGBUS\n*[] a.B.f;"},
		{"Native frames: (A=aot compiled Java code)\nA 7  a.B.f(I)V (9 bytes) @ 0x7f10 [0x7f00+0x10]\nj  a.B.main()V+0\n\nA crash, as you see", "JVM\n*[] a.B.f a.B.main;"},
	} {
		traces := tracesOf(t, c.text)
		if diff := cmp.Diff(c.want+"\n", outline(traces)); diff != "" {
			t.Errorf("%s\n%s", c.text, diff)
		}
		checkSecretStaysPrivate(t, traces, false)
	}
}

func TestHeadingsAloneAreNoTrace(t *testing.T) {
	text := "fatal error: a.h: No such file\npanic: no\nTypeError: x\nBUG: it is slow\nInvalid read of the manual\nThread 2:\n1: open it\n2: wait\nat 10:30:15\n"
	if result, err := Parse(t.Context(), text, context.Cause); err == nil {
		t.Errorf("found %s", outline(result.Traces))
	}
}

func sampleText(t *testing.T, name string) string {
	t.Helper()
	return textOf(t, crashtest.Sample(t, "text/"+name))
}

// markIf returns a mark for an outline, or nothing.
func markIf(set bool, mark string) string {
	if set {
		return mark
	}
	return ""
}

func TestGoSampleIsWhatAnotherParserRead(t *testing.T) {
	type call struct {
		Func, File string
		Line       int
	}
	var want struct {
		Goroutines []struct {
			ID, Wait  int64
			State     string
			Stack     []call
			CreatedBy *call
		}
	}
	if err := json.Unmarshal([]byte(sampleText(t, "go-waits.expected.json")), &want); err != nil {
		t.Fatal(err)
	}
	threads := tracesOf(t, sampleText(t, "go-waits.txt"))[0].Threads
	if len(threads) != len(want.Goroutines) {
		t.Fatalf("%d goroutines, want %d", len(threads), len(want.Goroutines))
	}
	for i, g := range want.Goroutines {
		if g.CreatedBy != nil {
			g.Stack = append(g.Stack, *g.CreatedBy)
		}
		if g.Wait > 0 {
			g.State += fmt.Sprintf(", %d minutes", g.Wait/60e9)
		}
		var got []call
		for _, f := range threads[i].Frames {
			got = append(got, call{f.Function, f.File, f.Line})
		}
		if diff := cmp.Diff(g.Stack, got); diff != "" || threads[i].ID != g.ID || threads[i].State != g.State {
			t.Errorf("goroutine %d [%s] is %d [%s]\n%s", g.ID, g.State, threads[i].ID, threads[i].State, diff)
		}
	}
}

// Each frame, spelt as its tool does, must use up one of the sample's lines that a plain pattern picks out.
func TestSamplesFrameByFrame(t *testing.T) {
	apple := func(f report.Frame) []string {
		return []string{f.Module, f.PC.Padded(16), fmt.Sprintf(" + %d", f.Offset)}
	}
	sanitizer := func(f report.Frame) []string {
		parts := []string{f.Function + " ", fmt.Sprintf("%s+%v)", f.Module, f.Offset)}
		if f.File != "" {
			parts = append(parts, fmt.Sprintf(" %s %s:%d (", f.Function, f.File, f.Line))
		}
		return parts
	}
	golang := func(f report.Frame) []string {
		return []string{f.Function, fmt.Sprintf("\t%s:%d", f.File, f.Line)}
	}
	for name, c := range map[string]struct {
		frame, stack string
		spell        func(report.Frame) []string
		stacks       []int
	}{
		"apple-spaces":     {`(?m)^\d+ .* 0x.*`, `(?m)^Thread \d+( Crashed)?:`, apple, nil},
		"apple-threads":    {`(?m)^\d+ .* 0x.*`, `(?m)^Thread \d+( Crashed)?:`, apple, nil},
		"asan-ci-log":      {` #\d+ .*`, ` #0 `, sanitizer, nil},
		"tsan-interleaved": {` #\d+ .*`, ` #0 `, sanitizer, []int{6, 3}},
		"go-cgo":           {`.*\n\t.*`, `(?m)^goroutine `, golang, nil},
		"go-elided":        {`.*\n\t.*`, `(?m)^goroutine `, golang, nil},
	} {
		t.Run(name, func(t *testing.T) {
			text := sampleText(t, name+".txt")
			lines := regexp.MustCompile(c.frame).FindAllString(text, -1)
			if c.stacks == nil {
				c.stacks = []int{len(regexp.MustCompile(c.stack).FindAllString(text, -1))}
			}
			var stacks []int
			for _, trace := range tracesOf(t, text) {
				stacks = append(stacks, len(trace.Threads))
				for _, thread := range trace.Threads {
					for n, f := range thread.Frames {
						parts := c.spell(f)
						if c.stack == ` #0 ` {
							parts = append(parts, fmt.Sprintf(" #%d ", n))
						}
						i := slices.IndexFunc(lines, func(line string) bool {
							return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
						})
						if i < 0 {
							t.Fatalf("no line has %q", parts)
						}
						lines = slices.Delete(lines, i, i+1)
					}
				}
			}
			if len(lines) > 0 || !slices.Equal(stacks, c.stacks) {
				t.Errorf("stacks %v, want %v; frames missed: %q", stacks, c.stacks, lines)
			}
		})
	}
}

func fixtureTexts(t *testing.T) (texts []string) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no fixtures", err)
	}
	for _, path := range paths {
		texts = append(texts, textOf(t, path))
	}
	return texts
}

func TestTwoFormatsInOnePaste(t *testing.T) {
	texts := fixtureTexts(t)
	for _, first := range texts {
		for _, second := range texts {
			a, b := tracesOf(t, first), tracesOf(t, second)
			if a[0].Tool == b[0].Tool {
				continue
			}
			if diff := cmp.Diff(outline(a)+outline(b), outline(tracesOf(t, first+"\nand then\n\n"+second))); diff != "" {
				t.Errorf("%s, then %s:\n%s", a[0].Tool, b[0].Tool, diff)
			}
		}
	}
}

// The host gets a turn after a fixed amount of work, so its turns count that work.
func TestRepeatingAnyLineTakesLinearWork(t *testing.T) {
	const repeats, mostVisits = 500, 32
	for _, text := range fixtureTexts(t) {
		lines := strings.SplitAfter(text, "\n")
		for _, line := range lines[:min(len(lines), 30)] {
			work := 0
			_, _ = Parse(t.Context(), strings.Repeat(line, repeats), func(context.Context) error {
				work += linesPerPause
				return nil
			})
			if work > repeats*mostVisits {
				t.Errorf("%d steps for %d lines of %q", work, repeats, line)
			}
		}
	}
}

func TestRarerSpellings(t *testing.T) {
	const goroutine = "\n\ngoroutine 1 [running]:\nmain.f()\n\t/a.go:5 +0x1d\n"
	lldb := func(n int) string { return fmt.Sprintf("thread #%d\nframe #0: 0x1 a`f%[1]d\nframe #1: 0x2 a`g\n", n) }
	for _, c := range []struct{ text, want string }{
		{"fatal error: fault\n[signal SIGSEGV: segmentation violation code=0x80 addr=0x0 pc=0x46]" + goroutine, "Go SIGSEGV, Go fatal error\n*[goroutine 1] main.f@a.go:5;"},
		{"SIGSEGV: segmentation violation\nPC=0x46 m=0 sigcode=0 addr=0x3e8" + goroutine, "Go SIGSEGV\n*[goroutine 1] main.f@a.go:5;"},
		{"SIGSEGV: segmentation violation\nPC=0x46 m=0 sigcode=1 addr=0x8" + goroutine, "Go SIGSEGV@0x8\n*[goroutine 1] main.f@a.go:5;"},
		{goroutine + "[originating from goroutine 7]:\nmain.g(...)\n\t/a.go:9 +0x1\n", "Go\n[goroutine 1] main.f@a.go:5;\n[ancestor goroutine 7] main.g@a.go:9;"},
		{"* thread #1\n  * frame #0: f + 348\n    frame #1: g + 12\n", "lldb\n[] f g;"},
		{"[ 8.1] Call Trace:\n[ 8.1] send (a.h:1 (discriminator 1) b.c:2 (discriminator 3)) kvm\n[ 8.1] ? lock (c.c:4)\n[ 8.1] entry (??:?)\n[ 8.1] see this (a.c:1) and that\n",
			"Linux kernel\n*[] send@b.c:2 ?lock@c.c:4 entry;"},
		{"Call Trace:\n[c992fb80] [c16651c0] f+0x80/0xac (unreliable)\n[c992fba0] [c04e0420] g+0xdc/0x504 [m]\n", "Linux kernel\n*[] f g@m;"},
		{"Call Trace:\n [<ffffffffc02a001a>] 0xffffffffc02a001a\n [<ffffffffc02a103f>] f+0x17f/0x270\n", "Linux kernel\n*[]  f;"},
		{"    #0 0x10 in main C:\\a b/x.cpp:5\n", "sanitizers\n*[] main@x.cpp:5;"},
		{lldb(2) + "(lldb) bt all\n" + lldb(1) + lldb(2), "lldb\n[] f2@a g@a;\nlldb\n[] f1@a g@a;\n[] f2@a g@a;"},
	} {
		if diff := cmp.Diff(c.want+"\n", outline(tracesOf(t, c.text))); diff != "" {
			t.Errorf("%s\n%s", c.text, diff)
		}
	}
}
