// Package sandboxtest gives a test a live sandbox of its own.
package sandboxtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
)

// SystemPath has only the system's programs.
const SystemPath = "/usr/bin:/bin"

// Start makes a project with the given files, and a sandbox over it with an empty home and the given PATH.
func Start(t *testing.T, path, policy string, files map[string]string) *sandbox.Live {
	t.Helper()
	record := sandbox.Record{
		Project: t.TempDir(), Temporary: true,
		Host: plan.Host{User: "user", Home: "/home/user", Env: map[string]string{"PATH": path}},
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, content := range files {
		must(os.WriteFile(filepath.Join(record.Project, name), []byte(content), 0o644))
	}
	must(config.Parse("policy", []byte("version: 1\n"+policy), &record.Policy))
	live, err := sandbox.Store{State: state.Dir(t.TempDir())}.Create(record, sandbox.Options{})
	must(err)
	t.Cleanup(func() {
		_, err := live.Close()
		must(err)
	})
	return live
}
