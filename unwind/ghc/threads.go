package ghc

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sort"

	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// MaxThreads is the most threads that are listed.
	MaxThreads = 1 << 20
	// maxFrames is for all threads together, and counts those of walks that fail.
	maxFrames      = 4 << 20
	maxGenerations = 64
	// maxNesting is how deep C and Haskell may call each other on one OS thread.
	maxNesting = 512

	// From this value of what_next on, a thread has finished or was killed.
	firstFinished = 3
)

// The reasons that threads or frames cannot be read, besides those of memory.
var (
	ErrCorrupt = errors.New("the runtime's structures make no sense")
	ErrLimit   = errors.New("there are more threads or frames than the limit")
)

// Thread is a Haskell thread.
type Thread struct {
	ID    uint64
	State State
	// Owner is the pthread_t of the OS thread whose C stack runs the thread or
	// its foreign call. It is AnyOwner in the plain runtime, and otherwise 0.
	Owner cpu.Addr
	// Nesting counts the calls from C to Haskell outside this thread on that C stack.
	Nesting int

	stack cpu.Addr
}

// AnyOwner stands for the only OS thread that runs Haskell code.
const AnyOwner = ^cpu.Addr(0)

// Runtime reads one process. It is not safe for concurrent use.
type Runtime struct {
	layout      *Layout
	heap, code  *cpu.Reader
	tables      map[cpu.Addr]infoTable
	framesSpent int
	// err is the first error of the current job. After it, every read gives 0.
	err error
}

// NewRuntime returns a reader of memory, which must include the program's code.
func NewRuntime(layout *Layout, memory cpu.Memory) *Runtime {
	arch := cpu.AMD64()
	return &Runtime{layout: layout, heap: cpu.NewReader(arch, memory), code: cpu.NewReader(arch, memory), tables: map[cpu.Addr]infoTable{}}
}

func (r *Runtime) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *Runtime) read(from *cpu.Reader, addr cpu.Addr, size int) (n uint64) {
	if r.err == nil {
		n, r.err = from.Uint(addr, size)
	}
	return n
}

func (r *Runtime) pointer(addr cpu.Addr) cpu.Addr { return cpu.Addr(r.read(r.heap, addr, word)) }

func (r *Runtime) typeOf(closure cpu.Addr) uint64 { return r.table(r.pointer(closure)).closureType }

// Threads returns the live threads by rising ID, and why some may be missing.
// g0 is the address of the runtime's variable of that name, or 0. Without it,
// only threads on C stacks are found, through bases: r13 in Haskell frames.
func (r *Runtime) Threads(g0 cpu.Addr, bases []cpu.Addr) ([]*Thread, error) {
	found, capabilities := map[cpu.Addr]*Thread{}, map[cpu.Addr]bool{}
	r.err = nil
	if g0 != 0 {
		r.readGenerations(r.pointer(g0), found, capabilities)
	} else {
		for _, base := range bases {
			capabilities[base-r.layout.capability.registers] = true
		}
	}
	err := r.err
	for _, capability := range slices.Sorted(maps.Keys(capabilities)) {
		r.err = nil
		r.readCapability(capability, found)
		err = cmp.Or(err, r.err)
	}
	threads := slices.DeleteFunc(slices.Collect(maps.Values(found)), func(t *Thread) bool { return t == nil })
	sort.Slice(threads, func(i, j int) bool { return threads[i].ID < threads[j].ID })
	return threads, err
}

func (r *Runtime) readGenerations(generation cpu.Addr, found map[cpu.Addr]*Thread, capabilities map[cpu.Addr]bool) {
	l := r.layout
	for range maxGenerations {
		for tso := r.pointer(generation + l.generation.threads); r.err == nil && r.typeOf(tso) != l.endType; tso = r.pointer(tso + l.tso.link) {
			if _, circle := found[tso]; circle {
				r.fail(ErrCorrupt)
			} else if r.thread(tso, found) != nil {
				capabilities[r.pointer(tso+l.tso.capability)] = true
			}
		}
		older := r.pointer(generation + l.generation.to)
		if older == generation || r.err != nil {
			return
		}
		generation = older
	}
	r.fail(ErrCorrupt)
}

// thread reads a thread once. It returns nil for one that has finished.
func (r *Runtime) thread(tso cpu.Addr, found map[cpu.Addr]*Thread) *Thread {
	if t, known := found[tso]; known {
		return t
	}
	l := r.layout
	t := &Thread{ID: r.read(r.heap, tso+l.tso.id, word), State: l.states[r.read(r.heap, tso+l.tso.whyBlocked, 2)], stack: r.pointer(tso + l.tso.stack)}
	switch {
	case r.typeOf(tso) != l.tsoType || t.State == "" || r.typeOf(t.stack) != l.stackType:
		r.fail(ErrCorrupt)
	case len(found) >= MaxThreads:
		r.fail(ErrLimit)
	}
	if r.read(r.heap, tso+l.tso.whatNext, 2) >= firstFinished || r.err != nil {
		t = nil
	}
	found[tso] = t
	return t
}

// readCapability finds the thread that a capability runs, and those that left it for a safe foreign call.
func (r *Runtime) readCapability(capability cpu.Addr, found map[cpu.Addr]*Thread) {
	l := r.layout
	own := func(t *Thread, task cpu.Addr) {
		// A task starts with its pthread_t, or in the plain runtime with its capability.
		if t.Owner = r.pointer(task); t.Owner == capability {
			t.Owner = AnyOwner
		}
	}
	if tso := r.pointer(capability + l.capability.currentTSO); tso != 0 {
		if t := r.thread(tso, found); t != nil {
			t.State, t.Nesting = Running, maxNesting
			own(t, r.pointer(capability+l.capability.runningTask))
		}
	}
	for call := r.pointer(capability + l.capability.suspended); call != 0 && r.err == nil; call = r.pointer(call + l.inCall.next) {
		t := r.thread(r.pointer(call+l.inCall.tso), found)
		if t == nil || t.State != InForeignCall || t.Owner != 0 {
			r.fail(ErrCorrupt)
			return
		}
		own(t, r.pointer(call+l.inCall.task))
		if t.Owner == 0 {
			r.fail(ErrCorrupt)
		}
		for outer := r.pointer(call + l.inCall.outer); outer != 0 && t.Nesting < maxNesting-1; outer = r.pointer(outer + l.inCall.outer) {
			t.Nesting++
		}
	}
}
