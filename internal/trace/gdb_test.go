package trace

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/report"
)

func TestGDBAsPasted(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{textOf(t, "testdata/gdb.txt"), "gdb SIGSEGV\n*[] +price@shop.cc:12 shop::total<std::pair<int, long> >@shop.cc:20 (anonymous namespace)::checkout@shop.cc:31 " +
			"<signal handler called> std::function<void (int)>::operator()(int) const@libshop.so ;\n[] poll@libc.so.6 shop::wait(int)@libshop.so;"},
		{"#0  0x10 in f(int)\n    () from /a.so\n---Type <return> to continue, or q <return> to quit---#1  0x20 in g (\n    a=1,\n" +
			"--Type <RET> for more, q to quit, c to continue without paging--c\n    b=2)\n    at b.c:2\nfrom here on, hunter2", "gdb\n[] f(int)@a.so g@b.c:2;"},
		{"#0  f () at a.c:1\n(gdb) bt\n#0  f () at a.c:1\n#1  0x20 in g () at a.c:2\n(gdb) up\n#1  0x20 in g () at a.c:2\n(gdb) thread apply all bt\n\n" +
			"Thread 1 (process 7):\n#0  f () at a.c:1\n#1  0x20 in g () at a.c:2", "gdb\n[] f@a.c:1 g@a.c:2;"},
		{"Program terminated with signal 6, Aborted.\n#0  0x10 in f ()\n...\n#9  0x20 in g (s=0x1 \"hunter2\n#10 0x30 in\nhunter2 was it", "gdb SIGABRT\n*[] f g ;"},
		{"#0  0x10 in a.so+0x8 () from /a.so\n#1  0x20 in main (...) at a.c:3 [scan]", "gdb\n[] @a.so+0x8 ?main@a.c:3;"},
		{"Program received signal SIGSEGV, Segmentation fault.\n#0  0x10 in f ()\nProgram received signal SIGBUS, Bus error.\n#0  0x20 in g ()",
			"gdb SIGSEGV\n*[] f;\ngdb SIGBUS\n*[] g;"},
		{"#0  0x10 in  () at /lib/a.so.6\n#1  0x20 in A::f(int) ()\n    at /lib/b.so\n#2  0x30 in  ()\n#3  0x40 in main ()", "gdb\n[] @a.so.6 A::f(int)@b.so  main;"},
		{"#0  f (n=1) at a.c:3 crashes here\n#1  0x20 in g () at a.c:9", "gdb\n[] f@a.c:3 g@a.c:9;"},
		{"#0  0x10 in f ()\n#3  0x40 in <emit> ()\n    #1  0x20 in g ()\n    #2  0x30 in h ()\n#4  0x50 in main ()", "gdb\n[] f g h <emit> main;"},
		{"Thread 2 (process 7 thread 0x2):\n#0  0x10 in f ()\nThread 1 (process 7 thread 0x1):\n#0  0x10 in f ()", "gdb\n[] f;\n[] f;"},
		{"#0  f (n=1) at /src/a\n#1  0x20 in g () at a.c:9", "gdb\n[] f g@a.c:9;"},
	} {
		if diff := cmp.Diff(c.want+"\n", outline(tracesOf(t, c.text))); diff != "" {
			t.Errorf("%s\n%s", c.text, diff)
		}
	}
}

