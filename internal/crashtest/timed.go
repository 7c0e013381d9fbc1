package crashtest

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
)

// Rados returns an abort inside librados, a large C++ library.
func Rados(ctx context.Context) (Crash, error) {
	return crashOfFile(ctx, "rados", []string{"client.c", "-l:librados.so.2"})
}

// Sized returns a crash with that many threads of different stacks, and that much heap.
func Sized(ctx context.Context, threads, mebibytes int) (Crash, error) {
	return crashOfFile(ctx, "sized", []string{"sized.c"}, strconv.Itoa(threads), strconv.Itoa(mebibytes))
}

func crashOfFile(ctx context.Context, subdir string, inputs []string, args ...string) (Crash, error) {
	compile := slices.Concat([]string{"gcc", "-g", "-O2", "-pthread", "-o", "app"}, inputs)
	dir, err := cachedWithSources(subdir, subdir, compile, func(dir string) error {
		_, err := run(ctx, filepath.Join(dir, subdir), compile...)
		return err
	})
	if err != nil {
		return Crash{}, err
	}
	app := filepath.Join(dir, subdir, "app")
	core, err := dumper{gcore: !KernelWritesCores()}.core(ctx, subdir+".crash", append([]string{app}, args...)...)
	return Crash{Binary: Binary{Executable: app}, Core: core}, err
}
