package trace

import (
	"context"
	"flag"
	"fmt"
	"mime/quotedprintable"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func eachLine(change func(number int, line string) string) func(string) string {
	return func(text string) string {
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		for i := range lines {
			lines[i] = change(i, lines[i])
		}
		return strings.Join(lines, "\n") + "\n"
	}
}

// prefixed puts a prefix, in which %02d is a number that changes, before every line.
func prefixed(prefix string) func(string) string {
	return eachLine(func(i int, line string) string {
		return strings.ReplaceAll(prefix, "%02d", fmt.Sprintf("%02d", i%60)) + line
	})
}

func logPrefixes() []string {
	return []string{
		"", "    ", "2024-05-06T07:08:%02d.1234567Z ", "26: ", "web_1  | ", "[  12.0000%02d] ", "[07:08:%02d] ", "[shop-3] ",
		"May  6 07:08:%02d host shop[41]: ", "2024-05-06T07:08:%02d.5+02:00 stderr F ", "2024-05-06T07:08:%02dZ 26: [shop-3] ",
		"F/DEBUG   (  41): ", "05-06 07:08:%02d.123    41    42 F DEBUG   : ", "05-06 07:08:%02d.123 10123  41  42 F DEBUG   : ",
		"2024-05-06 07:08:%02d.123 41-42/? A/DEBUG: ", "2024-05-06 07:08:%02d.123  41-42  DEBUG   pid-41    A  ", "05-06 07:08:%02d.123\t41\t42\tF\tDEBUG\t",
	}
}

// carriers are what happens to a whole text last.
func carriers() map[string]func(string) string {
	return map[string]func(string) string{
		"plain":   func(text string) string { return text },
		"crlf":    strings.NewReplacer("\n", "\r\n").Replace,
		"quoted":  prefixed("> "),
		"nested":  prefixed("> >> "),
		"colour":  eachLine(func(_ int, line string) string { return "\x1b[1;31m" + line + "\x1b[0m" }),
		"fenced":  func(text string) string { return "It fails, see #1 too:\n\n```text\n" + text + "```\n\nAny idea?\n" },
		"syslog":  strings.NewReplacer("\n", "#012", "\t", "#011").Replace,
		"escaped": func(text string) string { return `level=error msg=` + strconv.Quote(text) + " app=shop\n" },
		"mail": func(text string) string {
			var b strings.Builder
			w := quotedprintable.NewWriter(&b)
			_, _ = w.Write([]byte(text))
			_ = w.Close()
			return b.String()
		},
	}
}

// wrapped breaks the lines of frames at spaces, as a mail program does.
func wrapped(width int) func(string) string {
	frame := regexp.MustCompile(`^(==\d+==)?[\s*]*(frame )?(#\d+|at 0x|by 0x)|^        \w+ = `)
	return eachLine(func(_ int, line string) string {
		if !frame.MatchString(line) {
			return line
		}
		var b strings.Builder
		for len(line) > width {
			i := strings.LastIndexByte(line[:width], ' ')
			if i < len(line)-len(trimLeft(line))+1 {
				i = width + strings.IndexByte(line[width:], ' ')
				if i < width {
					break
				}
			}
			b.WriteString(line[:i] + "\n")
			line = line[i+1:]
		}
		return b.String() + line
	})
}

func TestPastingKeepsTheFrames(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "6", "rapid.checks": "30", "rapid.nofailfile": "true", "rapid.shrinktime": "1s"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		text := textOf(t, path)
		if strings.HasPrefix(text, "{") { // JSON goes about as a file.
			continue
		}
		want := outline(tracesOf(t, text))
		t.Run(filepath.Base(path), rapid.MakeCheck(func(t *rapid.T) {
			width := rapid.SampledFrom([]int{10000, 100, 78, 72}).Draw(t, "width")
			prefix := rapid.SampledFrom(logPrefixes()).Draw(t, "prefix")
			carrier := rapid.SampledFrom([]string{"plain", "crlf", "quoted", "nested", "colour", "fenced", "syslog", "escaped", "mail"}).Draw(t, "carrier")
			result, err := Parse(t.Context(), carriers()[carrier](prefixed(prefix)(wrapped(width)(text))), context.Cause)
			if err != nil {
				t.Fatal(err)
			}
			if got := outline(result.Traces); got != want {
				t.Fatalf("\n got %s\nwant %s", got, want)
			}
		}))
	}
}

