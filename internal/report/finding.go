package report

// Finding is a conclusion about the crash, drawn from evidence.
type Finding struct {
	// Kind is a short fixed phrase, such as "null pointer". It holds nothing
	// read from the process.
	Kind string `json:"kind"`
	// Text is the whole sentence with its evidence, which may quote the process.
	Text string `json:"text,omitempty"`
}

// The kinds of finding that are drawn from evidence. A pasted text may state one of
// these, which is then not drawn again, or a kind of its tool's own.
const (
	NullPointer    = "null pointer"
	NullCall       = "call through a null pointer"
	WildJump       = "jump to an address that is not code"
	StackOverflow  = "stack overflow"
	ReadOnly       = "write to read-only memory"
	Protected      = "access to protected memory"
	Unmapped       = "unmapped address"
	NonCanonical   = "non-canonical address"
	Unbacked       = "mapped memory with nothing behind it"
	DivisionByZero = "division by zero"
	SentSignal     = "signal from another process"
	Assertion      = "failed assertion"
	HeapError      = "heap corruption"
	DoubleFree     = "double free"
	StackSmashing  = "stack smashing"
	BufferOverflow = "buffer overflow"
	AbortMessage   = "abort with a message"
	PureVirtual    = "pure virtual call"
	Terminate      = "std::terminate"
	Uncaught       = "uncaught C++ exception"
	Handling       = "abort while handling a C++ exception"
	RustPanic      = "Rust panic"
	GoPanic        = "Go panic"
	GoFatal        = "Go fatal error"
	Deadlock       = "deadlock"
	AbandonedMutex = "mutex held by a thread that is gone"
	MutexWait      = "waiting for a mutex"
	JSHeap         = "JavaScript heap out of memory"
	JSMemory       = "V8 out of memory"
	JSUncaught     = "uncaught JavaScript exception"
)
