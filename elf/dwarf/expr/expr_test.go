package expr_test

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/btfull/btfull/elf/dwarf/expr"
)

// testEnv has 0x100*n in register n, and the low byte of its address in each byte of memory.
func testEnv(order binary.ByteOrder, addrSize int) *expr.Env {
	types := map[uint64]expr.Type{1: {Size: 8, Encoding: 4}, 2: {Size: 1, Encoding: 5}, 3: {Size: 4, Encoding: 7}, 4: {Size: 16, Encoding: 5}}
	return &expr.Env{
		Order: order, AddrSize: addrSize, Bias: 0x5000,
		Register: func(n uint64) (uint64, error) { return 0x100 * n, nil },
		Read: func(addr uint64, p []byte) error {
			for i := range p {
				p[i] = byte(addr) + byte(i)
			}
			return nil
		},
		FrameBase:  func() (uint64, error) { return 0x7000, nil },
		TLS:        func(offset uint64) (uint64, error) { return 0x9000 + offset, nil },
		AddrIndex:  func(i uint64) (uint64, error) { return 0x10 * i, nil },
		BaseType:   func(offset uint64) (expr.Type, error) { return types[offset], nil },
		EntryValue: func(code []byte) (expr.Number, error) { return expr.Number{Low: uint64(len(code))}, nil },
		Procedure:  func(offset uint64, _ bool) ([]byte, error) { return [][]byte{{0x23, 1}, {0x98, 1, 0}}[offset%2], nil },
	}
}

func code(t testing.TB, text string) []byte {
	p, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestValue(t *testing.T) {
	for _, c := range []struct {
		name, code string
		want       uint64
	}{
		{"address with bias", "03 10000000", 0x5010},
		{"thread-local address without bias", "03 10000000 e0", 0x9010},
		{"address by index", "a1 02", 0x5020},
		{"constant by index", "a2 02", 0x20},
		{"signed constant wraps at the address size", "09 ff", 0xffffffff},
		{"register plus offset", "77 78", 0x6f8},
		{"register alone", "53", 0x300},
		{"frame base", "91 70", 0x6ff0},
		{"load", "31 06", 0x04030201},
		{"short load", "31 94 02", 0x0201},
		{"PLT entry", "77 08 80 0b 3f 1a 3b 2a 33 24 22", 0x710},
		{"rot", "31 32 33 17 1c 1c", 4},
		{"swap, over and pick", "31 35 16 14 15 02 22 22", 11},
		{"division is signed", "09 f8 32 1b", 0xfffffffc},
		{"remainder is unsigned", "09 ff 3a 1d", 5},
		{"comparison is signed", "09 ff 30 2d", 1},
		{"shr", "09 f0 34 25", 0x0fffffff},
		{"shra", "09 f0 34 26", 0xffffffff},
		{"abs", "09 f0 19", 16},
		{"loop", "33 31 1c 12 28 faff", 0},
		{"skip", "31 2f 0100 32", 1},
		{"call", "31 98 0000", 2},
		{"entry value", "a3 01 55 9f", 1},
		{"sign extension", "a4 02 01 fe a8 03", 0xfffffffe},
		{"unsigned typed comparison", "09 ff a8 03 30 a8 03 2d", 0},
		{"floating point", "33 a8 01 32 a8 01 1b", math.Float64bits(1.5)},
		{"float to integer", "37 a8 01 32 a8 01 1b a8 00", 3},
	} {
		if got, err := expr.Value(code(t, c.code), testEnv(binary.LittleEndian, 4)); got != c.want || err != nil {
			t.Errorf("%s: got %#x, %v; want %#x", c.name, got, err, c.want)
		}
	}
	if got, err := expr.Value(code(t, "0a 0001 06"), testEnv(binary.BigEndian, 8)); got != 0x0102030405060708 || err != nil {
		t.Errorf("big-endian load: got %#x, %v", got, err)
	}
}

func TestLocate(t *testing.T) {
	for text, want := range map[string]expr.Location{
		"":               {{Kind: expr.OptimizedOut}},
		"91 08":          {{Kind: expr.InMemory, Addr: 0x7008}},
		"90 21":          {{Kind: expr.InRegister, Register: 33}},
		"9e 02 0102":     {{Kind: expr.Literal, Bytes: []byte{1, 2}}},
		"a0 44000000 7f": {{Kind: expr.ImplicitPointer, Target: 0x44, Offset: -1}},
		"50 93 04 93 02 35 9f 9d 03 01": {
			{Kind: expr.InRegister, Bits: 32},
			{Kind: expr.OptimizedOut, Bits: 16},
			{Kind: expr.Computed, Bits: 3, BitOffset: 1, Number: expr.Number{Low: 5}},
		},
	} {
		if got, err := expr.Locate(code(t, text), testEnv(binary.LittleEndian, 8)); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"22":          "below its stack",
		"31 30 1b":    "divides by zero",
		"2f fdff":     "steps",
		"30 2f fcff":  "stack entries",
		"2f 0900":     "out of range",
		"98 0100":     "calls nest",
		"0c 01":       "ends early",
		"50 31":       "follows the end",
		"ff":          "unknown operation",
		"31 94 09":    "load of 9 bytes",
		"31 a8 04 1f": "arithmetic on 16 bytes",
	} {
		if _, err := expr.Value(code(t, text), testEnv(binary.LittleEndian, 8)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := expr.Value(code(t, "9c"), testEnv(binary.LittleEndian, 8)); !errors.Is(err, expr.ErrUnavailable) {
		t.Errorf("no CFA: got %v", err)
	}
}

func FuzzLocate(f *testing.F) {
	f.Add(code(f, "50 93 04 35 a8 01 12 1b 9f 93 08"), true)
	f.Add(code(f, "a5 11 04 a8 02 a6 04 03"), false)
	f.Fuzz(func(t *testing.T, code []byte, big bool) {
		env := testEnv(binary.LittleEndian, 8)
		if big {
			env = testEnv(binary.BigEndian, 4)
		}
		_, _ = expr.Value(code, env, 1)
		if where, err := expr.Locate(code, env); (err == nil) != (len(where) > 0) {
			t.Errorf("got %v and %v", where, err)
		}
	})
}

func ExampleValue() {
	env := &expr.Env{
		Order:    binary.LittleEndian,
		AddrSize: 8,
		Register: func(uint64) (uint64, error) { return 0x7ffc0000, nil },
	}
	cfa, err := expr.Value([]byte{0x77, 0x10}, env) // DW_OP_breg7 16
	fmt.Printf("%#x %v\n", cfa, err)
	// Output: 0x7ffc0010 <nil>
}

func TestAnUnavailablePieceCostsOnlyItself(t *testing.T) {
	// A piece that branches on the CFA, which testEnv lacks, then register 3.
	got, err := expr.Locate(code(t, "9c 28 0100 31 9f 93 04  53 93 04"), testEnv(binary.LittleEndian, 8))
	want := expr.Location{{Bits: 32}, {Kind: expr.InRegister, Register: 3, Bits: 32}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLimitsFromBothSides(t *testing.T) {
	const literal, nop = 0x31, 0x96
	for name, c := range map[string]struct {
		limit int
		op    byte
	}{"steps": {100_000, nop}, "stack": {1024, literal}} {
		for _, n := range []int{c.limit, c.limit + 1} {
			_, err := expr.Value(append(slices.Repeat([]byte{c.op}, n-1), literal), testEnv(binary.LittleEndian, 8))
			if (err == nil) != (n == c.limit) {
				t.Errorf("%s at %d: %v", name, n, err)
			}
		}
	}
}
