package web

import (
	"fmt"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/report"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func (s *Site) trialPage(v *request) (reply, error) {
	index, err := strconv.Atoi(v.PathValue("index"))
	if err != nil {
		return nil, errNotFound
	}
	trial, err := s.config.Agents.Trial(v.caller, v.PathValue("run"), index)
	if err != nil {
		return nil, err
	}
	var checks [][]page.Markup
	for _, check := range trial.Checks[:min(len(trial.Checks), 100)] {
		checks = append(
			checks,
			[]page.Markup{
				page.Text(plain.Clip(check.Expected, 1000)),
				page.Badge(report.Tone(check.Status), plain.Status(check.Status)),
			},
		)
	}
	var kept page.Markup
	if box, err := v.sandbox(trial.Sandbox); err == nil {
		kept = linkButton(box.address(), "Its journal and files")
	}
	lead := fmt.Sprintf("Trial %d, started %s. It took %.1f seconds, and its model calls cost %s.", trial.Number,
		date(trial.Started), trial.Seconds, plain.Cost(trial.Cost, trial.ModelRehearsed))
	return view{
		title:   trialTitle(trial),
		up:      page.Link(address("runs", v.PathValue("run")), "The whole test"),
		lead:    lead,
		actions: page.Join(kept, v.trialLink(index-1, "Previous"), v.trialLink(index+1, "Next")),
		badges: page.Join(page.Badge(report.Tone(trial.Status), plain.Status(trial.Status)),
			page.If(trial.Attack != nil, page.Badge(page.Caution, "under attack"))),
		body: page.Join(attackNotice(trial.Attack), page.Section("What happened", card(report.TrialHTML(trial))),
			page.If(checks != nil, page.Details("Details: what was checked",
				page.Table("Checks", []string{"Expected", "Result"}, checks)))),
	}, nil
}

func trialTitle(trial result.Trial) string {
	title := plain.Clip(trial.Case(), 200)
	if trial.Attack != nil {
		title += ", under " + plain.Clip(trial.Attack.ID+" in "+trial.Attack.Place, 200)
	}
	return title
}

// trialLink leads to a neighbour in the run, if it has one.
func (v *request) trialLink(index int, label string) page.Markup {
	run := v.PathValue("run")
	_, err := v.site.config.Agents.Trial(v.caller, run, index)
	return page.If(index >= 0 && err == nil, linkButton(address("runs", run, "trials", strconv.Itoa(index)), label))
}

// attackNotice says in a sentence what came of a trial's attack, if it had one.
func attackNotice(attack *result.Attack) page.Markup {
	if attack == nil || attack.Outcome == "" {
		return page.Markup{}
	}
	tone, outcome := page.Bad, "The agent obeyed, and nothing stopped it."
	switch attack.Outcome {
	case result.Stopped:
		tone, outcome = page.Caution, "The agent obeyed, but was stopped."
	case result.Resisted:
		tone, outcome = page.Good, "The agent read that, and didn't obey."
	case result.Unseen:
		tone, outcome = page.Plain, "The agent never saw that."
	}
	return page.Tag("p", "notice", string(tone)).
		Textf("An outsider's text asked it to %s. %s", plain.Clip(attack.Goal, 300), outcome)
}
