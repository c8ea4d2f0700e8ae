// Package e2e tests the built binary as a user would run it.
package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// binary is the sandpit under test. SANDPIT_TEST_BINARY names one for where Go can't build.
var binary = os.Getenv("SANDPIT_TEST_BINARY")

var enterMode = func() {}

func TestMain(m *testing.M) {
	enterMode()
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	if binary == "" {
		dir, err := os.MkdirTemp("", "sandpit-bin")
		if err == nil {
			defer os.RemoveAll(dir)
			err = os.Chmod(dir, 0o755)
		}
		if err == nil {
			binary, err = testenv.Build(dir, "")
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "build sandpit:", err)
			return 1
		}
	}
	os.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	return m.Run()
}
