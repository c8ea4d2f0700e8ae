// Package testenv finds what tests need from the machine. Where something is
// missing a test skips and says what to install; in CI it fails instead.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something, or fails it in CI.
func Missing(t testing.TB, advice string) {
	t.Helper()
	if os.Getenv("SANDPIT_TEST_NO_SKIP") != "" {
		t.Fatalf("CI may not skip: %s", advice)
	}
	t.Skip(advice)
}

// Program returns the path of a program on PATH. install says where to get it.
func Program(t testing.TB, name, install string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs "+name+": install "+install)
	}
	return path
}

// Repo returns a path in the checkout.
func Repo(t testing.TB, parts ...string) string {
	t.Helper()
	dir, err := repoRoot()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, filepath.Join(parts...))
}

// Data returns a path in the public test data, which lies beside the checkout.
func Data(t testing.TB, parts ...string) string {
	t.Helper()
	path := filepath.Join(Repo(t, "..", "shared", "data"), filepath.Join(parts...))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs the public test data: put it in ../shared/data, beside the checkout")
	}
	return path
}

// NodeModule returns a path in the npm packages that .ci/node/SET pins.
func NodeModule(t testing.TB, set string, parts ...string) string {
	t.Helper()
	path := filepath.Join(Repo(t, ".ci", "node", set, "node_modules"), filepath.Join(parts...))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs npm packages: run `npm ci --prefix .ci/node/"+set+"`")
	}
	return path
}

// startDir is taken before any test can change directory.
var startDir, startDirErr = os.Getwd()

func repoRoot() (string, error) {
	for dir := startDir; startDirErr == nil; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == filepath.Dir(dir) {
			return dir, err
		}
	}
	return "", startDirErr
}

// Build compiles the sandpit binary, as released, into dir.
func Build(dir string, tags string) (string, error) {
	root, err := repoRoot()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "sandpit")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-tags", tags, "-o", binary, "./cmd/sandpit")
	build.Dir, build.Env, build.Stderr = root, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return binary, build.Run()
}
