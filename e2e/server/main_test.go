// These tests are of the server, its API and its pages.
package server_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
