package main

type cart[T any] struct{ items []T }

func (c *cart[T]) add(item T) { c.items = append(c.items, item) }

func main() {
	var c cart[string]
	func() { c.add("hello") }()
	println(c.items[0])
}
