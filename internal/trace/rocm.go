package trace

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/report"
)

// maxCodeObjects bounds the search for each wave's code.
const maxCodeObjects = 256

func isGPUFault(line string) bool {
	return hasPrefix(line, "Memory access fault by GPU", "Queue error (HSA_STATUS_")
}

func isWave(line string) bool {
	return strings.HasPrefix(line, "wave_") && strings.Contains(line, ": pc=0x")
}

func startsROCm(line string) bool { return isGPUFault(line) || isWave(line) }

// inWave matches the registers, memory, source and instructions that the debug agent prints for a wave.
func inWave(line string) bool {
	name := span(line, func(b byte) bool { return isDigit(b) || b == '_' || 'a' <= b && b <= 'z' })
	return isDigit(line[0]) || name > 0 && hasPrefix(line[name:], ": ", " registers:") ||
		hasPrefix(line, "/", "[", "...", "=> ", "Local memory", "Disassembly for ", "code object: ", "loaded at: ", "End of disassembly")
}

// parseROCm reads the runtime's fault message, and the waves that its debug agent lists.
func parseROCm(c *cursor, t *Trace) {
	var function, object string
	functions, open := map[report.Addr]string{}, false
	wanted := func(line string) bool { return startsROCm(line) || hasPrefix(line, "--------") || open && inWave(line) }
	for c.seek(wanted) && (!isGPUFault(c.peek()) || len(t.Findings) == 0) {
		switch line := c.take(); {
		case isGPUFault(line):
			t.find(phrase(line, "Memory access=GPU memory access fault|=GPU queue error"), line)
		case isWave(line):
			t.addWave(line)
			function, object, open = "", "", true
		case strings.HasPrefix(line, "Disassembly for function "):
			function = strings.TrimSuffix(strings.TrimPrefix(line, "Disassembly for function "), ":")
		case strings.HasPrefix(line, "code object: "):
			object = codeObjectPath(strings.TrimPrefix(line, "code object: "))
		case strings.HasPrefix(line, "loaded at: [") && object != "" && len(t.Modules) < maxCodeObjects:
			start, rest, _ := cutHex(between(line, "[", "]"))
			end, _, _ := cutHex(strings.TrimPrefix(rest, "-"))
			// Each GPU loads its own copy.
			if m := t.module(object); m.Start != 0 && m.Start != start {
				object = fmt.Sprintf("%v/%s", start, object)
			}
			t.module(object).Start, t.module(object).End = start, end
		case strings.HasPrefix(line, "=> "):
			pc, _, _ := cutAddress(trimLeft(line[len("=>"):]))
			functions[pc] = cmp.Or(functions[pc], mangle.Readable(function))
		case strings.HasPrefix(line, "End of disassembly"):
			open = false
		}
	}
	crashed := false
	for i := range t.Threads {
		wave := &t.Threads[i]
		wave.Crashed = !crashed && strings.HasPrefix(wave.State, "stopped: ")
		crashed = crashed || wave.Crashed
		for j := range wave.Frames {
			f := &wave.Frames[j]
			f.Function = functions[f.PC]
			for _, m := range t.Modules {
				if m.Start <= f.PC && f.PC < m.End {
					f.Module, f.Offset = m.Name, f.PC-m.Start
				}
			}
		}
	}
}

// addWave reads "wave_4: pc=0x7f10 (stopped, reason: MEMORY_VIOLATION)".
func (t *Trace) addWave(line string) {
	number, rest, _ := cutNumber(strings.TrimPrefix(line, "wave_"))
	pc, _, _ := cutHex(strings.TrimPrefix(rest, ": pc="))
	wave := report.Thread{Label: "wave " + strconv.Itoa(number), State: phrase(line, "(running)=running|=stopped")}
	if reason := between(line, "(stopped, reason: ", ")"); reason != "" && strings.Trim(reason, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_|0") == "" {
		wave.State = "stopped: " + reason
	}
	t.thread(wave)
	t.add(report.Frame{PC: pc})
}

// codeObjectPath spells a code object's URI in one way: a path, and any offset and size in decimal.
func codeObjectPath(uri string) string {
	file, place, _ := strings.Cut(uri, "#")
	if name, isFile := strings.CutPrefix(file, "file://"); isFile {
		file, _ = url.PathUnescape(name)
	} else {
		file = "memory"
	}
	offsetText, sizeText, inside := strings.Cut(strings.TrimPrefix(place, "offset="), "&size=")
	if !inside {
		return file
	}
	offset, _ := strconv.ParseUint(offsetText, 0, 64)
	size, _ := strconv.ParseUint(sizeText, 0, 64)
	return fmt.Sprintf("%s#offset=%d&size=%d", file, offset, size)
}
