// These tests are of simulators, databases, mail and masking.
package rehearsal_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
