package crashtest

import (
	"context"
	"debug/elf"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Language picks one of the programs in testdata.
type Language string

// The languages, named as their directories are.
const (
	C    Language = "c"
	CXX  Language = "cxx"
	Rust Language = "rust"
	Go   Language = "go"

	Haskell Language = "haskell"
	HIP     Language = "hip"

	// Containers, RustContainers and GoContainers hold the types of standard libraries.
	Containers     Language = "containers"
	RustContainers Language = "rustcontainers"
	GoContainers   Language = "gocontainers"

	Litter Language = "litter" // C that leaves stale return addresses on its stacks
	// Kinds and Classes have every kind of C and C++ variable.
	Kinds   Language = "kinds"
	Classes Language = "classes"
)

// Arch is the GNU triple of a cross compiler, or empty for this machine.
type Arch string

// The architectures. Native is taken to be x86-64.
const (
	Native  Arch = ""
	I386    Arch = "i686-linux-gnu"
	AArch64 Arch = "aarch64-linux-gnu"
	ARM     Arch = "arm-linux-gnueabihf"
)

func (a Arch) root() string { return "/usr/" + string(a) }

// emulator returns the program that runs this architecture, if it needs one.
func (a Arch) emulator() string {
	return map[Arch]string{AArch64: "qemu-aarch64", ARM: "qemu-arm"}[a]
}

// Build is one way to compile and run a program.
type Build struct {
	Name     string
	Language Language
	Arch     Arch
	// Compiler is the driver, without a cross prefix: gcc, clang++, rustc.
	Compiler string
	// Flags are separated by spaces.
	Flags string
	// Shared puts part of a C or C++ program in a shared library.
	Shared bool
	// After holds commands to run on the result, in which the executable is
	// "app". A file "app.debug" that they leave counts as its debug file.
	After []string
	// Gcore has gdb write the core, not the kernel.
	Gcore bool
	// Scenarios names, separated by spaces, the crashes to compare with gdb.
	Scenarios string
}

// Binary is a compiled program.
type Binary struct {
	Executable string
	// Libraries holds the program's own shared libraries.
	Libraries []string
	// DebugFiles holds its separate debug files.
	DebugFiles []string
}

func (b Build) isClang() bool { return strings.HasPrefix(b.Compiler, "clang") }

func (b Build) driver() []string {
	switch {
	case b.Arch == Native:
		return []string{b.Compiler}
	case b.isClang():
		return []string{b.Compiler, "--target=" + string(b.Arch)}
	default:
		return []string{string(b.Arch) + "-" + b.Compiler}
	}
}

// compileTools lists what Compile runs.
func (b Build) compileTools() []string {
	tools := []string{b.driver()[0]}
	if b.isClang() && b.Arch != Native {
		tools = append(tools, string(b.Arch)+"-gcc") // It brings the libraries.
	}
	if strings.Contains(b.Flags, "-fuse-ld=lld") {
		tools = append(tools, "ld.lld")
	}
	for _, command := range b.After {
		tools = append(tools, strings.Fields(command)[0])
	}
	return tools
}

// Tools lists what it takes to compile and crash the build.
func (b Build) Tools() []string {
	return append(b.compileTools(), b.dumper().tools()...)
}

func (b Build) commands() [][]string {
	var commands [][]string
	flags := strings.Fields(b.Flags)
	switch b.Language {
	case C:
		commands = b.cCommands("c/shop.c", "c/stock.c", "stock")
	case CXX:
		commands = b.cCommands("cxx/office.cc", "cxx/route.cc", "route", "-std=c++17")
	case Kinds:
		commands = b.cCommands("kinds/kinds.c", "kinds/relay.c", "relay")
	case Classes:
		commands = b.cCommands("classes/classes.cc", "classes/remote.cc", "remote", "-std=c++17")
	case Litter:
		commands = b.cCommands("litter/litter.c", "litter/courier.c", "courier")
	case Containers:
		commands = append(commands, slices.Concat(b.driver(), flags, []string{"-std=c++17", "-o", "app", "containers/containers.cc"}))
	case RustContainers:
		commands = append(commands, slices.Concat(b.driver(), flags, []string{"--edition=2021", "-o", "app", "rustcontainers/containers.rs"}))
	case GoContainers:
		commands = append(commands, slices.Concat(b.driver(), []string{"build", "-gcflags=-N", "-o", "app", "gocontainers/containers.go"}))
	case Haskell:
		commands = append(commands, slices.Concat(b.driver(), flags, []string{"-o", "app", "haskell/Depot.hs", "haskell/spill.c"}))
	case HIP:
		compile := slices.Concat(b.driver(), flags, strings.Fields("-x hip -nogpuinc -nogpulib -c hip/scale.hip"))
		commands = [][]string{
			slices.Concat(compile, []string{"-o", "app.o"}), slices.Concat(compile, []string{"--cuda-device-only", "-o", "app.hipfb"}),
			append(b.driver(), "-Wl,--unresolved-symbols=ignore-all", "-o", "app", "app.o"),
		}
	case Rust:
		commands = append(commands, slices.Concat(b.driver(), flags, []string{"--edition=2021", "-Cpanic=abort", "-o", "app", "rust/meter.rs"}))
	case Go:
		commands = append(commands, slices.Concat(b.driver(), []string{"build"}, flags, []string{"-o", "app", "go/tally.go"}))
	}
	for _, command := range b.After {
		commands = append(commands, strings.Fields(command))
	}
	return commands
}

func (b Build) cCommands(main, library, libraryName string, extra ...string) [][]string {
	compile := slices.Concat(b.driver(), extra, strings.Fields(b.Flags), []string{"-pthread"})
	link := slices.Concat(compile, []string{"-o", "app", main})
	if !b.Shared {
		return [][]string{append(link, library)}
	}
	if b.Arch == I386 {
		// The kernel runs it, with the cross compiler's libraries.
		lib := b.Arch.root() + "/lib"
		link = append(link, "-Wl,--dynamic-linker="+lib+"/ld-linux.so.2,--disable-new-dtags,-rpath,"+lib)
	}
	compile = slices.DeleteFunc(compile, func(flag string) bool { return flag == "-no-pie" })
	return [][]string{
		append(compile, "-shared", "-fPIC", "-o", "lib"+libraryName+".so", library),
		append(link, "-L.", "-l"+libraryName, "-Wl,-rpath,$ORIGIN"),
	}
}

// Compile builds the program, or finds it in the cache.
func (b Build) Compile(ctx context.Context) (Binary, error) {
	tools, err := fingerprint(b.compileTools()...)
	if err != nil {
		return Binary{}, err
	}
	if b.Compiler == "rustc" {
		// rustup's rustc is the same file for every version.
		version, err := run(ctx, "", b.Compiler, "--version")
		if err != nil {
			return Binary{}, err
		}
		tools += string(version)
	}
	commands := b.commands()
	dir, err := cachedWithSources(b.Name, string(b.Language), []any{commands, tools}, func(dir string) error {
		for _, argv := range commands {
			if _, err := run(ctx, dir, argv...); err != nil {
				return err
			}
		}
		return linkByBuildID(dir)
	})
	if err != nil {
		return Binary{}, err
	}
	return Binary{
		Executable: filepath.Join(dir, "app"),
		Libraries:  filesIn(dir, "lib*.so"),
		DebugFiles: filesIn(dir, "app.debug"),
	}, nil
}

// linkByBuildID puts dir's debug file, if it has one, where gdb looks for it.
func linkByBuildID(dir string) error {
	for _, file := range filesIn(dir, "app.debug") {
		id, err := BuildID(file)
		if err != nil || id == "" {
			return err
		}
		link := filepath.Join(dir, ".build-id", id[:2], id[2:]+".debug")
		if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(file, link); err != nil {
			return err
		}
	}
	return nil
}

// BuildID returns an ELF file's build id in hex, or "" if it has none.
func BuildID(path string) (string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	section := file.Section(".note.gnu.build-id")
	if section == nil {
		return "", nil
	}
	note, err := section.Data()
	if err != nil {
		return "", err
	}
	const headerAndName = 16
	return hex.EncodeToString(note[headerAndName:]), nil
}
