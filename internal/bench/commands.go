package main

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/btfull/btfull/internal/crashtest"
)

// tool is something to time. One run may give several samples.
type tool struct {
	name    string
	measure func(context.Context, input) ([]sample, error)
}

func commandTools(o options) []tool {
	return []tool{
		command("gdb", func(in input) []string {
			return append([]string{o.gdb}, in.GDBArgs("thread apply all bt")...)
		}),
		command("eu-stack", func(in input) []string {
			return []string{"eu-stack", "-i", "-s", "-n", "0", "--core", in.Core, "-e", in.Executable}
		}),
		command("terminal", func(in input) []string {
			return append([]string{o.btfull}, in.Args()...)
		}),
	}
}

// command times a program. Peak memory comes from GNU time, because a child
// that Go starts is charged with Go's own peak.
func command(name string, argv func(input) []string) tool {
	return tool{name, func(ctx context.Context, in input) ([]sample, error) {
		var stdout, stderr bytes.Buffer
		cmd := crashtest.Command(ctx, append([]string{"time", "-f", `\n%M`}, argv(in)...)...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		start := time.Now()
		err := cmd.Run()
		elapsed := time.Since(start)
		// eu-stack exits with 1 when any stack ends early, as the JVM's do.
		tolerated := name == "eu-stack" && cmd.ProcessState.ExitCode() == 1
		if err != nil && !tolerated {
			return nil, fmt.Errorf("%w: %s", err, &stderr)
		}
		if !bytes.Contains(stdout.Bytes(), []byte("\n#1 ")) {
			return nil, fmt.Errorf("no backtrace was printed: %s", &stderr)
		}
		text := strings.TrimSpace(stderr.String())
		kib, err := strconv.ParseInt(text[strings.LastIndexByte(text, '\n')+1:], 10, 64)
		return []sample{{name, elapsed, kib << 10}}, err
	}}
}

func gdbVersion(ctx context.Context, gdb string) (string, error) {
	out, err := crashtest.Command(ctx, gdb, "--version").Output()
	version, _, _ := strings.Cut(string(out), "\n")
	return version, err
}
