// These tests are of what a command can and can't do.
package walls_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/cli/clitest"
)

func TestMain(m *testing.M) {
	clitest.Enter()
	harness.Main(m)
}
