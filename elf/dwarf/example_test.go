package dwarf_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log"

	"github.com/btfull/btfull/elf/dwarf"
	"github.com/btfull/btfull/internal/blob"
)

func ExampleData_Lookup() {
	// One unit with one function at 0x1000. A real caller passes the
	// SectionData method of an elf.File as Section.
	sections := map[string]string{
		".debug_abbrev": "\x01\x11\x01\x11\x01\x12\x0b\x00\x00" + "\x02\x2e\x00\x03\x08\x11\x01\x12\x0b\x00\x00" + "\x00",
		".debug_info": "\x1a\x00\x00\x00\x04\x00\x00\x00\x00\x00\x04" +
			"\x01\x00\x10\x00\x00\x40" + "\x02total\x00\x00\x10\x00\x00\x20" + "\x00",
	}
	d := dwarf.New(dwarf.Config{
		Order:   binary.LittleEndian,
		Section: func(name string) blob.Reader { return bytes.NewReader([]byte(sections[name])) },
	})
	frames, err := d.Lookup(context.Background(), 0x1010)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range frames {
		fmt.Printf("%s starts at %#x\n", f.Function, f.Start)
	}
	// Output: total starts at 0x1000
}
