package web

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/wire"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/conversation"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/shown"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// How much of a waiting write's body is shown in a list, and on its own page.
const listedBodySize, shownBodySize = 16 << 10, 2 << 20

// In a list, a body of more than listedLines is cut to tasterLines.
const listedLines, tasterLines = 30, 5

const longestReason = 2000

var errDecided error = &refusal.Error{
	Kind:    refusal.Conflict,
	Message: "this isn't waiting any more: someone has decided it, or its time ran out",
}

// waitingCard shows a write that waits for a person. In a list, a long one can be approved only from its own page.
func (v *request) waitingCard(box teamSandbox, p sandbox.Pending, most int) page.Markup {
	action, own := plain.Waiting(p.Question), box.address("waiting", p.ID)
	body, whole := readableBody(p, most)
	effect := "Approving sends exactly this, once."
	if p.Subject == approval.Host {
		effect = "Approving lets it reach this host, and send it anything, for the rest of the run."
	}
	inList := most == listedBodySize
	if lines := strings.SplitN(body, "\n", listedLines+1); inList &&
		(!whole || action.SentInPart && len(lines) > listedLines) {
		body, whole = plain.Clip(strings.Join(lines[:min(len(lines), tasterLines)], "\n"), 500)+"\n…", false
	}
	// Only what the plain words tell in full stays folded.
	told, folded := action.Body(), page.Block(body)
	if action.SentInPart || !whole {
		told, folded = folded, page.Markup{}
	}
	exact := page.Tag("details", "more").WithIf(!addressIsTold(p, action), "open", "").Of(
		page.Tag("summary").Text("Details: exactly what is sent"),
		page.Block(requestHead(p)),
		folded,
		page.If(
			len(p.Body) > 0,
			page.Tag("p", "quiet").Of(
				page.Link(own+"/body", "Download the content"), page.Text(", "+textfile.Size(int64(p.BodySize)))),
		),
	)
	approve := v.boundForm(own, requestState(p), hidden("decision", "approve"), button("Approve", "primary"))
	if !whole && inList {
		approve = linkButton(own, "Read it all to approve", "primary")
	}
	return page.Tag("article", "card padded").With("data-key", p.ID).Of(
		row(page.Tag("h3", "title").Text(action.Text),
			page.If(p.Rule == conversation.AskFirstRule, page.Badge(page.Info, "simulated"))),
		page.Tag("p", "quiet").Of(page.Link(box.address(), box.title()), page.Text(" "+box.place()+" · asked "),
			ago(p.Since)),
		told,
		namedRecord(box, p),
		exact,
		page.If(
			!whole && !inList,
			page.Callout(page.Caution,
				page.Text("This can't be shown in full. Download the content to see all that you would approve.")),
		),
		page.Quiet(deadlines(p)),
		page.Quiet(effect),
		row(approve, v.denyForm(own, requestState(p), "The agent is told this, and it goes in the journal.")),
	)
}

// requestState is what a decision on a waiting write depends on.
func requestState(p sandbox.Pending) shown.State {
	return shown.State{shown.Opaque("the request", p.ID, p.Hash)}
}

// deadlines gives both times: until the agent is told to come back later, and until the request is denied.
func deadlines(p sandbox.Pending) string {
	left := func(until time.Time) string { return span(max(time.Until(until), 0)) }
	denied := "It is denied in " + left(p.Expires) + " if nobody decides."
	switch {
	case !p.Held:
		return "The agent has stopped waiting, so an approval takes effect only if it tries again. " + denied
	case !p.HeldUntil.IsZero() && p.HeldUntil.Before(p.Expires.Add(-time.Second)):
		return "The agent waits for another " + left(p.HeldUntil) + ", and after that has to try again. " + denied
	}
	return "The agent is waiting. " + denied
}

// namedRecord shows the simulated record that a call would change, as it is now.
func namedRecord(box teamSandbox, p sandbox.Pending) page.Markup {
	if p.Subject != approval.Tool {
		return page.Markup{}
	}
	call, _ := jv.Parse(p.Body) // any other body names no record
	var records []sim.Change
	for _, found := range rehearsal.RecordsNamed(box.Sandbox, call.Get("name").Text(), call.Get("arguments")) {
		records = append(records,
			sim.Change{Collection: found.Collection, ID: found.ID, Kind: sim.Added, After: found.Value})
	}
	return page.Each(plain.Records(records), func(record plain.Record) page.Markup {
		var pairs []string
		for _, field := range record.Fields {
			pairs = append(pairs, field.Label, field.After)
		}
		return page.Tag("div", "finding plain").Of(page.Tag("p").Of(page.Tag("strong").Text(record.Title),
			page.Text(", as it is now")), page.Facts(pairs...))
	})
}

