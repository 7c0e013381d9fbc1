package breakpad

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/btfull/btfull/unwind/cpu"
)

// Finder returns the indexed symbols of the module that holds pc, or nil, and the module's start.
type Finder func(pc cpu.Addr) (symbols *File, start cpu.Addr)

// Stepper unwinds by STACK WIN and STACK CFI records.
type Stepper struct {
	stack *cpu.Reader
	find  Finder
	rules map[cpu.Addr]rules
}

// rules is what a file says of one address.
type rules struct {
	// cfi has the expression for each register, and for .cfa and .ra.
	cfi     map[string][]string
	windows *windowsRule
	// parameterSize is what the function pops of its caller's stack.
	parameterSize uint64
}

// windowsRule is a STACK WIN record: a program, or else the sizes of a frame without a frame pointer.
type windowsRule struct {
	saved, locals uint64
	program       []string
	usesEBP       bool
}

// NewStepper returns a stepper for a process.
func NewStepper(arch *cpu.Arch, memory cpu.Memory, find Finder) *Stepper {
	return &Stepper{cpu.NewReader(arch, memory), find, map[cpu.Addr]rules{}}
}

func (s *Stepper) rulesAt(pc cpu.Addr) rules {
	r, seen := s.rules[pc]
	if !seen {
		if f, start := s.find(pc); f != nil {
			r = f.rulesAt(uint64(pc - start))
		}
		s.rules[pc] = r
	}
	return r
}

func (f *File) rulesAt(addr uint64) (r rules) {
	if symbol, ok := f.symbolAt(addr); ok && len(f.windowsRules) > 0 {
		r.parameterSize, _ = readSymbol(f.firstLine(symbol))
	}
	for found := range f.windowsRules.covering(addr) {
		w := f.firstLine(found)
		for range 7 { // STACK, WIN, the type, the range, and the sizes of prologue and epilogue
			w.next()
		}
		parameterSize, rule := w.hex(), &windowsRule{saved: w.hex(), locals: w.hex()}
		w.next()
		if w.skip("1") {
			// Some versions of the compiler leave out the space after an equals sign.
			rule.program = strings.Fields(strings.ReplaceAll(w.rest(), "=", " = "))
		} else {
			w.next()
			rule.usesEBP = w.skip("1")
		}
		if r.windows == nil || r.windows.program == nil && rule.program != nil {
			r.windows, r.parameterSize = rule, parameterSize
		}
	}
	for found := range f.frameRules.covering(addr) {
		r.cfi = map[string][]string{}
		for w := range f.lines(found) {
			w.next()
			w.next()
			isFirst := w.skip("INIT")
			if w.hex() > addr {
				continue
			}
			if isFirst {
				w.next()
			}
			var register string
			for token := range strings.FieldsSeq(w.rest()) {
				if name, starts := strings.CutSuffix(token, ":"); starts {
					register = strings.TrimPrefix(name, "$")
					r.cfi[register] = nil
				} else {
					r.cfi[register] = append(r.cfi[register], token)
				}
			}
		}
		break
	}
	return r
}

// Step implements [cpu.Stepper].
func (s *Stepper) Step(frame *cpu.State, step *cpu.Step) error {
	step.Method, step.Caller = cpu.ByCFI, s.stack.Inherit(frame)
	switch r := s.rulesAt(frame.LookupPC()); {
	case r.windows != nil && s.stack.WordSize == 4:
		return s.stepWindows(r, frame, step)
	case r.cfi != nil:
		return s.stepCFI(r.cfi, frame, step)
	default:
		return cpu.ErrNoRule
	}
}

func (s *Stepper) stepCFI(expressions map[string][]string, frame *cpu.State, step *cpu.Step) error {
	arch, m := s.stack.Arch, newMachine(s.stack, frame)
	cfa, err := m.value(expressions[".cfa"])
	if err != nil {
		return err
	}
	m.variables[".cfa"], step.CFA = cfa, cpu.Addr(cfa)
	step.Caller.Set(arch.SP, cfa)
	for name, expression := range expressions {
		if value, err := m.value(expression); err == nil {
			step.Caller.Set(arch.Named(name), value)
		} else {
			step.Caller.Forget(arch.Named(name))
		}
	}
	if ret := expressions[".ra"]; len(ret) == 0 || ret[0] == ".undef" {
		return cpu.ErrOutermost
	}
	pc, err := m.value(expressions[".ra"])
	step.Caller.Set(arch.PC, pc)
	return err
}

