package e2e

import "github.com/sandpit-project/sandpit/internal/cli/clitest"

// Some tests start sandboxes from this process.
func init() { enterMode = clitest.Enter }
