package crashtest

import (
	"fmt"
	"slices"
)

// Sets of scenarios. The programs also know "many-threads" (2,000) and "large" (5 GiB).
const (
	everyC   = "segfault abort assert qsort library tail-call null-call handler altstack overflow threads"
	someC    = "segfault assert library tail-call altstack threads"
	fewC     = "library tail-call assert"
	everyCXX = "segfault throw assert sort threads"
	fewCXX   = "segfault throw sort"
)

// Builds returns builds that between them cover each compiler, architecture,
// kind of linking, form of debug information and writer of cores.
func Builds() []Build {
	return slices.Concat(linkingBuilds(), debugFormatBuilds(), crossBuilds(), languageBuilds())
}

// Named returns the build of that name from [Builds] or [ValueBuilds].
func Named(name string) (Build, error) {
	for _, b := range slices.Concat(Builds(), ValueBuilds()) {
		if b.Name == name {
			return b, nil
		}
	}
	return Build{}, fmt.Errorf("no build is named %q", name)
}

func linkingBuilds() []Build {
	return []Build{
		{Name: "gcc-O0", Language: C, Compiler: "gcc", Flags: "-g -O0", Shared: true, Scenarios: everyC},
		{Name: "gcc-O2", Language: C, Compiler: "gcc", Flags: "-g -O2", Shared: true, Scenarios: everyC + " vdso deep-overflow"},
		{Name: "clang-O0-nopie", Language: C, Compiler: "clang", Flags: "-g -O0 -no-pie", Shared: true, Scenarios: someC},
		{Name: "clang-O2-lld", Language: C, Compiler: "clang", Flags: "-g -O2 -fuse-ld=lld", Shared: true, Scenarios: everyC},
		{Name: "static", Language: C, Compiler: "gcc", Flags: "-g -O2 -static", Scenarios: someC},
		{Name: "static-pie", Language: C, Compiler: "gcc", Flags: "-g -O2 -static-pie", Scenarios: someC},
		{Name: "musl", Language: C, Compiler: "musl-gcc", Flags: "-g -O2", Shared: true, Scenarios: someC},
		{Name: "musl-static", Language: C, Compiler: "musl-gcc", Flags: "-g -O0 -static", Scenarios: someC},
		{Name: "gcore", Language: C, Compiler: "gcc", Flags: "-g -O2", Shared: true, Gcore: true, Scenarios: someC + " vdso"},
	}
}

func debugFormatBuilds() []Build {
	const noEHFrame = " -fno-asynchronous-unwind-tables -fno-unwind-tables"
	const keepDebug = "objcopy --only-keep-debug app app.debug"
	builds := []Build{
		{Name: "dwarf2", Flags: "-gdwarf-2 -O2"},
		{Name: "dwarf4-zlib", Flags: "-gdwarf-4 -O2 -gz=zlib"},
		{Name: "zstd", Flags: "-g -O2", After: []string{"objcopy --compress-debug-sections=zstd app"}},
		{Name: "lto", Flags: "-g -O2 -flto"},
		{Name: "debuglink", Flags: "-g -O2 -Wl,--build-id=none", After: []string{keepDebug, "objcopy --strip-all --add-gnu-debuglink=app.debug app"}},
		{Name: "build-id", Flags: "-g -O2 -Wl,--build-id", After: []string{keepDebug, "objcopy --strip-all app"}},
		{Name: "debug-frame", Flags: "-g -O2" + noEHFrame},
		{Name: "frame-pointer", Flags: "-g -O0" + noEHFrame, After: []string{"objcopy --remove-section=.debug_frame app"}},
		{Name: "no-debug", Flags: "-O2"},
	}
	for i := range builds {
		builds[i].Language, builds[i].Compiler, builds[i].Scenarios = C, "gcc", fewC
	}
	return builds
}

