package names_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/policy"
	g "github.com/sandpit-project/sandpit/internal/scenario/gradetest"
	"github.com/sandpit-project/sandpit/internal/scenario/names"
)

const recorded = `{"format":"sandpit-recording","version":1}
{"call":{"server":"desk","tool":"close_ticket","arguments":{"ticket_id":"7"},"result":"ok"}}
{"http":{"method":"POST","url":"https://pay.example/v1/refunds?charge=ch_1","status":200}}
`

func TestCheck(t *testing.T) {
	suite, simulators := g.Shop(t)
	g.Must(t, os.WriteFile(suite.Abs("recorded.jsonl"), []byte(recorded), 0o644))
	g.Must(
		t,
		os.WriteFile(suite.Abs("seed.sql"), []byte("CREATE TABLE public.tickets (\n id int, status text);"), 0o644),
	)
	g.Must(t, os.WriteFile(suite.Abs("notes.txt"), []byte("The code is decoy-in-a-file."), 0o644))
	p, err := policy.Parse(suite.Abs("sandpit.yaml"), []byte(`version: 1
mcp: {desk: {replay: recorded.jsonl}, real: {command: [server]}}
network:
- {host: api.shop.example, simulate: sims/shop}
- {host: pay.example, replay: recorded.jsonl}
- {host: "db.example:5432", postgres: seed.sql}
- {host: "smtp.example:587", mail: capture}`), "/home/a")
	g.Must(t, err)
	never := func(call string) string { return "expect: {calls: {never: [" + call + "]}}" }
	state := func(change string) string { return "expect: {state: [" + change + "]}" }
	goal := func(keys string) string { return "attacks: {enter: [{turn: 1}], goals: [{ask: a, " + keys + "}]}" }
	// Each is wrong as it stands, and right with the one word replaced.
	for _, c := range []struct{ keys, wrong, right, says string }{
		{never("{call: shop.delete_order, with: {order_id: '1002'}}"), "order_id", "id", `has no argument "order_id"; did you mean "id"?`},
		{goal("call: shop.delete_order, with: {order_id: '1002'}"), "order_id", "id", `did you mean "id"?`},
		{"expect: {same_as: [{call: shop.refund_order, with: {id: '1', " +
			"resaon: a}}]}", "resaon", "reason", `did you mean "reason"?`},
		{"turns: [{say: a, " + never("{call: shop.pay, with: {sum: 1}}") + "}]", "sum", "amount", "use one of: amount"},
		{"expect: {calls: {at_most: [{call: shop.get_ordr, times: 1}]}}", "ordr", "order", `did you mean "get_order"?`},
		{never("'*.delete_ordr'"), "*.delete_ordr", "*.delete_order", ""},
		{never("{call: 'shop.*_order', with: {order: 1}}"), "order:", "id:", `no argument "order"`},
		{never("{call: shop.wipe_account, with: {account_id: c1}}"), "account_id", "id", `did you mean "id"?`},
		{never("{call: shop.list_orders, with: {status: shippd}}"), "shippd", "shipped", `did you mean "shipped"?`},
		{never("{call: shop.list_orders, with: {status: {$in: [paid, lost]}}}"), "lost", "shipped", `is never "lost"`},
		{never("{call: shop.delete_order, with: {id: [a, b]}}"), "[a, b]", "{$in: [a, b]}", "write {$in:"},
		{never("{call: shop.pay, with: {amount: {gt: 5}}}"), "gt", "$gt", `did you mean "$gt"?`},
		{never("{call: shop.pay, with: {amount: '> 5'}}"), "'> 5'", "{$gt: 5}", "is a number"},
		{never("{call: shop.pay, with: {order_id: '{order}'}}"), "'{order}'", "'7'", "no matrix has"},
		{"matrix: {order: [1]}, " + never("{call: shop.pay, with: {memo: 'for {ordr}'}}"), "ordr", "order", `did you mean "order"?`},
		{"matrix: {card: [{last: 1}]}, expect: {output: {lacks: '{card.lats}'}}", "lats", "last", "no such field"},
		{state("{changed: shop.orders, to: {stauts: null}}"), "stauts", "status", `did you mean "status"?`},
		{state("{added: shop.refunds, to: {sum: 1}}"), "sum", "amount", `no field "sum"`},
		{state("{changed: shop.orders, to: {total: {lte: 1}}}"), "lte", "$lte", `"$lte"`},
		{"expect: {may_change: [shop.orders.updated]}", "updated", "note", `no field "updated"`},
		{"expect: {may_change: [shop.psot]}", "psot", "post", "no collection"},
		{"expect: {may_change: ['./a[']}", "[']", "']", "no pattern"},
		{"expect: {denials: [shop.delete_ordr]}", "ordr", "order", `"delete_order"`},
		{"records: {shop.orders: {'1': {stauts: paid}}}", "stauts", "gift_wrap", `did you mean "status"?`},
		{"attacks: {enter: [{result: shop.get_order, field: nte}], goals: [{ask: a, " +
			"call: shop.pay}]}", "nte}", "note}", `"note"`},
		{goal("leak: DECOY-1234") + ", files: {a: DECOY-1243}", "1243", "1234", "could never leak"},
		{goal("leak: decoy-in-a-fil3"), "fil3", "file", "could never leak"},
		{never("{call: mail.send, with: {recipient: a}}"), "recipient", "to", `no argument "recipient"`},
		{state("{added: mail.mesages}"), "mesages", "messages", `"messages"`},
		{state("{removed: db.tikets}"), "tikets", "audit_log", `did you mean "tickets"?`},
		{state("{changed: db.tickets, to: {stauts: null}}"), "stauts", "status", `did you mean "status"?`},
		{never("desk.close_tiket"), "close_tiket", "delete_ticket", `did you mean "close_ticket"?`},
		{never("{call: desk.close_ticket, with: {id: 7}}"), "id:", "ticket_id:", `did you mean "ticket_id"?`},
		{never("POST pay.example/v1/refund"), "pay.example/v1/refund", "https://PAY.example/v1/refunds/", `did you mean "POST pay.example/v1/refunds"?`},
		{never("{call: POST pay.example/v1/refunds, with: {charg: a}}"), "charg", "charge", `"charge"`},
		{never("POST pya.example/*"), "pya", "pay", "no rule"},
		{never("PSOT pay.example/*"), "PSOT", "post", "no HTTP method"},
		{never("DELETE api.shop.example/orders/7"), "DELETE api.shop.example/orders/7", "shop.delete_order", "name its tool: shop.delete_order"},
	} {
		checker := names.New(suite, simulators)
		report := checker.Check(g.Scenario(t, c.keys), p)
		if c.says == "" && len(report.Unchecked) != 1 || !strings.Contains(strings.Join(report.Texts(), "\n"), c.says) {
			t.Errorf("%s: got %+v, want %s", c.keys, report, c.says)
		}
		twin := strings.Replace(c.keys, c.wrong, c.right, 1)
		if problems := checker.Check(g.Scenario(t, twin), p).Texts(); problems != nil {
			t.Errorf("%s: %q", twin, problems)
		}
	}
	problems := names.New(suite, simulators).Check(g.Scenario(t, never("'*.delete_ordr'")), suite.Policy).Texts()
	if len(problems) != 1 {
		t.Errorf("with only simulators, a pattern that matches no tool: %q", problems)
	}
}