// addressIsTold is false if the plain words drop a query, cut a path short, or name a method that a header overrides.
func addressIsTold(p sandbox.Pending, action plain.Action) bool {
	overrides := func(name string) bool {
		return strings.Contains(strings.ToLower(name), "method") && !strings.HasPrefix(name, "Mcp-")
	}
	return !strings.Contains(p.Summary, "?") && !strings.Contains(action.Text, "…") &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(p.Header)), overrides)
}

func (v *request) denyForm(action string, state shown.State, hint string) page.Markup {
	return unfold("Deny…", v.boundForm(action, state, hidden("decision", "deny"),
		labelled("Reason", hint, textArea("reason").With("maxlength", "2000").Text("")), button("Deny", "danger")))
}

// decision reads what denyForm, or a form that approves, has sent.
func (v *request) decision() (approve bool, reason string, _ error) {
	approve, reason = v.field("decision") == "approve", v.field("reason")
	if !approve && (reason == "" || utf8.RuneCountInString(reason) > longestReason) {
		return false, "", refusal.Invalid.Errorf(
			"a denial needs a reason, of up to %d characters; go back and give one", longestReason)
	}
	return approve, reason, nil
}

func requestHead(p sandbox.Pending) string {
	lines := []string{p.Summary}
	for _, name := range slices.Sorted(maps.Keys(p.Header)) {
		for _, value := range p.Header[name] {
			lines = append(lines, name+": "+value)
		}
	}
	return strings.Join(lines, "\n")
}

// readableBody is a body as text, unpacked if it is compressed, and whether that is all of it.
func readableBody(p sandbox.Pending, most int) (text string, whole bool) {
	body := p.Body
	if encoding := strings.Join(p.Header["Content-Encoding"], ","); encoding != "" {
		var err error
		if body, err = wire.ReadBody(bytes.NewReader(body), encoding, shownBodySize); err != nil {
			return "", false
		}
	}
	return plain.Clip(string(body), most), len(p.Body) == p.BodySize && len(body) <= most
}

// oneWaiting finds the write that the address names, with its whole body.
func (s *Site) oneWaiting(v *request) (teamSandbox, sandbox.Pending, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return box, sandbox.Pending{}, err
	}
	list, err := box.Pending(v.PathValue("id"))
	if err != nil {
		return box, sandbox.Pending{}, err
	} else if len(list) == 0 {
		return box, sandbox.Pending{}, errDecided
	}
	return box, list[0], nil
}

func (s *Site) waitingPage(v *request) (reply, error) {
	box, p, err := s.oneWaiting(v)
	if err != nil {
		return nil, err
	}
	return view{
		title: "A waiting write", up: page.Link("/inbox", "Inbox"),
		body: page.Section("What will happen", v.waitingCard(box, p, shownBodySize)),
	}, nil
}

func (s *Site) waitingBody(v *request) (reply, error) {
	_, p, err := s.oneWaiting(v)
	return download{p.ID + ".bin", "application/octet-stream", p.Body}, err
}

func (s *Site) decideWaiting(v *request) (reply, error) {
	box, p, err := s.oneWaiting(v)
	if err != nil {
		return nil, err
	} else if err := v.shown().Check(requestState(p)); err != nil {
		return nil, err
	}
	decision, notice := sandbox.Decision{ID: p.ID}, "Denied. Nothing was sent."
	if decision.Approve, decision.Reason, err = v.decision(); err != nil {
		return nil, err
	} else if decision.Approve && p.Held {
		notice = "Approved. The agent goes on."
	} else if decision.Approve {
		notice = "Approved. It is sent when the agent tries again."
	}
	next := "/inbox"
	for _, t := range s.conversations.Sessions(v.caller) {
		if t.Sandbox() == box.Name {
			next = address("try", t.ID) + "#latest"
		}
	}
	return redirect{to: next, notice: notice}, box.team.Decide(v.caller, decision)
}
