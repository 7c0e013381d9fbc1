// Bench times btfull, in the terminal and in the page, beside gdb and eu-stack,
// and checks its frames against gdb's. Run it with make bench.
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
	"syscall"
)

type options struct {
	workloads, tools string
	runs             int
	gdb, btfull      string
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.workloads, "workloads", "", "`regexp` that picks among small, python, jvm and threads")
	flag.StringVar(&o.tools, "tools", "", "`regexp` that picks among gdb, eu-stack, terminal and page")
	flag.IntVar(&o.runs, "runs", 5, "timed runs of each tool, after one to warm up")
	flag.StringVar(&o.gdb, "gdb", "gdb", "the gdb to time")
	flag.StringVar(&o.btfull, "btfull", "bin/btfull", "the btfull to time")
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
	workloads, workloadErr := pick(allWorkloads(), o.workloads, func(w workload) string { return w.name })
	tools, toolErr := pick(append(commandTools(o), tool{"page", page.measure}), o.tools, func(t tool) string { return t.name })
	if err := errors.Join(workloadErr, toolErr); err != nil {
		return err
	}
	if o.runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	version, err := gdbVersion(ctx, o.gdb)
	if err != nil {
		return err
	}
	fmt.Printf("%s; medians of %d runs\n", version, o.runs)
	var failures error
	for _, w := range workloads {
		fmt.Printf("\n%s: %s\n", w.name, w.about)
		if err := bench(ctx, o, w, tools); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", w.name, err))
		}
	}
	return failures
}

func pick[T any](all []T, pattern string, name func(T) string) ([]T, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	var picked []T
	for _, item := range all {
		if wanted.MatchString(name(item)) {
			picked = append(picked, item)
		}
	}
	if picked == nil {
		return nil, fmt.Errorf("nothing matches %q", pattern)
	}
	return picked, nil
}

// bench lets the tools take turns, so that a change in load hits them alike.
func bench(ctx context.Context, o options, w workload, tools []tool) error {
	in, err := prepare(ctx, w)
	if err != nil {
		return err
	}
	wrongFrames := checkFrames(ctx, o.btfull, in.Crash)
	var results table
	for round := range o.runs + 1 {
		for _, t := range tools {
			samples, err := t.measure(ctx, in)
			if err != nil {
				return errors.Join(wrongFrames, fmt.Errorf("%s: %w", t.name, err))
			}
			if round > 0 {
				results.add(samples)
			}
		}
	}
	return errors.Join(wrongFrames, results.print(os.Stdout))
}
