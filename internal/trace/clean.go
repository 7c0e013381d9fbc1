package trace

import "strings"

func clean(text string, _ func() bool) []line {
	var lines []line
	for raw := range strings.Lines(text) {
		body := strings.TrimLeft(raw, " \t")
		n := int32(len(lines) + 1)
		lines = append(lines, line{text: strings.TrimSpace(body), number: n, indent: uint8(min(len(raw)-len(body), 255))})
	}
	return lines
}
