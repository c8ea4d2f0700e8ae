package files_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/helper/files"
	"github.com/sandpit-project/sandpit/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	sandboxtest.Enter(sandboxtest.Modes{files.Mode: files.Serve})
	m.Run()
}
