package web

import (
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/conversations"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// mostWorlds is how many of an agent's scenarios are offered.
const mostWorlds = 300

func (s *Site) tryPage(v *request) (reply, error) {
	all, err := s.config.Agents.List(v.caller)
	if err != nil {
		return nil, err
	}
	flags, err := s.flags.List(v.caller)
	if err != nil {
		return nil, err
	}
	sessions := s.conversations.Sessions(v.caller)
	body := page.Join(
		page.If(len(sessions) > 0, page.Section("Your open conversations",
			page.Tag("ul", "card entries").Of(page.Each(sessions, openSession)))),
		page.Section("Start a conversation", v.agentsToTry(all)),
		page.If(len(all)+len(flags) > 0, page.Section("Flagged moments", flagList(flags))))
	return view{
		title: "Try an agent", body: body, assets: []string{"try.css"},
		lead: "Talk to an agent in a sandbox, as its users would, and see each thing that it does.",
	}, nil
}

func (v *request) agentsToTry(all []agents.Agent) page.Markup {
	var cards []page.Markup
	for _, agent := range all {
		if only := v.FormValue("agent"); only == "" || only == agent.ID {
			cards = append(cards, card(page.Tag("h3", "title").Text(agent.Name), v.starter(agent)))
		}
	}
	switch {
	case cards != nil:
		return page.Tag("div", "starters").Of(cards...)
	case len(all) > 0:
		return empty("There is no such agent", "It may have been removed.", linkButton("/try", "Show all agents"))
	case v.caller.Team == team.LocalName:
		return empty("No agent to try yet", "Test a suite once, and its agent appears here.",
			page.Block("sandpit test examples/shop"))
	}
	return empty("No agent to try yet", "Ask whoever runs this server to register one.",
		page.Block("sandpit agent add SUITE --team "+v.caller.Team))
}

func (v *request) starter(agent agents.Agent) page.Markup {
	if agent.Paused != nil {
		return page.Tag("p").Of(page.Badge(page.Caution, "paused"),
			page.Textf(" %s paused it, so it can't be tried until it is resumed.", agent.Paused.By))
	} else if agent.Broken != "" {
		return page.Join(page.Quiet("Its files have a mistake, which a developer must mend."),
			page.Details("Details", page.Block(agent.Broken)))
	}
	worlds, scenarios := []string{"", "The usual records"}, agent.Suite.Active()
	for _, one := range scenarios[:min(len(scenarios), mostWorlds)] {
		worlds = append(worlds, one.Name, strings.TrimSuffix(one.Name+": "+plain.Clip(one.Description, 80), ": "))
	}
	return v.form("/try", hidden("agent", agent.ID),
		labelled("World", "The records, files and date that it finds.", choice("world", "", worlds...)),
		page.Tag("label", "check").Of(
			page.Tag("input").With("type", "checkbox").With("name", "ask").With("value", "yes").With("checked", "").
				Start(),
			page.Tag("span").Text("Ask me before each write")),
		page.Tag("button", "button primary").Text("Talk to "+agent.Name))
}

func worldWords(world string) string {
	if world == "" {
		return "with the usual records"
	}
	return fmt.Sprintf("in the world of “%s”", world)
}

func openSession(session *conversations.Session) page.Markup {
	return page.Tag("li").Of(page.Link(address("try", session.ID), session.AgentName+", "+worldWords(session.World)),
		page.Tag("p", "quiet").Of(page.Text("Started "), ago(session.Started)))
}

func (s *Site) startSession(v *request) (reply, error) {
	session, err := s.conversations.Start(v.caller, v.field("agent"), v.field("world"), v.field("ask") != "")
	if err != nil {
		return nil, err
	}
	return redirect{to: address("try", session.ID)}, nil
}
