package postgres_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/linux"
)

func TestMain(m *testing.M) {
	isolate.Register(linux.Backend{})
	m.Run()
}
