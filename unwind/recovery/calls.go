package recovery

import (
	"slices"
	"strings"

	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
)

// maxHops bounds the stubs and tail calls that one call is followed through.
const maxHops = 4

// Import is a function of another module, as the PLT names it.
type Import struct {
	// Name may be "".
	Name string
	Addr cpu.Addr
}

// reach is where a call can lead before anything more is left on the stack.
type reach struct {
	// places are in code that is at hand: the callee, and what it jumps to.
	places  []cpu.Addr
	imports []Import
	// anywhere is set by a call or tail call through a pointer.
	anywhere bool
}

// reachOf returns where the call before a return address can lead, or nil if there is no call.
func (s *Stepper) reachOf(ret uint64) *reach {
	r, seen := s.reaches[ret]
	if seen {
		return r
	}
	if pc := cpu.Addr(ret & s.stack.CodeMask); s.process.IsCode(pc - 1) {
		calls := s.analyser.Decoder.CallsBefore(ret)
		// The end of a direct call seldom reads as an indirect one, but the other way round is rarer still.
		if i := slices.IndexFunc(calls, func(c insn.Insn) bool { return s.process.IsCode(c.Target) }); i >= 0 {
			calls = calls[i : i+1]
		}
		for _, call := range calls {
			if r == nil && (call.Target == 0 || s.process.IsCode(call.Target)) {
				r = new(reach)
				s.follow(r, &call, 0)
			}
		}
	}
	s.reaches[ret] = r
	return r
}

// follow adds the places that a call or jump leads to.
func (s *Stepper) follow(r *reach, in *insn.Insn, hops int) {
	m := s.process.ModuleAt(in.Addr)
	slot := in.Slot
	if m != nil && in.Target != 0 {
		slot = s.analyser.Decoder.StubSlot(in.Target, in.TargetThumb, m.offsetTable())
	}
	target, thumb := in.Target, in.TargetThumb
	if m != nil && slot != 0 {
		word, err := s.stack.Word(slot)
		name := m.importAt(slot)
		r.places = append(r.places, in.Target)
		if err != nil || name == "" {
			r.anywhere = true // a variable, which may have changed since
			return
		}
		target, thumb = cpu.Addr(word&s.stack.CodeMask), word&1 != 0
		r.imports = append(r.imports, Import{name, target})
	}
	switch {
	case target == 0:
		r.anywhere = true
	case !slices.Contains(r.places, target) && s.process.ModuleAt(target) != nil:
		r.places = append(r.places, target)
		if hops < maxHops {
			s.followJumps(r, target, thumb, hops+1)
		}
	}
}

func (s *Stepper) followJumps(r *reach, entry cpu.Addr, thumb bool, hops int) {
	m := s.process.ModuleAt(entry)
	own := m.functionAt(entry)
	for _, jump := range s.analyser.Jumps(entry, thumb) {
		// Code past the function's end is reached through its own jumps, or not at all.
		if m.functionAt(jump.Addr) == own && (jump.Target == 0 || m.functionAt(jump.Target) != own || own.start == 0 && jump.Flow == insn.Jump) {
			s.follow(r, &jump, hops)
		}
	}
}

// leadsInto reports whether a call could have made the frame that stands at pc.
func (s *Stepper) leadsInto(r *reach, pc cpu.Addr) bool {
	m := s.process.ModuleAt(pc)
	callee := m.functionAt(pc)
	parent, _, isCold := strings.Cut(callee.name, ".cold")
	return r.anywhere || slices.ContainsFunc(r.places, func(place cpu.Addr) bool {
		if s.process.ModuleAt(place) != m {
			return false
		}
		switch f := m.functionAt(place); {
		case callee.start == 0:
			return pc-place < maxFunctionSize
		case isCold:
			return f.name == parent || f == callee
		default:
			return f == callee || callee.name == "" && s.startsInFrame(m, callee.start)
		}
	})
}

// startsInFrame recognises the split-off part of a function that has no symbol.
func (s *Stepper) startsInFrame(m *Module, start cpu.Addr) bool {
	row := m.row(start)
	return row != nil && (row.CFA.Register != uint64(s.stack.SP) || row.CFA.Offset > int64(s.stack.WordSize))
}

// Called returns the function of another module that the call before a return
// address goes to, if there is just one.
func (s *Stepper) Called(ret cpu.Addr) (Import, bool) {
	if s.process.ModuleAt(ret-1) == nil {
		return Import{}, false
	}
	r := s.reachOf(uint64(ret) | ^s.stack.CodeMask&1) // as Thumb code first, on ARM
	if r == nil {
		r = s.reachOf(uint64(ret))
	}
	if r == nil || r.anywhere || len(r.imports) != 1 || !s.spend(0) {
		return Import{}, false
	}
	return r.imports[0], true
}

// Holds reports whether pc is near enough to the function's start to be taken as inside it.
func (i Import) Holds(pc cpu.Addr) bool { return pc-i.Addr < maxFunctionSize }

// neverCallsBack has functions in which a thread waits or dies, and which run
// none of the program's code. Its frames among theirs are left over from earlier.
func neverCallsBack(name string) bool {
	return slices.Contains(strings.Fields(`abort raise kill __assert_fail __assert2 __stack_chk_fail
		malloc calloc realloc free _Znwm _Znwj _ZdlPv _ZdlPvm _ZdlPvj _ZdaPv
		pthread_mutex_lock pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait pthread_join pthread_barrier_wait
		pthread_rwlock_rdlock pthread_rwlock_wrlock sem_wait sem_timedwait syscall _ZNSt6thread4joinEv
		_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE
		sleep usleep nanosleep clock_nanosleep pause poll ppoll select epoll_wait sigwait waitpid
		read write recv recvfrom recvmsg send accept accept4 connect fgets fread fwrite puts fputs
		printf fprintf sprintf snprintf vfprintf vsnprintf __printf_chk __fprintf_chk __sprintf_chk __snprintf_chk
		memcpy memmove memset strlen strcpy strcmp __memcpy_chk __strcpy_chk`), name)
}
