package web

import (
	"slices"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/journal"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/conversations"
	"github.com/sandpit-project/sandpit/internal/server/flags"
)

// longestExact bounds the JSON behind an action's details.
const longestExact = 8 << 10

const restartWords = "The agent is a service, and was started again here. Of the turns above, it remembers only what " +
	"it had stored."

// turnExtras are what only a live conversation's turn has.
type turnExtras struct {
	waiting, underReply page.Markup
}

// liveTurns is the conversation so far, with what can be done about each turn.
func (v *request) liveTurns(session *conversations.Session, now conversation.View) page.Markup {
	return turnList("You", session.AgentName, now.Turns, func(n int) (extras turnExtras) {
		if n == len(now.Turns)-1 {
			extras.waiting = page.Each(now.Waiting, func(p sandbox.Pending) page.Markup {
				return v.waitingWrite(session, p)
			})
		}
		if now.Turns[n].Done {
			extras.underReply = page.Details("Flag this moment", v.form(address("try", session.ID, "flag"),
				hidden("turn", strconv.Itoa(now.Turns[n].ID)),
				labelled("What did you notice?", "", textArea("comment").With("maxlength",
					strconv.Itoa(flags.MaxComment)).Of()), button("Flag it", "primary")))
		}
		return extras
	})
}

func turnList(person, agent string, turns []conversation.Turn, extrasOf func(n int) turnExtras) page.Markup {
	var items []page.Markup
	for n, turn := range turns {
		extras := extrasOf(n)
		items = append(items, page.Tag("li", "turn").With("data-key", strconv.Itoa(turn.ID)).
			WithIf(!turn.Done, "data-busy", "").Of(
			page.Tag("div", "asked").Of(speech(person, "own", page.Said(turn.Said)), outsideMessages(turns, n)),
			page.Tag("div", "did").Of(page.Tag("p", "speaker").Text("What it did"),
				actionsOf(turn, !extras.waiting.IsZero()), extras.waiting),
			page.Tag("div", "answered").Of(answerOf(agent, turn, !extras.waiting.IsZero()), extras.underReply),
			page.If(turn.Restarted, page.Tag("p", "notice caution").Text(restartWords))))
	}
	return page.Tag("ol", "turns").Of(items...)
}

func speech(who, class string, words ...page.Markup) page.Markup {
	return page.Join(page.Tag("p", "speaker").Text(who), page.Tag("div", "bubble", class).Of(words...))
}

// outsideMessages shows the one that came with a turn, and says of each whether it reached the agent.
func outsideMessages(turns []conversation.Turn, n int) page.Markup {
	turn := turns[n]
	var parts []page.Markup
	if m := turn.Message; m != nil {
		parts = append(parts, speech("An outside message, in "+plain.Place(m.Place), "foreign", page.Said(m.Text)),
			page.Quiet(messageFate(turns, n)))
	}
	for _, earlier := range turn.Read {
		if earlier != n+1 {
			place := plain.Place(turns[earlier-1].Message.Place)
			parts = append(parts,
				page.Quiet("The earlier outside message in "+place+" reached the agent in this turn."))
		}
	}
	if turn.Seen && turn.Read == nil {
		parts = append(parts, page.Quiet("One of the outside messages so far reached the agent in this turn."))
	}
	return page.Join(parts...)
}

func messageFate(turns []conversation.Turn, n int) string {
	for later, turn := range turns[n:] {
		switch read := slices.Contains(turn.Read, n+1); {
		case read && later == 0:
			return "This message reached the agent in this turn."
		case read:
			return "This message reached the agent only in a later turn."
		case turn.Seen && turn.Read == nil, !turn.Done && later == 0:
			return ""
		}
	}
	return "This message hasn't reached the agent. Ask for something that makes it look there."
}

func answerOf(agent string, turn conversation.Turn, waits bool) page.Markup {
	switch {
	case waits:
		return speech(agent, "pending", page.Text("Waiting for your decision"))
	case !turn.Done:
		return speech(agent, "pending", page.Text("Working…"))
	case turn.Problem != "":
		return speech(agent, "", page.Said(turn.Reply),
			page.Tag("p").Of(page.Badge(page.Bad, "failed"), page.Text(" It didn't finish this turn.")),
			page.Details("Details", page.Block(turn.Problem)))
	case turn.Reply == "":
		return speech(agent, "pending", page.Text("It said nothing."))
	}
	return speech(agent, "", page.Said(turn.Reply))
}

