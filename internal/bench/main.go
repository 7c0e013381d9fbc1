// Bench times btfull, in the terminal and in the page, beside gdb and eu-stack,
// and each feature at two sizes. It prints Markdown tables. Run it with make bench.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/btfull/btfull/internal/crashtest"
)

type options struct {
	only, tools *regexp.Regexp
	runs        int
	patience    time.Duration
	gdb, btfull string
	// given is a crash to time in place of all else, if it has a core.
	given crashtest.Crash
}

func main() {
	log.SetFlags(0)
	o := options{only: regexp.MustCompile(""), tools: regexp.MustCompile("")}
	flag.TextVar(o.only, "only", o.only, "`regexp` that picks among names such as workload/jvm and feature/sym")
	flag.TextVar(o.tools, "tools", o.tools, "`regexp` that picks among gdb, eu-stack, btfull and page")
	flag.IntVar(&o.runs, "runs", 3, "runs of each tool")
	flag.DurationVar(&o.patience, "patience", 20*time.Second, "how long a program may run")
	flag.StringVar(&o.gdb, "gdb", "gdb", "the gdb to time")
	flag.StringVar(&o.btfull, "btfull", "bin/btfull", "the btfull to time")
	flag.StringVar(&o.given.Core, "core", "", "a core of your own to time, in place of all else")
	flag.StringVar(&o.given.Executable, "executable", "", "the program that -core is of")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	page := &pageTool{}
	defer page.close()
	workloads := slices.DeleteFunc(allWorkloads(), func(w workload) bool { return !o.only.MatchString("workload/" + w.name) })
	features := slices.DeleteFunc(allFeatures(), func(f feature) bool { return !o.only.MatchString("feature/" + f.name) })
	if o.given.Core != "" {
		workloads, features = []workload{givenWorkload(o.given)}, nil
	}
	tools := slices.DeleteFunc(append(commandTools(o), tool{"page", page.measure}), func(t tool) bool { return !o.tools.MatchString(t.name) })
	if len(workloads)+len(features) == 0 || len(tools) == 0 || o.runs < 1 {
		return errors.New("-only, -tools and -runs leave nothing to time")
	}
	version, err := gdbVersion(ctx, o.gdb)
	if err != nil {
		return err
	}
	fmt.Printf("%s; %d processors; medians of %d runs.\n", version, runtime.NumCPU(), o.runs)
	var failures error
	if len(workloads) > 0 {
		printHeading("Workload", "Measure", "Ours", "Peer", "Ratio", "Target", "Met")
	}
	for _, w := range workloads {
		if err := w.bench(ctx, o, tools); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", w.name, err))
		}
	}
	if len(features) > 0 {
		printHeading("Input", "Measure", "Usual", "Ten times", "Growth")
	}
	for _, f := range features {
		if err := f.bench(ctx, o, page); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", f.name, err))
		}
	}
	return failures
}

// bench lets the tools take turns, so that a change in load hits them alike.
// The check of the frames comes first, and brings the files into memory.
func (w workload) bench(ctx context.Context, o options, tools []tool) error {
	crash, err := w.crash(ctx)
	if err != nil {
		return err
	}
	in, err := withFiles(ctx, crash)
	if err != nil {
		return err
	}
	wrongFrames := checkFrames(ctx, o.btfull, crash)
	var results table
	for range o.runs {
		for _, t := range tools {
			if results.median(t.name).stopped {
				continue
			}
			samples, err := t.measure(ctx, in)
			if err != nil {
				return errors.Join(wrongFrames, fmt.Errorf("%s: %w", t.name, err))
			}
			results.add(samples...)
		}
	}
	results.printTargets(w)
	return wrongFrames
}
