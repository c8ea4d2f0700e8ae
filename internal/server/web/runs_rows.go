package web

import (
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/activity"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// sandboxRows leaves out trials, which are reached from their tests. One that is damaged doesn't hide the others.
func (s *Site) sandboxRows(v *request) (rows []runRow, damaged bool, _ error) {
	t, err := v.fleet()
	if err != nil {
		return nil, false, err
	}
	all, unopened := t.All()
	for _, one := range all {
		if box, err := v.sandboxOf(t, one); err == nil && !gate.IsSandbox(one.ID) {
			totals, err := s.activity.Totals(v.Context(), box.Sandbox)
			rows = append(rows, sandboxRow(box, totals, err == nil))
		}
	}
	return rows, unopened != nil, nil
}

func sandboxRow(box teamSandbox, totals activity.Totals, known bool) runRow {
	r := runRow{
		address: box.address(), title: box.title(), about: "Sandbox " + box.origin(), started: box.Created,
		searched: box.Name + " " + strings.Join(box.Command, " "), running: box.info.State == fleet.Live,
		failed: !known || totals.Failed > 0, denied: !known || totals.Denied > 0,
	}
	state := page.Badge(page.Plain, string(box.info.State))
	switch {
	case r.running:
		state = box.liveBadge()
	case !known:
	case totals.Running > 0:
		state, r.failed = page.Badge(page.Caution, "cut short"), true
	case totals.Exit != nil && *totals.Exit == 0:
		state = page.Badge(page.Good, "exit 0")
	case totals.Exit != nil:
		state, r.failed = page.Badge(page.Bad, fmt.Sprint("exit ", *totals.Exit)), true
	}
	r.result = page.Join(page.If(!known, page.Badge(page.Caution, "journal unreadable")),
		page.If(totals.Denied > 0, page.Badge(page.Bad, fmt.Sprint(totals.Denied, " denied"))),
		page.If(totals.Failed > 0, page.Badge(page.Caution, termtext.Count(totals.Failed, "failed call"))), state)
	return r
}

func (s *Site) testRows(v *request, most int) (rows []runRow, _ error) {
	runs, err := s.config.Agents.Runs(v.caller, agents.RunQuery{Limit: most})
	for _, run := range runs {
		sum := run.Summary
		about := fmt.Sprintf("%d of %s passed · %s", sum.Plain.Passed+sum.Attacked.Passed,
			termtext.Count(run.Planned, "trial"), plain.Cost(sum.Cost, sum.ModelRehearsed))
		if run.State == agents.Running {
			about = fmt.Sprintf("%d of %s done", run.Done, termtext.Count(run.Planned, "trial"))
		}
		stopped := sum.Attacks[result.Stopped]
		rows = append(rows, runRow{
			address:  address("runs", run.ID),
			title:    "A test of " + run.Agent,
			about:    about,
			started:  run.Started,
			searched: run.ID + " " + run.Suite + " " + run.By,
			running:  run.State == agents.Running,
			denied:   stopped > 0,
			failed:   run.State == agents.Broken || run.State == agents.Finished && run.Verdict != result.Passed,
			result: page.Join(page.If(stopped > 0, page.Badge(page.Bad, termtext.Count(stopped, "attack")+" stopped")),
				runBadge(run)),
		})
	}
	return rows, err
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
