package crashtest

import (
	"os"
	"path/filepath"
	"testing"
)

// Sample returns the path of a file that other people made, in the folder that
// BTFULL_SAMPLES names. Without that folder the test is skipped.
func Sample(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("BTFULL_SAMPLES")
	if dir == "" {
		t.Skip("BTFULL_SAMPLES does not name the folder of samples")
	}
	return filepath.Join(dir, name)
}
