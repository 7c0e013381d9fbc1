// Btfull prints the backtrace of every thread in a crash dump.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/collector"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
)

const usage = `usage: btfull [options] FILE|DIR...
       btfull pack [--sysroot DIR] CORE [FILE|DIR...] -o crash.tar.zst

Prints the backtrace of every thread in a core dump. Give the dump and any
executables, libraries or debug files, in any order; - is standard input.
A minidump, tombstone, log, link or saved JSON report may stand in for the dump.
Files may be compressed, or in archives and packages. "pack" gathers the dump
and the files that it needs in one archive, to open on another machine.

  --dump NAME    which of several dumps to use, by name or number
  --full         also print local variables, as gdb's "bt full" does
  --json         print the report as JSON
  --sysroot DIR  look for binaries and debug files under DIR instead of /
  --address HEX  with a binary and no dump: print the function and line there; repeatable
  --target GPU   with a HIP program: describe its code for a GPU such as gfx90a, and look addresses up there

Missing files are fetched from the symbol servers in $DEBUGINFOD_URLS, if it is set.

For sharing. These hold no values and no text from the process, unless told to:
  --link URL     print a link to the btfull site at URL that holds the report
  --html         print one HTML file that folds without btfull
  --markdown     print Markdown for an issue
  --values       add arguments and locals
  --messages     add the command line, thread names and the findings' details
  --crashed      leave out all but the crashed thread
`

// Exit statuses.
const (
	exitReport = iota
	exitNoReport
	exitUsage
)

// smallHeap is how large the heap gets before the collector is worth its time.
const smallHeap = 96 << 20

type options struct {
	full, json     bool
	html, markdown bool
	link           *string
	choices        permalink.Choices
	pack           bool
	archive, dump  string
	sysroot        string
	addresses      []report.Addr
	target         string
	paths          []string
}

func main() {
	collector.WaitFor(smallHeap)
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	tell := func(message any) { _, _ = fmt.Fprintln(stderr, "btfull:", report.Printable(fmt.Sprint(message))) }
	opts, err := parseArgs(args)
	if errors.Is(err, flag.ErrHelp) {
		_, _ = io.WriteString(stdout, usage)
		return exitReport
	}
	if err != nil {
		tell(err)
		// The whole text would push the mistake off a small screen.
		synopsis, _, _ := strings.Cut(usage, "\n\n")
		_, _ = fmt.Fprintf(stderr, "%s\nbtfull --help lists the options.\n", synopsis)
		return exitUsage
	}
	if err := analyse(ctx, opts, stdin, stdout, tell); err != nil {
		tell(err)
		return exitNoReport
	}
	return exitReport
}

// parseArgs takes options before, between and after the files.
func parseArgs(args []string) (options, error) {
	var opts options
	flags := flag.NewFlagSet("btfull", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&opts.full, "full", false, "")
	flags.StringVar(&opts.dump, "dump", "", "")
	flags.StringVar(&opts.archive, "o", "", "")
	flags.BoolVar(&opts.json, "json", false, "")
	flags.StringVar(&opts.sysroot, "sysroot", "/", "")
	flags.Func("link", "", func(base string) error {
		opts.link = &base
		return permalink.CheckBase(base)
	})
	flags.StringVar(&opts.target, "target", "", "")
	flags.Func("address", "", opts.addAddresses)
	flags.BoolVar(&opts.html, "html", false, "")
	flags.BoolVar(&opts.markdown, "markdown", false, "")
	flags.BoolVar(&opts.choices.AllValues, "values", false, "")
	flags.BoolVar(&opts.choices.Messages, "messages", false, "")
	flags.BoolVar(&opts.choices.CrashedOnly, "crashed", false, "")
	opts.pack = len(args) > 0 && args[0] == "pack"
	if opts.pack {
		args = args[1:]
	}
	for len(args) > 0 {
		if err := flags.Parse(args); err != nil {
			return opts, err
		}
		rest := flags.Args()
		if taken := len(args) - len(rest); len(rest) == 0 || taken > 0 && args[taken-1] == "--" {
			opts.paths = append(opts.paths, rest...)
			break
		}
		opts.paths, args = append(opts.paths, rest[0]), rest[1:]
	}
	if len(opts.paths) == 0 {
		return opts, errors.New("no file given")
	}
	if err := cmp.Or(opts.checkOutput(), opts.checkPack()); err != nil {
		return opts, err
	}
	if info, err := os.Stat(opts.sysroot); err != nil || !info.IsDir() {
		return opts, fmt.Errorf("--sysroot %s is not a directory", opts.sysroot)
	}
	return opts, nil
}

// values returns how much of each frame's variables the output shows.
func (o *options) values() analysis.Values {
	switch {
	case o.choices.AllValues || !o.shares() && (o.full || o.json):
		return analysis.AllValues
	case o.shares():
		return analysis.NoValues
	default:
		return analysis.Arguments
	}
}

func analyse(ctx context.Context, opts options, stdin io.Reader, stdout io.Writer, tell func(any)) error {
	session := analysis.NewSession(analysis.Options{Host: host{}, InRoot: root(opts.sysroot).open, Local: openLocal})
	var files []intake.File
	for _, path := range opts.paths {
		some, err := gather(path, stdin)
		if err != nil {
			tell(err)
		}
		files = append(files, some...)
	}
	added, err := session.Add(ctx, files)
	if err != nil {
		return err
	}
	for _, notice := range added.Refused {
		tell(notice)
	}
	if err := chooseDump(session, opts.dump, tell); err != nil {
		return err
	}
	if opts.pack {
		return opts.writePack(ctx, session, tell)
	}
	r, err := opts.crashReport(ctx, session, tell)
	if errors.Is(err, analysis.ErrNoCrash) {
		return opts.describeBinaries(ctx, session, stdout, tell)
	} else if err != nil {
		return err
	}
	for _, notice := range r.Notices {
		tell(notice)
	}
	if !opts.json && !opts.shares() {
		return session.WriteText(ctx, stdout, r, opts.values())
	}
	if r, err = session.WithValues(ctx, r, func(*report.Thread, int) analysis.Values { return opts.values() }); err != nil {
		return err
	}
	return opts.write(ctx, stdout, r, session.View(), tell)
}
