package crashtest

import (
	"strings"
	"testing"
)

// GetHaskell returns a scenario's crash in the Haskell program, built with GHC's flags.
func GetHaskell(t testing.TB, flags, scenario string) Crash {
	t.Helper()
	// env takes a path with "=" in it for a variable.
	b := Build{Name: "ghc" + strings.NewReplacer(" ", "", "=", "").Replace(flags), Language: Haskell, Compiler: "ghc", Flags: "-O " + flags}
	Need(t, b.Tools()...)
	crash, err := b.Crash(t.Context(), scenario)
	if err != nil {
		t.Fatal(err)
	}
	return crash
}

// GetHIP returns a program with code for two GPUs, and the same code as a bare offload bundle.
func GetHIP(t testing.TB) (program, bundle string) {
	t.Helper()
	b := Build{Name: "hip", Language: HIP, Compiler: "clang++-14", Flags: "-g -O2 --offload-arch=gfx906 --offload-arch=gfx90a:xnack+"}
	Need(t, b.Compiler, "clang-offload-bundler-14", "ld.lld-14")
	binary, err := b.Compile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return binary.Executable, binary.Executable + ".hipfb"
}
