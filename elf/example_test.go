package elf_test

import (
	"fmt"
	"log"
	"os"

	"github.com/btfull/btfull/elf"
)

// Open a program and find the segment that holds its entry point.
func Example() {
	path, err := os.Executable()
	if err != nil {
		log.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	info, err := file.Stat()
	if err != nil {
		log.Fatal(err)
	}
	program, err := elf.Open(file, info.Size())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(program.SegmentAt(program.Entry).Flags)
	// Output: PF_X+PF_R
}
