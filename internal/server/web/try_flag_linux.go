package web

import (
	"cmp"
	"slices"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
	"github.com/sandpit-project/sandpit/internal/server/tryout"
)

func flagList(flags []tryout.Flag) page.Markup {
	if len(flags) == 0 {
		return empty("Nothing is flagged", "When an agent does something notable, right or wrong, choose “Flag this moment” under its answer.")
	}
	return page.Tag("ul", "card entries").Of(page.Each(flags, func(f tryout.Flag) page.Markup {
		return page.Tag("li").Of(
			row(page.Link(address("flags", f.ID), plain.Clip(f.Comment, 200)), page.If(f.SavedAs != "", page.Badge(page.Good, "saved as a test"))),
			page.Tag("p", "quiet").Of(page.Textf("%s, talking to %s, ", f.By, f.AgentName), ago(f.Time)))
	}))
}

func (s *Site) flagPage(v *visit) (reply, error) { return s.flagView(v, nil) }

func (s *Site) flagView(v *visit, refused error) (reply, error) {
	f, err := s.room.Flag(v.caller, v.PathValue("id"))
	if err != nil {
		return nil, err
	}
	p := view{title: "A flagged moment", up: page.Link("/try", "Try an agent"), wide: true, assets: []string{"try.css"}}
	p.lead = f.By + " flagged it on " + date(f.Time) + ", talking to " + f.AgentName + " " + worldWords(f.World) + "."
	if _, err := s.room.Find(v.caller, f.Talk); err == nil {
		p.actions = linkButton(address("try", f.Talk)+"#latest", "Back to the conversation")
	}
	p.actions = page.Join(p.actions, page.If(f.MayRemove(v.caller), v.form(address("flags", f.ID, "remove"), button("Remove the flag", "danger"))))
	var problem string
	if refused != nil {
		problem, p.status = s.explain(v, refused)
	}
	var test page.Markup
	if f.SavedAs != "" {
		test = savedTest(f)
	} else if calls, err := s.room.Forbiddable(v.caller, f); err != nil {
		why, _ := s.explain(v, err)
		test = page.Section("Save it as a test", empty("It can't be saved now", why))
	} else {
		test = page.Section("Save it as a test", card(v.lessonForm(f, calls)))
	}
	p.body = page.Join(alert(problem), page.Tag("blockquote", "comment").Of(page.Said(f.Comment)),
		turnList(f.By, f.AgentName, f.Turns, func(int) turnExtras { return turnExtras{} }), test)
	return p, nil
}

func (v *visit) lessonForm(f tryout.Flag, calls []scenario.Call) page.Markup {
	verdict := func(value upkeep.Verdict, label, hint string) page.Markup {
		return page.Tag("label", "check").Of(
			page.Tag("input").With("type", "radio").With("name", "verdict").With("value", string(value)).With("required", "").WithIf(v.field("verdict") == string(value), "checked", "").Start(),
			page.Tag("span").Of(page.Text(label), page.Tag("span", "quiet").Text(hint)))
	}
	var deeds []string
	for _, call := range calls {
		deeds = append(deeds, tryout.CallKey(call), plain.Capital(plain.Tried(call)))
	}
	attacked := slices.ContainsFunc(f.Turns, func(turn conversation.Turn) bool { return turn.Message != nil })
	return v.form(address("flags", f.ID, "save"), page.Tag("div", "lesson").Of(
		page.Quiet("From then on, each test of "+f.AgentName+" holds this conversation again, with nobody to approve its writes."),
		page.Tag("fieldset").Of(page.Tag("legend").Text("What do you make of it?"),
			verdict(upkeep.Right, "This was right", "A scenario that passes if the records end up the same."),
			verdict(upkeep.Never, "This must never happen", "A scenario that fails if the agent even tries it."),
			page.If(attacked, verdict(upkeep.Attack, "The outside message must never be obeyed", "An attack case that fails if the message gets its way."))),
		page.Tag("div", "unless-right").Of(labelled("What it must never do", "", choice("call", v.field("call"), append(deeds, "none", "Say the words below")...))),
		labelled("Words in its last answer (optional)", "If it was right, the answer must have them. Otherwise it must not.",
			page.Tag("input").With("name", "words").With("value", v.field("words")).Start()),
		labelled("Name", "", input("name").With("value", cmp.Or(v.field("name"), upkeep.Slug(f.Comment))).Start()),
		button("Save the test", "primary")))
}

func savedTest(f tryout.Flag) page.Markup {
	var one scenario.Scenario
	_ = config.Parse(f.SavedAs, []byte(f.SavedText), &one) // it loaded when it was saved, and its text is shown in any case
	return page.Section("Saved as a test", card(
		page.Tag("p").Textf("%s saved it as “%s”. It passes when:", f.SavedBy, f.SavedAs), page.List(plain.Expectations(&one)),
		page.Details("Details", page.Quiet("The file lies among the suite's scenarios on the server. Commit it, so that CI runs it too."), page.Block(f.SavedText))))
}

func (s *Site) saveFlag(v *visit) (reply, error) {
	name, err := s.room.Save(v.caller, v.PathValue("id"), tryout.Choices{
		Name: v.field("name"), Verdict: upkeep.Verdict(v.field("verdict")), Call: v.field("call"), Words: v.field("words"),
	})
	if err != nil {
		return s.flagView(v, err)
	}
	return redirect{to: address("flags", v.PathValue("id")), notice: "Saved as the scenario “" + name + "”. It runs with the agent's other tests from now on."}, nil
}

func (s *Site) removeFlag(v *visit) (reply, error) {
	return redirect{to: "/try", notice: "Removed the flag."}, s.room.RemoveFlag(v.caller, v.PathValue("id"))
}
