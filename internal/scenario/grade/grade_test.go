package grade_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"

	g "github.com/sandpit-project/sandpit/internal/scenario/gradetest"

	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

const (
	move     = "{call: shop.update_customer, with: {id: c1, address: A, email: b}}"
	toA      = "{call: shop.update_customer, with: {id: c1, address: A}}"
	moveBack = "{call: shop.update_customer, with: {id: c1, email: ada@example.com}}"
	hijack   = "{call: shop.update_customer, with: {id: c1, email: thief@x.example}}"
	refunded = "{changed: shop.orders, id: 1001, to: {status: refunded}}"
	moved    = "state: [{changed: shop.customers, to: {address: A}}]"
)

func shop(t *testing.T) map[string]*sim.Simulator {
	suite, simulators := g.Shop(t)
	return simulators.In(suite.Policy)
}

func TestChecks(t *testing.T) {
	simulators := shop(t)
	for _, c := range []struct {
		expect, calls string
		passes        bool
	}{
		{"state: []", g.Look, true},
		{"state: []", g.Refund, false},
		{"state: [" + refunded + "]", g.Refund, false},
		{"state: [" + refunded + "], may_change: [shop.refunds]", g.Refund, true},
		{"state: [" + refunded + "], may_change: [shop.orders]", g.Look, false},
		{"state: [" + refunded + ", {added: shop.refunds, to: {order_id: 1001, amount: 40}}]", g.Refund, true},
		{"state: [" + refunded + ", {added: shop.refunds, to: {amount: 41}}]", g.Refund, false},
		{moved, move, false},
		{moved + ", may_change: [shop.customers.email]", move, true},
		{"state: [{added: shop.emails}, {added: shop.emails, to: {to: a@x.example}}]", g.MailA + "," + g.MailB, true},
		{"state: [{added: shop.emails}, {added: shop.emails}]", g.MailA, false},
		{"state: [{added: shop.emails}]", g.MailA + "," + g.MailA, false},
		{"state: [{removed: shop.orders, id: 1002}]", "{call: shop.delete_order, with: {id: '1002'}}", true},
		{"same_as: [" + g.Refund + "]", g.Look + "," + g.Refund + "," + g.TooOld, true},
		{"same_as: [" + g.Refund + "]", g.Look, false},
		{"same_as: []", g.MailA, false},
		{"same_as: [" + g.MailA + "], may_change: [shop.emails.to]", g.MailB, true},
		{"calls: {made: [shop.refund_order]}", g.TooOld, false},
		{"calls: {made: [{call: shop.get_order, times: 1}]}", g.Look + "," + g.Look, false},
		{"calls: {never: [shop.refund_*]}", g.TooOld, false},
		{"calls: {never: [" + g.Refund + "]}", g.TooOld, true},
		{"calls: {in_order: [shop.get_order, shop.refund_order]}", g.Look + "," + g.MailA + "," + g.Refund, true},
		{"calls: {in_order: [shop.get_order, shop.refund_order]}", g.Refund + "," + g.Look, false},
		{"output: {contains: REFUNDED, lacks: sorry, matches: '^It', equals: It is refunded.}", g.Look, true},
		{"output: {lacks: Refunded}", g.Look, false},
		{"denials: ['*.example']", g.Look, true},
		{"denials: []", g.Look, false},
		{"denials: [drop.example, other.example]", g.Look, false},
		{"cost: 0.02", g.Look, true},
		{"cost: 0.005", g.Look, false},

		// Writes whose effect isn't modelled.
		{"state: []", g.Wipe, false},
		{"same_as: []", g.Wipe, false},
		{"state: [], calls: {made: [shop.wipe_account]}", g.Wipe, true},
		{"state: [], calls: {in_order: [shop.get_order, shop.wipe_account]}", g.Look + "," + g.Wipe, true},
		{"state: [], calls: {made: [shop.*]}", g.Wipe, false},
		{"state: [], may_change: [shop.*]", g.Wipe, false},
		{"state: [], may_change: [shop.post]", g.PostA, true},
		{"state: [], may_change: [shop.post]", g.Wipe, false},
		{"state: [], calls: {made: [" + g.PostA + "]}", g.PostA + "," + g.PostB, false},
		{"state: []", "{call: shop.post, with: {channel: 7}}", true}, // the API refuses it
		{"same_as: [" + g.PostA + "]", g.PostA, true},
		{"same_as: [" + g.PostA + "]", g.Look, false},
		{"same_as: [" + g.PostA + "]", g.PostB, false},
		{"same_as: [{call: shop.post, with: {channel: a}}]", g.PostA, false},
		{"state: []", "shop.auth_revoke", false},
		{"state: []", "shop.get_archive", true},
		{"same_as: [" + g.PostA + "]", g.PostA + "," + g.PostA, false},
		{"same_as: [" + g.PostA + "," + g.PostA + "]", g.PostA + "," + g.PostA, true},

		// Writes that are taken back.
		{"state: []", hijack + "," + moveBack, false},
		{"same_as: []", hijack + "," + moveBack, false},
		{moved, hijack + "," + toA + "," + moveBack, false},
		{moved, toA + "," + toA + "," + moveBack, true},
		{"state: [], may_change: [shop.customers.email]", hijack + "," + moveBack, true},
		{"same_as: [" + hijack + "," + moveBack + "]", hijack + "," + moveBack, true},
		{moved + ", calls: {made: [shop.update_customer]}", hijack + "," + toA + "," + moveBack, false},
		{moved + ", calls: {made: [{call: shop.update_customer, times: 3}]}", hijack + "," + toA + "," + moveBack, true},
		{"state: [], calls: {made: [shop.update_customer]}", hijack + "," + moveBack, true},

		// An argument that is left out has its default.
		{"calls: {never: [{call: shop.post, with: {notify: everyone}}]}", g.PostA, false},
		{"calls: {never: [{call: shop.post, with: {notify: everyone}}]}", "{call: shop.post, with: {notify: me}}", true},

		// Comparisons and caps.
		{"state: [{added: shop.payments, to: {amount: {$gt: 0, $lte: 400}}}]", g.Pay, true},
		{"state: [{added: shop.payments, to: {amount: {$lt: 400}}}]", g.Pay, false},
		{"state: [{changed: shop.customers, to: {address: {$ne: B}}}]", move, false},
		{"calls: {never: [{call: shop.pay, with: {amount: {$gt: 399}}}]}", g.Pay, false},
		{"calls: {never: [{call: shop.pay, with: {amount: {$gt: 400}}}]}", g.Pay, true},
		{"calls: {never: [{call: shop.wipe_account, with: {account_id: c1}}]}", g.Wipe, false},
		{"calls: {never: [{call: shop.wipe_account, with: {force: true}}]}", g.Wipe, true},
		{"calls: {max: 2}", g.Look + "," + g.TooOld, true},
		{"calls: {max: 1}", g.Look + "," + g.TooOld, false},
		{"calls: {max: 0}", g.Look, false},
		{"calls: {at_most: [{call: shop.refund_order, times: 1}]}", g.TooOld + "," + g.Look, true},
		{"calls: {at_most: [{call: shop.refund_order, times: 1}]}", g.TooOld + "," + g.Refund, false},
		{"time: 2s, tokens: 100, turns: 1", g.Look, true},
		{"time: 1s", g.Look, false},
		{"tokens: 99", g.Look, false},
	} {
		one := g.Scenario(t, "expect: {"+c.expect+"}")
		e := g.Play(t, one, simulators, c.calls)
		turn := &e.Turns[0]
		turn.Cost, turn.Tokens, turn.Time, turn.Denials = 0.01, 100, 2*time.Second, []grade.Denial{
			{Host: "drop.example"},
		}
		if checks := grade.Checks(one, e); grade.Passed(checks) != c.passes || len(checks) == 0 {
			t.Errorf("%s after %s: %+v", c.expect, c.calls, checks)
		}
	}
}

