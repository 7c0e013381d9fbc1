// Tally counts votes, and dies in the way that its argument names.
package main

import (
	"os"
	"runtime/debug"
	"slices"
	"time"
)

type ballot struct{ weight int }

func (b *ballot) value() int { return b.weight }

type counter interface{ count([]*ballot) int }

type district struct{ seats int }

//go:noinline
func (d *district) count(ballots []*ballot) int {
	slices.SortFunc(ballots, func(a, b *ballot) int { return a.value() - b.value() })
	return ballots[0].value() / d.seats
}

//go:noinline
func declare[C counter](c C, ballots []*ballot) int { return c.count(ballots) + 1 }

func main() {
	debug.SetTraceback("crash")
	time.Sleep(100 * time.Millisecond) // Lets the runtime's threads block.
	switch os.Args[1] {
	case "segfault":
		println(declare(&district{1}, []*ballot{{1}, nil}))
	case "panic":
		println(declare(&district{1}, nil))
	}
}
