package diagnose

import (
	"slices"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// plainName drops what varies between builds: glibc's alias prefix, and parameter types.
func plainName(function string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(function, "__GI_"), "(")
	return name
}

// WantsArguments reports whether the arguments of a function can explain a crash.
func WantsArguments(function string) bool {
	return slices.Contains([]string{"malloc_printerr", "__assert_fail", "__fortify_fail", "runtime.throw", "runtime.fatal"}, plainName(function))
}

// fromCalls explains a crash by the functions that exist only to end a process.
func fromCalls(frames []report.Frame) []report.Finding {
	// vague holds until a later frame says more.
	var vague []report.Finding
	for i := range frames {
		f, callers := &frames[i], frames[i+1:]
		if f.Trust.Guessed() {
			continue
		}
		switch name := plainName(f.Function); name {
		case "malloc_printerr":
			if message := stringArgument(f, "str"); message != "" {
				return FromMessage(message)
			}
			return found(report.HeapError, "The allocator found heap corruption or a bad pointer, and called malloc_printerr.")
		case "__assert_fail":
			if condition := stringArgument(f, "assertion", "expr"); condition != "" {
				return found(report.Assertion, "An assertion failed%s: %s", at(callers), condition)
			}
			return found(report.Assertion, "An assertion failed%s: __assert_fail was called.", at(callers))
		case "__fortify_fail":
			vague = FromMessage(stringArgument(f, "msg"))
		case "__stack_chk_fail":
			return found(report.StackSmashing, "The stack protector detected stack smashing: __stack_chk_fail was called.")
		case "__chk_fail":
			return found(report.BufferOverflow, "A checked library call detected a buffer overflow: __chk_fail was called.")
		case "__aeabi_idiv0", "__aeabi_ldiv0":
			return found(report.DivisionByZero, "An integer division by zero called %s.", name)
		case "__cxa_pure_virtual", "__cxxabiv1::__cxa_pure_virtual":
			return found(report.PureVirtual, "A pure virtual method was called%s.", in(callers))
		case "std::terminate":
			vague = found(report.Terminate, "The C++ runtime's std::terminate was called.")
		case "__cxa_throw", "__cxxabiv1::__cxa_throw":
			if vague != nil {
				return found(report.Uncaught, "An uncaught C++ exception, thrown%s, led to std::terminate.", in(callers))
			}
		case "rust_panic", "std::panicking::rust_panic", "__rustc::rust_panic":
			return found(report.RustPanic, "A Rust panic ended the process: rust_panic was called.")
		case "runtime.fatalpanic":
			return found(report.GoPanic, "A Go panic was not recovered: runtime.fatalpanic was called.")
		case "runtime.fatalthrow", "runtime.fatalthrow.func1":
			vague = found(report.GoFatal, "The Go runtime stopped with a fatal error: runtime.fatalthrow was called.")
		case "runtime.throw", "runtime.fatal":
			if message := stringArgument(f, "s"); message != "" {
				return found(report.GoFatal, "The Go runtime stopped with a fatal error: %s", message)
			}
			return found(report.GoFatal, "The Go runtime stopped with a fatal error: %s was called.", name)
		}
	}
	return vague
}

// at is [in], with the file and line.
func at(frames []report.Frame) string {
	place := in(frames)
	if place != "" && frames[0].File != "" {
		place += " at " + frames[0].File + ":" + strconv.Itoa(frames[0].Line)
	}
	return place
}

// stringArgument returns what gdb's spelling of an argument has between its quotes.
func stringArgument(f *report.Frame, names ...string) string {
	for _, arg := range f.Args {
		name, _, _ := strings.Cut(arg.Name, "=")
		first, last := strings.IndexByte(arg.Text, '"'), strings.LastIndexByte(arg.Text, '"')
		if !slices.Contains(names, strings.TrimSuffix(name, "@entry")) || last <= first {
			continue
		}
		if text, err := strconv.Unquote(arg.Text[first : last+1]); err == nil {
			return oneLine(text)
		}
		return arg.Text[first+1 : last]
	}
	return ""
}
