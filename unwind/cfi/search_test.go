package cfi

import (
	"bytes"
	"os"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/crashtest"
)

func TestStaticProgramWithoutSectionHeaders(t *testing.T) {
	data, err := os.ReadFile(crashtest.Get(t, "static", "segfault").Executable)
	if err != nil {
		t.Fatal(err)
	}
	whole, _ := elf.Open(bytes.NewReader(data), int64(len(data)))
	data = bytes.Clone(data)
	clear(data[0x28:0x30])                                    // e_shoff
	copy(data[whole.Section(".rodata").Offset+64:], firstCIE) // a decoy
	bare, _ := elf.Open(bytes.NewReader(data), int64(len(data)))
	table := EHFrame(bare)
	if table == nil {
		t.Fatal("no table")
	}
	if _, _, ok := table.Function(bare.Entry); !ok || table.addr != whole.Section(".eh_frame").Addr {
		t.Errorf("the table is at %#x, and covers the entry point: %t", table.addr, ok)
	}
}
