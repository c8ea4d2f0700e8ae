// These tests are of real agent CLIs and MCP clients in a sandbox.
package agents_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
