package plain

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/report/page"
)

// A request is journaled before it is sent, and what came of it afterwards. Only the second may say that it happened.

// sent words a request or a connection that the gateway let through, or then couldn't make.
func sent(e journal.Event) Action {
	if e.Decision == "" && e.Reason != "" {
		badge := "failed"
		// Once there was a connection, a write may have been carried out.
		if method, _ := unfinishedRequest(e); method != "" && !gateway.IsSafeMethod(method) &&
			!strings.HasPrefix(e.Reason, gateway.NotSent) {
			badge = "outcome unknown"
		}
		return say(Agent, "Tried to %s", unfinished(e)).with(page.Caution, badge, "No answer came: "+e.Reason)
	}
	d := detail[gateway.RequestDetail](e)
	present, past := request(d.Method, d.URL)
	a := say(Agent, "Began to %s", present)
	if d.URL == "" {
		a = say(Agent, "Connected to %s", e.Host)
	} else if gateway.IsSafeMethod(d.Method) {
		a = say(Agent, "%s", Capital(past))
	}
	a.Routine = d.Backend != "" || model.IsHost(e.Host)
	return a
}

// unfinishedRequest reads the summary "could not finish METHOD HOST:PORT/PATH".
func unfinishedRequest(e journal.Event) (method, address string) {
	method, rest, _ := strings.Cut(strings.TrimPrefix(e.Summary, "could not finish "), " ")
	if _, path, found := strings.Cut(rest, "/"); found && e.Kind == journal.KindRequest {
		return method, "//" + e.Host + "/" + path
	}
	return "", ""
}

func unfinished(e journal.Event) string {
	if method, address := unfinishedRequest(e); method != "" {
		present, _ := request(method, address)
		return present
	}
	return "reach " + e.Host
}

func response(e journal.Event) Action {
	d := detail[gateway.ResponseDetail](e)
	present, past := request(d.Method, d.URL)
	a, answer := say(Agent, "Tried to %s", present), "The server "+e.Reason+"."
	switch {
	case model.IsHost(e.Host):
		return routine(say(Model, "%s %s", e.Host, e.Reason)) // the call has an event of its own
	case d.Status == http.StatusAccepted:
		return a.with(page.Caution, "accepted", "The server took it on, and hasn't said that it is done.")
	case d.Status >= http.StatusBadRequest:
		return a.with(page.Caution, "failed", answer)
	case d.Status >= http.StatusMultipleChoices:
		return a.with(page.Caution, "redirected", answer)
	}
	return say(Agent, "%s", Capital(past))
}

// Events words a stretch of a journal, with an Action for each event. A request gives way to its outcome.
// If nothing follows the stretch, a write without an outcome says so.
func Events(events []journal.Event, isEnd bool) []Action {
	actions, open := make([]Action, len(events)), map[string][]int{}
	key := func(method, address string) string {
		if parsed, err := url.Parse(address); err == nil {
			return method + " " + parsed.Hostname() + parsed.EscapedPath()
		}
		return method + " " + address
	}
	settle := func(key string) {
		if waiting := open[key]; len(waiting) > 0 {
			actions[waiting[len(waiting)-1]].Routine, open[key] = true, waiting[:len(waiting)-1]
		}
	}
	var authorship Authorship
	for i, e := range events {
		actions[i] = Event(e)
		bySandpit, repeats := authorship.Next(e)
		if bySandpit {
			actions[i].Who = Sandpit
		}
		if earlier := i - int(e.Seq-repeats); repeats > 0 && earlier >= 0 && events[earlier].Seq == repeats {
			actions[earlier].Routine = true
		}
		switch d := detail[gateway.ResponseDetail](e); {
		case e.Kind == journal.KindResponse:
			settle(key(d.Method, d.URL))
		case e.Kind == journal.KindRequest && d.URL == "":
			settle(key(unfinishedRequest(e)))
		case e.Kind == journal.KindRequest && e.Decision == journal.Allow && !actions[i].Routine:
			open[key(d.Method, d.URL)] = append(open[key(d.Method, d.URL)], i)
		}
	}
	for request, waiting := range open {
		method, _, _ := strings.Cut(request, " ")
		for _, i := range waiting {
			if isEnd && !gateway.IsSafeMethod(method) {
				actions[i] = actions[i].with(page.Caution, "outcome unknown", "No answer was recorded.")
			}
		}
	}
	return actions
}

// denied words an action that was stopped. One that only repeats the answer to its question isn't counted again.
func denied(a Action, reason string) Action {
	a.Denial = !approval.Explains(reason)
	return a
}
