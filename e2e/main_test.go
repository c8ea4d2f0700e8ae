// Package e2e tests the built binary as a user would run it. Each folder has a subject. Here are the tests of the
// whole: the manual's commands, the scripts in testdata, and the rules for imports.
package e2e

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
