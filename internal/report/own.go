package report

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// OwnCode tells the program's own code from the system's.
type OwnCode struct {
	modules map[string]bool
	// withLines has the modules in which some frame has a source file.
	withLines map[string]bool
}

// OwnCode takes the modules outside system paths as the program's own, or else the executable.
func (r *Report) OwnCode() OwnCode {
	own := OwnCode{map[string]bool{}, map[string]bool{}}
	outside := slices.ContainsFunc(r.Modules, func(m Module) bool { return !m.isSystem() })
	for _, m := range r.Modules {
		own.modules[m.Name] = !m.isSystem() || m.Main && !outside
	}
	// Pasted text and interpreters give many frames no module.
	own.modules[""] = true
	engine := ""
	for _, t := range r.Threads {
		for i := range t.Frames {
			if f := &t.Frames[i]; f.File != "" {
				own.withLines[f.Module] = true
			}
			if f := &t.Frames[i]; f.Module != "" && strings.HasPrefix(f.Kind, "V8 ") {
				engine = f.Module
			}
		}
	}
	own.leaveOutNode(r.Modules, engine)
	return own
}

// leaveOutNode knows Node.js wherever it is installed: the module that runs the
// JavaScript, its launcher, and the libraries that came in the folder of libnode.
func (o OwnCode) leaveOutNode(modules []Module, engine string) {
	i := slices.IndexFunc(modules, func(m Module) bool { return m.Name == engine })
	if i < 0 {
		return
	}
	for _, m := range modules {
		if m.Name == engine || m.Name == "node" || strings.HasPrefix(engine, "libnode.") && path.Dir(m.Path) == path.Dir(modules[i].Path) {
			o.modules[m.Name] = false
		}
	}
}

// With returns a copy in which the user's choices, by module name, prevail.
func (o OwnCode) With(choices map[string]bool) OwnCode {
	o.modules = maps.Clone(o.modules)
	maps.Copy(o.modules, choices)
	return o
}

// Module reports whether the named module is the program's own.
func (o OwnCode) Module(name string) bool { return o.modules[name] }

// Frame reports whether f is in the program's own code.
func (o OwnCode) Frame(f *Frame) bool {
	if isDependency(f.File) || isDependency(f.Dir) {
		return false
	}
	if strings.HasPrefix(f.Kind, "JavaScript") && f.File != "" {
		return !strings.HasPrefix(f.File, "node:") // whatever its name: abort is only special in C
	}
	if f.Module == "" && (f.Function == "" && f.File == "" || isSystemSource(f)) {
		return false
	}
	// A runtime library is own code only because the user said so.
	// Code without lines in a module that has them was linked in from a static library.
	return o.modules[f.Module] && (isRuntimeLibrary(f.Module) || !f.IsRuntime()) && (f.File != "" || !o.withLines[f.Module])
}

// First returns the index of the innermost own frame, or -1.
func (o OwnCode) First(frames []Frame) int {
	for i := range frames {
		if o.Frame(&frames[i]) {
			return i
		}
	}
	return -1
}

func (m *Module) isSystem() bool {
	return hasAnyPrefix(m.Path, "/usr/", "/lib/", "/lib32/", "/lib64/") || m.isAndroids() ||
		isRuntimeLibrary(m.Name)
}

// isSystemSource knows the C library, the sanitizers and Go's standard library by their sources, for want of a module.
func isSystemSource(f *Frame) bool {
	return hasAnyPrefix(f.Function, "__", "_int_", "malloc_printerr", "core::", "alloc::") ||
		hasAnyPrefix(f.File, "./malloc/", "./nptl/", "./stdlib/", "./assert/", "./libio/", "../csu/", "/usr/local/Cellar/go/", "node:") ||
		containsAny(f.File, "/libsanitizer/", "/compiler-rt/", "/glibc-", "vg_replace_", "/golang.org/toolchain@")
}

// androidApps is where Android installs apps, whose libraries are stripped.
const androidApps = "/data/app/"

func (m *Module) isAndroids() bool {
	return hasAnyPrefix(m.Path, "/system/", "/system_ext/", "/apex/", "/data/misc/apexdata/", "/vendor/")
}

func isRuntimeLibrary(name string) bool {
	return hasAnyPrefix(name, "[", "linux-vdso", "linux-gate", "ld-linux", "ld-musl", "libc.so", "libpthread.so",
		"libstdc++.so", "libc++.so", "libgcc_s.so", "libasan.so", "libtsan.so", "liblsan.so", "libubsan.so", "libclang_rt.", "vgpreload_")
}

// IsRuntime reports whether f belongs to a language's runtime or standard
// library, whichever module it was linked or inlined into.
func (f *Frame) IsRuntime() bool {
	switch f.Function {
	case "raise", "gsignal", "abort", "pthread_kill", "start_thread", "clone", "clone3", "thread_start",
		"_start", "execute_native_thread_routine", "rust_begin_unwind", "rust_panic":
		return true
	}
	return f.Signal || f.Internal || isRuntimeLibrary(f.Module) ||
		hasAnyPrefix(f.Function, "std::", "runtime.", "stg_", "__gnu_cxx::", "__cxa", "__cxx", "__libc_", "__GI_",
			"__pthread_", "__futex_", "__assert_", "__clone", "__kernel_") ||
		hasAnyPrefix(f.File, "/usr/include/", "/usr/lib/", "/usr/local/go/src/", rustLibrary, "../sysdeps/") ||
		strings.Contains(f.File, "/include/c++/") || strings.HasPrefix(f.Dir, rustLibrary) || isGoLibrary(f)
}

const rustLibrary = "/rustc/"

// isGoLibrary goes by the package, as the standard library may be installed anywhere, or have its paths trimmed.
func isGoLibrary(f *Frame) bool {
	const roots = " archive bufio bytes compress container context crypto database encoding errors fmt hash html internal io iter" +
		" log maps math mime net os path reflect regexp runtime slices sort strconv strings sync syscall testing text time unicode "
	end := strings.IndexAny(f.Function, "./")
	return end > 0 && strings.HasSuffix(f.File, ".go") && strings.Contains(roots, " "+f.Function[:end]+" ")
}

// isDependency reports whether a path is one where Cargo, Go or npm keeps other people's code.
func isDependency(source string) bool {
	return containsAny(source, "cargo/registry/", "cargo/git/checkouts/", "/rust/deps/", "/node_modules/") ||
		strings.HasSuffix(source, ".go") && strings.Contains(source, "@v")
}

// LibraryDir returns Dir if that says that the frame is not the program's own code.
func (f *Frame) LibraryDir() string {
	if strings.HasPrefix(f.Dir, rustLibrary) || isDependency(f.Dir) {
		return f.Dir
	}
	return ""
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
