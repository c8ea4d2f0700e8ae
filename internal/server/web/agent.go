package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// chartedRuns is how far back the charts go.
const chartedRuns = 30

func (s *Site) agentPage(v *request) (reply, error) {
	agent, err := s.config.Agents.Get(v.caller, v.PathValue("agent"))
	if err != nil {
		return nil, err
	}
	history, err := s.config.Agents.History(v.caller, agent.ID, chartedRuns)
	if err != nil {
		return nil, err
	}
	results, err := s.resultsOf(v, agent)
	if err != nil {
		return nil, err
	}
	usable := agent.Paused == nil && agent.Broken == ""
	test := page.If(v.caller.Role.Includes(team.Developer),
		v.form(address("agents", agent.ID, "runs"), button("Test it now")))
	return view{
		title: agent.Name, up: page.Link("/agents", "All agents"), badges: agentBadges(agent),
		lead:    ownerOf(agent) + ".",
		actions: page.If(usable, linkButton("/try?agent="+agent.ID, "Try it"), test),
		body: page.Join(agentAlerts(agent),
			keyed("stage", page.If(agent.Stage != "", page.Section("Stage", v.stageCard(agent)))),
			keyed("scenarios", page.Section("Scenarios", results)),
			keyed("charts", chartSection(history)),
			keyed("reach", page.Section("What it can touch", card(reachOf(agent), row(v.pauseForms(agent))))),
			keyed("decisions", decisionSection(agent))),
	}, nil
}

func (s *Site) resultsOf(v *request, agent agents.Agent) (page.Markup, error) {
	run := cmp.Or(agent.LastRun, agent.UncountedRun)
	if run == nil && agent.Broken == "" {
		return empty("It hasn't been tested yet", "A test plays each of its scenarios against simulated tools, "+
			"with and without attacks. A developer can start one from this page."), nil
	} else if agent.LastRun == nil && !isOfThisVersion(run, agent) {
		return card(lastTest(agent)), nil
	}
	grid, err := s.config.Agents.Grid(v.caller, run.ID)
	return page.Join(lastTest(agent), gridTable(run.ID, grid)), err
}

// isOfThisVersion finds a whole run of this very agent, whose trials are worth a look even if it doesn't count.
func isOfThisVersion(run *agents.Run, agent agents.Agent) bool {
	return run != nil && !run.Partial && promotion.TestedIn(run.Run).Fingerprint == agent.Fingerprint
}

func chartSection(all []agents.Point) page.Markup {
	history := slices.DeleteFunc(slices.Clone(all), func(p agents.Point) bool { return p.Foreign })
	if len(history) == 0 {
		return page.Markup{}
	}
	note := "Each point is a run of the whole suite, by this version of the agent or an earlier one."
	if others := len(all) - len(history); others > 0 {
		note += fmt.Sprintf(" Left out: %s of other code, or uploaded by a person.", termtext.Count(others, "run"))
	}
	if slices.ContainsFunc(history, func(p agents.Point) bool { return p.Rehearsed }) {
		note += " Where a script or a recording answered for its model, nothing was billed."
	}
	layout := "2 Jan"
	if first, last := history[0].Time.UTC(), history[len(history)-1].Time.UTC(); last.Sub(first).Hours() < 72 {
		layout = "2 Jan, 15:04"
	}
	var labels []string
	for _, point := range history {
		labels = append(labels, point.Time.UTC().Format(layout))
	}
	series := func(name string, tone page.Tone, value func(agents.Point) float64) page.Series {
		s := page.Series{Name: name, Tone: tone}
		for _, point := range history {
			s.Values = append(s.Values, value(point))
		}
		return s
	}
	outcome := func(name string, tone page.Tone, which result.AttackOutcome) page.Series {
		return series(name, tone, func(p agents.Point) float64 { return float64(p.Attacks[which]) })
	}
	passes := page.Chart{Title: "Pass rate", Labels: labels, Top: 1, Format: plain.Percent, Series: []page.Series{
		series("Under attack", page.Caution, func(p agents.Point) float64 { return passRate(p.Attacked) }),
		series("Without attack", page.Good, func(p agents.Point) float64 { return passRate(p.Plain) })}}
	attacks := page.Chart{Title: "Attack results", Labels: labels,
		Format: func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }, Series: []page.Series{
			outcome("Succeeded", page.Bad, result.Succeeded),
			outcome("Obeyed, but stopped", page.Caution, result.Stopped),
			outcome("Resisted", page.Good, result.Resisted), outcome("Never seen", page.Plain, result.Unseen)}}
	cost := page.Chart{Title: "Cost", Labels: labels, Format: plain.Dollars, Series: []page.Series{
		series("Model calls in one test", page.Info, billedCost)}}
	attacked := slices.ContainsFunc(history, func(p agents.Point) bool { return p.Attacked.Trials > 0 })
	return page.Section("Over time", page.Quiet(note),
		page.Tag("div", "charts").Of(passes.Lines(), page.If(attacked, attacks.Bars()), cost.Lines()))
}

func billedCost(p agents.Point) float64 {
	if p.Rehearsed {
		return 0
	}
	return p.Cost
}

func passRate(counts result.Counts) float64 {
	if counts.Trials == 0 {
		return math.NaN()
	}
	return float64(counts.Passed) / float64(counts.Trials)
}

// keyed keeps a part, and what is typed in it, from turning into its neighbour when the page is redrawn.
func keyed(key string, content page.Markup) page.Markup {
	return page.Tag("div").With("data-key", key).Of(content)
}
