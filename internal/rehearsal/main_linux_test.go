package rehearsal_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	sandboxtest.Enter(nil)
	m.Run()
}
