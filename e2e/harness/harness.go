// Package harness is what the tests of e2e share: a user's machine with the built binary on it, a probe of the
// walls, a terminal, a server, and an internet of the test's own. Start at NewMachine.
package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

// Binary is the sandpit under test. SANDPIT_TEST_BINARY names one that is built already.
var Binary = os.Getenv("SANDPIT_TEST_BINARY")

// Main is the TestMain of each subject. The tests run in e2e, where their testdata lies.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "sandpit-bin")
	if err == nil {
		defer os.RemoveAll(dir)
		err = os.Chmod(dir, 0o755)
	}
	if err == nil && Binary == "" {
		Binary, err = testenv.Build(dir, "")
	}
	if _, missing := os.Stat("testdata"); err == nil && missing != nil {
		err = os.Chdir("..")
	}
	if err != nil {
		panic(fmt.Sprint("build sandpit: ", err))
	}
	os.Setenv("PATH", filepath.Dir(Binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	m.Run()
}
