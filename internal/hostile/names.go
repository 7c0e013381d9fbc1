package hostile

import (
	"strconv"
	"strings"
)

func nameLimits() []Limit {
	const longest = 16 << 10
	// nested is a name that goes as deep as its length allows. What is left over goes into the function's own name.
	nested := func(kind string, large bool, start, open, leaf, closing, end, within string) Limit {
		return Limit{
			Name: "mangled " + kind, At: longest, Large: large, route: "/share/text", within: within, past: "#0 " + start,
			files: single("trace", func(n int) string {
				room := n - len(start+"10"+leaf+end)
				depth := (room - 10) / len(open+closing)
				name := strings.Repeat("f", room-depth*len(open+closing))
				return gdbTrace(start + strconv.Itoa(len(name)) + name + strings.Repeat(open, depth) + leaf + strings.Repeat(closing, depth) + end + " ()")
			}),
		}
	}
	return []Limit{
		nested("parameters", false, "_Z", "3Box", "l", "", "", `#0 f+\([Box, ]*long\)`),
		nested("templates", false, "_Z", "1aI", "i", "E", "", `#0 f+\([a<]*int[> ]*\)`),
		nested("Rust slices", false, "_RINvC1a", "S", "u", "", "E", `#0 a::f+::<\[*\(\)\]*>`),
		nested("pointers", true, "_Z", "P", "i", "", "", `#0 f+\(int\**\)`),
		nested("member pointers", true, "_Z", "M1a", "i", "", "", `#0 f+\(int[a:* ]*\)`),
		nested("function types", true, "_Z", "PFv", "i", "E", "", `#0 f+\([void (*)]*int\)+`),
		nested("scopes", true, "_ZN", "1a", "Ev", "", "", `#0 f+[:a]*\(\)`),
		{
			Name: "demangled name", At: 64 << 10, route: "/share/text", within: `long long\) `, past: `long long (\(|at)`,
			files: single("trace", func(n int) string {
				const each = len("unsigned long long, ")
				return gdbTrace("_Z" + strconv.Itoa(n%each) + strings.Repeat("f", n%each) + strings.Repeat("y", n/each) + " ()")
			}),
		},
	}
}
