package sandboxtest

import (
	"os"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/linux"
)

// Modes are the main functions of a test binary that runs itself as sandpit does, by their first argument.
type Modes map[string]func(args []string)

// Enter is the first step of the TestMain of a package whose tests start sandboxes. It registers the back end.
// If this process was started in one of the modes, it serves that and exits.
func Enter(modes Modes) {
	isolate.Register(linux.Backend{})
	switch name, args := os.Args[0], os.Args[1:]; {
	case name == linux.TracingInitName:
		linux.RunTracingInit()
	case name == linux.SessionLeaderName:
		os.Exit(linux.LeadSession(args))
	case len(args) > 0 && modes[args[0]] != nil:
		modes[args[0]](args[1:])
		os.Exit(0)
	}
}
