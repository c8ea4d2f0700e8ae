package linux_test

import (
	"os"
	"testing"

	"github.com/sandpit-project/sandpit/internal/isolate/isolatetest"
	"github.com/sandpit-project/sandpit/internal/isolate/linux"
)

func TestMain(m *testing.M) {
	if os.Args[0] == linux.SessionLeaderName {
		os.Exit(linux.LeadSession(os.Args[1:]))
	}
	m.Run()
}

func TestContract(t *testing.T) { isolatetest.Run(t, linux.Backend{}) }