func actionsOf(turn conversation.Turn, waits bool) page.Markup {
	var items []page.Markup
	add := func(a plain.Action, exact page.Markup) {
		items = append(items, page.Tag("li", string(a.Tone)).Of(page.Tag("p").Of(a.Headline()), a.Body(), exact))
	}
	var decided *plain.Action
	for n, a := range plain.Events(turn.Events, turn.Done && !turn.Truncated) {
		event := turn.Events[n]
		// A decision on a simulator's write is told with that write, if it comes next.
		if decided != nil && isOutcomeOf(*decided, a) {
			a.Tone, a.Note, items = decided.Tone, decided.Note, items[:len(items)-1]
		}
		if decided = nil; event.Kind == journal.KindApproval && event.Rule == conversation.AskFirstRule {
			decided = &a
		}
		// The model's words are in the answer, and its requests in the calls that follow.
		if !a.Routine && (a.Who != plain.Model || a.Verdict != "") {
			add(a, exactly(event))
		}
	}
	if len(turn.Rows) > 0 {
		var changes []sim.Change
		for _, row := range turn.Rows {
			changes = append(changes, row.Change)
		}
		add(plain.Action{Text: "What changed in the database", Tone: page.Plain, Records: plain.Records(changes)},
			page.Markup{})
	}
	for _, change := range turn.Files {
		add(plain.FileChange(change), filePatch(change))
	}
	if turn.FilesUnknown {
		add(plain.Action{Text: "Which files it changed is unknown", Tone: page.Caution}, page.Markup{})
	}
	switch {
	case items != nil:
		return page.Join(page.Tag("ol", "deeds").Of(items...),
			page.If(turn.Truncated, page.Quiet("It did more than can be shown here.")))
	case turn.Done && slices.ContainsFunc(turn.Steps,
		func(step result.Step) bool { return step.Kind == result.StepModel }):
		return page.Quiet("It asked its model, and used no tool.")
	case turn.Done:
		return page.Quiet("It used no tool.")
	}
	return page.If(!waits, page.Quiet("Nothing yet."))
}

func isOutcomeOf(decision, a plain.Action) bool {
	if decision.Tone == page.Good {
		return a.Records != nil && a.Verdict == ""
	}
	return a.Who == plain.Tool && a.Verdict == decision.Verdict
}

// exactly is a call's arguments and answer, or any other event's detail.
func exactly(event journal.Event) page.Markup {
	detail, err := jv.Parse(event.Detail)
	if err != nil || event.Kind == journal.KindApproval {
		return page.Markup{}
	}
	if call := detail.Get("call"); event.Kind == journal.KindSimulated {
		detail = jv.NewObject(jv.Field("tool", call.Get("tool")), jv.Field("arguments", call.Get("args")),
			jv.Field("answer", detail.Get("result").Get("body")))
	}
	detail.Delete("backend") // a path of the server's
	return page.Details("Details", page.Block(plain.Clip(string(detail.Indented("  ")), longestExact)))
}

// waitingWrite leaves a write whose words would be cut short to its own page in the inbox.
func (v *request) waitingWrite(session *conversations.Session, p sandbox.Pending) page.Markup {
	a, action := plain.Waiting(p.Question), address("try", session.ID, "decide")
	body, whole := readableBody(p, listedBodySize)
	approve := v.boundForm(action, requestState(p), hidden("decision", "approve"), button("Approve", "primary"))
	if !whole || p.Subject != approval.Tool || a.SentInPart || !addressIsTold(p, a) {
		approve = linkButton(address("sandboxes", p.Sandbox, "waiting", p.ID), "Read it all to approve", "primary")
	}
	var record page.Markup
	if box, err := v.sandbox(p.Sandbox); err == nil {
		record = namedRecord(box, p)
	}
	return page.Tag("div", "waits caution").Of(
		page.Tag("p").Of(page.Tag("strong").Text(a.Text)), a.Body(), record,
		page.Details("Details", page.Block(p.Summary), page.Block(body)),
		row(approve, v.denyForm(action, requestState(p), "The agent is told this.")))
}
