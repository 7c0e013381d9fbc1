package report

import (
	"fmt"
	"strconv"
)

// Grouped writes a count with commas: 130,000.
func Grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Grouped(n/1000), n%1000)
}

// Counted writes a count and its noun: 1 frame, 1,200 frames.
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Grouped(n) + " " + noun
}
