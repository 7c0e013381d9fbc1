//go:build ignore

// Shop panics, or reads through a nil pointer, while another goroutine waits.
package main

import (
	"os"
	"time"
)

type cart struct{ price int }

//go:noinline
func (c *cart) total(how string) int {
	if how == "panic" {
		panic("hunter2") // panic
	}
	return c.price // total
}

func wait(c chan int) {
	<-c // wait
}

func main() {
	go wait(nil) // go
	time.Sleep(100 * time.Millisecond)
	(*cart)(nil).total(os.Args[1]) // main
}
