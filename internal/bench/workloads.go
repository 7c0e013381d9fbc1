package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/crashtest/compare"
	"github.com/btfull/btfull/internal/report"
)

type workload struct {
	name  string
	crash func(context.Context) (crashtest.Crash, error)
	// frames, done and memory are how many times better than gdb btfull has to be, or 0.
	frames, done, memory float64
}

func allWorkloads() []workload {
	return []workload{
		{name: "c", crash: scenario("gcc-O2", "segfault")},
		{name: "c++", crash: scenario("g++-O2", "throw")},
		{name: "python", crash: crashtest.Python, frames: 2, done: 1},
		{name: "jvm", crash: crashtest.JVM, frames: 10, done: 2, memory: 3},
		{name: "rados", crash: crashtest.Rados, frames: 10, done: 2, memory: 3},
		{name: "threads", crash: scenario("gcc-O2", "many-threads"), frames: 2, done: 1},
		{name: "5GiB", crash: scenario("gcc-O2", "large")},
		{name: "overflow", crash: scenario("gcc-O2", "deep-overflow")},
	}
}

func givenWorkload(crash crashtest.Crash) workload {
	return workload{name: filepath.Base(crash.Executable), crash: func(context.Context) (crashtest.Crash, error) {
		var coreErr, executableErr error
		crash.Core, coreErr = filepath.Abs(crash.Core)
		crash.Executable, executableErr = filepath.Abs(crash.Executable)
		return crash, errors.Join(coreErr, executableErr)
	}}
}

func scenario(build, name string) func(context.Context) (crashtest.Crash, error) {
	return func(ctx context.Context) (crashtest.Crash, error) {
		b, err := crashtest.Named(build)
		if err != nil {
			return crashtest.Crash{}, err
		}
		return b.Crash(ctx, name)
	}
}

// input is a workload's crash.
type input struct {
	crashtest.Crash
	// drop holds the files that the other tools find by themselves, and the
	// page has to be given.
	drop []string
}

var sharedLibraryLine = regexp.MustCompile(`(?m)^0x.* (/\S+)$`)

func withFiles(ctx context.Context, crash crashtest.Crash) (input, error) {
	listing, err := crash.GDB(ctx, "info sharedlibrary")
	if err != nil {
		return input{}, err
	}
	binaries := []string{crash.Executable}
	for _, match := range sharedLibraryLine.FindAllStringSubmatch(listing, -1) {
		binaries = append(binaries, match[1])
	}
	drop := slices.Concat([]string{crash.Core}, binaries)
	for _, binary := range binaries {
		id, err := crashtest.BuildID(binary)
		if err != nil {
			return input{}, err
		}
		if id == "" {
			continue
		}
		if debug := filepath.Join("/usr/lib/debug/.build-id", id[:2], id[2:]+".debug"); crashtest.Missing(debug) == nil {
			drop = append(drop, debug)
		}
	}
	return input{crash, drop}, nil
}

// checkFrames makes sure that the answer being timed is the right one.
func checkFrames(ctx context.Context, btfull string, crash crashtest.Crash) error {
	gdb, err := crash.GDBThreads(ctx)
	if err != nil {
		return err
	}
	out, err := crashtest.Command(ctx, append([]string{btfull, "--json"}, crash.Args()...)...).Output()
	if err != nil {
		return fmt.Errorf("%s: %w", btfull, err)
	}
	var ours report.Report
	if err := json.Unmarshal(out, &ours); err != nil {
		return err
	}
	result := compare.Threads(gdb, ours.Threads)
	if result.Agreement() < compare.Required {
		return fmt.Errorf("the frames differ from gdb's: %v", &result)
	}
	return nil
}
