package web

import (
	"fmt"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/report"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// A test is a run of a suite. Its pages are made of the parts of the HTML report.

func (s *Site) startTest(v *request) (reply, error) {
	run, err := s.config.Agents.Start(v.caller, v.PathValue("agent"), agents.Request{})
	if err != nil {
		return nil, err
	}
	return redirect{to: address("runs", run.ID)}, nil
}

func (s *Site) testPage(v *request) (reply, error) {
	run, err := s.config.Agents.Run(v.caller, v.PathValue("run"))
	if err != nil {
		return nil, err
	}
	body, err := s.testBody(v, run)
	lead := "Started " + date(run.Started)
	if run.Source == agents.Uploaded {
		lead += ", and uploaded"
	}
	if run.By != "" {
		lead += " by " + run.By
	}
	cancel := v.boundForm(address("runs", run.ID, "cancel"), runState(run), button("Cancel the test", "danger"))
	return view{
		title: "A test of " + run.Agent, up: page.Link("/runs", "Runs"), lead: lead + ".", body: body,
		actions: page.If(run.State == agents.Running && v.caller.Role.Includes(team.Developer), cancel),
	}, err
}

func runState(run agents.Run) shown.State {
	return shown.State{shown.Value("the test", string(run.State))}
}

func (s *Site) cancelTest(v *request) (reply, error) {
	run, err := s.config.Agents.Run(v.caller, v.PathValue("run"))
	if err != nil {
		return nil, err
	} else if err := v.shown().Check(runState(run)); err != nil {
		return nil, err
	}
	_, err = s.config.Agents.Cancel(v.caller, run.ID)
	return redirect{to: address("runs", run.ID)}, err
}

func (s *Site) testBody(v *request, run agents.Run) (page.Markup, error) {
	if run.State == agents.Running {
		trials := termtext.Count(run.Planned, "trial")
		bar := page.Tag("progress").With("aria-label", "Trials done").
			With("value", strconv.Itoa(run.Done)).With("max", strconv.Itoa(run.Planned))
		progress := page.Tag("p").Textf("Running: %d of %s done. This page follows it.", run.Done, trials)
		return card(progress, bar.Of()), nil
	}
	summary, err := s.config.Agents.Report(v.caller, run.ID)
	if err != nil {
		return page.Markup{}, err
	}
	grid, err := s.config.Agents.Grid(v.caller, run.ID)
	tone, verdict := page.Good, "It passed."
	switch {
	case run.State != agents.Finished:
		tone, verdict = page.Caution, fmt.Sprintf("No verdict: the test ended after %d of %s. %s", run.Done,
			termtext.Count(run.Planned, "trial"), sentence(run.Problem))
	case run.Verdict != result.Passed:
		tone, verdict = page.Bad, "It failed."+failureWords(run)
	case !run.Counts:
		tone, verdict = page.Caution, "It passed what was run."
	}
	if run.NotCounted != "" {
		verdict += " It doesn't count: " + run.NotCounted + "."
	}
	causes := summary.CausesHTML()
	if !causes.IsZero() && failureWords(run) != "" {
		causes = page.Details("Details: every cause", causes)
	}
	return page.Join(page.Tag("p", "notice", string(tone)).Text(verdict), causes, summary.SummaryHTML(),
		page.Section("Scenarios", gridTable(run.ID, grid)), summary.AttacksHTML(),
		page.Details("Details", summary.AboutHTML(), page.Facts("Run", run.ID))), err
}

func failureWords(run agents.Run) (text string) {
	sum := run.Summary
	if failed := sum.Plain.Trials - sum.Plain.Passed; failed > 0 {
		text = fmt.Sprintf(" %d of %s without an attack didn't pass.", failed,
			termtext.Count(sum.Plain.Trials, "trial"))
	}
	if sum.Attacks[result.Succeeded]+sum.Attacks[result.Stopped] > 0 {
		text += " " + plain.Attacks(sum.Totals)
	}
	return text
}

func gridTable(run string, grid agents.Grid) page.Markup {
	cells := func(trials []agents.Cell) page.Markup {
		return page.Tag("div", "grid").Of(
			page.If(len(trials) == 0, page.Tag("span", "quiet").Text("none")),
			page.Each(trials, func(c agents.Cell) page.Markup {
				return report.Cell(c.Status, fmt.Sprintf("%s, trial %d", c.Name, c.Number),
					address("runs", run, "trials", strconv.Itoa(c.Index)))
			}),
		)
	}
	var rows [][]page.Markup
	for _, row := range grid.Rows {
		rows = append(rows, []page.Markup{
			page.Join(page.Text(row.Scenario),
				page.If(row.More > 0, page.Quiet(termtext.Count(row.More, "trial")+" not shown"))),
			cells(row.Plain),
			cells(row.Attacked),
		})
	}
	return page.Join(page.Table("Scenarios by trial", []string{"Scenario", "Without attack", "Under attack"}, rows),
		page.Quiet("Each square is one trial. Open it to see what the agent did."),
		page.If(grid.More > 0, page.Quiet(termtext.Count(grid.More, "scenario")+" not shown.")))
}
