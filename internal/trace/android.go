package trace

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/dump/tombstone"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

const (
	// dumpRequest is the signal that asks Android for a tombstone of a process that lives on.
	dumpRequest = 35
	// These stand for the Java and Kotlin code of the app, and that of the platform and standard libraries.
	appModule, platformModule = "Java", "[Java platform]"

	// causeKinds turns debuggerd's sentences into kinds of finding.
	causeKinds = "Use After Free=use after free|Double Free=" + report.DoubleFree + "|Invalid (Wild) Free=invalid free" +
		"|Buffer Overflow=" + report.BufferOverflow + "|Buffer Underflow=buffer underflow|stack overflow=" + report.StackOverflow +
		"|null pointer=" + report.NullPointer + "|null function pointer=" + report.NullCall +
		"|seccomp=forbidden system call|execute-only=read of execute-only memory|kuser helper=call to a missing kuser helper|=probable cause"
)

// FromTombstone returns the trace of a tombstone that did not come as text.
func FromTombstone(stone *tombstone.Tombstone) *Trace {
	t := &Trace{Tool: "Android tombstone", Addresses: Adjusted}
	t.setTombstone(stone)
	t.finish()
	return t
}

// setTombstone makes the report of a tombstone in either form, or of an ANR trace.
func (t *Trace) setTombstone(stone *tombstone.Tombstone) {
	t.PID, t.Command, t.AbortMessage = stone.PID, stone.Command, stone.AbortMessage
	if name, _ := cutWord(cmp.Or(stone.Process, stone.Command)); name != "" && name != "<unknown>" {
		t.Program = path.Base(name)
	}
	alive := stone.Signal != nil && stone.Signal.Number == dumpRequest
	if s := stone.Signal; s != nil && !alive {
		t.Fault = s.Fault()
		if !stone.HasAddress {
			t.Fault.Address = nil
		}
		if s.HasSender && s.SenderPID != 0 && s.SenderPID != t.PID {
			t.find(report.SentSignal, fmt.Sprintf("Process %d sent %s.", s.SenderPID, t.Fault.Name))
		}
		if t.Fault.Code == "SEGV_MTEAERR" {
			t.find("delayed tag fault", "MTE reported the bad access some time after it was made, so the stack does not show it.")
		}
	}
	for _, cause := range stone.Causes {
		// Where there is a fault address, it gives a fuller sentence on null pointers.
		if kind := phrase(cause, causeKinds); !strings.Contains(kind, "null") || t.Fault == nil || t.Fault.Address == nil {
			t.find(kind, "Cause: "+cause)
		}
	}
	for i := range stone.Stacks {
		s := &stone.Stacks[i]
		thread := t.thread(s.Thread)
		thread.Crashed = s.Crashed && !alive
		for _, call := range s.Calls {
			t.add(t.androidFrame(call))
			if call.Number > 0 {
				t.numbered(call.Number)
			}
		}
	}
	// Play Console leaves the ABI out, but an app's paths hold it.
	for i := 0; stone.ABI == "" && i < len(t.Modules); i++ {
		stone.ABI = phrase(t.Modules[i].Path, "/arm64/=arm64|.arm64_v8a.=arm64|/arm/=arm|.armeabi_v7a.=arm|/x86_64/=x86_64|.x86_64.=x86_64|/x86/=x86|.x86.=x86")
	}
	t.Arch, t.WordSize = stone.Arch()
	if first, _, isLong := strings.Cut(strings.TrimSpace(t.AbortMessage), "\n"); isLong {
		stone.Printf(tombstone.Message, "%s", t.AbortMessage)
		t.AbortMessage = first
		t.addSanitizerReport(stone.AbortMessage)
	}
	t.Attachments = stone.Attachments()
	for _, problem := range stone.Problems {
		t.Notices = append(t.Notices, report.Notice{Text: problem})
	}
}

func (t *Trace) androidFrame(call tombstone.Call) report.Frame {
	if call.Java != nil {
		return t.placeJava(*call.Java)
	}
	f := report.Frame{PC: report.Addr(cmp.Or(call.PC, call.RelPC)), Function: call.Function}
	// The compiler's marks on a private function say nothing to a reader.
	for _, mark := range [...]string{" (.__uniq.", " (.llvm.", ".__uniq.", ".llvm."} {
		f.Function, _, _ = strings.Cut(f.Function, mark)
	}
	file := call.Mapping
	isJava := strings.Contains(f.Function, ".") && !strings.ContainsAny(f.Function, ":(") && !strings.HasPrefix(f.Function, "_Z") &&
		(slices.Contains([]string{".apk", ".jar", ".dex", ".vdex", ".odex", ".oat"}, path.Ext(file)) || isAnonymous(file))
	if isJava {
		f.Kind = "Java"
		if isAnonymous(file) {
			return t.placeJava(f)
		}
	} else if strings.HasSuffix(file, ".apk") && call.MapOffset != 0 {
		file += "!/" + intake.LibraryAt(call.MapOffset)
	}
	if file != "" && file != "<unknown>" {
		m := t.androidModule(file, call.BuildID)
		f.Module, f.Offset = m.Name, report.Addr(call.RelPC)
		if isJava {
			m.Has = report.HasLines // no further file would be of use
		}
	}
	return f
}

// placeJava counts a Java frame that has no file among the app's own code, or not.
func (t *Trace) placeJava(f report.Frame) report.Frame {
	name := appModule
	if hasPrefix(f.Function, "java.", "javax.", "jdk.", "sun.", "libcore.", "dalvik.", "android.", "androidx.", "com.android.", "kotlin.", "kotlinx.") {
		name = platformModule
	}
	m := t.module(name)
	f.Module, m.Has = m.Name, report.HasLines
	return f
}

