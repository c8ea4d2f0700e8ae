package sim_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

func withWebhooks(t *testing.T, webhooks string) (*sim.Simulator, error) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, sim.FileName), []byte(`version: 2
name: desk
collections: {tickets: {new_id: number, hidden: [pin]}}
tools: {add: {create: tickets}, edit: {update: tickets}, drop: {delete: tickets}}
webhooks: `+webhooks), 0o600))
	return sim.Load(dir)
}

func TestEventsFollowChangesThatTookEffect(t *testing.T) {
	simulator, err := withWebhooks(t, `{body: "{event_id} {event} {old.state} {record}", events: {
		opened: {added: tickets}, closed: {changed: tickets, to: {state: closed}}, gone: {removed: tickets}}}`)
	check(t, err)
	state := simulator.NewState(sim.Hooks{})
	var got []string
	state.Subscribe(func(e sim.Event) { got = append(got, e.Body.Text()) })
	arrange(t, state, `records: {tickets: {"7": {state: closed}}}`)
	call(t, state, "edit", `{"id":7,"note":"still closed"}`, sim.OK, "")
	call(t, state, "edit", `{"id":99,"state":"closed"}`, sim.APIError, "")
	call(t, state, "add", `{"id":1,"state":"open","pin":4}`, sim.OK, "")
	call(t, state, "edit", `{"id":1,"state":"closed"}`, sim.OK, "")
	call(t, state, "drop", `{"id":1}`, sim.OK, "")
	want := []string{
		`1 opened  {"id":1,"state":"open"}`, `2 closed open {"id":1,"state":"closed"}`,
		`3 gone closed {"id":1,"state":"closed"}`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	for name, problem := range map[string]string{"closed": "has no record", "close": `"closed"`, "gone": "is gone"} {
		if _, err := state.Event(name, "1"); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSignatures(t *testing.T) {
	sign := func(webhooks, secret, header string) string {
		simulator, err := withWebhooks(t, `{body: {test: 2432232314}, events: {e: {added: tickets}}, `+webhooks+"}")
		check(t, err)
		state := simulator.NewState(sim.Hooks{})
		arrange(t, state, `records: {tickets: {"7": {}}}`)
		event, err := state.Event("e", "7")
		check(t, err)
		headers, err := event.Sign(secret, time.Unix(1614265330, 0))
		check(t, err)
		return headers.Get(header)
	}
	mac := hmac.New(sha256.New, []byte("whsec_x"))
	mac.Write([]byte(`1614265330.{"test":2432232314}`))
	got := sign(`signature: {of: "{sent}.{body}"}, headers: {X-Sig: "t={sent},v1={signature}"}`, "whsec_x", "X-Sig")
	if want := fmt.Sprintf("t=1614265330,v1=%x", mac.Sum(nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMistakesInWebhooksAreNamed(t *testing.T) {
	for webhooks, problem := range map[string]string{
		`{events: {e: {added: ticket}}}`:                                      `"tickets"`,
		`{events: {e: {added: tickets, removed: tickets}}}`:                   "one of added",
		`{events: {e: {added: tickets, body: "{recrod.id}"}}}`:                `"record"`,
		`{events: {e: {added: tickets}}, signature: {of: "{body}"}}`:          "no header holds the signature",
		`{events: {e: {added: tickets}}, signature: {of: "{sent}"}}`:          "with {body} in it",
		`{events: {e: {added: tickets}}, signature: {of: "{body}", hash: x}}`: "use sha256",
	} {
		if _, err := withWebhooks(t, webhooks); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: %v", webhooks, err)
		}
	}
}
