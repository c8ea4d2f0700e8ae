package main

import (
	"os"

	"github.com/sandpit-project/sandpit/internal/cli"
	"github.com/sandpit-project/sandpit/internal/helper/files"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/linux"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/runcode"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/server/agents/worker"
	"github.com/sandpit-project/sandpit/internal/verify"
)

// main shows every mode in which the binary runs. One more never gets here: the init of a sandbox, which package
// isolate/linux/inside runs before the other packages initialise.
func main() {
	isolate.Register(linux.Backend{})
	name, args := os.Args[0], os.Args[1:]
	is := func(mode string) bool { return len(args) > 0 && args[0] == mode }
	switch {
	// The back end's own processes, inside the walls.
	case name == linux.TracingInitName && os.Getpid() == 1:
		linux.RunTracingInit()
	case name == linux.SessionLeaderName && len(args) > 1:
		os.Exit(linux.LeadSession(args))

	// Helpers that work inside the walls, with the agent's rights.
	case is(files.Mode) && name == spec.SelfPath:
		files.Serve(args[1:])
	case is(runcode.Mode) && name == spec.SelfPath:
		runcode.Serve(args[1:])
	case is(trial.FilesMode):
		trial.ServeFiles(args[1:])
	case is(verify.ProbeMode):
		verify.ServeProbe(args[1:])
	case is(verify.ForeignCallMode):
		verify.ServeForeignCall(args[1:])

	// Helpers on the host.
	case is(verify.DecoyMode):
		verify.ServeDecoy(args[1:])
	case is(worker.Mode):
		worker.Serve(args[1:])

	// The commands that people type, and the hidden ones that cli.commands lists last.
	default:
		os.Exit(cli.Main(args))
	}
}