func isAnonymous(mapping string) bool { return hasPrefix(mapping, "[", "<", "/memfd:", "/dev/ashmem") }

// androidModule names a library in an APK by its own name, and hides those that a process gives to its memory.
func (t *Trace) androidModule(file, buildID string) *report.Module {
	if apk, inside, ok := strings.Cut(file, ".apk!"); ok {
		file = apk + ".apk!/" + path.Base(inside)
	}
	if isAnonymous(file) {
		file = "[" + phrase(file, "[vdso]=vdso|[stack=stack|jit-=JIT code|=anonymous") + "]"
	}
	m := t.module(file)
	if buildID != "" && span(buildID, isHex) == len(buildID) {
		m.BuildID = strings.ToLower(buildID)
	}
	return m
}

// addSanitizerReport takes the stacks and findings of the report that HWASan or ASan leaves as the abort message.
func (t *Trace) addSanitizerReport(message string) {
	if first, _, _ := strings.Cut(strings.TrimLeft(message, "=\n"), "\n"); !strings.Contains(first, "Sanitizer") || len(message) > maxAbortMessage {
		return
	}
	c := clean(message, nil, context.Background().Err)
	c.seek(startsSanitizer)
	inner := &Trace{}
	parseSanitizer(c, inner)
	t.Findings = append(t.Findings, inner.Findings...)
	if len(inner.Findings) > 0 {
		t.AbortMessage = ""
	}
	modules := map[string]report.Module{}
	for _, m := range inner.Modules {
		modules[m.Name] = m
	}
	for _, stack := range inner.Threads {
		t.thread(report.Thread{Label: cmp.Or(stack.Label, "bad access")})
		for _, f := range stack.Frames {
			if m, ok := modules[f.Module]; ok {
				f.Module = t.androidModule(m.Path, m.BuildID).Name
			}
			t.add(f)
		}
	}
}

// isAndroidFrame reports whether a line starts as "#00 pc 0001f2", or as a Java frame.
func isAndroidFrame(line string) bool {
	_, isJava := javaFrame(line)
	return isJava || isNativeFrame(line)
}

// followsOwnLine tells a trace's Java frames from those of an exception further down the log.
func (c *cursor) followsOwnLine() bool {
	before := c.at - 1
	if before > 0 && c.lines[before].text == "" {
		before--
	}
	return before >= 0 && c.lines[before].understood && !c.writerChanges()
}

func isNativeFrame(line string) bool {
	_, rest, ok := cutFrameNumber(strings.TrimPrefix(line, "native: "))
	return ok && hasPrefix(rest, "pc ", "pc\t")
}

// javaFrame reads "at a.B.name(B.java:12)".
func javaFrame(line string) (f report.Frame, ok bool) {
	text, ok := strings.CutPrefix(line, "at ")
	if !ok {
		return f, false
	}
	name, source, ok := cutGroup(text)
	if !ok || !strings.Contains(name, ".") || strings.ContainsAny(name, " \t") {
		return f, false
	}
	f.Function, f.Kind = name, "Java"
	if !strings.Contains(source, " ") {
		setSource(&f, source)
	}
	return f, true
}

// takeCall reads the frame on this line, and adds it to the latest stack. A native one is
// "#00 pc 0001f2  file (offset 0x1000) (function+12) (BuildId: 1f)", of which all after the address may be missing.
func (c *cursor) takeCall(stone *tombstone.Tombstone, fresh func(string) bool) {
	s := &stone.Stacks[len(stone.Stacks)-1]
	if f, isJava := javaFrame(c.peek()); isJava {
		c.take()
		s.Calls = append(s.Calls, tombstone.Call{Java: &f})
		return
	}
	line := c.takeWrapped(func(next string) bool { return isAndroidFrame(next) || fresh(next) },
		func(text string) bool { return !strings.ContainsAny(text, "/[<") && hasPrefix(c.peek(), "/", "[", "<") })
	number, text, _ := cutFrameNumber(strings.TrimPrefix(line, "native: "))
	pc, text, ok := cutHex(trimLeft(text[len("pc"):]))
	if !ok {
		return
	}
	call := tombstone.Call{Number: number, RelPC: uint64(pc)}
	if text, call.BuildID = cutBuildID(trimLeft(text)); call.BuildID == "" {
		text, _, _ = strings.Cut(text, " (BuildId") // cut off
	}
	text = strings.Replace(text, " (deleted)", "", 1)
	if strings.HasPrefix(text, "[") {
		call.Mapping, text, _ = strings.Cut(text, "]")
		call.Mapping += "]"
	} else {
		end := strings.Index(text+" (", " (")
		call.Mapping, text = strings.TrimSpace(text[:end]), text[end:]
	}
	text = trimLeft(text)
	if strings.HasPrefix(text, "(offset ") {
		offset, rest, _ := cutHex(text[len("(offset "):])
		call.MapOffset, text = uint64(offset), strings.TrimPrefix(rest, ")")
	}
	if before, function, ok := cutGroup(text); ok && before == "" && function != "???" {
		if name, offset, ok := cutLast(function, "+"); ok && offset != "" && span(offset, isDigit) == len(offset) {
			function = name
		}
		call.Function = function
	}
	if call.Mapping == "???" {
		call.Mapping = ""
	}
	s.Calls = append(s.Calls, call)
}
