// Package site builds the static site from a checkout. It needs only Go.
package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// Build writes the site into dir. The working directory must be in the checkout.
func Build(ctx context.Context, dir string) error {
	modFile, err := goCommand(ctx, nil, "env", "GOMOD")
	if err != nil {
		return err
	}
	root := filepath.Dir(modFile)
	files, err := shellFiles(ctx, root)
	if err != nil {
		return err
	}
	for name, source := range map[string]string{
		"index.html":             "index.html",
		"icon.svg":               "web/shell/icon.svg",
		"sample/orders.zst":      "web/sample/orders.zst",
		"sample/orders.core.zst": "web/sample/orders.core.zst",
	} {
		if files[name], err = os.ReadFile(filepath.Join(root, source)); err != nil {
			return err
		}
	}
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	_, err = goCommand(ctx, []string{"GOOS=js", "GOARCH=wasm"},
		"build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(dir, "btfull.wasm"), filepath.Join(root, "wasm"))
	return err
}

// shellFiles returns the script and the style sheet. The script holds the
// worker's source as a string, so that it can start it from a blob.
func shellFiles(ctx context.Context, root string) (map[string][]byte, error) {
	goRoot, err := goCommand(ctx, nil, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	goSupport, err := os.ReadFile(filepath.Join(goRoot, "lib/wasm/wasm_exec.js"))
	if err != nil {
		return nil, err
	}
	shell := filepath.Join(root, "web/shell")
	worker, err := bundle(filepath.Join(shell, "worker/main.js"), nil)
	if err != nil {
		return nil, err
	}
	source := string(goSupport) + "\n" + string(worker)
	script, err := bundle(filepath.Join(shell, "main.js"), map[string]string{"WORKER_SOURCE": strconv.Quote(source)})
	if err != nil {
		return nil, err
	}
	style, err := bundle(filepath.Join(shell, "style.css"), nil)
	return map[string][]byte{"btfull.js": script, "btfull.css": style}, err
}

func bundle(entry string, define map[string]string) ([]byte, error) {
	result := api.Build(api.BuildOptions{
		EntryPoints:      []string{entry},
		Bundle:           true,
		Format:           api.FormatIIFE,
		MinifyWhitespace: true,
		Define:           define,
	})
	if len(result.Errors) > 0 {
		return nil, errors.New(strings.Join(api.FormatMessages(result.Errors, api.FormatMessagesOptions{}), ""))
	}
	return result.OutputFiles[0].Contents, nil
}

func goCommand(ctx context.Context, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), env...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, complaints.String())
	}
	return strings.TrimSpace(string(out)), nil
}
