// These tests are of diff, apply, pull, undo and snapshots.
package review_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
