package early

import (
	"os"
	"slices"

	"github.com/sandpit-project/sandpit/internal/isolate/linux/inside"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/launch"
)

func init() {
	switch args := os.Args; {
	case args[0] == launch.InitName && os.Getpid() == 1:
		inside.Claim()
		inside.RunInit(nil)
	case args[0] == launch.TracingInitName && os.Getpid() == 1:
		inside.Claim() // main does the rest
	case len(args) > 2 && args[1] == "run" && !asksForHelp(args[2:]):
		launch.StartSpare()
	}
}

func asksForHelp(args []string) bool {
	if command := slices.Index(args, "--"); command >= 0 {
		args = args[:command]
	}
	return slices.Contains(args, "--help") || slices.Contains(args, "-h")
}
