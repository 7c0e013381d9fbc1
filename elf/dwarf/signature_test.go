package dwarf_test

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestTypeNames(t *testing.T) {
	d := build(t, "gcc -g -o app types.c").data(t)
	for variable, want := range map[string]string{
		"both":    "char * const volatile",
		"fixed":   "char * const",
		"inner":   "const char * volatile *",
		"counter": "_Atomic int",
		"shared":  "char * _Atomic",
	} {
		e := d.FindVariable(t.Context(), variable)
		if got := e.Type().TypeName(e.Language()); got != want {
			t.Errorf("%s is %q, want %q", variable, got, want)
		}
	}

	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	if d.FindType(t.Context(), strings.Repeat("a::", 20_000)+"int").Valid() {
		t.Error("a type was found in scopes that do not exist")
	}
}
