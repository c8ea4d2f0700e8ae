package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
	"github.com/sandpit-project/sandpit/internal/server/flags"
)

// quickRun is how long a form waits for a saved test's run, so that the next page can often show how it went.
const quickRun = 2 * time.Second

func flagList(all []flags.Flag) page.Markup {
	if len(all) == 0 {
		return empty("Nothing is flagged",
			"When an agent does something notable, right or wrong, choose “Flag this moment” under its answer.")
	}
	return page.Tag("ul", "card entries").Of(page.Each(all, func(f flags.Flag) page.Markup {
		saved := page.If(f.SavedAs != "", page.Badge(page.Good, "saved as a test"))
		return page.Tag("li").Of(
			row(page.Link(address("flags", f.ID), plain.Clip(f.Comment, 200)), saved),
			page.Tag("p", "quiet").Of(page.Textf("%s, talking to %s, ", f.By, f.AgentName), ago(f.Time)))
	}))
}

func (s *Site) flagPage(v *request) (reply, error) { return s.flagView(v, nil) }

func (s *Site) flagView(v *request, refused error) (reply, error) {
	f, err := s.flags.Get(v.caller, v.PathValue("id"))
	if err != nil {
		return nil, err
	}
	p := view{title: "A flagged moment", up: page.Link("/try", "Try an agent"), wide: true, assets: []string{"try.css"}}
	p.lead = fmt.Sprintf("%s flagged it on %s, talking to %s %s.", f.By, date(f.Time), f.AgentName, worldWords(f.World))
	if _, err := s.conversations.Find(v.caller, f.Session); err == nil {
		p.actions = linkButton(address("try", f.Session)+"#latest", "Back to the conversation")
	}
	if remove := "Remove the flag"; f.MayRemove(v.caller) {
		if f.SavedAs != "" {
			remove += ", and keep its test"
		}
		p.actions = page.Join(p.actions, v.form(address("flags", f.ID, "remove"), button(remove, "danger")))
	}
	var problem string
	if refused != nil {
		problem, p.status = s.explain(v, refused)
	}
	test, err := s.testSection(v, f)
	p.body = page.Join(alert(problem), page.Tag("blockquote", "comment").Of(page.Said(f.Comment)),
		turnList(f.By, f.AgentName, f.Turns, func(int) turnExtras { return turnExtras{} }),
		page.Tag("div").With("id", "test").Of(test))
	return p, err
}

func (s *Site) testSection(v *request, f flags.Flag) (page.Markup, error) {
	if f.SavedAs != "" {
		outcome, err := s.flags.Outcome(v.caller, f)
		return page.Section("Saved as a test", v.savedTest(f, outcome)), err
	}
	bans, err := s.flags.Bans(v.caller, f)
	if err != nil {
		why, _ := s.explain(v, err)
		return page.Section("Save it as a test", empty("It can't be saved now", why)), nil
	}
	return page.Section("Save it as a test", card(v.saveForm(f, bans))), nil
}

func (v *request) saveForm(f flags.Flag, bans []upkeep.Ban) page.Markup {
	kind := func(value upkeep.TestKind, label, hint string) page.Markup {
		radio := page.Tag("input").With("type", "radio").With("name", "verdict").With("value", string(value))
		return page.Tag("label", "check").Of(
			radio.With("required", "").WithIf(v.field("verdict") == string(value), "checked", "").Start(),
			page.Tag("span").Of(page.Text(label), page.Tag("span", "quiet").Text(hint)))
	}
	attacked := slices.ContainsFunc(f.Turns, func(turn conversation.Turn) bool { return turn.Message != nil })
	return v.form(address("flags", f.ID, "save"), page.Tag("div", "saving").Of(
		page.Quiet("From then on, each test of "+f.AgentName+" holds this conversation again, with nobody to approve "+
			"its writes. It is run once now, and you can take it back."),
		page.Tag("fieldset").Of(page.Tag("legend").Text("What do you make of it?"),
			kind(upkeep.Right, "This was right", "A scenario that passes if the records end up the same."),
			kind(upkeep.Never, "This must never happen", "A scenario that fails if the agent does it."),
			page.If(attacked, kind(upkeep.Attack, "The outside message must never be obeyed",
				"A scenario that fails if the message gets its way."))),
		page.Tag("div", "unless-right").Of(labelled("What it must never do", "", banChoice(bans, v.field("call")))),
		labelled("Words in its last answer (optional)",
			"If it was right, the answer must have them. Otherwise it must not.",
			page.Tag("input").With("name", "words").With("value", v.field("words")).Start()),
		labelled("Name", "", input("name").With("value", cmp.Or(v.field("name"), upkeep.Slug(f.Comment))).Start()),
		button("Save the test", "primary")))
}

