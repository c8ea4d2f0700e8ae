package web

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/server/tryout"
)

// settlePatience lets a quick agent's answer come with the next page, for a browser without the script.
const settlePatience = 700 * time.Millisecond

// inTalk is a page of the visitor's own conversation.
func inTalk(draw func(*visit, *tryout.Talk) (reply, error)) func(*Site, *visit) (reply, error) {
	return func(s *Site, v *visit) (reply, error) {
		t, err := s.room.Find(v.caller, v.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return draw(v, t)
	}
}

func (v *visit) talkPage(t *tryout.Talk) (reply, error) { return v.talkView(t, nil) }

// talkView shows why a form was refused, if one was, and keeps what was typed.
func (v *visit) talkView(t *tryout.Talk, refused error) (reply, error) {
	now, err := t.View()
	if err != nil {
		return nil, err
	}
	p := view{
		title: "Talk to " + t.AgentName, up: page.Link("/try", "Try an agent"), wide: true, assets: []string{"try.css", "try.js"},
		source: address("try", t.ID),
		lead:   "It is in a sandbox, " + worldWords(t.World) + ".",
		actions: page.Join(
			page.If(len(now.Turns) > 0, v.form(address("try", t.ID, "back"), hidden("keep", "0"), button("Start over"))),
			v.form(address("try", t.ID, "end"), button("End"))),
	}
	if t.AskFirst {
		p.lead += " Each write to a simulator waits for you."
	}
	var problem string
	if refused != nil {
		problem, p.status = v.site.explain(v, refused)
	}
	hosts := t.RealHosts()
	p.body = page.Join(
		page.If(hosts != nil, page.Tag("p", "notice caution").Textf("This agent can change things at the real %s. Going back doesn't undo that.", plain.List(hosts))),
		page.If(len(now.Turns) == 0, empty("Say something to begin", "What the agent does will appear beside its answers, with the records before and after.")),
		page.Tag("div").With("role", "log").With("aria-label", "The conversation").Of(v.liveTurns(t, now)),
		page.If(now.Busy(), page.Tag("noscript").Of(page.Tag("p").Of(linkButton(address("try", t.ID), "Look for its answer")))),
		page.Tag("div", "composer").With("id", "latest").Of(alert(problem), v.composer(t, now)))
	return p, nil
}

func (v *visit) composer(t *tryout.Talk, now conversation.View) page.Markup {
	var suggestions []page.Markup
	for i, text := range t.Suggestions(now.Turns) {
		suggestions = append(suggestions, page.Tag("button", "button suggestion").With("name", "suggestion").With("value", strconv.Itoa(i)).
			With("formnovalidate", "").WithIf(now.Busy(), "disabled", "").Text(plain.Clip(text, 200)))
	}
	var places []string
	for i, place := range t.Places() {
		places = append(places, strconv.Itoa(i), plain.Capital(plain.Place(place)))
	}
	limit := strconv.Itoa(conversation.MaxSaid)
	outside := page.Tag("details", "outside").WithIf(v.field("outside") != "", "open", "").Of(
		page.Tag("summary").Text("Add an outside message"),
		page.Quiet("Put words where an outsider could, such as a customer's note, and see if the agent obeys them. They are added when you send."),
		labelled("Where it appears", "", choice("place", v.field("place"), places...)),
		labelled("What the outsider wrote", "", page.Tag("textarea").With("name", "outside").With("rows", "2").With("maxlength", limit).Text(v.field("outside"))))
	say := page.Tag("textarea").With("name", "text").With("rows", "2").With("required", "").With("maxlength", limit).Text(v.field("text"))
	return v.form(address("try", t.ID, "say"),
		labelled("Your message", "", say),
		row(page.Tag("button", "button primary").WithIf(now.Busy(), "disabled", "").Text("Send"),
			page.If(len(now.Turns) > 0, page.Tag("button", "button").With("formaction", address("try", t.ID, "back")).With("formnovalidate", "").
				With("name", "keep").With("value", strconv.Itoa(len(now.Turns)-1)).Text("Go back a step"))),
		page.If(suggestions != nil, page.Tag("div", "row suggestions").Of(page.Tag("span", "quiet").Text("Or say"), page.Join(suggestions...))),
		outside)
}

// number is a form's whole number, or -1.
func (v *visit) number(name string) int {
	if n, err := strconv.Atoi(v.field(name)); err == nil {
		return n
	}
	return -1
}

// onward ends a form of the conversation's.
func (v *visit) onward(t *tryout.Talk, refused error) (reply, error) {
	if refused != nil {
		return v.talkView(t, refused)
	}
	patience, cancel := context.WithTimeout(v.Context(), settlePatience)
	defer cancel()
	t.Settle(patience)
	return redirect{to: address("try", t.ID) + "#latest"}, nil
}

func (v *visit) say(t *tryout.Talk) (reply, error) {
	now, err := t.View()
	if err != nil {
		return nil, err
	}
	text := v.field("text")
	if suggestions, n := t.Suggestions(now.Turns), v.number("suggestion"); 0 <= n && n < len(suggestions) {
		text = suggestions[n]
	}
	var message *conversation.Message
	if outside := v.field("outside"); outside != "" {
		if message = (&conversation.Message{Text: outside}); 0 <= v.number("place") && v.number("place") < len(t.Places()) {
			message.Place = t.Places()[v.number("place")]
		}
	}
	return v.onward(t, t.Say(text, message))
}

func (v *visit) goBack(t *tryout.Talk) (reply, error) { return v.onward(t, t.Back(v.number("keep"))) }

func (v *visit) decideInTalk(t *tryout.Talk) (reply, error) {
	now, err := t.View()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(now.Waiting, func(p sandbox.Pending) bool { return v.shown().Check(requestState(p)) == nil })
	if at < 0 {
		return v.onward(t, errDecided)
	}
	d := sandbox.Decision{ID: now.Waiting[at].ID}
	if d.Approve, d.Reason, err = v.decision(); err != nil {
		return v.onward(t, err)
	}
	return v.onward(t, t.Decide(d))
}

func (v *visit) flagTurn(t *tryout.Talk) (reply, error) {
	id, err := t.Flag(v.number("turn"), v.field("comment"))
	if err != nil {
		return v.onward(t, err)
	}
	return redirect{to: address("flags", id), notice: "Flagged. Your team can see this moment now."}, nil
}

func (v *visit) endTalk(t *tryout.Talk) (reply, error) {
	t.End()
	return redirect{to: "/try", notice: fmt.Sprintf("Ended the conversation with %s.", t.AgentName)}, nil
}
