package web

import (
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// How many of a trial's files are shown, and how much of each.
const shownTrialFiles, shownTrialPatch = 200, 16 << 10

// agentsFiles is what the agent of a trial or a conversation did to files. Nobody approves those.
func agentsFiles(box teamSandbox) (page.Markup, error) {
	changes, err := trial.AgentsFiles(box.Sandbox)
	if len(changes) == 0 {
		return page.Markup{}, err
	}
	cards := page.Each(changes[:min(len(changes), shownTrialFiles)], func(change trial.FileChange) page.Markup {
		action := plain.FileChange(change)
		return card(page.Tag("p").Of(action.Headline()), action.Body(), filePatch(change))
	})
	more := len(changes) - shownTrialFiles
	return page.Section("Files that the agent changed", cards,
		page.If(more > 0, page.Quiet(termtext.Count(more, "more file")+" not shown."))), err
}

func filePatch(change trial.FileChange) page.Markup {
	diff, leftOut := page.Diff(change.Patch, shownTrialPatch)
	return page.Join(diff, page.If(leftOut > 0, page.Quiet(termtext.Count(leftOut, "more line")+" not shown.")))
}
