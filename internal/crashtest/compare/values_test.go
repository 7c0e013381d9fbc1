package compare_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/btfull/btfull/internal/crashtest"
)

const requiredValues = 0.97

var (
	threadID     = regexp.MustCompile(`^Thread \d+ .*\b(?:LWP|process) (\d+)`)
	frameWithArg = regexp.MustCompile(`^#\d+ +(?:0x\w+ in )?(.*?) \(((?:[\w#.~]+=.*)?)\) at (\S+)`)
	argumentName = regexp.MustCompile(`(?:^|, )([\w#.~]+(?:@entry)?)=(?:([\w#.~]+@entry)=)?`)
	localLine    = regexp.MustCompile(`^        (\S+) = (.*)`)
	symbolName   = regexp.MustCompile(`(0x\w+)(?: <[^>]+>)?`)
	// Below a signal frame gdb shows the handler's floating-point registers.
	// TestValuesAreTheSources checks these instead.
	interruptedFloat = regexp.MustCompile(`kinds.c:\d+/1 (ratio|scale|product|half|precise|lanes|saved)/`)
	// bareAddress is how an array shows whose length was in a register that a call may have destroyed.
	bareAddress = regexp.MustCompile(`^0x\w+$`)
	scalar      = regexp.MustCompile(`^(-?[\d.e+-]+|true|false|0x\w+|\d+ '.+')$`)
	// unread is a value, or a part of one, that is said not to be known.
	unread = regexp.MustCompile(`^<(optimized out|error|unavailable)`)
)

// variablesIn returns the values in the text of bt full, by thread, frame and name.
func variablesIn(text string) map[string]string {
	values, seen := map[string]string{}, map[string]int{}
	var thread, frame string
	unique := func(key string) string {
		seen[key]++
		return fmt.Sprintf("%s/%d", key, seen[key])
	}
	for line := range strings.SplitSeq(text, "\n") {
		if m := threadID.FindStringSubmatch(line); m != nil {
			thread = m[1]
		} else if m := localLine.FindStringSubmatch(line); m != nil && frame != "" {
			values[unique(frame+" "+m[1])] = m[2]
		} else if m := frameWithArg.FindStringSubmatch(line); m != nil && thread != "" {
			frame = unique(thread + " " + m[3][strings.LastIndexByte(m[3], '/')+1:])
			texts := argumentName.Split(m[2], -1)
			for i, names := range argumentName.FindAllStringSubmatch(m[2], -1) {
				for _, name := range slices.DeleteFunc(names[1:], func(name string) bool { return name == "" }) {
					values[unique(frame+" "+name)] = texts[i+1]
				}
			}
		} else if strings.HasPrefix(line, "#") {
			frame = ""
		}
	}
	return values
}

// valueTally counts the values that gdb can read.
type valueTally struct {
	same, all   int
	onlyScalars bool
}

// isLibraryType is for the values that gdb shows raw without its Python printers.
func isLibraryType(gdb, ours string) bool {
	return gdb != ours && (strings.Contains(ours, "std::") || strings.Contains(gdb, "_M_") || gdb == "..." && ours != "")
}

// isExcused reports whether a difference is known not to be a wrong value shown as a right one.
func isExcused(key, gdb, ours string) bool {
	return ours == "" || strings.Contains(ours, "<optimized out>") || strings.Contains(ours, "<error") ||
		symbolName.ReplaceAllString(gdb, "$1") == symbolName.ReplaceAllString(ours, "$1") ||
		interruptedFloat.MatchString(key) && strings.Trim(gdb, "0{}, ") == "" ||
		strings.HasPrefix(gdb, "{") && bareAddress.MatchString(ours)
}

// compareValues logs each difference, and fails where both show a value and they disagree.
func compareValues(t *testing.T, crash crashtest.Crash, tally *valueTally) {
	t.Helper()
	crashtest.Need(t, crash.Debugger())
	gdb := variablesIn(must(crash.GDB(t.Context(), "thread apply all -ascending -c bt full", "echo"))(t))
	ours := variablesIn(btfull(t, append([]string{"--full"}, crash.Args()...)...).stdout)
	for _, key := range slices.Sorted(maps.Keys(gdb)) {
		theirs, mine := gdb[key], ours[key]
		switch {
		case isLibraryType(theirs, mine), tally.onlyScalars && !scalar.MatchString(theirs):
		case unread.MatchString(theirs):
			if mine != "" && !unread.MatchString(mine) {
				t.Logf("only btfull: %s\n%s\n%s", key, theirs, mine)
			}
		case theirs == mine:
			tally.same++
			tally.all++
		default:
			tally.all++
			report := t.Errorf
			if isExcused(key, theirs, mine) {
				report = t.Logf
			}
			report("differs: %s\n%s\n%s", key, theirs, mine)
		}
	}
}

func (v valueTally) require(t *testing.T, title string) {
	t.Helper()
	share := float64(v.same) / float64(v.all)
	t.Logf("%s: %d of %d values are gdb's (%.2f%%)", title, v.same, v.all, 100*share)
	if v.all == 0 || share < requiredValues {
		t.Errorf("%s: fewer than %.0f%% agree", title, 100*requiredValues)
	}
}

func TestValuesAreGDBs(t *testing.T) {
	builds := crashtest.ValueBuilds()
	for name := range strings.FieldsSeq(`gcc-O0 gcc-O2 clang-O2-lld dwarf2 lto g++-O2 g++-dwz clang++-O2
		i386-O2 i386-g++-O2 aarch64-O2 aarch64-clang-O0 aarch64-g++-O2 thumb-O2 arm-O0-static arm-g++-O2`) {
		builds = append(builds, must(crashtest.Named(name))(t))
	}
	var mu sync.Mutex
	byArch := map[crashtest.Arch]valueTally{}
	t.Cleanup(func() {
		for arch, tally := range byArch {
			tally.require(t, cmp.Or(string(arch), "x86-64"))
		}
	})
	for _, build := range builds {
		t.Run(build.Name, func(t *testing.T) {
			t.Parallel()
			var tally valueTally
			for scenario := range strings.FieldsSeq(build.Scenarios) {
				if slices.Contains(strings.Fields("segfault thread altstack tail-call sort assert"), scenario) {
					compareValues(t, crashtest.Get(t, build.Name, scenario), &tally)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			byArch[build.Arch] = valueTally{same: byArch[build.Arch].same + tally.same, all: byArch[build.Arch].all + tally.all}
		})
	}
}

func TestPythonsValuesAreGDBs(t *testing.T) {
	crashtest.Need(t, crashtest.PythonPath)
	var tally valueTally
	compareValues(t, must(crashtest.Python(t.Context()))(t), &tally)
	tally.require(t, "Python")
}

func TestRustAndGoScalarValuesAreGDBs(t *testing.T) {
	tally := valueTally{onlyScalars: true}
	for _, build := range []string{"rust-O0", "rust-O2", "go"} {
		compareValues(t, crashtest.Get(t, build, "segfault"), &tally)
	}
	// Go preserves no register across a call, so many of gdb's values are stale, and left out here.
	if tally.same < tally.all*3/4 || tally.all == 0 {
		t.Errorf("only %d of %d agree", tally.same, tally.all)
	}
}
