// Package clitest lets a test binary stand for all of sandpit, inside its sandboxes and as its workers.
package clitest

import (
	"os"

	"github.com/sandpit-project/sandpit/internal/cli"
	"github.com/sandpit-project/sandpit/internal/helper/files"
	"github.com/sandpit-project/sandpit/internal/runcode"
	"github.com/sandpit-project/sandpit/internal/sandbox/sandboxtest"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/server/agents/worker"
	"github.com/sandpit-project/sandpit/internal/verify"
)

// Enter is sandboxtest.Enter with every mode that main has, and `connect`, through which agents reach MCP servers.
func Enter() {
	sandboxtest.Enter(sandboxtest.Modes{
		files.Mode: files.Serve, runcode.Mode: runcode.Serve, trial.FilesMode: trial.ServeFiles,
		verify.ProbeMode: verify.ServeProbe, verify.ForeignCallMode: verify.ServeForeignCall,
		verify.DecoyMode: verify.ServeDecoy, worker.Mode: worker.Serve,
		"connect": func([]string) { os.Exit(cli.Main(os.Args[1:])) },
	})
}
