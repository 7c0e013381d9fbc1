package breakpad

import (
	"errors"
	"strconv"
	"strings"

	"github.com/btfull/btfull/unwind/cpu"
)

var errBadRule = errors.New("a rule that cannot be evaluated")

// machine evaluates the postfix expressions of STACK records.
type machine struct {
	memory    *cpu.Reader
	variables map[string]uint64
	// assigned has the variables that the expression has set.
	assigned map[string]bool
	stack    []operand
	err      error
}

// operand is a number, or a variable that may be read or assigned to.
type operand struct {
	name  string
	value uint64
}

func newMachine(memory *cpu.Reader, frame *cpu.State) *machine {
	m := &machine{memory: memory, variables: map[string]uint64{}, assigned: map[string]bool{}}
	for reg, name := range memory.Names {
		if value, known := frame.Regs.Get(cpu.Reg(reg)); known {
			m.variables[name] = value
		}
	}
	return m
}

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

func (m *machine) popOperand() operand {
	if len(m.stack) == 0 {
		m.fail(errBadRule)
		return operand{}
	}
	top := m.stack[len(m.stack)-1]
	m.stack = m.stack[:len(m.stack)-1]
	return top
}

func (m *machine) pop() uint64 {
	top := m.popOperand()
	if top.name == "" {
		return top.value
	}
	value, known := m.variables[top.name]
	if !known {
		m.fail(errBadRule)
	}
	return value
}

func (m *machine) push(value uint64) { m.stack = append(m.stack, operand{value: m.memory.Wrap(value)}) }

// value returns what an expression gives.
func (m *machine) value(tokens []string) (uint64, error) {
	m.stack, m.err = nil, nil
	m.run(tokens)
	value := m.pop()
	return value, m.err
}

func (m *machine) run(tokens []string) {
	for _, token := range tokens {
		switch token {
		case "+", "-", "*", "/", "%", "@":
			right := m.pop()
			m.push(m.compute(token, m.pop(), right))
		case "^":
			word, err := m.memory.Word(cpu.Addr(m.pop()))
			m.fail(err)
			m.push(word)
		case "=":
			m.assign()
		default:
			if n, err := strconv.ParseInt(token, 10, 64); err == nil {
				m.push(uint64(n))
			} else {
				m.stack = append(m.stack, operand{name: strings.TrimPrefix(token, "$")})
			}
		}
	}
}

func (m *machine) assign() {
	if top := len(m.stack) - 1; top > 0 && m.stack[top].name == ".undef" {
		m.popOperand()
		delete(m.variables, m.popOperand().name)
		return
	}
	value := m.pop()
	name := m.popOperand().name
	m.variables[name], m.assigned[name] = value, true
}

func (m *machine) compute(op string, left, right uint64) uint64 {
	switch {
	case op == "+":
		return left + right
	case op == "-":
		return left - right
	case op == "*":
		return left * right
	case right == 0:
		m.fail(errBadRule)
		return 0
	case op == "/":
		return left / right
	case op == "%":
		return left % right
	default:
		return left &^ (right - 1)
	}
}