func TestOtherDamageToGDBsText(t *testing.T) {
	text := textOf(t, "testdata/gdb.txt")
	want := tracesOf(t, text)[0].Report
	for name, damage := range map[string]func(string) string{
		"unknown logger": prefixed("run.py  3%02d INFO  [shop-4] "),
		"moved issue":    strings.NewReplacer("\n#", "\nacme/shop#").Replace,
		"web page":       strings.NewReplacer("  ", "\u00a0 ").Replace,
		"wrapped":        wrapped(40),
		"double spaced":  strings.NewReplacer("\n", "\n\n").Replace,
		"docker":         eachLine(func(_ int, line string) string { return `{"log":` + strconv.Quote(line+"\n") + `,"stream":"stderr"}` }),
	} {
		if diff := cmp.Diff(want, tracesOf(t, damage(text))[0].Report); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestLinesNotUnderstoodAreListed(t *testing.T) {
	result, err := Parse(t.Context(), "Hello,\nsee:\n\n#0  0x10 in f ()\nnoise\n#1  0x20 in g ()\nBye", context.Cause)
	if err != nil || fmt.Sprint(result.Unread) != "[{1 2} {5 5} {7 7}]" {
		t.Errorf("%v, %v", result, err)
	}
}

func TestNoFormatStartsWithAnEmptyLine(t *testing.T) {
	for _, f := range formats() {
		if f.starts("") {
			t.Error(f.name)
		}
	}
}

func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for i, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(prefixed(logPrefixes()[i%len(logPrefixes())])(string(text[:min(len(text), 1500)])))
	}
	f.Fuzz(func(t *testing.T, text string) {
		parseArguments(text)
		parseValue("", text)
		result, err := Parse(t.Context(), text, context.Cause)
		if err != nil {
			return
		}
		for _, trace := range result.Traces {
			if err := trace.Check(); err != nil && len(trace.Threads) > 0 {
				t.Error(err)
			}
		}
	})
}

func TestLinesBrokenAtATerminalsEdge(t *testing.T) {
	for _, name := range strings.Fields("gdb lldb asan-gcc asan-bare tsan systemd eu-stack valgrind rust-full node-abort") {
		text := textOf(t, "testdata/"+name+".txt")
		for _, width := range []int{60, 80} {
			broken := eachLine(func(_ int, line string) string {
				for at := width; at < len(line); at += width + 1 {
					line = line[:at] + "\n" + line[at:]
				}
				return line
			})(text)
			if got, want := outline(tracesOf(t, broken)), outline(tracesOf(t, text)); got != want {
				t.Errorf("%s at %d:\n got %s\nwant %s", name, width, got, want)
			}
		}
	}
}

