package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/textdiff"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// askSides lets a person at a terminal settle conflicts one by one, and reports whether they settled any.
// What they leave for later is noted as no side, and isn't asked again.
func askSides(cmd *cobra.Command, conflicts []merge.Conflict, choices *merge.Choices) (settled bool) {
	sides := map[string]merge.Side{"y": merge.Host, "s": merge.Sandbox, "b": merge.Both, "m": merge.Markers}
	settle := func(id string, c merge.Conflict, show func(), more string) {
		if _, asked := choices.ByID[id]; asked || c.Fixed || c.Reason == review.ConflictHidden || !canAsk(cmd) {
			return
		}
		question := fmt.Sprintf("%s was %s. Keep [y]ours, take the [s]andbox's, %sor leave it for [L]ater?", c.Path,
			c.Reason, more)
		for choices.ByID[id] = ""; ; {
			show()
			answer, _ := ask(cmd, question)
			if side := sides[answer]; side != "" && (more != "" || side == merge.Host || side == merge.Sandbox) {
				choices.ByID[id], settled = side, true
				return
			} else if answer == "" || answer == "l" {
				return
			}
		}
	}
	for _, c := range conflicts {
		for _, hunk := range c.Hunks {
			settle(hunk.ID, c, func() { printHunk(cmd.ErrOrStderr(), hunk) }, "keep [b]oth, write [m]arkers, ")
		}
		if len(c.Hunks) == 0 {
			settle(c.Path, c, func() {}, "")
		}
	}
	return settled
}

// picker asks about one hunk after another, as `git add --patch` does. Its answers may come from a pipe.
type picker struct {
	cmd *cobra.Command
	// forFile and forAll are answers that hold without asking.
	forFile, forAll string
}

func (p *picker) wants(what, shown string) bool {
	for p.forFile == "" && p.forAll == "" {
		printColoured(p.cmd.ErrOrStderr(), termtext.StyleFor(p.cmd.ErrOrStderr()), shown)
		switch answer, ok := ask(p.cmd,
			"Apply "+what+"? [y]es, [n]o, [a]ll or [d]on't apply the rest of this file, [q]uit"); {
		case answer == "y" || answer == "n":
			return answer == "y"
		case answer == "a", answer == "d":
			p.forFile = answer
		case answer == "q", !ok:
			p.forAll = "q"
		}
	}
	return p.forFile == "a"
}

// pickHunks narrows a selection to what the user picks.
func pickHunks(cmd *cobra.Command, changes *review.Review, chosen *review.Selection) error {
	shown, p := choose(changes, *chosen), &picker{cmd: cmd}
	chosen.Skip, chosen.Hunks = tree.Set{}, map[string][]textdiff.Hunk{}
	for _, c := range shown.files {
		file, err := c.Patch(false)
		if p.forFile = ""; err != nil {
			return err
		} else if c.RenamedTo != nil || c.Branch != "" && len(chosen.Paths) == 0 {
			continue
		}
		if len(file.Hunks) < 2 || c.Old.Kind != c.New.Kind {
			chosen.Skip[c.Path] = !p.wants("the change to "+changeName(c), file.Text)
			continue
		}
		header, picked := "--- "+c.Path+"\n", []textdiff.Hunk(nil)
		for i, hunk := range file.Hunks {
			if p.wants(fmt.Sprintf("hunk %d of %d in %s", i+1, len(file.Hunks), c.Path), header+hunk.Text) {
				picked = append(picked, hunk)
			}
		}
		if chosen.Skip[c.Path] = len(picked) == 0; len(picked) > 0 && len(picked) < len(file.Hunks) {
			chosen.Hunks[c.Path] = picked
		}
	}
	for _, one := range shown.repos {
		if p.forFile = ""; !slices.ContainsFunc(shown.files, func(c *review.Change) bool {
			return chosen.Narrows(c) && c.BelongsTo(one)
		}) {
			err := shownChanges{repos: []*review.Repo{one}}.printHistory(cmd.ErrOrStderr(),
				termtext.StyleFor(cmd.ErrOrStderr()), false)
			if chosen.Skip[one.Path] = !p.wants("these changes to git", ""); err != nil {
				return err
			}
		}
	}
	return nil
}
