package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// summarizeTraffic says what went through the gateway. What a simulator or recording couldn't answer is said even when
// quiet.
func summarizeTraffic(cmd *cobra.Command, live *sandbox.Live, traffic sandbox.Traffic, used rehearsal.Use, quiet bool) {
	summarizeGaps(cmd, live, used)
	if quiet {
		return
	}
	for _, use := range traffic.Models {
		text := termtext.Count(use.Calls, "call") + " to " + use.String()
		if use.Rehearsed {
			text += " (rehearsed, so not billed)"
		}
		note(cmd, text)
	}
	for _, use := range used.Simulators {
		note(cmd, describeUse(use))
	}
	for _, use := range used.Replays {
		note(cmd,
			fmt.Sprintf("replayed %s: %d of %s", use.Host, use.Played, termtext.Count(use.Total, "recorded exchange")))
	}
	if used.Rehearsed && len(traffic.LiveHosts) == 0 {
		note(cmd, "repeatable: nothing live was reached")
	} else if used.Rehearsed {
		note(cmd, "not repeatable, as these were live: "+listSome(traffic.LiveHosts, 4))
	}
	if used.Recorded != "" {
		note(cmd, "recorded to "+used.Recorded+"; to play a host back, give its rule `replay:` with that file")
	}
}

func summarizeGaps(cmd *cobra.Command, live *sandbox.Live, used rehearsal.Use) {
	const most = 3
	alarm := func(text, kind string, examples []string) {
		out := cmd.ErrOrStderr()
		if !live.Temporary {
			text += fmt.Sprintf(" (sandpit log %s --kind %s)", live.Name, kind)
		}
		fmt.Fprintln(out, termtext.StyleFor(out).Red("sandpit: "+termtext.Line(text)+":"))
		for _, example := range examples[:min(most, len(examples))] {
			fmt.Fprintln(out, "  "+termtext.Line(example))
		}
	}
	for _, use := range used.Simulators {
		if use.Failed > 0 {
			alarm(fmt.Sprintf("simulator %s could not answer %s", use.Name, termtext.Count(use.Failed, "call")),
				string(journal.KindSimulated), use.Failures)
		}
	}
	for _, use := range used.Replays {
		var examples []string
		for _, miss := range use.Misses {
			text := miss.Request + ": " + miss.Reason
			if miss.Nearest != "" {
				text += "; nearest is " + miss.Nearest + " (" + listSome(miss.Differences, 2) + ")"
			}
			examples = append(examples, text)
		}
		if use.Missed > 0 {
			alarm(fmt.Sprintf("the recording of %s could not answer %s", use.Host,
				termtext.Count(use.Missed, "request")), string(journal.KindMiss), examples)
		}
	}
}

func describeUse(use rehearsal.SimulatorUse) string {
	changed := termtext.Count(len(use.Changes), "record")
	switch use.Service {
	case journal.KindSQL:
		return fmt.Sprintf("database %s: %s, %s changed", use.Name, termtext.Count(use.Calls, "statement"), changed)
	case journal.KindService:
		if use.Unseen {
			return fmt.Sprintf("service %s: used %s, with changes unknown", use.Name, termtext.Count(use.Calls, "time"))
		}
		return fmt.Sprintf("service %s: used %s, %s changed", use.Name, termtext.Count(use.Calls, "time"), changed)
	case journal.KindMail:
		return fmt.Sprintf("mail: %s captured, none delivered", termtext.Count(use.Calls, "message"))
	}
	return fmt.Sprintf("simulator %s: %s, %s changed", use.Name, termtext.Count(use.Calls, "call"), changed)
}