func TestSkippedFramesKeepTheirNumbers(t *testing.T) {
	for _, form := range []string{
		"#%d  0x1%[1]d in f () at a.c:1\n", "  frame #%d: 0x1%[1]d a`f at a.c:1\n", "    #%d 0x1%[1]d in f /a.c:1:2\n", "#%d  0x000000000000001%[1]d f (a + 0x10)\n",
		"%d   a  0x1%[1]d f + 4\n", "  #0%d pc 0000001%[1]d  /data/a.so (f+4)\n", "  %d: a::f%[1]d\n",
	} {
		text := fmt.Sprintf(form, 0) + "...\n" + fmt.Sprintf(form, 7) + fmt.Sprintf(form, 8)
		if got := frameNumbers(t, text); got != "#0#7#8" {
			t.Errorf("%s gave %s", text, got)
		}
	}
	const call = "main.f()\n\t/a.go:3 +0x1\n"
	for text, want := range map[string]string{
		"goroutine 1 [running]:\n" + call + "...90 frames elided...\n" + call + call + "\ngoroutine 2 [select]:\n" + call: "#0#91#92#0",
		"goroutine 1 [running]:\n" + call + "...9223372036854775807 frames elided...\n" + call:                            "#0#2147483648",
		"1: 0x10 node::Abort() [node]\n...\n8: 0x20 main [node]\n":                                                        "#0#7",
		"  #00 pc 00000010  /data/a.so\n  #07 pc 00000020  /data/a.so\n  at a.B.f(B.java:3)\n":                            "#0#7#8",
		"#0  0x10 in f ()\n#5  0x40 in <emit> ()\n    #2  0x20 in g ()\n#6  0x50 in main ()":                              "#0#2#5#6",
	} {
		if got := frameNumbers(t, text); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func frameNumbers(t *testing.T, text string) string {
	t.Helper()
	var out strings.Builder
	if err := tracesOf(t, text)[0].WriteText(&out, false); err != nil {
		t.Fatal(err)
	}
	return strings.Join(regexp.MustCompile(`#\d+`).FindAllString(out.String(), -1), "")
}

func TestMessagesAndRemarksAreNoPartOfFrames(t *testing.T) {
	for text, want := range map[string]string{
		"#0  0x10 in f () from /lib/a.so.1 with hunter2 as the key\n":                                           "f@a.so.1",
		"frame #0: 0x10 a`f(.block_descriptor=\"hunter2\") at a.m:4\n":                                          "f@a.m:4",
		"thread 'main' panicked at a.rs:2:5:\nno\n\nCaused by:\n    0: hunter2\n    1: hunter2\n":               "@a.rs:2",
		"Error: no\n\nCaused by:\n    0: db::open hunter2\n    1: hunter2\n\nStack backtrace:\n   0: a::main\n": "a::main",
	} {
		if got := outline(tracesOf(t, text)); strings.Contains(got, "hunter2") || !strings.Contains(got, want) {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func TestOnlyFramesThatCanBeLookedUpAskForAFile(t *testing.T) {
	for text, want := range map[string]int{"#0  0x7f10 in ?? () from /lib/a.so\n": 0, "/lib/a.so(+0x10)[0x7f10]\n/lib/a.so(+0x20)[0x7f20]\n": 1} {
		if got := tracesOf(t, text)[0].Needs(); len(got) != want {
			t.Errorf("%s needs %v", text, got)
		}
	}
}

func TestWhatOnlyLooksLikeDamageStays(t *testing.T) {
	for _, line := range []string{
		`#0  fib (n=20) at a.c:3`, `#0  f (size=2048, id=20) at a.c:3`, `#0  f () at D:\new\nice\a.c:2`,
		`#0  f (s=0x1 "say “no” (1) <-- x") at a.c:3`,
	} {
		var out strings.Builder
		if err := tracesOf(t, line)[0].WriteText(&out, false); err != nil || !strings.Contains(out.String(), line) {
			t.Errorf("%s gave %s", line, out.String())
		}
	}
}

func TestRemarksAndCurlyQuotes(t *testing.T) {
	for name, change := range map[string]*strings.Replacer{
		"asan-gcc": strings.NewReplacer("\n    #2", "   <-- here\n    #2"),
		"lldb":     strings.NewReplacer("\n    frame #2", " <=== here\n    frame #2"),
		"valgrind": strings.NewReplacer("'", "’"),
		"rust":     strings.NewReplacer(" '", " ‘", "' ", "’ "),
	} {
		text := textOf(t, "testdata/"+name+".txt")
		if got, want := outline(tracesOf(t, change.Replace(text))), outline(tracesOf(t, text)); got != want || change.Replace(text) == text {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}
