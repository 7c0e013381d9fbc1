package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/crashtest"
)

func manyStacks(ctx context.Context, threads int) ([]string, error) {
	crash, err := crashtest.Sized(ctx, threads, 1)
	if err != nil {
		return nil, err
	}
	in, err := withFiles(ctx, crash)
	return in.drop, err
}

func withoutLibraries(ctx context.Context, threads int) ([]string, error) {
	crash, err := crashtest.Sized(ctx, threads, 1)
	return crash.Files(), err
}

// generated returns a cached file of a head and then records, up to a size.
func generated(name string, megabytes int, head string, record func(text *bytes.Buffer, i int)) (string, error) {
	var first bytes.Buffer
	record(&first, 1)
	dir, err := crashtest.Cached("bench."+name, []any{megabytes, head, first.String()}, func(dir string) error {
		text := bytes.NewBufferString(head)
		for i := 0; text.Len() < megabytes*1e6; i++ {
			record(text, i)
		}
		return os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o600)
	})
	return filepath.Join(dir, name), err
}

func goroutineDump(_ context.Context, megabytes int) ([]string, error) {
	path, err := generated("goroutines.txt", megabytes, "panic: out of stock\n\n", func(text *bytes.Buffer, i int) {
		fmt.Fprintf(text, "goroutine %d [select, %d minutes]:\n", i+1, i%50+2)
		for depth := range 10 {
			fmt.Fprintf(text, "example.org/shop/orders.(*Queue).step%d(%#x, {0x9a3f20, 0x1c})\n", depth+i%40, 0xc000100000+i*64)
			fmt.Fprintf(text, "\t/home/build/shop/orders/queue.go:%d +%#x\n", 20+depth*9+i%40, 0x30+depth*8)
		}
		text.WriteString("created by main.serve in goroutine 1\n\t/home/build/shop/main.go:88 +0x1d\n\n")
	})
	return []string{path}, err
}

func symbolFile(ctx context.Context, megabytes int) ([]string, error) {
	crash, err := scenario("gcc-O2", "segfault")(ctx)
	if err != nil {
		return nil, err
	}
	id, err := crashtest.BuildID(crash.Executable)
	if err != nil {
		return nil, err
	}
	head := "MODULE Linux x86_64 " + breakpad.DebugIDOf(id) + " app\nFILE 0 orders.cc\n"
	path, err := generated("app.sym", megabytes, head, func(text *bytes.Buffer, i int) {
		const lines, lineSize = 32, 8
		start := i * lines * lineSize
		fmt.Fprintf(text, "FUNC %x %x 0 shop::Order::step%d(std::vector<shop::Item> const&)\n", start, lines*lineSize, i)
		for line := range lines {
			fmt.Fprintf(text, "%x %x %d 0\n", start+line*lineSize, lineSize, 100+line)
		}
	})
	return []string{crash.Core, path}, err
}

// folder has a small crash among other files.
func folder(ctx context.Context, count int) ([]string, error) {
	crash, err := scenario("gcc-O2", "segfault")(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := crashtest.Cached("bench.folder", []any{count, crash.Core}, func(dir string) error {
		for i := range count {
			path := filepath.Join(dir, "build", fmt.Sprint("part", i/100), fmt.Sprint("file", i, []string{".c", ".o", ".txt", ""}[i%4]))
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return err
			}
			if err := os.WriteFile(path, bytes.Repeat(fmt.Appendln(nil, "This is file", i), 200), 0o600); err != nil {
				return err
			}
		}
		return shell(ctx, dir, `cp "$@" build`, crash.Files()...)
	})
	return []string{filepath.Join(dir, "build")}, err
}

func archive(name, script string) func(context.Context, int) ([]string, error) {
	return func(ctx context.Context, count int) ([]string, error) {
		files, err := folder(ctx, count)
		if err != nil {
			return nil, err
		}
		path, err := packed(ctx, name, script, files[0])
		return []string{path}, err
	}
}

func compressedCore(program, level string) func(context.Context, int) ([]string, error) {
	return func(ctx context.Context, mebibytes int) ([]string, error) {
		crash, err := crashtest.Sized(ctx, 4, mebibytes)
		if err != nil {
			return nil, err
		}
		path, err := packed(ctx, "core."+program, program+" "+level+` <"$1"`, crash.Core)
		return []string{path, crash.Executable}, err
	}
}

// packed returns a cached file of what a script prints for a source.
func packed(ctx context.Context, name, script, source string) (string, error) {
	dir, err := crashtest.Cached("bench."+name, []any{script, source}, func(dir string) error {
		return shell(ctx, dir, script+" >"+name, source)
	})
	return filepath.Join(dir, name), err
}

func shell(ctx context.Context, dir, script string, args ...string) error {
	cmd := crashtest.Command(ctx, append([]string{"sh", "-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	return cmd.Run()
}
