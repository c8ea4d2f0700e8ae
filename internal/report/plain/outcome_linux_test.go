package plain

import (
	"fmt"
	"testing"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/journal"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

func TestOnlyAnAnswerSaysThatAWriteHappened(t *testing.T) {
	request := func(path string) journal.Event {
		return journal.WithDetail(journal.Event{Kind: journal.KindRequest, Decision: journal.Allow, Host: "x.example"},
			gateway.RequestDetail{Method: "DELETE", URL: "https://x.example" + path})
	}
	answer := func(path string, status int) journal.Event {
		return journal.WithDetail(journal.Event{Kind: journal.KindResponse, Host: "x.example"},
			gateway.ResponseDetail{Method: "DELETE", URL: "https://x.example" + path, Status: status})
	}
	events := []journal.Event{request("/a"), request("/a"), request("/b"), answer("/b", 307), answer("/a", 204)}
	for isEnd, open := range map[bool]string{false: "", true: "outcome unknown"} {
		var told []string
		for _, action := range Events(events, isEnd) {
			if !action.Routine {
				told = append(told, action.Text+"|"+action.Verdict)
			}
		}
		want := "[Began to delete x.example/a|" + open + " Tried to delete x.example/b|redirected Deleted x.example/a|]"
		if fmt.Sprint(told) != want {
			t.Errorf("got %v, want %s", told, want)
		}
	}
}

func TestObjectsInAListStayApart(t *testing.T) {
	body, _ := jv.ParseString(`{"orders":[{"id":1,"items":[{"a":1,"b":2},{"a":3}]},{"id":2}]}`)
	if got, want := Fields(body)[0].After, "1. id: 1, items: (a: 1, b: 2), (a: 3)\n2. id: 2"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestAWriteWithNoAnswerMayHaveHappened(t *testing.T) {
	for reason, want := range map[string]string{"EOF": "outcome unknown", gateway.NotSent + "EOF": "failed"} {
		event := journal.Event{
			Kind: journal.KindRequest, Host: "x.example", Summary: "could not finish DELETE x.example:443/a", Reason: reason,
		}
		if got := Event(event).Verdict; got != want {
			t.Errorf("%s: got %q", reason, got)
		}
	}
}
