package report

// Value is a variable, or a part of one, in gdb's spelling.
type Value struct {
	// Name is what stands before the equals sign: x, x=x@entry, <Base>, [key].
	// Array elements and anonymous members have none.
	Name string `json:"name,omitempty"`
	Type string `json:"type,omitempty"`
	// Text is a scalar's whole value, or what stands before the braces of an
	// aggregate, such as "std::vector of length 2, capacity 2 = ".
	Text string `json:"text,omitempty"`
	// Children are what stands between the braces.
	Children []Value `json:"children,omitempty"`
	// Repeats is the length of the run of equal elements that this one stands for.
	Repeats int `json:"repeats,omitempty"`
	// More is set when Children stops at a limit, which gdb shows as "...".
	More bool `json:"more,omitempty"`
}
