package crashtest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

// Debugger returns the name of the gdb that can read the crash.
func (c Crash) Debugger() string {
	if c.Arch.emulator() != "" {
		return "gdb-multiarch"
	}
	return "gdb"
}

// GDBArgs returns the arguments that make gdb open the crash and run commands.
// As in btfull, a backtrace goes on past main, and lines are not wrapped.
func (c Crash) GDBArgs(commands ...string) []string {
	setup := []string{
		"set width unlimited",
		"set backtrace past-main on",
		"set backtrace past-entry on",
		"set auto-load off",
		"set debug-file-directory /usr/lib/debug",
	}
	if c.DebugFiles != nil {
		setup = append(setup, "set debug-file-directory /usr/lib/debug:"+filepath.Dir(c.Executable))
	}
	if c.Bare {
		setup = append(setup, "set sysroot /nonexistent", "set debug-file-directory /nonexistent")
	} else if c.Sysroot != "" {
		setup = append(setup, "set sysroot "+c.Sysroot, "set solib-search-path "+filepath.Dir(c.Executable))
	}
	args := []string{"-nx", "-batch"}
	for _, command := range setup {
		args = append(args, "-iex", command)
	}
	for _, command := range commands {
		args = append(args, "-ex", command)
	}
	return append(args, c.Executable, cmp.Or(c.Twin, c.Core))
}

// GDB returns what gdb prints on opening the crash and running the commands.
// The answer is cached.
func (c Crash) GDB(ctx context.Context, commands ...string) (string, error) {
	tools, err := fingerprint(c.Debugger())
	if err != nil {
		return "", err
	}
	argv := append([]string{c.Debugger()}, c.GDBArgs(commands...)...)
	core, err := os.Stat(c.Core)
	if err != nil {
		return "", err
	}
	// Installing debug files changes the answer.
	debugFiles := len(filesIn("/usr/lib/debug/.build-id", "*/0*"))
	name := filepath.Base(filepath.Dir(c.Core)) + ".gdb"
	dir, err := Cached(name, []any{argv, tools, core.ModTime().UnixNano(), debugFiles}, func(dir string) error {
		out, err := run(ctx, dir, argv...)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, "output"), out, 0o600)
	})
	if err != nil {
		return "", err
	}
	out, err := os.ReadFile(filepath.Join(dir, "output"))
	return string(out), err
}

// GDBThreads returns gdb's stacks, in the order of its thread numbers. Frames
// have PC, Function, File and Line, and without a line the path of their
// library as Module. A signal frame has only Signal. End is set, to
// [report.EndCorrupt], only where gdb says that it gave up.
func (c Crash) GDBThreads(ctx context.Context) ([]report.Thread, error) {
	out, err := c.GDB(ctx, "set print frame-arguments presence",
		"thread apply all -ascending -c bt -frame-info location-and-address")
	return parseThreads(out), err
}

var (
	threadLine = regexp.MustCompile(`^Thread (\d+) .*\b(?:LWP|process) (\d+)`)
	frameLine  = regexp.MustCompile(`^#\d+ +(?:0x([0-9a-f]+) in )?(.*?)(?: \((?:\.\.\.)?\)(?: at (.+):(\d+)| from (.+))?)?$`)
)

func parseThreads(text string) []report.Thread {
	var threads []report.Thread
	for line := range strings.SplitSeq(text, "\n") {
		if m := threadLine.FindStringSubmatch(line); m != nil {
			number, _ := strconv.Atoi(m[1])
			id, _ := strconv.ParseInt(m[2], 10, 64)
			threads = append(threads, report.Thread{Number: number, ID: id, Crashed: number == 1})
		} else if m := frameLine.FindStringSubmatch(line); m != nil && threads != nil {
			thread := &threads[len(threads)-1]
			thread.Frames = append(thread.Frames, parseFrame(m[1], m[2], m[3], m[4], m[5]))
		} else if strings.HasPrefix(line, "Backtrace stopped") && threads != nil {
			threads[len(threads)-1].End = report.EndCorrupt
		}
	}
	return threads
}

// parseFrame takes the groups of frameLine. An absent number is zero.
func parseFrame(address, function, file, line, library string) report.Frame {
	switch function {
	case "<signal handler called>":
		return report.Frame{Signal: true}
	case "??":
		function = ""
	}
	pc, _ := strconv.ParseUint(address, 16, 64)
	number, _ := strconv.Atoi(line)
	return report.Frame{PC: report.Addr(pc), Function: function, File: file, Line: number, Module: library}
}
