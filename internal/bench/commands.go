package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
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
		command("gdb", o.patience, func(in input) []string {
			return append([]string{o.gdb}, in.GDBArgs("thread apply all bt full")...)
		}),
		command("eu-stack", o.patience, func(in input) []string {
			return []string{"eu-stack", "-i", "-s", "-n", "0", "--core", in.Core, "-e", in.Executable}
		}),
		command("btfull", o.patience, func(in input) []string { return append([]string{o.btfull}, in.Args()...) }),
		command("btfull --full", o.patience, func(in input) []string { return append([]string{o.btfull, "--full"}, in.Args()...) }),
	}
}

func command(name string, patience time.Duration, argv func(input) []string) tool {
	return tool{name, func(ctx context.Context, in input) ([]sample, error) {
		s, out, err := timeCommand(ctx, patience, argv(in)...)
		// eu-stack exits with 1 when any stack ends early, as the JVM's do.
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && name == "eu-stack" && exit.ExitCode() == 1 {
			err = nil
		}
		if err == nil && !s.stopped && !bytes.Contains(out, []byte("\n#1 ")) {
			err = errors.New("no backtrace was printed")
		}
		s.name = name
		return []sample{s}, err
	}}
}

// timeCommand returns a program's output too. Peak memory comes from GNU time,
// because a child that Go starts is charged with Go's own peak.
func timeCommand(ctx context.Context, patience time.Duration, argv ...string) (sample, []byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := crashtest.Command(ctx, append([]string{"time", "-f", `\n%M`}, argv...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, nil, err
	}
	alarm := time.AfterFunc(patience, func() { _ = cmd.Cancel() }) // It may have just ended.
	err := cmd.Wait()
	s := sample{elapsed: time.Since(start), stopped: !alarm.Stop()}
	if s.stopped {
		return s, nil, nil
	}
	text := strings.TrimSpace(stderr.String())
	kib, peakErr := strconv.ParseInt(text[strings.LastIndexByte(text, '\n')+1:], 10, 64)
	if s.peak = kib << 10; err != nil {
		err = fmt.Errorf("%w: %s", err, text)
	}
	return s, stdout.Bytes(), cmp.Or(err, peakErr)
}

func gdbVersion(ctx context.Context, gdb string) (string, error) {
	out, err := crashtest.Command(ctx, gdb, "--version").Output()
	version, _, _ := strings.Cut(string(out), "\n")
	return version, err
}
