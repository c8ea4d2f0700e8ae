package bench_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/cli/clitest"
)

func TestMain(m *testing.M) {
	clitest.Enter()
	m.Run()
}
