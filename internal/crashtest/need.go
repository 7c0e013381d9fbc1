// Package crashtest builds small programs, lets them crash, and asks gdb what
// it makes of their cores. Tests and the benchmark use it as their oracle.
package crashtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need skips the test, naming the tool, unless every tool is there. A tool is
// a program on PATH or the absolute path of a file. With CI=true it fails
// instead, so that CI cannot pass by testing nothing.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	err := Missing(tools...)
	if err == nil {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	t.Skip(err)
}

// Missing returns an error that names the first of the tools that is absent.
func Missing(tools ...string) error {
	for _, tool := range tools {
		if _, err := locate(tool); err != nil {
			return fmt.Errorf("%s is not installed: %w", tool, err)
		}
	}
	return nil
}

func locate(tool string) (string, error) {
	if filepath.IsAbs(tool) {
		_, err := os.Stat(tool)
		return tool, err
	}
	return exec.LookPath(tool)
}
