package testdb

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// output runs a command to its end and returns what it printed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, stderr.Bytes())
	}
	return strings.TrimSpace(string(out)), nil
}

// ModuleRoot returns the top folder of the checkout that the process runs in.
func ModuleRoot(ctx context.Context) (string, error) {
	goMod, err := output(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	if err != nil {
		return "", err
	}
	if goMod == os.DevNull {
		return "", fmt.Errorf("the current folder is outside the waltide checkout; change to it and try again")
	}
	return filepath.Dir(goMod), nil
}

// install returns where the database's program is, fetching it first if need be.
func install(ctx context.Context, root, database string) (string, error) {
	return output(exec.CommandContext(ctx, filepath.Join(root, "scripts", "install-databases"), database))
}

// buildEngine returns the program that hosts the ClickHouse library, built once for each version of its source.
func buildEngine(ctx context.Context, root string) (string, error) {
	dir := filepath.Join(root, "cmd", "localdb", "engine")
	source, err := os.ReadFile(filepath.Join(dir, "main.go"))
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	engine := filepath.Join(cache, "waltide", fmt.Sprintf("engine-%.6x", sha256.Sum256(source)), "clickhouse-engine")
	if _, err := os.Stat(engine); err == nil {
		return engine, nil
	}
	// Several test binaries may be here at once, so each builds under a name of its own.
	unfinished := engine + uniqueSuffix()
	if _, err := output(exec.CommandContext(ctx, "go", "build", "-C", dir, "-o", unfinished, ".")); err != nil {
		return "", err
	}
	return engine, os.Rename(unfinished, engine)
}
