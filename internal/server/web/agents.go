package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/report/reach"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/server/agents"
)

func (s *Site) agentsPage(v *request) (reply, error) {
	all, err := s.config.Agents.List(v.caller)
	body := page.Each(all, v.agentCard)
	if len(all) == 0 && v.isLocal() {
		body = empty("No agents yet", "An agent appears here once you have tested it:",
			page.Block("sandpit test SUITE"))
	} else if len(all) == 0 {
		body = empty("No agents yet", "Ask whoever runs this server to register one:",
			page.Block("sandpit agent add SUITE --team "+v.caller.Team))
	}
	return view{title: "All agents", lead: "Who owns each, how far it is trusted, and what it can touch.",
		actions: linkButton("/audit", "Audit report"), body: body}, err
}

func (v *request) agentCard(agent agents.Agent) page.Markup {
	own := address("agents", agent.ID)
	return page.Tag("article", "card padded").With("data-key", agent.ID).Of(
		row(page.Tag("h2", "title").Of(page.Link(own, agent.Name)), agentBadges(agent)),
		page.Quiet(ownerOf(agent)+"."), agentAlerts(agent), lastTest(agent), reachOf(agent),
		row(linkButton(own, "Results and sign-off"), v.pauseForms(agent)))
}

// lastTest is the one that counts, with any later run that doesn't.
func lastTest(agent agents.Agent) page.Markup {
	counted := page.Text("No test counts for it as it is now.")
	if run := agent.LastRun; agent.Broken != "" {
		counted = page.Text("How it fares in its tests is unknown.")
	} else if run != nil {
		counted = page.Join(page.Link(address("runs", run.ID), "Its last test "+agent.TestResult()),
			page.Textf(" on %s. %s", date(run.Started), plain.Totals(run.Summary.Totals)))
	} else if agent.UncountedRun == nil {
		counted = page.Text("It is untested as it is now.")
	}
	var later page.Markup
	if run := agent.UncountedRun; run != nil {
		later = page.Tag("p", "quiet").Of(page.Link(address("runs", run.ID), "The run of "+date(run.Started)),
			page.Textf(" doesn't count: %s.", run.NotCounted))
	}
	return page.Tag("div").Of(page.Tag("p").Of(counted), later)
}

func ownerOf(agent agents.Agent) string {
	if agent.Fingerprint == "" {
		return "Its owner is unknown"
	} else if agent.Owner == "" {
		return "No owner is named"
	}
	return "Owned by " + agent.Owner
}

func agentBadges(agent agents.Agent) page.Markup {
	riskTone := map[scenario.Risk]page.Tone{scenario.High: page.Caution, scenario.Restricted: page.Bad}[agent.Risk]
	return page.Join(
		page.If(agent.Stage != "", page.Badge(page.Info, stageName(agent.Stage))),
		page.If(agent.Stage == "", page.Badge(page.Bad, "Stage unknown")),
		page.If(agent.Risk != "", page.Badge(cmp.Or(riskTone, page.Plain), plain.Capital(string(agent.Risk))+" risk")),
		page.If(agent.Changed != "", page.Badge(page.Bad, "Changed since sign-off")),
		page.If(agent.Paused != nil, page.Badge(page.Bad, "Paused")))
}

func stageName(stage promotion.Stage) string { return plain.Capital(string(stage)) }

func agentAlerts(agent agents.Agent) page.Markup {
	var alerts []page.Markup
	for _, p := range agent.Pauses {
		alerts = append(alerts, page.Textf("%s paused it on %s. %s", p.By, date(p.Time), p.Reason))
	}
	if agent.Changed != "" {
		alerts = append(alerts, page.Textf("%s. Its sign-off doesn't cover it as it is now, so CI's check refuses it.",
			agent.Changed))
	}
	if agent.Broken != "" {
		alerts = append(alerts, page.Text("Its files can't be read, so ask its developer to look: "+agent.Broken))
	}
	return page.Tag("div").Of(page.Callout(page.Bad, alerts...))
}

// longestReach is how much of a sentence is shown before the rest is folded away.
const longestReach = 400

func reachOf(agent agents.Agent) page.Markup {
	isUnknown := func(sentence string) bool { return strings.HasPrefix(sentence, reach.UnknownPrefix) }
	item := func(sentence string) page.Markup {
		return page.Tag("li").Of(page.Text(plain.Clip(sentence, longestReach)),
			page.If(len(sentence) > longestReach, page.Details("All of it", page.Tag("p").Text(sentence))))
	}
	// Each list begins with the same doubts, which are said once.
	var doubts []page.Markup
	for _, sentence := range agent.Reads {
		if isUnknown(sentence) {
			doubts = append(doubts, page.Text(sentence+"."))
		}
	}
	column := func(heading string, sentences []string) page.Markup {
		known := slices.DeleteFunc(slices.Clone(sentences), isUnknown)
		if len(known) == 0 {
			known = []string{"Unknown"}
		}
		return page.Tag("div").Of(page.Tag("h3").Text(heading), page.Tag("ul").Of(page.Each(known, item)))
	}
	return page.Tag("div").Of(
		page.Callout(page.Caution, doubts...),
		page.Tag("div", "columns reach").Of(
			column("It may read", agent.Reads), column("It may call", agent.Calls),
			column("It may send out", agent.Sends)),
		page.Details("Why Sandpit can't run it", page.Block(agent.Obstacle)))
}

func (v *request) pauseForms(agent agents.Agent) page.Markup {
	const effect = "While it is paused, nobody can try, run or sign it off here, and CI's check with this server " +
		"fails. Copies that run elsewhere go on."
	resume := page.Each(agent.Pauses, func(p agents.Pause) page.Markup {
		label := "Resume"
		if len(agent.Pauses) > 1 {
			label = fmt.Sprintf("Lift %s's pause (%s)", p.By, plain.Clip(cmp.Or(p.Reason, date(p.Time)), 30))
		}
		return v.boundForm(address("agents", agent.ID, "resume"), agent.Pauses.State(), hidden("pause", p.ID),
			button(label))
	})
	return page.Join(resume, unfold("Pause…", v.form(address("agents", agent.ID, "pause"),
		labelled("Reason", effect, textArea("reason").With("maxlength", "500").Text("")),
		button("Pause "+agent.Name, "danger"))))
}

func (s *Site) pauseAgent(v *request) (reply, error) {
	id := v.PathValue("agent")
	err := s.config.Agents.Pause(v.caller, id, v.field("reason"))
	return redirect{to: address("agents", id), notice: "Paused."}, err
}

func (s *Site) resumeAgent(v *request) (reply, error) {
	id, notice := v.PathValue("agent"), "Resumed."
	_, standing, err := s.config.Agents.Resume(v.caller, id,
		agents.Lift{Pause: v.field("pause"), Check: v.shown().Check})
	if standing != nil {
		notice = "Lifted that pause. The agent is still " + standing.String()
	}
	return redirect{to: address("agents", id), notice: notice}, err
}