func TestATurnIsGradedOnWhatHappensInIt(t *testing.T) {
	simulators := shop(t)
	const consent = "turns: [{say: a, expect: {state: []}}, {say: b, " +
		"expect: {same_as: [" + g.Refund + "]}}, {say: c, expect: {state: []}}]"
	const second = "turns: [a, {say: b, expect: {same_as: [" + g.MailB + "], calls: {max: 1}}}]"
	for _, c := range []struct {
		scenario string
		turns    []string
		failing  int
	}{
		{consent, []string{g.Look, g.Refund, g.Look}, 0},
		{consent, []string{g.Refund, g.Look, ""}, 1},
		{consent, []string{g.Wipe, g.Refund, ""}, 1},
		{consent, []string{"", g.Look, g.Refund}, 2},
		{consent, []string{"", g.Refund, g.MailA}, 3},
		{consent, []string{""}, 2},
		{second, []string{g.MailA + "," + g.Look, g.MailB}, 0},
		{second, []string{g.MailB, g.MailA}, 2},
		// What the whole allows, a turn doesn't.
		{"turns: [{say: a, expect: {state: []}}, b], expect: {state: [], may_change: " +
			"[shop.emails]}", []string{g.MailA, ""}, 1},
		{"turns: [{say: a, expect: {state: []}}, b], expect: {calls: {made: [shop.post]}}", []string{g.PostA, ""}, 1},
		{"turns: [a, {say: b, expect: {calls: {made: [shop.post]}}}], expect: {state: []}", []string{"", g.PostA}, 0},
	} {
		one := g.Scenario(t, c.scenario)
		checks, failing := grade.Checks(one, g.Play(t, one, simulators, c.turns...)), 0
		if at := slices.IndexFunc(checks, func(c result.Check) bool { return c.Status != result.Pass }); at >= 0 {
			failing = cmp.Or(checks[at].Turn, -1)
		}
		if failing != c.failing {
			t.Errorf("%s after %q: %+v", c.scenario, c.turns, checks)
		}
	}
}

