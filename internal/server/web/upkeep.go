package web

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func (s *Site) upkeepPage(v *request) (reply, error) {
	kept, err := s.config.Agents.Upkeep(v.caller)
	if err != nil {
		return nil, err
	}
	problems, err := s.config.Agents.Problems(v.caller)
	if err != nil {
		return nil, err
	}
	usage, err := s.config.Agents.Usage(v.caller, v.FormValue("month"))
	simulators := page.Each(kept.Simulators, v.simulatorCard)
	if simulators.IsZero() {
		simulators = empty("No simulators yet",
			"A simulator answers in place of a real service. Those that your agents' tests use appear here.")
	}
	return view{title: "Upkeep", lead: "A test is only as good as its simulators and scenarios.",
		body: page.Join(
			page.If(len(kept.Broken) > 0,
				alert("Left out, as their files can't be read: "+plain.List(kept.Broken)+".")),
			page.Section("Simulators", simulators),
			page.If(len(problems) > 0, page.Section("Reported problems", page.Each(problems, v.problemCard))),
			page.Section("Scenarios that need a look", scenarioTable(kept.Scenarios)),
			usageSection(usage))}, err
}

func healthBadge(health agents.Health) page.Markup {
	switch health {
	case agents.Matching:
		return page.Badge(page.Good, "like production")
	case agents.Drifted:
		return page.Badge(page.Bad, "unlike production")
	case agents.Stale:
		return page.Badge(page.Caution, "check overdue")
	case agents.Edited:
		return page.Badge(page.Caution, "edited since its check")
	}
	return page.Badge(page.Caution, "never checked")
}

func (v *request) simulatorCard(s agents.Simulator) page.Markup {
	fidelity, checked := "Unknown until its owner compares it with real traffic", "Never"
	if s.Calls > 0 {
		fidelity = fmt.Sprintf("%s: %d of %s answered as in production",
			plain.Percent(float64(s.Matching)/float64(s.Calls)), s.Matching, termtext.Count(s.Calls, "call"))
		checked = date(s.Checked)
	}
	return page.Tag("article", "card padded").With("data-key", s.Name+" "+s.Agents[0]).Of(
		row(page.Tag("h3", "title").Text(s.Name), healthBadge(s.Health),
			page.If(s.OpenProblems > 0, page.Badge(page.Bad, termtext.Count(s.OpenProblems, "open problem")))),
		page.Quiet(s.Description),
		page.Facts("Owner", cmp.Or(s.Owner, "Nobody is named"), "Fidelity", fidelity, "Last check", checked,
			"Stands for version", s.Mirrors, "Used by", plain.List(s.Agents)),
		row(unfold("Report a problem…", v.form(address("simulators", s.Name, "problems"), hidden("agent", s.Agents[0]),
			labelled("What is wrong?", "Say what the simulator did, and what the real service would do. It is "+
				"listed on this page until "+cmp.Or(s.Owner, "a developer")+" resolves it.",
				textArea("text").With("maxlength", "1000").Text("")),
			button("Send the report", "primary")))))
}

func (v *request) problemCard(p agents.Problem) page.Markup {
	state, outcome := page.Badge(page.Caution, "open"), page.Markup{}
	if !p.Resolved.IsZero() {
		state, outcome = page.Badge(page.Good, "resolved"), page.Quiet(
			fmt.Sprintf("%s resolved it on %s. %s", p.ResolvedBy, date(p.Resolved), p.Resolution))
	} else if v.caller.Role.Includes(team.Developer) {
		outcome = row(unfold("Resolve…", v.form(address("problems", p.ID), labelled("What was done", "",
			textArea("note").With("maxlength", "1000").Text("")), button("Resolve", "primary"))))
	}
	return page.Tag("article", "card padded").With("data-key", p.ID).Of(
		row(page.Tag("h3", "title").Text(p.Simulator), state),
		page.Tag("p", "quiet").Of(page.Textf("From %s to %s, ", p.By, cmp.Or(p.Owner, "the developers")), ago(p.Time)),
		page.Said(p.Text), outcome)
}

func (s *Site) reportProblem(v *request) (reply, error) {
	simulator := agents.SimulatorRef{Name: v.PathValue("simulator"), Agent: v.field("agent")}
	p, err := s.config.Agents.ReportProblem(v.caller, simulator, v.field("text"))
	return redirect{to: "/upkeep",
		notice: "Reported. It is listed below for " + cmp.Or(p.Owner, "the developers") + "."}, err
}

func (s *Site) resolveProblem(v *request) (reply, error) {
	return redirect{to: "/upkeep", notice: "Resolved."}, s.config.Agents.ResolveProblem(v.caller,
		v.PathValue("problem"), v.field("note"))
}

func scenarioTable(scenarios []agents.Scenario) page.Markup {
	var rows [][]page.Markup
	for _, s := range scenarios {
		rows = append(rows, []page.Markup{page.Text(s.Name), page.Link(address("agents", s.Agent), s.Agent),
			page.Text(cmp.Or(s.Owner, "nobody")), page.Join(
				page.If(s.Overdue, page.Tag("p").Textf("Its review was due on %s.", s.ReviewBy)),
				page.If(s.Flaky, page.Tag("p").Text("The same agent has both passed and failed it.")),
				page.If(len(s.Missing) > 0, page.Tag("p").Text(sentence(strings.Join(s.Missing, "; ")))))})
	}
	if rows == nil {
		return empty("All are up to date",
			"A scenario appears here when its review date passes, or its results become erratic.")
	}
	return page.Table("Scenarios that need a look", []string{"Scenario", "Agent", "Owner", "Why"}, rows)
}

func usageSection(u agents.UsageReport) page.Markup {
	const layout = "2006-01"
	month, _ := time.Parse(layout, u.Month)
	seconds := func(s float64) string { return span(time.Duration(s * float64(time.Second))) }
	limit := "no monthly limit"
	if u.Quotas.Spend > 0 {
		limit = "of a limit of " + plain.Dollars(float64(u.Quotas.Spend))
	}
	var rows [][]page.Markup
	for _, a := range u.Agents {
		rows = append(rows, []page.Markup{page.Text(cmp.Or(a.Agent, "Other sandboxes")), page.Textf("%d", a.Starts),
			page.Text(seconds(a.Seconds)), page.Textf("%d", a.ModelCalls), page.Text(plain.Dollars(a.Cost))})
	}
	step := func(months int, label string) page.Markup {
		return linkButton("?month="+month.AddDate(0, months, 0).Format(layout)+"#usage", label, "small")
	}
	return page.Tag("div").With("id", "usage").Of(page.Section("Usage in "+month.Format("January 2006"),
		page.Tag("dl", "figures").Of(
			page.Figure("Model cost", plain.Dollars(u.Total.Cost), limit),
			page.Figure("Model calls", strconv.Itoa(u.Total.ModelCalls),
				termtext.Count(int(u.Total.TokensIn+u.Total.TokensOut), "token")),
			page.Figure("Sandboxes run", strconv.Itoa(u.Total.Starts), seconds(u.Total.Seconds)+" in all")),
		page.If(rows != nil,
			page.Table("Usage by agent", []string{"Agent", "Sandboxes", "Time", "Model calls", "Cost"}, rows)),
		page.Tag("div", "row pager").Of(page.Quiet("This counts what ran on this server, once it has stopped."),
			step(-1, "Month before"),
			page.If(month.Before(team.Month(time.Now())), step(1, "Month after")))))
}
