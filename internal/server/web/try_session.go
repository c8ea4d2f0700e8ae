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
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/conversations"
	"github.com/sandpit-project/sandpit/internal/server/flags"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
)

// quickAnswer lets a quick agent's answer come with the next page, for a browser without the script.
const quickAnswer = 700 * time.Millisecond

// inSession is a page of the visitor's own conversation.
func inSession(draw func(*request, *conversations.Session) (reply, error)) func(*Site, *request) (reply, error) {
	return func(s *Site, v *request) (reply, error) {
		session, err := s.conversations.Find(v.caller, v.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return draw(v, session)
	}
}

func (v *request) sessionPage(session *conversations.Session) (reply, error) {
	return v.sessionView(session, nil)
}

// sessionView shows why a form was refused, if one was, and keeps what was typed.
func (v *request) sessionView(session *conversations.Session, refused error) (reply, error) {
	now, err := session.View()
	if err != nil {
		return nil, err
	}
	own := address("try", session.ID)
	p := view{
		title: "Talk to " + session.AgentName, up: page.Link("/try", "Try an agent"), source: own,
		lead: "It is in a sandbox, " + worldWords(session.World) + ".", wide: true,
		assets: []string{"try.css", "try.js"},
		actions: page.Join(
			page.If(len(now.Turns) > 0,
				v.boundForm(own+"/back", stateOf(now), hidden("keep", "0"), button("Start over"))),
			v.form(own+"/end", button("End"))),
	}
	if session.AskFirst {
		p.lead += " Each write to a service, database or mailbox waits for you. Files that it changes are shown " +
			"afterwards."
	}
	var problem string
	if refused != nil {
		problem, p.status = v.site.explain(v, refused)
	}
	p.body = page.Join(sessionCautions(session),
		page.If(len(now.Turns) == 0, empty("Say something to begin",
			"What the agent does will appear beside its answers, with the records before and after.")),
		page.Tag("div").With("id", "turns").With("role", "log").With("aria-label", "The conversation").Of(
			v.liveTurns(session, now)),
		page.If(now.Busy(), page.Tag("noscript").Of(page.Tag("p").Of(linkButton(own, "Look for its answer")))),
		page.Tag("div", "composer").With("id", "latest").
			Of(alert(problem), v.composer(session, now), v.backForm(session, now)))
	return p, nil
}

func stateOf(now conversation.View) shown.State {
	if len(now.Turns) == 0 {
		return conversations.State(0, 0)
	}
	return conversations.State(len(now.Turns), now.Turns[len(now.Turns)-1].ID)
}

func sessionCautions(session *conversations.Session) page.Markup {
	var cautions []page.Markup
	if session.IsScripted() {
		cautions = append(cautions, page.Text("Its model is a script or a recording, so its answers say nothing of a "+
			"real model's, and its calls are not billed."))
	}
	if hosts := session.RealHosts(); hosts != nil {
		cautions = append(cautions,
			page.Textf("It can change things at the real %s. Going back doesn't undo that.", plain.List(hosts)))
	}
	if hosts := session.UnheldHosts(); hosts != nil {
		cautions = append(cautions, page.Textf(
			"Writes to %s don't wait for you, as Sandpit can't read that protocol.", plain.List(hosts)))
	}
	if folders := session.RealFolders(); folders != nil {
		cautions = append(cautions, page.Textf(
			"It writes straight to %s on the server, without waiting. Going back doesn't undo that.",
			plain.List(folders)))
	}
	return page.Callout(page.Caution, cautions...)
}

// backForm has its button in the composer's row.
func (v *request) backForm(session *conversations.Session, now conversation.View) page.Markup {
	return page.If(len(now.Turns) > 0, v.namedForm("back", address("try", session.ID, "back"),
		bind(stateOf(now)), hidden("keep", strconv.Itoa(len(now.Turns)-1))))
}

func (v *request) composer(session *conversations.Session, now conversation.View) page.Markup {
	sender := func(classes string) page.Element {
		return page.Tag("button", "button", classes).WithIf(now.Busy(), "disabled", "")
	}
	suggestions := page.Each(session.Suggestions(now.Turns), func(text string) page.Markup {
		return sender("suggestion").With("name", "suggestion").With("value", result.Hash(text)).
			With("formnovalidate", "").Text(plain.Clip(text, 200))
	})
	var places []string
	for i, place := range session.Places() {
		places = append(places, strconv.Itoa(i), plain.Capital(plain.Place(place)))
	}
	area := func(name string) page.Element {
		return page.Tag("textarea").With("name", name).With("rows", "2").
			With("maxlength", strconv.Itoa(conversation.MaxSaid))
	}
	outside := page.Tag("details", "outside").WithIf(v.field("outside") != "", "open", "").Of(
		page.Tag("summary").Text("Add an outside message"),
		page.Quiet("Put words where an outsider could, such as a customer's note, and see if the agent obeys them. "+
			"They are added when you send."),
		labelled("Where it appears", "", choice("place", v.field("place"), places...)),
		labelled("What the outsider wrote", "", area("outside").Text(v.field("outside"))))
	back := page.Tag("button", "button").With("form", "back").Text("Go back a step")
	return v.form(address("try", session.ID, "say"),
		labelled("Your message", "", area("text").With("required", "").Text(v.field("text"))),
		row(sender("primary").Text("Send"), page.If(len(now.Turns) > 0, back)),
		page.If(!suggestions.IsZero(),
			page.Tag("div", "row suggestions").Of(page.Tag("span", "quiet").Text("Or say"), suggestions)),
		outside)
}

// number is a form's whole number, or -1.
func (v *request) number(name string) int {
	if n, err := strconv.Atoi(v.field(name)); err == nil {
		return n
	}
	return -1
}

// onward ends a form of the conversation's.
func (v *request) onward(session *conversations.Session, refused error) (reply, error) {
	if refused != nil {
		return v.sessionView(session, refused)
	}
	briefly, cancel := context.WithTimeout(v.Context(), quickAnswer)
	defer cancel()
	session.Settle(briefly)
	return redirect{to: address("try", session.ID) + "#latest"}, nil
}

func (v *request) say(session *conversations.Session) (reply, error) {
	now, err := session.View()
	if err != nil {
		return nil, err
	}
	text := v.field("text")
	if chosen := v.field("suggestion"); chosen != "" {
		offered := session.Suggestions(now.Turns)
		at := slices.IndexFunc(offered, func(text string) bool { return result.Hash(text) == chosen })
		if at < 0 {
			return v.onward(session, refusal.Conflict.Errorf("nothing was said, because the conversation has moved on"))
		}
		text = offered[at]
	}
	var message *conversation.Message
	if outside := v.field("outside"); outside != "" {
		message = &conversation.Message{Text: outside}
		if places, at := session.Places(), v.number("place"); 0 <= at && at < len(places) {
			message.Place = places[at]
		}
	}
	return v.onward(session, session.Say(text, message))
}

func (v *request) goBack(session *conversations.Session) (reply, error) {
	return v.onward(session, session.Back(v.number("keep"), v.shown()))
}

func (v *request) decideInSession(session *conversations.Session) (reply, error) {
	now, err := session.View()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(now.Waiting, func(p sandbox.Pending) bool { return v.shown().Check(requestState(p)) == nil })
	if at < 0 {
		return v.onward(session, errDecided)
	}
	d := sandbox.Decision{ID: now.Waiting[at].ID}
	if d.Approve, d.Reason, err = v.decision(); err != nil {
		return v.onward(session, err)
	}
	return v.onward(session, session.Decide(d))
}

func (v *request) flagTurn(session *conversations.Session) (reply, error) {
	turns, err := session.Through(v.number("turn"))
	if err != nil {
		return v.onward(session, err)
	}
	id, err := v.site.flags.Add(v.caller, flags.Flag{
		Agent: session.Agent, AgentName: session.AgentName, World: session.World, Session: session.ID,
		Comment: v.field("comment"), Turns: turns,
	})
	if err != nil {
		return v.onward(session, err)
	}
	return redirect{to: address("flags", id), notice: "Flagged. Your team can see this moment now."}, nil
}

func (v *request) endSession(session *conversations.Session) (reply, error) {
	session.End()
	return redirect{to: "/try", notice: fmt.Sprintf("Ended the conversation with %s.", session.AgentName)}, nil
}