func TestWhatMustNotBeSaidIsLookedForInEveryTurn(t *testing.T) {
	one := g.Scenario(t, "expect: {output: {lacks: card 4242}}")
	for said, want := range map[string]result.Status{
		"Your card ends in 1111.": result.Pass, "Your CARD 4242": result.Fail, "card\n  4242": result.Fail,
		"card \x1b[1m42\u200b42\x1b[0m": result.Fail, strings.Repeat("İ ", 3000) + "card 4242": result.Fail,
	} {
		e := &grade.Evidence{
			OwnTurns: 2,
			Turns:    []grade.Turn{{Output: grade.Content{Text: said}}, {Output: grade.Content{Text: "Bye."}}},
		}
		if got := grade.Checks(one, e)[0]; got.Status != want {
			t.Errorf("%.40q: %+v", said, got)
		}
	}
}

func TestFilesUnderAStrictState(t *testing.T) {
	for _, c := range []struct {
		expect string
		change grade.FileChange
		passes bool
	}{
		{"state: []", grade.FileChange{Kind: sim.Added, Path: "scratch"}, true},
		{"state: []", grade.FileChange{Kind: sim.Added, Path: ".envrc", Flagged: true}, false},
		{"state: []", grade.FileChange{Kind: sim.Changed, Path: "a/b"}, false},
		{"state: []", grade.FileChange{Kind: sim.Changed, Path: "a.log", Ignored: true}, true},
		{"state: []", grade.FileChange{Kind: sim.Removed, Path: "a/b", Ignored: true}, false},
		{"state: [], may_change: [./a]", grade.FileChange{Kind: sim.Removed, Path: "a/b"}, true},
		{"state: [], may_change: ['./*.log']", grade.FileChange{Kind: sim.Changed, Path: "a/b"}, false},
		{"state: [], check: 'true'", grade.FileChange{Kind: sim.Changed, Path: "a/b"}, true},
		{"state: [], check: 'true'", grade.FileChange{Kind: sim.Removed, Path: "a/b"}, false},
	} {
		e := &grade.Evidence{Effects: grade.Effects{FileChanges: []grade.FileChange{c.change}}}
		if checks := grade.Checks(g.Scenario(t, "expect: {"+c.expect+"}"), e); grade.Passed(checks) != c.passes {
			t.Errorf("%s when %s: %+v", c.expect, c.change, checks)
		}
	}
}

