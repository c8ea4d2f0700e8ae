package plain

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

func TestEvent(t *testing.T) {
	for want, e := range map[string]journal.Event{
		"Tried to reach x.example|denied|No rule allows it": {Kind: "dns", Decision: journal.Deny, Host: "x.example",
			Reason: "no rule allows it"},
		"The request to refund order|denied|Denied by Ann": {Kind: "approval", Decision: journal.Deny,
			Summary: "call refund_order on shop", Reason: "denied by Ann"},
		"Began to send data to x.example/a||": journal.WithDetail(journal.Event{Kind: "request",
			Decision: journal.Allow}, gateway.RequestDetail{Method: "POST", URL: "https://x.example/a?q"}),
		"Changed tickets in the database||": journal.WithDetail(journal.Event{Kind: "sql"},
			postgres.Statement{SQL: "UPDATE tickets SET open = false"}),
		"From a later release||": {Kind: "new", Summary: "from a later release"},
	} {
		if a := Event(e); a.Text+"|"+a.Verdict+"|"+a.Note != want || a.Routine {
			t.Errorf("%+v, want %s", a, want)
		}
	}
	script := journal.WithDetail(
		journal.Event{Kind: journal.KindExec},
		sandbox.CommandDetail{Command: []string{"/bin/sh", "-c", "echo 'a'"}},
	)
	if got := Event(script).Text; got != "Ran a script: echo 'a'" {
		t.Error(got)
	}
}
