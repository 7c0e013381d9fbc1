package trace

import (
	"strings"

	"github.com/btfull/btfull/internal/report"
)

func isOops(line string) bool {
	return hasPrefix(line, "BUG: ", "Oops: ", "Unable to handle kernel ", "Internal error: Oops", "kernel BUG at ", "general protection fault",
		"WARNING: CPU: ", "Kernel panic - ", "INFO: task ", "watchdog: BUG: ", "NMI watchdog: ")
}

func isCallTrace(line string) bool { return strings.EqualFold(line, "Call Trace:") }

func startsKernel(line string) bool {
	if isOops(line) || isCallTrace(line) {
		return true
	}
	if !strings.Contains(line, "/0x") {
		return false
	}
	_, _, ok := kernelFrame(line)
	return ok
}

// kernelFrame reads "[<ffff4f>] ? name+0x1/0x20 file:1 [module]", and returns the module apart.
// PowerPC starts with "[sp] [pc]", and decode_stacktrace.sh writes "name (inlined.h:1 file:2) module".
func kernelFrame(text string) (f report.Frame, module string, ok bool) {
	if _, caller, found := strings.Cut(text, ") from "); found { // 32-bit ARM names the callee first
		text = caller
	}
	text = trimLeft(strings.TrimPrefix(strings.TrimPrefix(text, "<IRQ>"), "<EOI>"))
	for strings.HasPrefix(text, "[") {
		f.PC, _, _ = cutHex(strings.TrimLeft(text, "[<"))
		_, text = cutWord(text)
	}
	if rest, unreliable := strings.CutPrefix(text, "? "); unreliable {
		text, f.Trust = rest, report.TrustScan
	}
	symbol, rest := cutWord(strings.TrimPrefix(text, "("))
	source, _ := cutWord(rest)
	if setSource(&f, source) && strings.HasSuffix(rest, " [inline]") {
		f.Function, f.Inline = symbol, true
		return f, "", true
	}
	if strings.HasPrefix(rest, "(") && !strings.ContainsAny(symbol, "+:") {
		places, module, _ := cutLast(rest[1:], ")")
		for _, place := range strings.Fields(places) {
			ok = setSource(&f, place) || strings.HasSuffix(place, ":?") || ok
		}
		f.Function = symbol
		return f, trimLeft(module), ok && !strings.Contains(trimLeft(module), " ")
	}
	if pc, after, isAddress := cutAddress(symbol); isAddress && after == "" && rest == "" { // code of no known module
		f.PC = pc
		return f, "", true
	}
	symbol, _, sized := strings.Cut(symbol, "/0x")
	f.Function, _, ok = cutOffset(symbol)
	module, _ = cutWord(between(rest, "[", "]"))
	return f, module, ok && sized && !strings.Contains(f.Function, ":")
}

// cutKernelPC returns what follows the name of the register on a line that says where the kernel stopped.
func cutKernelPC(line string) (string, bool) {
	for _, prefix := range []string{"RIP: 0010:", "EIP: ", "EIP is at ", "pc : ", "PC is at "} {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return rest, true
		}
	}
	return line, false
}

func parseKernel(c *cursor, t *Trace) {
	t.thread(report.Thread{Crashed: true})
	listed, ended, stopped := false, false, ""
	c.scan(maxSection, func(line string) bool {
		text, isPC := cutKernelPC(line)
		if strings.HasPrefix(c.ahead(1), "[") && !strings.Contains(c.ahead(1), " ") && !strings.Contains(c.ahead(1), "<") { // a wrapped module
			text += " " + c.ahead(1)
		}
		f, module, isFrame := kernelFrame(text)
		switch {
		case ended, listed && (isOops(line) || isCallTrace(line)):
			return false
		case isOops(line):
			if len(t.Findings) == 0 {
				t.find(phrase(line, "NULL pointer="+report.NullPointer+"|KASAN=bad memory access in the kernel|lockup=kernel lockup|INFO: task=hung task|"+
					"WARNING=kernel warning|Kernel panic=kernel panic|=kernel oops"), line)
			}
		case isCallTrace(line):
			listed = true
		case strings.HasPrefix(line, "CPU: ") && !listed:
			t.current().ID = numberAfter(line, "PID:")
			t.current().Name, _ = cutWord(between(line+"\n", "Comm: ", "\n"))
			if !strings.Contains(line, " #") && isNumbered(c.ahead(1)) { // the kernel's build number, wrapped
				c.take()
			}
		case hasPrefix(line, "Allocated by task ", "Freed by task "):
			t.thread(report.Thread{Label: phrase(line, "Freed=freed|=allocated"), ID: numberAfter(line, "task")})
		case isFrame && (listed || isPC || strings.Contains(line, "/0x") || f.Inline):
			// Arm's list starts with the place that the registers gave.
			if repeated := !isPC && t.frames == 1 && stopped != "" && strings.HasPrefix(line, stopped); !repeated {
				if module != "" {
					f.Module = t.module(module).Name
				}
				t.add(f)
			}
			stopped = ""
			if isPC {
				stopped, _ = cutWord(text)
			}
		case strings.HasPrefix(line, "---[ end "):
			ended = true
		case line[0] != '<' || line[len(line)-1] != '>': // not <TASK> or </IRQ>
			return false
		}
		c.take()
		return true
	})
	t.needFrames()
}