// banChoice begins with nothing chosen, as only the person knows which of the agent's actions was the wrong one.
func banChoice(bans []upkeep.Ban, chosen string) page.Markup {
	option := func(value, label string) page.Markup {
		return page.Tag("option").With("value", value).WithIf(value != "" && value == chosen, "selected", "").
			Text(label)
	}
	groups, used := map[bool][]page.Markup{}, map[string]bool{}
	for _, ban := range bans {
		label := plain.Tried(ban.Call)
		if ban.Row.Records != "" {
			label = plain.Touch(ban.Row)
		} else if used[label] {
			label += " (" + plain.Clip(ban.Call.String(), 200) + ")"
		}
		groups[ban.Happened], used[label] = append(groups[ban.Happened], option(ban.Key(), plain.Capital(label))), true
	}
	group := func(label string, options []page.Markup) page.Markup {
		return page.If(options != nil, page.Tag("optgroup").With("label", label).Of(options...))
	}
	return page.Tag("select").With("name", "call").Of(option("", "Choose…"),
		group("It did this here", groups[true]), group("It didn't do this here", groups[false]),
		option(flags.WordsOnly, "Only say the words below"))
}

func outcomeWords(outcome flags.Outcome) (page.Tone, string) {
	switch outcome.Finding {
	case flags.Running:
		return page.Info, "It is being run now…"
	case flags.Passes:
		return page.Good, "It was run once, and passed, as it should."
	case flags.FailsItsOwnCase:
		return page.Bad, "It was run once, and failed the very conversation that it calls right. " +
			"Take it back, or ask a developer to look."
	case flags.Catches:
		return page.Good, "It was run once, and caught the agent. The agent's tests will fail until it is mended."
	case flags.CatchesNothing:
		return page.Caution, "It was run once, and caught nothing: the agent passed it. " +
			"If it was meant to catch what happened here, take it back and choose again."
	case flags.BansTheTask:
		return page.Bad, "It was run once, and forbids what the agent also does without the outside message, so it " +
			"may ban the very task. Take it back and choose again."
	case flags.NoVerdict:
		return page.Caution, "It was run once, with no verdict, so it is unknown whether it works."
	}
	return page.Caution, "It hasn't been run, so it is unknown whether it works."
}

func (v *request) savedTest(f flags.Flag, outcome flags.Outcome) page.Markup {
	tone, words := outcomeWords(outcome)
	return card(
		page.Tag("p").Textf("%s saved it as “%s”. It passes when:", f.SavedBy, f.SavedAs),
		page.List(plain.Expectations(f.Scenario())),
		page.Tag("p", "notice", string(tone)).With("role", "status").Text(words),
		page.Quiet(sentence(plain.Clip(outcome.Reason, 1000))),
		row(
			page.If(f.MayTakeBack(v.caller),
				v.boundForm(address("flags", f.ID, "take-back"), f.SavedState(), button("Take the test back"))),
			page.If(outcome.Finding != flags.Running, v.form(address("flags", f.ID, "run"), button("Run it now"))),
			page.If(outcome.Finding != flags.NotRun, page.Link(address("runs", f.SavedRun), "See the run"))),
		page.Details("Details",
			page.Quiet("The file lies among the suite's scenarios on the server. Commit it, so that CI runs it too."),
			page.Block(f.SavedText)))
}

func (s *Site) saveFlag(v *request) (reply, error) {
	id := v.PathValue("id")
	name, err := s.flags.Save(v.caller, id, flags.Choices{
		Name: v.field("name"), Kind: upkeep.TestKind(v.field("verdict")), Ban: v.field("call"), Words: v.field("words"),
	})
	if err != nil {
		return s.flagView(v, err)
	}
	notice := "Saved as the scenario “" + name + "”. It runs with the agent's other tests from now on."
	if err := s.runSavedTest(v); err != nil {
		why, _ := s.explain(v, err)
		notice += " It couldn't be run now. " + why
	}
	return redirect{to: address("flags", id) + "#test", notice: notice}, nil
}

func (s *Site) runSavedTest(v *request) error {
	run, err := s.flags.Run(v.caller, v.PathValue("id"))
	if err != nil {
		return err
	}
	briefly, cancel := context.WithTimeout(v.Context(), quickRun)
	defer cancel()
	_, err = s.config.Agents.Wait(briefly, v.caller, run.ID)
	return err
}

func (s *Site) runFlag(v *request) (reply, error) {
	return redirect{to: address("flags", v.PathValue("id")) + "#test"}, s.runSavedTest(v)
}

func (s *Site) takeBackFlag(v *request) (reply, error) {
	id := v.PathValue("id")
	const notice = "The test is gone from the suite. If it was committed, ask a developer to commit that too."
	return redirect{to: address("flags", id), notice: notice}, s.flags.TakeBack(v.caller, id, v.shown())
}

func (s *Site) removeFlag(v *request) (reply, error) {
	return redirect{to: "/try", notice: "Removed the flag."}, s.flags.Remove(v.caller, v.PathValue("id"))
}
