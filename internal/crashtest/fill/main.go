// Fill makes the crashes of the builds that match a regular expression, asks
// gdb about them, and prints the arguments with which btfull reads each.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"regexp"
	"strings"

	"github.com/btfull/btfull/internal/crashtest"
)

func main() {
	flag.Parse()
	wanted, err := regexp.Compile(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	for _, build := range crashtest.Builds() {
		if wanted.MatchString(build.Name) {
			err = errors.Join(err, fill(context.Background(), build))
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func fill(ctx context.Context, build crashtest.Build) error {
	for scenario := range strings.FieldsSeq(build.Scenarios) {
		crash, err := build.Crash(ctx, scenario)
		if err != nil {
			return err
		}
		if _, err := crash.GDBThreads(ctx); err != nil {
			return err
		}
		fmt.Printf("%s/%s\t%s\n", build.Name, scenario, strings.Join(crash.Args(), " "))
	}
	return nil
}