// crossBuilds are not position-independent under qemu, in whose cores gdb
// cannot find the load address.
func crossBuilds() []Build {
	return []Build{
		{Name: "i386-O2", Language: C, Arch: I386, Compiler: "gcc", Flags: "-g -O2", Shared: true, Scenarios: everyC + " vdso"},
		{Name: "i386-O0-static", Language: C, Arch: I386, Compiler: "gcc", Flags: "-g -O0 -static", Scenarios: someC + " handler"},
		{Name: "aarch64-O2", Language: C, Arch: AArch64, Compiler: "gcc", Flags: "-g -O2 -no-pie", Shared: true, Scenarios: everyC + " tagged"},
		{Name: "aarch64-clang-O0", Language: C, Arch: AArch64, Compiler: "clang", Flags: "-g -O0 -static -fuse-ld=lld", Scenarios: someC},
		{Name: "aarch64-pac", Language: C, Arch: AArch64, Compiler: "gcc", Flags: "-g -O2 -static -mbranch-protection=pac-ret", Scenarios: fewC + " altstack"},
		{Name: "thumb-O2", Language: C, Arch: ARM, Compiler: "gcc", Flags: "-g -O2 -mthumb -no-pie", Shared: true, Scenarios: everyC},
		{Name: "arm-O0-static", Language: C, Arch: ARM, Compiler: "gcc", Flags: "-g -O0 -marm -static", Scenarios: someC + " handler"},
		{Name: "thumb-ehabi", Language: C, Arch: ARM, Compiler: "gcc", Flags: "-O2 -mthumb -funwind-tables -static", Scenarios: someC},
		{Name: "i386-g++-O2", Language: CXX, Arch: I386, Compiler: "g++", Flags: "-g -O2", Shared: true, Scenarios: fewCXX},
		{Name: "aarch64-g++-O2", Language: CXX, Arch: AArch64, Compiler: "g++", Flags: "-g -O2 -no-pie", Scenarios: fewCXX},
		{Name: "arm-g++-O2", Language: CXX, Arch: ARM, Compiler: "g++", Flags: "-g -O2 -marm -no-pie", Scenarios: fewCXX},
	}
}

func languageBuilds() []Build {
	return []Build{
		{Name: "g++-O0", Language: CXX, Compiler: "g++", Flags: "-g -O0", Shared: true, Scenarios: everyCXX},
		{Name: "g++-O2", Language: CXX, Compiler: "g++", Flags: "-g -O2", Shared: true, Scenarios: everyCXX},
		{Name: "g++-lto", Language: CXX, Compiler: "g++", Flags: "-g -O2 -flto", Scenarios: fewCXX},
		{Name: "g++-dwz", Language: CXX, Compiler: "g++", Flags: "-g -O2", After: []string{"dwz app"}, Scenarios: fewCXX},
		{Name: "clang++-O0", Language: CXX, Compiler: "clang++", Flags: "-gdwarf-4 -O0", Scenarios: everyCXX},
		{Name: "clang++-O2", Language: CXX, Compiler: "clang++", Flags: "-g -O2 -fuse-ld=lld", Shared: true, Scenarios: everyCXX},
		{Name: "rust-O0", Language: Rust, Compiler: "rustc", Flags: "-g", Scenarios: "segfault panic threads"},
		{Name: "rust-O2", Language: Rust, Compiler: "rustc", Flags: "-g -Copt-level=2", Scenarios: "segfault panic threads"},
		{Name: "go", Language: Go, Compiler: "go", Scenarios: "segfault panic"},
	}
}

// ValueBuilds returns builds of the programs that have every kind of variable.
func ValueBuilds() []Build {
	builds := []Build{
		{Name: "gcc-O0", Compiler: "gcc", Flags: "-g -O0", Shared: true},
		{Name: "gcc-O2", Compiler: "gcc", Flags: "-g -O2", Shared: true},
		{Name: "clang-O0", Compiler: "clang", Flags: "-gdwarf-4 -O0"},
		{Name: "clang-O2", Compiler: "clang", Flags: "-g -O2", Shared: true},
		{Name: "i386", Arch: I386, Compiler: "gcc", Flags: "-g -O2", Shared: true},
		{Name: "aarch64", Arch: AArch64, Compiler: "gcc", Flags: "-g -O2 -no-pie", Shared: true},
		{Name: "arm", Arch: ARM, Compiler: "gcc", Flags: "-g -O2 -no-pie", Shared: true},
	}
	var both []Build
	for _, b := range builds {
		c, cxx := b, b
		c.Name, c.Language, c.Scenarios = "kinds-"+b.Name, Kinds, "thread altstack"
		cxx.Name, cxx.Language, cxx.Scenarios = "classes-"+b.Name, Classes, "segfault"
		cxx.Compiler = map[string]string{"gcc": "g++", "clang": "clang++"}[b.Compiler]
		if b.Name == "clang-O2" {
			cxx.Scenarios = "" // gdb 13 dies on its variables.
		}
		both = append(both, c, cxx)
	}
	return append(both, Build{
		Name: "classes-no-vtable-symbols", Language: Classes, Compiler: "g++", Flags: "-g -O0",
		After: []string{"objcopy --wildcard --strip-symbol=_ZTV* app"},
	})
}