func TestGDBThreadsChosenOneByOne(t *testing.T) {
	const top, rest = "#0  0x10 in poll ()\n", "#1  0x20 in wait () at a.c:9\n"
	chosen := func(n string) string {
		return "(gdb) thread " + n + "\n[Switching to thread " + n + " (Thread 0x7f (LWP 1" + n + "))]\n" + top + "(gdb) bt\n" + top + rest
	}
	text := "Program received signal SIGSEGV, Segmentation fault.\n#0  0x30 in f ()\n(More stack frames follow...)\n" + chosen("2") + chosen("3")
	var got []string
	for _, thread := range tracesOf(t, text)[0].Threads {
		got = append(got, fmt.Sprint(thread.Number, thread.ID, thread.Crashed, len(thread.Frames), thread.End == report.EndFrameLimit))
	}
	if diff := cmp.Diff([]string{"1 0 true 1 true", "2 12 false 2 false", "3 13 false 2 false"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRepeatedSamplesInventNoThreads(t *testing.T) {
	sample := func(busy string) string {
		return "Thread 3 (LWP 13):\n#0  0x10 in poll ()\nThread 2 (LWP 12):\n#0  0x20 in " + busy + " ()\nThread 1 (LWP 11):\n#0  0x30 in pause ()\n"
	}
	var got []string
	for _, thread := range tracesOf(t, sample("a")+sample("a")+sample("b")+sample("a"))[0].Threads {
		got = append(got, fmt.Sprintf("%d (%s) %s", thread.Number, thread.Identity(), thread.Frames[0].Function))
	}
	want := []string{"1 (LWP 11) pause", "2 (LWP 12) a", "3 (LWP 13) poll", "4 (sample 3 of thread 2, LWP 12) b", "5 (sample 4 of thread 2, LWP 12) a"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestGDBLocalsAreAbsentOnlyIfTheTextSaysSo(t *testing.T) {
	var out strings.Builder
	err := tracesOf(t, "#0  f (n=1) at a.c:1\n#1  0x20 in g () at a.c:2\nNo locals.\n")[0].WriteText(&out, true)
	if err != nil || strings.Count(out.String(), "No locals.") != 1 {
		t.Error(out.String(), err)
	}
}

func TestGDBKeepsAnExceptionsText(t *testing.T) {
	const rest = "terminate called after throwing an instance of 'E'\n  what():  no\n\nProgram received signal SIGABRT, Aborted.\n#0  0x10 in f ()"
	for _, text := range []string{rest, "Starting program: /a\n" + rest} {
		if got := tracesOf(t, text)[0].AbortMessage; !strings.HasSuffix(got, "'E', what(): no") {
			t.Error(got)
		}
	}
}

func TestValuesHaveALimit(t *testing.T) {
	_, err := Parse(t.Context(), "#0  f () at a.c:1\nx = {"+strings.Repeat(",", maxValues), context.Cause)
	if err == nil || !strings.Contains(err.Error(), "values") {
		t.Error(err)
	}
}

// shape writes a value with its structure made plain.
func shape(v report.Value) string {
	text := v.Name + "‹" + v.Text
	for _, child := range v.Children {
		text += shape(child)
	}
	return text + markIf(v.Repeats > 0, "×") + markIf(v.More, "…") + "›"
}

func TestGDBValuesBecomeTrees(t *testing.T) {
	for text, want := range map[string]string{
		`{a = 1, b = {2, 0 <repeats 30 times>, 3...}}`:                    `‹a‹1›b‹‹2›‹0×›‹3›…››`,
		`{s = "a, }", '\000' <repeats 12 times>, "b", c = 44 ','}`:        `‹s‹"a, }", '\000' <repeats 12 times>, "b"›c‹44 ','››`,
		`{<B<x, y>> = {<No data fields>}, static n = 1, {u = 1}}`:         `‹<B<x, y>>‹‹<No data fields>››static n‹1›‹u‹1›››`,
		`std::vector of length 2, capacity 2 = {"a", "b"}`:                `‹std::vector of length 2, capacity 2 = ‹"a"›‹"b"››`,
		`std::map with 1 element = {["k, "] = {x = {...}}}`:               `‹std::map with 1 element = ["k, "]‹x‹{...}›››`,
		`{f = {int (int, int)} 0x1 <operator<(a, b)>, r = @0x2: {y = 1}}`: `‹f‹{int (int, int)} 0x1 <operator<(a, b)>›r‹@0x2: y‹1›››`,
		`{b = "\210", <incomplete sequence \342>, n = 1}`:                 `‹b‹"\210", <incomplete sequence \342>›n‹1››`,
		`a::P {x: 1, y: 2}`: `‹a::P x‹1›y‹2››`,
	} {
		v := parseValue("", text)
		if got := shape(v); got != want || v.String() != text {
			t.Errorf("%s\n got %s, printed as %s\nwant %s", text, got, v, want)
		}
	}
}

func TestBugzillaSample(t *testing.T) {
	text := textOf(t, crashtest.Sample(t, "seeds/gdb-bt-full-bugzilla.txt"))
	traces := tracesOf(t, text)
	thread := traces[0].Threads[0]
	if len(traces) != 1 || len(thread.Frames) != 45 || thread.Number != 3 || thread.ID != 2533 || !thread.Crashed {
		t.Fatal(outline(traces))
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(strings.ReplaceAll(text, "\n>", "")), "") }
	original, locals := squeeze(text), 0
	var bare []int
	for i, f := range thread.Frames {
		if f.HideAddress {
			bare = append(bare, i)
		}
		locals += len(f.Locals)
		if !strings.Contains(original, squeeze(f.Function+f.Signature+"("+f.ArgText()+")")) && f.Function != "" {
			t.Errorf("frame %d is not in the text: %s (%s)", i, f.Function, f.ArgText())
		}
		for _, v := range f.Locals {
			if !strings.Contains(original, squeeze(v.Name+"="+v.String())) || len(v.Text) > 500 && v.Text[0] == '{' {
				t.Errorf("frame %d: %s = %.300s", i, v.Name, v)
			}
		}
	}
	if diff := cmp.Diff([]int{8, 9, 10, 11, 12, 14, 15, 20}, bare); diff != "" || locals != 120 {
		t.Errorf("%d locals; frames without an address: %s", locals, diff)
	}
}

func TestDrKonqiSamplesLoseNoFrame(t *testing.T) {
	for _, name := range []string{"anonymous-namespace", "skipped-numbers", "threads", "trailing-const"} {
		text, frames := sampleText(t, "drkonqi-"+name+".txt"), 0
		for _, trace := range tracesOf(t, text) {
			for _, thread := range trace.Threads {
				frames += len(thread.Frames)
			}
		}
		if want := strings.Count(text, "\n#"); frames != want {
			t.Errorf("%s: %d frames, want %d", name, frames, want)
		}
	}
}
