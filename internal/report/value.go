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
	// Summary, where it is set, stands for the value in a frame's line: gdb's
	// "..." for a struct.
	Summary string `json:"summary,omitempty"`
	// Children are what stands between the brackets.
	Children []Value  `json:"children,omitempty"`
	Brackets Brackets `json:"brackets,omitempty"`
	// Repeats is the length of the run of equal elements that this one stands for.
	Repeats int `json:"repeats,omitempty"`
	// More is set when Children stops at a limit, which gdb shows as "...".
	More bool `json:"more,omitempty"`
	// Live is set while the dump is at hand and has more to show.
	Live *Live `json:"-"`
}

// Brackets is how a language writes an aggregate.
type Brackets string

// The kinds of brackets. The zero value is C's: {a = 1, b = 2}.
const (
	Record Brackets = "record" // {a: 1, b: 2}
	Tuple  Brackets = "tuple"  // (1, 2)
	List   Brackets = "list"   // [1, 2]
)

// Marks returns what opens, what follows a child's name, and what closes.
func (b Brackets) Marks() (open, equals, end string) {
	switch b {
	case Record:
		return "{", ": ", "}"
	case Tuple:
		return "(", " = ", ")"
	case List:
		return "[", " = ", "]"
	default:
		return "{", " = ", "}"
	}
}

// Live is a handle on a value in a dump, and what can be asked for with it.
type Live struct {
	Handle int
	// Address is where the value is in memory, or 0.
	Address Addr
	// Target is where a pointer that can be followed points, or 0.
	Target Addr
	// Pretty says that the value's raw fields are hidden.
	Pretty bool
	// Next is the index of the first child that is not loaded, when More is set.
	Next int
	// Cut says that a string is longer than its Text.
	Cut bool
}
