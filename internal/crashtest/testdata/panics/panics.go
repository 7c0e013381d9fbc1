// Panics with each kind of value.
package main

import (
	"errors"
	"os"
	"runtime/debug"
	"sync"
)

func main() {
	debug.SetTraceback("crash")
	switch os.Args[1] {
	case "error":
		panic(errors.New("the till is empty"))
	case "int":
		panic(-len(os.Args))
	case "fatal":
		new(sync.Mutex).Unlock()
	}
}
