package launch

import (
	"os"
	"slices"
)

// IsInit and IsTracingInit say whether this process is one that Start or StartTracing has started.
var IsInit, IsTracingInit bool

// This is the one init function that reads the arguments. Making namespaces is the slowest step of a start, so
// `sandpit run` begins it as soon as package os is ready.
func init() {
	switch args := os.Args; {
	case os.Getpid() == 1 && (args[0] == InitName || args[0] == TracingInitName):
		IsInit, IsTracingInit = args[0] == InitName, args[0] == TracingInitName
	case len(args) > 2 && args[1] == "run" && !asksForHelp(args[2:]):
		spare.Store(start(InitName))
	}
}

func asksForHelp(args []string) bool {
	if command := slices.Index(args, "--"); command >= 0 {
		args = args[:command]
	}
	return slices.Contains(args, "--help") || slices.Contains(args, "-h")
}
