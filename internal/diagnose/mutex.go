package diagnose

import (
	stdelf "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Parts of the futex system call's interface.
const (
	futexWait       = 0
	futexLockPI     = 6
	futexWaitBitset = 9
	futexPrivate    = 128
	futexRealTime   = 256
	futexWaiters    = 1 << 31
	futexOwner      = 1<<30 - 1
	interrupted     = -4   // EINTR
	restarting      = -512 // ERESTARTSYS; ERESTARTNOINTR is one less
)

const (
	maxThreadID = 1 << 22
	// maxListed bounds the threads in one sentence, and the sentences of one kind.
	maxListed = 8
)

// wait is a thread's wait for a mutex, or for a read-write lock that a writer holds.
type wait struct {
	mutex     cpu.Addr
	owner     int64
	readWrite bool
}

// futexCall is where an architecture has the call's number and first four arguments.
type futexCall struct {
	number uint64
	regs   [5]cpu.Reg
}

func (p *process) futexCall() futexCall {
	call, names := futexCall{number: 240}, "r7 r0 r1 r2 r3"
	switch p.Arch.Machine {
	case stdelf.EM_X86_64:
		call.number, names = 202, "rax rdi rsi rdx r10"
	case stdelf.EM_386:
		names = "eax ebx ecx edx esi"
	case stdelf.EM_AARCH64:
		call.number, names = 98, "x8 x0 x1 x2 x3"
	default:
	}
	for i, name := range strings.Fields(names) {
		call.regs[i] = p.Arch.Named(name)
	}
	return call
}

// waitIn returns the mutex that registers wait for without a time limit.
// Condition variables, joins and semaphores wait with other operations or values.
func (p *process) waitIn(regs *cpu.Regs, call futexCall, threads map[int64]int) (wait, bool) {
	var values [len(call.regs)]uint64
	for i, reg := range call.regs {
		var ok bool
		if values[i], ok = regs.Get(reg); !ok {
			return wait{}, false
		}
	}
	addr, op, expected := cpu.Addr(values[1]), uint32(values[2]), uint32(values[3])
	// On x86 the result has replaced the number.
	if result := int32(values[0]); values[4] != 0 ||
		values[0] != call.number && result != interrupted && result != restarting && result != restarting-1 {
		return wait{}, false
	}
	const contended, writeLocked, muslBusy = 2, 3, 16
	var lockAt func(futex cpu.Addr, op uint32, threads map[int64]int) (wait, bool)
	switch command := op &^ (futexPrivate | futexRealTime); {
	case command == futexWait && expected == contended:
		lockAt = p.glibcMutex
	case (command == futexWait || command == futexWaitBitset) && expected == writeLocked:
		lockAt = p.glibcReadWrite
	case command == futexLockPI, command == futexWait && expected&futexWaiters != 0 && expected&futexOwner != muslBusy:
		// Robust and priority-inheriting mutexes, and musl's checked ones, keep the owner in the futex.
		word := uint32(p.int32(addr))
		_, alive := threads[int64(word&futexOwner)]
		return wait{mutex: addr, owner: int64(word & futexOwner)}, alive && (command == futexLockPI || word == expected)
	default:
		return wait{}, false
	}
	if int32(addr) != interrupted {
		return lockAt(addr, op, threads)
	}
	// On ARM the result has replaced the address, which glibc keeps in a register to try again.
	var waits []wait
	for reg := range p.Arch.Names {
		value, _ := regs.Get(cpu.Reg(reg))
		if w, ok := lockAt(cpu.Addr(value), op, threads); ok && !slices.Contains(waits, w) {
			waits = append(waits, w)
		}
	}
	if len(waits) != 1 {
		return wait{}, false
	}
	return waits[0], true
}

// glibcReadWrite finds the pthread_rwlock_t around a futex. It starts with six ints: its
// state, a count, a futex for readers, one for writers, and two that are unused.
func (p *process) glibcReadWrite(futex cpu.Addr, _ uint32, threads map[int64]int) (wait, bool) {
	const writePhaseAndLocked, held, awaited = 3, 1, 2
	writerAt := cpu.Addr(24)
	if p.Arch.WordSize == 4 {
		writerAt = 28
	}
	for _, lock := range [...]cpu.Addr{futex - 8, futex - 12} {
		owner, readers, writers := p.int32(lock+writerAt), p.int32(lock+8), p.int32(lock+12)
		if _, alive := threads[owner]; alive && p.int32(lock)&writePhaseAndLocked == writePhaseAndLocked &&
			readers&^awaited == held && writers&^awaited == held && p.int32(lock+16)|p.int32(lock+20) == 0 {
			return wait{mutex: lock, owner: owner, readWrite: true}, true
		}
	}
	return wait{}, false
}

// glibcMutex tells a pthread_mutex_t from glibc's inner locks, which have no owner beside them.
func (p *process) glibcMutex(addr cpu.Addr, op uint32, threads map[int64]int) (wait, bool) {
	const contended, kindBits = 2, 0x3ff
	owner, users, kind := p.int32(addr+8), p.int32(addr+12), p.int32(addr+16)
	if p.Arch.WordSize == 4 {
		users, kind = kind, users
	}
	_, alive := threads[owner]
	return wait{mutex: addr, owner: owner}, p.int32(addr) == contended && kind&^kindBits == 0 && users > 0 && users <= int64(len(threads))+1 &&
		(alive || op&futexPrivate != 0 && owner > 0 && owner < maxThreadID)
}

// mutexWaits says who holds each mutex that threads wait for, cycles first.
func (p *process) mutexWaits() []report.Finding {
	threads := make(map[int64]int, len(p.Threads))
	for i := range p.Threads {
		threads[p.Threads[i].ID] = i
	}
	call, waits := p.futexCall(), map[int]wait{}
	for i, stack := range p.stacks {
		// A signal handler may be running on top of the wait.
		for _, frame := range topOf(stack) {
			if !frame.Exact {
				continue
			}
			regs := frame.Regs.Unpack()
			if w, ok := p.waitIn(&regs, call, threads); ok {
				waits[i] = w
				break
			}
		}
	}
	var findings []report.Finding
	for _, cycle := range cycles(len(p.Threads), waits, threads) {
		var steps []string
		for _, i := range cycle {
			holder := p.threadName(threads[waits[i].owner])
			if len(cycle) == 1 {
				holder = "that same thread"
			}
			steps = append(steps, fmt.Sprintf("%s waits for %s, held by %s", p.threadName(i), p.lockName(waits[i]), holder))
			delete(waits, i)
		}
		findings = append(findings, found(report.Deadlock, "There is a deadlock: %s.", list(steps, "; "))...)
	}
	return append(limited(findings), limited(p.plainWaits(waits, threads))...)
}

// cycles returns the rings of threads that each wait for the next. It visits a thread once.
func cycles(count int, waits map[int]wait, threads map[int64]int) [][]int {
	var rings [][]int
	seen := make([]bool, count)
	for start := range count {
		var path []int
		at, alive := start, true
		for alive && !seen[at] {
			seen[at], path = true, append(path, at)
			w, waiting := waits[at]
			at, alive = threads[w.owner]
			alive = alive && waiting
		}
		if first := slices.Index(path, at); alive && first >= 0 {
			rings = append(rings, path[first:])
		}
	}
	return rings
}

func (p *process) plainWaits(waits map[int]wait, threads map[int64]int) []report.Finding {
	var order []wait
	waiters := map[wait][]string{}
	for i := range p.Threads {
		if w, ok := waits[i]; ok {
			if waiters[w] == nil {
				order = append(order, w)
			}
			waiters[w] = append(waiters[w], p.threadName(i))
		}
	}
	var findings []report.Finding
	for _, w := range order {
		kind, holder := report.AbandonedMutex, fmt.Sprintf("LWP %d, which is no longer in the process,", w.owner)
		if i, alive := threads[w.owner]; alive {
			kind, holder = report.MutexWait, p.threadName(i)
		}
		findings = append(findings, found(kind, "The %s is held by %s and awaited by %s.", p.lockName(w), holder, list(waiters[w], ", "))...)
	}
	return findings
}

func (p *process) threadName(i int) string {
	return fmt.Sprintf("thread %d (LWP %d)", i+1, p.Threads[i].ID)
}

func (p *process) lockName(w wait) string {
	name := "mutex "
	if w.readWrite {
		name = "read-write lock "
	}
	name += report.Addr(w.mutex).String()
	if symbol := p.symbolAt(w.mutex); symbol != "" {
		name += " <" + mangle.Demangle(symbol) + ">"
	}
	return name
}

func list(items []string, separator string) string {
	if more := len(items) - maxListed; more > 0 {
		items = append(items[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(items, separator)
}

func limited(findings []report.Finding) []report.Finding {
	if more := len(findings) - maxListed; more > 0 {
		return append(findings[:maxListed], found(findings[maxListed].Kind, "There are %d more like these.", more)...)
	}
	return findings
}
