package tombstone

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/btfull/btfull/internal/crashtest"
)

// encode takes field numbers and values in turn.
func encode(pairs ...any) string {
	var m []byte
	for pair := range slices.Chunk(pairs, 2) {
		switch number := protowire.Number(pair[0].(int)); value := pair[1].(type) {
		case int:
			m = protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), uint64(value))
		case string:
			m = protowire.AppendString(protowire.AppendTag(m, number, protowire.BytesType), value)
		}
	}
	return string(m)
}

// useAfterFree is from 32-bit ARM, whose number for the architecture is 0 and so left out.
func useAfterFree() []byte {
	frame := func(name string) string {
		return encode(1, 0x10, 2, 0x7010, 4, name, 6, "/data/liba.so", 7, 0x1000, 8, "1f")
	}
	thread := func(id int, name string) string {
		return encode(1, id, 2, encode(1, id, 2, "worker", 3, encode(1, "r0", 2, 0xab), 4, frame(name), 4, frame("main"),
			5, encode(1, "r0", 3, 0x100, 4, "abcd\x00")))
	}
	heap := encode(3, 7, 4, frame("fill"), 5, 8, 6, frame("empty"))
	return []byte(encode(2, "a/b/c:15", 4, "2026-01-20 10:11:11", 5, 7, 6, 8, 9, "shop", 9, "-v", 10, encode(1, 6, 3, -6), 14, "oh no",
		15, encode(1, "Use After Free", 2, encode(3, heap)), 16, thread(7, "wait"), 16, thread(8, "total"),
		17, encode(1, 0x7000, 2, 0x8000, 4, 1, 6, 1, 7, "/data/liba.so"),
		18, encode(1, "main", 2, encode(1, "10:11", 2, 7, 3, 8, 4, 6, 5, "Shop", 6, "hello")), 19, encode(1, 3, 2, "/dev/null")))
}

func stacks(stone *Tombstone) (text string) {
	for _, s := range stone.Stacks {
		text += fmt.Sprintf("%d %t %s:", s.ID, s.Crashed, s.Label)
		for _, call := range s.Calls {
			text += " " + call.Function
		}
		text += "\n"
	}
	return text
}

func TestEveryPartIsRead(t *testing.T) {
	data := useAfterFree()
	stone, err := Read(bytes.NewReader(data))
	if err != nil || !Is(data) {
		t.Fatal(err)
	}
	got := fmt.Sprintln(stone.ABI, stone.Command, *stone.Signal, stone.AbortMessage, stone.Causes, stone.Problems, stone.Stacks[0].Calls[0]) +
		stacks(stone) + fmt.Sprint(stone.Attachments())
	for _, want := range []string{
		"arm shop -v {6 true -6 ", "oh no [Use After Free] [] {0 28688 16 total /data/liba.so 4096 1f <nil>}",
		"8 true : total main\n7 false : wait main\n0 false freed by thread 8: empty\n0 false allocated by thread 7: fill\n",
		"Registers thread 8 (worker)\n  r0  000000ab", "00000100 64636261 00  abcd.", "00007000-00008000 r-x", "7     8 E Shop: hello", "fd 3: /dev/null",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestACutIsNamedAndAltersNoFrame(t *testing.T) {
	data := useAfterFree()
	for n := range bytes.LastIndex(data, []byte("liba.so")) {
		stone, err := Read(bytes.NewReader(data[:n]))
		if err != nil {
			continue
		}
		if !strings.Contains(fmt.Sprint(stone.Problems), "cut off") {
			t.Errorf("at %d: %q", n, stone.Problems)
		}
		for _, s := range stone.Stacks {
			if slices.ContainsFunc(s.Calls, func(c Call) bool { return c.BuildID != "1f" }) || s.ID != 0 && len(s.Calls) < 2 && s.End == "" {
				t.Errorf("at %d: %+v", n, s)
			}
		}
	}
}

func TestSampleIsWhatAnotherParserRead(t *testing.T) {
	data, err := os.ReadFile(crashtest.Sample(t, "tombstone/sigsegv.pb"))
	fields, fieldsErr := os.ReadFile(crashtest.Sample(t, "tombstone/sigsegv.fields.txt"))
	if err != nil || fieldsErr != nil {
		t.Fatal(err, fieldsErr)
	}
	stone, err := Read(bytes.NewReader(data))
	if err != nil || len(stone.Problems) > 0 {
		t.Fatal(err, stone)
	}
	threads := strings.Split(string(fields), "\nthread[")[1:]
	if len(threads) != len(stone.Stacks) {
		t.Fatalf("%d threads, want %d", len(stone.Stacks), len(threads))
	}
	frameLine := regexp.MustCompile(`(?m)^    #\d+ pc (\w+) (.*?)(?:\+\d+)? \(([^ ]*|[^(]*|.*\(deleted\))\)$`)
	for _, s := range stone.Stacks {
		i := slices.IndexFunc(threads, func(text string) bool { return strings.Contains(text, fmt.Sprintf("id=%d, name=%s,", s.ID, s.Name)) })
		if i < 0 {
			t.Fatalf("no thread %d, %s", s.ID, s.Name)
		}
		want := frameLine.FindAllStringSubmatch(threads[i], -1)
		if len(want) != len(s.Calls) {
			t.Fatalf("thread %d has %d frames, want %d", s.ID, len(s.Calls), len(want))
		}
		for n, call := range s.Calls {
			if got := []string{fmt.Sprintf("%#x", call.PC), call.Function, call.Mapping}; !slices.Equal(got, want[n][1:]) {
				t.Errorf("%q, want %q", got, want[n][1:])
			}
		}
	}
	lines := map[string]int{}
	for _, a := range stone.Attachments() {
		lines[a.Title] = strings.Count(a.Text, "\n")
	}
	for _, want := range []string{
		fmt.Sprintf("Mappings ===\ncount: %d\n", lines["Memory map"]), fmt.Sprintf("FDs ===\ncount: %d\n", lines["Open files"]),
		fmt.Sprintf("faultAddress: %#x\n", uint64(stone.Signal.Address)), "cause[0]: " + stone.Causes[0] + "\n", fmt.Sprintf("\ntid: %d\n", stone.Stacks[0].ID),
	} {
		if !bytes.Contains(fields, []byte(want)) {
			t.Errorf("the other parser does not say %q", want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(useAfterFree())
	f.Fuzz(func(t *testing.T, data []byte) {
		Is(data)
		if stone, err := Read(bytes.NewReader(data)); err == nil && len(stacks(stone)) > 40*len(data) {
			t.Errorf("more stacks than %d bytes can hold", len(data))
		}
	})
}
