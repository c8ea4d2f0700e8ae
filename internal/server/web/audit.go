package web

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/report/reach"
	"github.com/sandpit-project/sandpit/internal/server/agents"
)

func (s *Site) auditPage(v *request) (reply, error) {
	audit, err := s.config.Agents.Audit(v.caller)
	var promoted, paused, unproven int
	for _, agent := range audit.Agents {
		// One whose stage or files are unknown may be live.
		if agent.Stage != promotion.Simulated || agent.Suite == nil || reach.RealPlaces(agent.Suite.Policy) != nil {
			promoted++
		}
		if agent.Paused != nil {
			paused++
		}
		if agent.Pass == "" {
			unproven++
		}
	}
	return view{
		frozen: true, // it is dated, and is printed as it was read
		title:  "Audit report", up: page.Link("/agents", "All agents"),
		lead: fmt.Sprintf("The agents of the team “%s” on %s, as drawn up for %s.", audit.Team, date(audit.Time),
			audit.By),
		actions: page.Join(linkButton("/audit.csv", "Download CSV"),
			page.Tag("button", "button primary").With("data-print", "").Text("Print")),
		body: page.Join(
			page.Tag("dl", "figures").Of(
				page.Figure("Agents", strconv.Itoa(len(audit.Agents)), "registered here"),
				page.Figure("On real data", strconv.Itoa(promoted),
					"past the simulators, with a real host, or unknown"),
				page.Figure("Without a pass", strconv.Itoa(unproven), "as they are now"),
				page.Figure("Paused", strconv.Itoa(paused), "by a person")),
			page.Each(audit.Agents, auditCard), page.Each(audit.Removed, removedCard),
			page.If(len(audit.Agents) == 0, empty("No agents to report on",
				"Each agent of your team gets an entry here.", linkButton("/agents", "All agents"))),
			page.Details("Details", page.Facts("Sign-offs are signed with", string(audit.Key)))),
	}, err
}

func auditCard(agent agents.Agent) page.Markup {
	owner, stage := cmp.Or(agent.Owner, "Nobody is named"), plain.Capital(agents.Unknown)
	if agent.Fingerprint == "" {
		owner = plain.Capital(agents.Unknown)
	}
	if agent.Stage != "" {
		stage = plain.Capital(agent.Brief())
	}
	return page.Tag("article", "card padded").With("data-key", agent.ID).Of(
		row(page.Tag("h2", "title").Text(agent.Name), agentBadges(agent)), agentAlerts(agent),
		page.Facts("Owner", owner, "Model", agent.Model, "Stage", stage), lastTest(agent), reachOf(agent),
		decisionTable("Decisions on "+agent.ID, agent.Decisions),
		page.If(agent.Fingerprint != "", page.Details("Details", page.Facts("Fingerprint", agent.Fingerprint))))
}

func removedCard(agent agents.RemovedAgent) page.Markup {
	return page.Tag("article", "card padded").With("data-key", agent.ID).Of(
		row(page.Tag("h2", "title").Text(agent.Name), page.Badge(page.Plain, "Removed")),
		decisionTable("Decisions on "+agent.ID, agent.Decisions))
}

func (s *Site) auditCSV(v *request) (reply, error) {
	audit, err := s.config.Agents.Audit(v.caller)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = audit.CSV(&text)
	return download{"agents-" + audit.Team + "-" + audit.Time.Format(time.DateOnly) + ".csv", "text/csv; charset=utf-8",
		text.Bytes()}, err
}
