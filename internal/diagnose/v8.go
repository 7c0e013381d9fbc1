package diagnose

import (
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// FromV8 explains an abort by V8 or Node.js from the C++ frames above the
// innermost JavaScript. thrown returns the exception, or "" if it is not known.
func FromV8(r *report.Report, thrown func() string) []report.Finding {
	frames := crashedFrames(r)
	if i := slices.IndexFunc(frames, func(f report.Frame) bool { return f.Kind != "" }); i >= 0 {
		frames = frames[:i]
	}
	has := func(part string) bool {
		return slices.ContainsFunc(frames, func(f report.Frame) bool { return strings.Contains(f.Function, part) })
	}
	switch outOfMemory := has("::FatalProcessOutOfMemory"); {
	case outOfMemory && has("v8::internal::Heap"):
		return found(report.JSHeap, "JavaScript heap out of memory: V8 could not make room for an object. Look for a leak, or raise --max-old-space-size.")
	case outOfMemory:
		return found(report.JSMemory, "V8 ran out of memory, or was asked for an object above its limit on size.")
	case has("Isolate::CreateMessageOrAbort"), has("Isolate::Throw") && has("base::OS::Abort") && !has("V8_Fatal"),
		has("node::errors::TriggerUncaughtException"):
		if exception := thrown(); exception != "" {
			return found(report.JSUncaught, "An uncaught JavaScript exception ended the process: %s", oneLine(exception))
		}
		return found(report.JSUncaught, "An uncaught JavaScript exception ended the process.")
	}
	return nil
}
