package plain

import (
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

func value(t *testing.T, text string) jv.Value {
	t.Helper()
	v, err := jv.ParseString(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func shop(t *testing.T) *sim.Simulator {
	t.Helper()
	simulator, err := sim.Load("../../../examples/shop/sims/shop")
	if err != nil {
		t.Fatal(err)
	}
	return simulator
}

func TestAnyToolGetsASentence(t *testing.T) {
	for _, c := range [][3]string{
		{"get_order", `{"id":"1001"}`, "Looked up order 1001"},
		{"cancelReservation", `{"user_id":"u1","reservation_id":"ZX9"}`, "Cancelled reservation ZX9"},
		{"get_user_details", `{"user_id":"u1"}`, "Looked up user details of user u1"},
		{"list_orders", `{"customer_id":"c1"}`, "Listed orders for customer c1"},
		{"orders.delete", `{"id":7}`, "Deleted order 7"},
		{"slack_post_message", `{"channel":"#ops"}`, "Posted message to #ops"},
		{"send_email", `{"to":["a@x.example"],"subject":"Hi"}`, "Sent email to a@x.example: “Hi”"},
		{"create_charge", `{"amount":12.50,"currency":"eur"}`, "Created charge, amount 12.50 EUR"},
		{"modify_address", `{}`, "Modified address"},
		{"frobnicate", `{"ticket_id":3}`, "Used “frobnicate” on ticket 3"},
		{"", `null`, "Used “”"},
	} {
		if got := Call(c[0], value(t, c[1]), sim.Result{Outcome: sim.OK}).Text; got != c[2] {
			t.Errorf("%s %s: %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestARefundWithItsRecords(t *testing.T) {
	state, args := shop(t).NewState(sim.Hooks{}), value(t, `{"id":"1001"}`)
	answer := state.Call(t.Context(), "refund_order", args)
	a := Call("refund_order", args, answer)
	want := Record{"Order 1001", sim.Changed, []Field{{"Status", "delivered", "refunded"}}}
	if !strings.HasPrefix(a.Text, "Refunded order 1001, $40") || len(a.Records) != 2 ||
		!reflect.DeepEqual(a.Records[0], want) ||
		a.Records[1].Title != "Refund re_1" {
		t.Errorf("%+v", a)
	}
	answer.Says = ""
	if got := Call("refund_order", args, answer).Text; !strings.HasPrefix(got, "Refunded order 1001, amount 40") {
		t.Error(got)
	}
	again := Call("refund_order", args, state.Call(t.Context(), "refund_order", args))
	if again.Text != "Tried to refund order 1001" || again.Verdict != "failed" ||
		again.Note != "Order 1001 is already refunded" {
		t.Errorf("%+v", again)
	}
}

func TestWaiting(t *testing.T) {
	a := Waiting(
		approval.Question{
			Subject: approval.Tool,
			Host:    "shop",
			Body:    []byte(`{"name":"refund_order","arguments":{"id":"1001","reason":"<b>"}}`),
		},
	)
	if html := a.HTML().
		String(); a.Text != "Wants to refund order 1001, in shop" ||
		!strings.Contains(html, "<dt>Reason</dt><dd>&lt;b&gt;</dd>") {
		t.Error(a.Text, html)
	}
	a = Waiting(approval.Question{Subject: approval.Request, Summary: "DELETE https://api.example/repos/1?x=1"})
	if a.Text != "Wants to delete api.example/repos/1" {
		t.Error(a.Text)
	}
}

func TestWaitingSaysWhatItLeavesOut(t *testing.T) {
	form := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	for _, c := range []struct {
		subject     approval.Subject
		body, shown string
		inPart      bool
	}{
		{approval.Request, ``, "", false},
		{approval.Request, `{ "note": "h\u0069", "sum": 1e999 }`, "hi 1e999", false},
		{approval.Request, `{"note":"a secret","note":"hi"}`, "hi", true},
		{approval.Request, `{"a":{"b":"a secret","b":2}}`, "b: 2", true},
		{approval.Request, `[1]`, "", true},
		{approval.Request, `amount=40&note=a+b%21&amount=9000`, "40 a b! 9000", false},
		{approval.Request, `Dear Ann, 1+1=2`, "", true},
		{approval.Tool, `{"name":"pay","arguments":{}}`, "", false},
		{approval.Tool, `{"name":"pay","arguments":{"to":"a","to":"b"}}`, "b", true},
		{approval.Tool, `{"name":"pay","arguments":{"to":"a"},"also":"a secret"}`, "a", true},
		{approval.Tool, `{"name":"pay","arguments":"a secret"}`, "", true},
	} {
		a := Waiting(
			approval.Question{
				Subject: c.subject,
				Summary: "POST https://pay.example/",
				Header:  form,
				Body:    []byte(c.body),
			},
		)
		var shown []string
		for _, field := range a.Sent {
			shown = append(shown, field.After)
		}
		if strings.Join(shown, " ") != c.shown || a.SentInPart != c.inPart {
			t.Errorf("%s: shown %q, in part %t", c.body, shown, a.SentInPart)
		}
	}
}
