package hostile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
)

// chain declares types name0 to nameN, each made from the one before.
func chain(name, format string, n int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "typedef int %s0;\n", name)
	for i := range n {
		fmt.Fprintf(&text, format+"\n", name, i, i+1)
	}
	return text.String()
}

func TestLimitsOnValues(t *testing.T) {
	crashtest.Need(t, "gcc", "gdb")
	source := chain("s", "typedef struct { %[1]s%[2]d m; } %[1]s%[3]d;", 21) + chain("t", "typedef %[1]s%[2]d %[1]s%[3]d;", 64) +
		chain("a", "typedef %[1]s%[2]d %[1]s%[3]d[1];", 200) + `
int main(void) {
	s20 deep; s21 deeper; t63 named = 7; t64 renamed = 7; a200 arrays; int many[200], more[201];
	*(int *)&deep = *(int *)&deeper = *(int *)&arrays = 7;
	for (int i = 0; i < 201; i++) many[i % 200] = i % 200, more[i] = i;
	__builtin_trap();
}`
	dir := t.TempDir()
	command := crashtest.Command(t.Context(), "sh", "-ec", "gcc -g -xc - -o app; gdb -nx -batch -ex run -ex 'gcore core' app")
	command.Dir, command.Stdin = dir, strings.NewReader(source)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	core, err := os.ReadFile(filepath.Join(dir, "core"))
	must(t, err)
	program, err := os.ReadFile(filepath.Join(dir, "app"))
	must(t, err)
	locals := map[string]string{}
	for _, local := range throughEngine(t, file("core", core), file("app", program)).report.Threads[0].Frames[0].Locals {
		locals[local.Name] = local.String()
	}
	for name, want := range map[string]string{
		"deep": "{m = 7}", "deeper": "{m = {...}}", "named": "7", "renamed": "<unknown type>", "arrays": "{...}", "many": " 199}", "more": " 199...}",
	} {
		if !strings.Contains(locals[name], want) {
			t.Errorf("%s lacks %q: %s", name, want, locals[name])
		}
	}
}
