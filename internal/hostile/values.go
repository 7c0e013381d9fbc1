package hostile

import (
	"fmt"
	"strings"
	"testing"
)

func allValues(int) string { return `{"choices":{"allValues":true}}` }

func valueLimits() []Limit {
	// One crash holds every value at its limit, and another every value one past it.
	local := func(name string, at int, within, past string) Limit {
		return Limit{
			Name: name, At: at, route: "/share/text", body: allValues, within: within, past: past,
			files: func(t *testing.T, n int) []string { return crashOf(t, valuesProgram(n-at), "") },
		}
	}
	whole := local("whole string", 1<<16, `yz"`, `y"\.\.\.`)
	whole.route = "/view/thread/1/value?frame=0&path=l.256" // after those of the blocks
	return []Limit{
		local("elements", 200, `elements = \{[0-9, ]* 199\}`, `elements = \{[0-9, ]* 199\.\.\.\}`),
		local("characters", 200, `characters = \w+ "[xy]*z"`, `characters = \w+ "[xy]*"\.\.\.`),
		whole,
		local("depth of a value", 20, `deep = (\{m = ){20}7`, `deep = (\{m = ){20}\{\.\.\.\}`),
		local("members of a value", 20_000, `last = \{7\}`, `last = \{\.\.\.\}`),
		local("types", 64, "named = 7", "named = <unknown type>"),
		local("blocks", 256, `:\d+ innermost = 7 b = 0`, `:\d+ b = 0`),
		{
			Name: "frames of 4096 values", At: 8 << 20 / 4096, Large: true, route: "/share/text", body: allValues,
			within: `table = [^#]*4031\}\}$`, past: "<not read: past the limit on values>$",
			files: tables,
		},
		{
			Name: "frames of 4096 values as JSON", At: 4 << 20 / 4096, Large: true, route: "/share/json", body: allValues,
			within: `"function":"descend".*"text":"4031"`, files: tables,
		},
	}
}

// tables crashes with so many frames, each with a local of 4,096 members.
func tables(t *testing.T, frames int) []string {
	const table = "static int table[63][64]; for (int i = 0; i < 63 * 64; i++) table[i / 64][i % 64] = i;"
	return crashOf(t, fmt.Sprintf(`int depth;
void descend(void) { %[1]s if (++depth < %[2]d) descend(); __builtin_trap(); }
int main(void) { %[1]s %[3]s descend(); }`, table, frames-1, outermost), "")
}

// chain declares types name0 to nameN, each made from the one before.
func chain(name, format string, n int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "typedef int %s0;\n", name)
	for i := range n {
		fmt.Fprintf(&text, format+"\n", name, i, i+1)
	}
	return text.String() + fmt.Sprintf("#define LAST_%[1]s %[1]s%d\n", name, n)
}

func valuesProgram(past int) string {
	return fmt.Sprintf("#define PAST %d\n", past) +
		chain("s", "typedef struct { %[1]s%[2]d m; } %[1]s%[3]d;", 20+past) +
		chain("t", "typedef %[1]s%[2]d %[1]s%[3]d;", 63+past) +
		chain("a", "typedef %[1]s%[2]d %[1]s%[3]d[1];", 200) + `
char *text(int length) {
	char *s = __builtin_calloc(length + 1, 1);
	for (int i = 0; i < length; i++) s[i] = "xy"[i % 2 || i == length - 2];
	s[length - 1] = 'z';
	return s;
}
int main(void) {
	char *whole = text(65536 + PAST), *characters = text(200 + PAST);
	LAST_s deep; LAST_t named = 7; LAST_a arrays;
	int elements[200 + PAST];
	// With the struct itself and its three arrays, the rows and their elements make 19,999 members.
	struct { int rows[199][99], rest[95 + PAST], last[1]; } wide;
	*(int *)&deep = *(int *)&arrays = wide.last[0] = 7;
	for (int i = 0; i < 199 * 99 + 95 + PAST; i++) ((int *)&wide)[i] = i % 2;
	for (int i = 0; i < 200 + PAST; i++) elements[i] = i;
	` + strings.Repeat("{ int b = 0; ", 255+past) + "{ int innermost = 7; __builtin_trap(); }" + strings.Repeat("}", 255+past) + "}"
}
