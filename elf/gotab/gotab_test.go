package gotab

import (
	"bytes"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/blob"
)

func ownTable(t testing.TB) *Table {
	t.Helper()
	path, _ := os.Executable()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	f, err := elf.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Skip("the test is no ELF program")
	}
	table := Open(f)
	if table == nil {
		t.Fatal("no table")
	}
	return table
}

// The runtime of this very test is the oracle.
func TestAgreesWithTheRuntime(t *testing.T) {
	table := ownTable(t)
	start := reflect.ValueOf(strings.Map).Pointer()
	inlined := 0
	for pc := start; pc < start+40_000; pc += 7 {
		want := runtime.FuncForPC(pc)
		f, ok := table.Function(elf.Addr(pc))
		if file, line := want.FileLine(pc); line > 0 {
			calls := f.Calls(elf.Addr(pc))
			name, _, _ := strings.Cut(calls[0].Function, "[")
			inlined += len(calls) - 1
			if !ok || !strings.HasPrefix(want.Name(), name) || calls[0].File != file || calls[0].Line != line {
				t.Fatalf("%#x: got %+v, want %s at %s:%d", pc, calls, want.Name(), file, line)
			}
		}
	}
	if inlined == 0 {
		t.Error("no inlined call was found")
	}
}

func FuzzTable(f *testing.F) {
	whole := ownTable(f)
	functions, _ := blob.Read(whole.functions, 0, 256)
	values, _ := blob.Read(whole.values, 0, 256)
	f.Add(append([]byte("\x00\x00\x00\x00\x10\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00"), functions...), values)
	f.Fuzz(func(t *testing.T, functions, values []byte) {
		table := *whole
		table.functions, table.values, table.count = bytes.NewReader(functions), bytes.NewReader(values), 1
		if function, ok := table.Function(table.text + 8); ok {
			function.FrameSize(table.text + 8)
			if len(function.Calls(table.text+8)) > maxInlines+1 {
				t.Error("too many calls")
			}
		}
	})
}
