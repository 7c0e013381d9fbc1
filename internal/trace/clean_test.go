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
				if i = width + strings.IndexByte(line[width:], ' '); i < width {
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
