package linux

import (
	"runtime/debug"

	"github.com/sandpit-project/sandpit/internal/isolate/linux/inside"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/launch"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
)

// The names under which the binary runs itself for this back end, besides that of a plain init.
const (
	TracingInitName   = launch.TracingInitName
	SessionLeaderName = wire.SessionName
)

// RunTracingInit is an init that reports programs and missing paths. It needs runtime/debug, which would delay
// a plain one, and so waits for main.
func RunTracingInit() {
	inside.RunInit(func() (resume func()) {
		before := debug.SetGCPercent(-1)
		return func() { debug.SetGCPercent(before) }
	})
}

// LeadSession runs a command that has a terminal, and returns its exit status.
func LeadSession(args []string) int { return inside.LeadSession(args[0], args[1:]) }
