package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

func listPlan(out io.Writer, style termtext.Style, plan *review.Plan) error {
	if len(plan.Changes)+len(plan.Repos) == 0 {
		return nil
	}
	return shownChanges{files: plan.Changes, repos: plan.Repos}.printStat(out, style)
}

func tellLeftBehind(cmd *cobra.Command, s *sandbox.Sandbox, plan *review.Plan) {
	apply := "sandpit apply " + s.Name
	if plan.Branch != "" {
		apply += " --branch " + termtext.ShellWord(plan.Branch)
	}
	for _, c := range plan.Dropped {
		note(cmd, "keeping the host's "+c.Path)
	}
	told := map[string]bool{}
	for _, c := range plan.Held {
		if name := cmp.Or(c.Group, c.Path); !told[name] {
			told[name] = true
			note(cmd, fmt.Sprintf("held back %s, as %s; to accept it: %s --accept %s", name, c.Flag, apply,
				termtext.ShellWord(name)))
		}
	}
	if command := apply; len(plan.Unaccepted) > 0 {
		for _, c := range plan.Unaccepted {
			command += " --accept " + termtext.ShellWord(c.Path)
			note(cmd, fmt.Sprintf("held back what git committed or staged, which changes %s: %s", c.Path, c.Flag))
		}
		note(cmd, "to accept that: "+command)
	}
	tellConflicts(cmd, plan.Conflicts, apply)
	for _, c := range plan.Review.Changes {
		if c.Secret() && slices.ContainsFunc(plan.Conflicts, func(open merge.Conflict) bool {
			return open.Path == c.Path
		}) {
			note(cmd, "to overwrite it: "+apply+" --prefer sandbox "+termtext.ShellWord(c.Path))
		}
	}
	var reasons []string
	waiting := map[string][]string{}
	for _, w := range plan.Waiting {
		if waiting[w.Why] = append(waiting[w.Why], w.Path); len(waiting[w.Why]) == 1 {
			reasons = append(reasons, w.Why)
		}
	}
	for _, why := range reasons {
		note(cmd, "left "+listSome(waiting[why], 10)+", as "+why)
	}
	for _, text := range slices.Concat(plan.Stuck, plan.Notes) {
		note(cmd, text)
	}
	if plan.Failed() && plan.Branch == "" && len(plan.Review.Repos) > 0 && len(plan.Stuck) == 0 {
		note(cmd, "to get all of it as a branch instead: "+apply+" --branch NAME")
	}
	if line := (shownChanges{ignored: plan.Ignored}).ignoredLine(); line != "" {
		note(cmd, line)
	}
}

func tellConflicts(cmd *cobra.Command, conflicts []merge.Conflict, command string) {
	for _, conflict := range conflicts {
		tellConflict(cmd, conflict)
	}
	if slices.ContainsFunc(conflicts, func(c merge.Conflict) bool { return len(c.Hunks) > 0 }) {
		note(cmd, "to settle that: "+command+" on a terminal, or with --prefer sandbox|host or --markers")
	} else if slices.ContainsFunc(conflicts, func(c merge.Conflict) bool { return !c.Fixed }) {
		note(cmd, "to pick a side: "+command+" --prefer sandbox|host")
	}
}