func (s *Stepper) stepWindows(r rules, frame *cpu.State, step *cpu.Step) error {
	arch, m, rule := s.stack.Arch, newMachine(s.stack, frame), r.windows
	sp, known := frame.Regs.Get(arch.SP)
	if !known {
		return cpu.ErrNoRule
	}
	// What this frame pushed for its callee is still on the stack.
	var pushed uint64
	if frame.Callee != 0 {
		pushed = s.rulesAt(frame.Callee).parameterSize
	}
	returnAt := sp + pushed + rule.saved + rule.locals
	program := rule.program
	if program == nil {
		program = strings.Fields("$eip .raSearch ^ = $esp .raSearch 4 + =")
		if rule.usesEBP {
			program = append(strings.Fields("$ebp $esp .cbCalleeParams + .cbSavedRegs + 8 - ^ ="), program...)
		}
	} else if pointer, known := frame.Regs.Get(arch.FP); known && strings.Contains(strings.Join(program, " "), "@") {
		returnAt = pointer + 4 // the frame was realigned
	}
	for name, value := range map[string]uint64{
		".cbParams": r.parameterSize, ".cbCalleeParams": pushed, ".cbSavedRegs": rule.saved, ".cbLocals": rule.locals,
		".raSearch": returnAt, ".raSearchStart": returnAt,
	} {
		m.variables[name] = value
	}
	m.run(program)
	if m.err != nil || !m.assigned["eip"] {
		return cmp.Or(m.err, cpu.ErrNoRule)
	}
	for name := range m.assigned {
		if value, known := m.variables[name]; known {
			step.Caller.Set(arch.Named(name), value)
		}
	}
	return nil
}

// Scanner is the last resort where no code is at hand to check a guess against:
// it takes the first word above SP that points into a function.
type Scanner struct {
	Stack *cpu.Reader
	Find  Finder
	// Accepts reports whether an address may be code of a module that is worth a guess.
	Accepts func(cpu.Addr) bool
}

// Step implements [cpu.Stepper].
func (s Scanner) Step(frame *cpu.State, step *cpu.Step) error {
	const maxFrameSize = 128 << 10
	words := 40
	if frame.Exact {
		words *= 4
	}
	passed, hasFP := frame.Regs.Get(s.Stack.FP)
	// x86-64 code mostly uses rbp as it does any register, so zeros there prove nothing.
	chained := hasFP && s.Stack.Machine != elf.EM_X86_64
	if record, err := s.Stack.Peek(cpu.Addr(passed), 2*s.Stack.WordSize); chained && err == nil && slices.Max(record) == 0 {
		return cpu.ErrOutermost // an empty record ends the chain of frame pointers
	}
	sp, known := frame.Regs.Get(s.Stack.SP)
	for i := 0; known && i < words; i++ {
		word, err := s.Stack.Word(cpu.Addr(sp) + s.Stack.Words(i))
		pc := cpu.Addr(word&s.Stack.CodeMask) - 1
		if err != nil {
			break
		}
		if !s.Accepts(pc) {
			continue
		}
		if f, start := s.Find(pc); f != nil {
			// A function's own address is a pointer to it, not a return into the one before.
			next, _ := f.symbolAt(uint64(pc + 1 - start))
			if _, ok := f.symbolAt(uint64(pc - start)); !ok || next.key == uint64(pc+1-start) {
				continue
			}
		}
		step.Method = cpu.ByScan
		step.Caller.Set(s.Stack.PC, word)
		step.Caller.Set(s.Stack.SP, sp+uint64(s.Stack.Words(i+1)))
		// A frame pointer is either saved just below, or still in its register.
		saved, _ := s.Stack.Word(cpu.Addr(sp) + s.Stack.Words(i-1))
		for _, pointer := range []uint64{passed, saved} {
			if pointer-(sp+uint64(s.Stack.Words(i+1))) < maxFrameSize {
				step.Caller.Set(s.Stack.FP, pointer)
			}
		}
		return nil
	}
	return cpu.ErrNoRule
}
