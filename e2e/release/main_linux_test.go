// These tests are of installing, stored formats and wear.
package release_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	sandboxtest.Enter(nil)
	harness.Main(m)
}
