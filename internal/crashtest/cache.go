package crashtest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

//go:embed testdata
var testdata embed.FS

// commandTimeout ends a tool that hangs.
const commandTimeout = 2 * time.Minute

// CacheDir returns the directory that holds every fixture. It may be deleted.
func CacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "btfull-crashtest"), err
}

// Cached returns the cache's directory for a name and key, and calls fill the
// first time. The directory is filled in place, because cores record paths; a
// lock keeps other processes out meanwhile.
func Cached(name string, key any, fill func(dir string) error) (string, error) {
	root, err := CacheDir()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(root, 0o700); err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Append(nil, key))
	dir := filepath.Join(root, fmt.Sprintf("%s-%x", name, sum[:5]))
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	done := filepath.Join(dir, ".done")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return dir, os.WriteFile(done, nil, 0o600)
}

// fingerprint changes when one of the tools is replaced, or a system library
// that cores refer to.
func fingerprint(tools ...string) (string, error) {
	if err := Missing(tools...); err != nil {
		return "", err
	}
	var paths []string
	for _, tool := range tools {
		path, _ := locate(tool)
		paths = append(paths, path)
	}
	for _, pattern := range []string{"/usr/lib/*-linux-*/", "/usr/*-linux-*/lib/", "/usr/lib64/"} {
		for _, library := range []string{"libc.so", "libc.so.6", "libstdc++.so.6"} {
			found, _ := filepath.Glob(pattern + library) // The patterns are valid.
			paths = append(paths, found...)
		}
	}
	var text strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&text, path, info.Size(), info.ModTime().Unix())
		}
	}
	return text.String(), nil
}

// cachedWithSources is Cached for a directory that starts with a copy of
// testdata's subdirectory, whose content is part of the key.
func cachedWithSources(name, subdir string, key any, fill func(dir string) error) (string, error) {
	sources, err := fs.Sub(testdata, "testdata/"+subdir)
	if err != nil {
		return "", err
	}
	files, err := fs.Glob(sources, "*")
	if err != nil {
		return "", err
	}
	parts := []any{key}
	for _, file := range files {
		text, err := fs.ReadFile(sources, file)
		if err != nil {
			return "", err
		}
		parts = append(parts, file, string(text))
	}
	return Cached(name, parts, func(dir string) error {
		if err := os.CopyFS(filepath.Join(dir, subdir), sources); err != nil {
			return err
		}
		return fill(dir)
	})
}

// Command prepares a tool so that it asks no debuginfod server and speaks English.
func Command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=", "LC_ALL=C.UTF-8")
	return cmd
}

// run returns a command's standard output. An error holds its standard error.
func run(ctx context.Context, dir string, argv ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := Command(ctx, argv...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &stderr)
	}
	return out, err
}
