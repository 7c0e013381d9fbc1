// Containers holds one of each kind of value, and crashes.
package main

import (
	"errors"
	"runtime"
	"runtime/debug"
)

type point struct{ x, y int }

type label string

var nowhere *int

func main() {
	debug.SetTraceback("crash")
	text, noText, named := "héllo", "", label("tag")
	numbers, data := append(make([]int, 0, 4), 1, 2, 3), []byte{'h', 'i'}
	var noNumbers []int
	words := []string{"a", "b"}
	var number, boxed, pointer, nothing any = 42, point{1, 2}, &point{3, 4}, nil
	err := errors.New("broken")
	var noErr error
	table, big := map[string]int{"k": 1}, map[int]int{}
	var noTable map[int]int
	for i := range 2000 {
		big[i] = 2 * i
	}
	*nowhere = 1
	runtime.KeepAlive([]any{text, noText, named, numbers, data, noNumbers, words, number, boxed, pointer, nothing, err, noErr, table, big, noTable})
}
