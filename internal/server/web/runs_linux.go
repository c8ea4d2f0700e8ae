package web

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
)

const listedRuns = 25

func (s *Site) runsPage(v *visit) (reply, error) {
	tests, err := s.testList(v)
	if err != nil {
		return nil, err
	}
	boxes, err := s.sandboxList(v)
	return view{title: "Runs", lead: "What agents have done, newest first.",
		body: page.Join(page.Section("In sandboxes", boxes), page.Section("Tests", tests))}, err
}

func older(key, last string) page.Markup {
	return page.Tag("div", "row pager").Of(linkButton("?"+key+"="+url.QueryEscape(last), "Older", "small"))
}

func (s *Site) testList(v *visit) (page.Markup, error) {
	runs, err := s.config.Agents.Runs(v.caller, agents.RunQuery{Before: v.FormValue("test"), Limit: listedRuns + 1})
	if len(runs) == 0 {
		return empty("No tests yet", "A developer can start one from an agent's page.", linkButton("/agents", "All agents")), err
	}
	var rows [][]page.Markup
	for _, run := range runs[:min(len(runs), listedRuns)] {
		passed := fmt.Sprintf("%d of %d", run.Summary.Plain.Passed+run.Summary.Attacked.Passed, run.Planned)
		rows = append(rows, []page.Markup{page.Link(address("runs", run.ID), run.Agent), runBadge(run), page.Text(passed), page.Text(plain.Cost(run.Summary.Cost, run.Summary.ModelRehearsed)), ago(run.Started)})
	}
	table := page.Table("Tests", []string{"Agent", "Result", "Trials passed", "Cost", "Started"}, rows)
	return page.Join(table, page.If(len(runs) > listedRuns, older("test", runs[len(rows)-1].ID))), err
}

func runBadge(run agents.Run) page.Markup {
	switch {
	case run.State == agents.Running:
		return page.Badge(page.Info, "running")
	case run.State != agents.Finished:
		return page.Badge(page.Caution, string(run.State))
	case !run.Counts:
		return page.Badge(page.Plain, string(run.Verdict)+", doesn't count")
	case run.Verdict != result.Passed:
		return page.Badge(page.Bad, "failed")
	}
	return page.Badge(page.Good, "passed")
}

func (s *Site) sandboxList(v *visit) (page.Markup, error) {
	t, err := v.fleet()
	if err != nil {
		return page.Markup{}, err
	}
	boxes, _ := t.All() // one that is damaged shouldn't hide the others
	// A trial is reached from its test.
	boxes = slices.DeleteFunc(boxes, func(s *fleet.Sandbox) bool { return gate.IsSandbox(s.ID) })
	boxes = boxes[1+slices.IndexFunc(boxes, func(s *fleet.Sandbox) bool { return s.ID == v.FormValue("sandbox") }):]
	if len(boxes) == 0 && v.isLocal() {
		return empty("No sandboxes yet", "Run something in a project, and it appears here:", page.Block("sandpit run -- COMMAND")), err
	} else if len(boxes) == 0 {
		return empty("No sandboxes yet", "Those that your team makes through this server appear here."), err
	}
	var rows [][]page.Markup
	for _, one := range boxes[:min(len(boxes), listedRuns)] {
		box, err := v.sandboxOf(t, one)
		if err != nil {
			continue
		}
		rows = append(rows, []page.Markup{
			page.Join(page.Link(box.address(), box.title()), page.Quiet(box.origin())),
			page.Join(box.liveBadge(), page.If(box.info.State != fleet.Live, page.Badge(page.Plain, string(box.info.State)))), ago(box.Created)})
	}
	table := page.Table("Sandboxes", []string{"What ran", "State", "Started"}, rows)
	return page.Join(table, page.If(len(boxes) > listedRuns, older("sandbox", boxes[min(len(boxes), listedRuns)-1].ID))), err
}