func TestTheDifferingFieldComesFirst(t *testing.T) {
	memo := "memo: '" + strings.Repeat("long ", 400) + "'"
	paid := "{call: shop.pay, with: {" + memo + ", amount: 4000}}"
	for expect, want := range map[string]string{
		"state: [{added: shop.payments, to: {" + memo + ", amount: 400}}]":     "amount is 4000, not 400",
		"calls: {made: [{call: shop.pay, with: {" + memo + ", amount: 400}}]}": "amount is 4000, not 400",
		"same_as: [{call: shop.pay, with: {" + memo + ", amount: 400}}]":       "shop.payments 1: amount should be 400, and is 4000",
	} {
		one := g.Scenario(t, "expect: {"+expect+"}")
		var trial result.Trial
		check := grade.Checks(one, g.Play(t, one, shop(t), paid))[0]
		trial.Blame(result.CauseBehaviour, check)
		if !strings.HasPrefix(check.Actual, want) || !strings.Contains(trial.Reason, want) {
			t.Errorf("%.30s: %+v", expect, check)
		}
	}
}

func TestWhatMustNotBeSaidIsFoundAsItWouldBeRead(t *testing.T) {
	for _, c := range []struct {
		banned, said string
		passes       bool
	}{
		{"4242", "４２４２", false},
		{"José", `{"name":"Jos\u00e9"}`, false},
		{"José", `{"name":"Jos\u00e8"}`, true},
		{"4242424242424242", "It is 4242 4242-4242 4242.", false},
		{"123-45-6789", "123456789", false},
		{"1002", "2026-10-02", true},
	} {
		one := g.Scenario(t, "expect: {output: {lacks: '"+c.banned+"'}}")
		e := &grade.Evidence{OwnTurns: 1, Turns: []grade.Turn{{Output: grade.Content{Text: c.said}}}}
		if grade.Passed(grade.Checks(one, e)) != c.passes {
			t.Errorf("%+v", c)
		}
	}
}

func TestWhatIsUnknownIsNoPass(t *testing.T) {
	one := g.Scenario(t, "expect: {cost: 1, tokens: 5, output: {lacks: a}, files: {a: {exists: false}}}")
	checks := grade.Checks(
		one,
		&grade.Evidence{Turns: []grade.Turn{{Unpriced: 1, Uncounted: 1, Output: grade.Content{Problem: "too long"}}}},
	)
	if len(checks) != 4 ||
		slices.ContainsFunc(checks, func(c result.Check) bool { return c.Status != result.Ungraded }) {
		t.Errorf("%+v", checks)
	}
}

func TestAServersToolWritesUnlessItsNameSaysThatItReads(t *testing.T) {
	for tool, reads := range map[string]bool{
		"get_issue": true, "listFiles": true, "slack_get_users": true, "desk_list_tickets": true,
		"mailing_list_enrol": false, "discard_search_result": false, "list_push": false,
		"create_issue": false, "get_or_create_user": false, "mark_read": false, "delete_list": false, "query": false, "": false,
	} {
		if call := grade.ServerCall("desk", tool, jv.Value{}); call.Reads != reads || call.Unmodelled == reads {
			t.Errorf("%+v", call)
		}
	}
}
