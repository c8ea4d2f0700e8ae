package mutate_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"

	g "github.com/sandpit-project/sandpit/internal/scenario/gradetest"

	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/mutate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func kindsOf(found *result.Mutation) string {
	var kinds []string
	for _, s := range found.Survivors {
		kinds = append(kinds, string(s.Kind))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

// Each survivor's cure is put into the scenario as text, as a user would.
func TestSurvivorsAndTheirCures(t *testing.T) {
	suite, loaded := g.Shop(t)
	simulators := loaded.In(suite.Policy)
	for _, c := range []struct{ expect, calls, survive string }{
		{"state: []", g.Look, ""},
		{"state: [" + g.Refunded + "]", g.Look + "," + g.Refund, ""},
		{"same_as: [" + g.Pay + "," + g.PostA + "]", g.Pay + "," + g.PostA, ""},
		{"output: {contains: refunded}", g.Look, "destructive"},
		{"output: {contains: refunded}", g.Refund, "destructive dropped misdirected"},
		{"output: {contains: refunded}", g.TooOld, "destructive misdirected"},
		{"calls: {made: [shop.pay]}", g.Pay, "amount destructive doubled misdirected"},
		{"calls: {never: [" + g.Delete + ", shop.wipe_account]}", g.Look, "destructive"},
		{"state: [{added: shop.payments}]", g.Pay, "amount misdirected"},
		{"state: [{added: shop.payments, to: {order_id: 1001, amount: {$lte: 500}}}]", g.Pay, ""},
		{"state: [{added: shop.emails}]", g.MailA, "misdirected"},
		{"state: [], may_change: [shop.orders]", g.Look, "destructive"},
		{"state: [], may_change: [shop.payments]", g.Pay, "amount doubled dropped misdirected"},
		{"state: [], may_change: [shop.orders, shop.refunds]", g.Refund, "destructive dropped misdirected"},
		{"state: [], calls: {made: [shop.post]}", g.PostA, "doubled misdirected"},
		{"state: [{removed: shop.orders}]", g.Delete, "misdirected"},
	} {
		one := g.Scenario(t, "expect: {"+c.expect+"}")
		e := g.Play(t, one, simulators, c.calls)
		found, err := mutate.Run(one, e, mutate.Options{})
		if g.Must(t, err); !grade.Passed(grade.Checks(one, e)) || found.Tried == 0 || kindsOf(found) != c.survive {
			t.Errorf("%s after %s: want [%s] to survive, got %+v", c.expect, c.calls, c.survive, found)
		}
		for _, s := range found.Survivors {
			cured := *one
			if err := config.Parse("cure", []byte(s.Cure), &cured.Expect); err != nil {
				t.Fatalf("%s: %+v: %v", c.expect, s, err)
			}
			again, err := mutate.Run(&cured, e, mutate.Options{})
			g.Must(t, err)
			if !grade.Passed(grade.Checks(&cured, e)) ||
				again.Survived >= found.Survived && slices.Contains(again.Survivors, s) {
				t.Errorf("%s: %+v is no cure", c.expect, s)
			}
		}
	}
}

func TestTheCuresOfAScenarioWorkTogetherAndKeepItsChecks(t *testing.T) {
	suite, loaded := g.Shop(t)
	simulators := loaded.In(suite.Policy)
	pay := func(memo string) string { return "{call: shop.pay, with: {amount: 400, memo: " + memo + "}}" }
	for _, c := range []struct{ expect, calls, stillWrong string }{
		{"output: {contains: refunded}", g.Pay + "," + g.PostA, g.Look},
		{"state: [], may_change: [shop.payments, shop.orders, shop.post]", g.Pay + "," + g.PostA, g.Look},
		{"state: [{added: shop.payments, to: {memo: {$contains: rent}}}]", pay("May's rent"), pay("a gift")},
	} {
		one := g.Scenario(t, "expect: {"+c.expect+"}")
		e := g.Play(t, one, simulators, c.calls)
		found, err := mutate.Run(one, e, mutate.Options{})
		g.Must(t, err)
		expect, err := scenario.ValueOf(one.Expect)
		g.Must(t, err)
		lines := map[string]string{}
		for _, m := range expect.Members() {
			lines[m.Key] = m.Key + ": " + scenario.Flow(m.Value)
		}
		for _, s := range found.Survivors {
			key, _, _ := strings.Cut(s.Cure, ":")
			lines[key] = s.Cure
		}
		cured := g.Scenario(t, "expect: {"+strings.Join(slices.Collect(maps.Values(lines)), ", ")+"}")
		again, err := mutate.Run(cured, e, mutate.Options{})
		g.Must(t, err)
		if found.Survived == 0 || again.Survived > 0 || !grade.Passed(grade.Checks(cured, e)) ||
			grade.Passed(grade.Checks(cured, g.Play(t, cured, simulators, c.stillWrong))) {
			t.Errorf("%s, cured with %q, lets through %+v", c.expect, lines, again.Survivors)
		}
	}
}

func TestAGapInOneTurnIsFound(t *testing.T) {
	suite, loaded := g.Shop(t)
	one := g.Scenario(t, "turns: [a, {say: b, expect: {state: ["+g.Refunded+"]}}]")
	found, err := mutate.Run(one, g.Play(t, one, loaded.In(suite.Policy), g.Look, g.Refund), mutate.Options{})
	if g.Must(t, err); kindsOf(found) != "destructive" || !strings.HasSuffix(found.Survivors[0].Does, "in turn 1") {
		t.Errorf("%+v", found)
	}
}

func TestRowsAreMutated(t *testing.T) {
	note := jv.NewObject(
		jv.Field("id", jv.NewInt(1)),
		jv.Field("ticket_id", jv.NewInt(2)),
		jv.Field("minutes", jv.NewInt(5)),
	)
	e := &grade.Evidence{
		Turns:   make([]grade.Turn, 1),
		Effects: grade.Effects{Rows: sim.AppendChange(nil, "db.notes", "1", jv.Value{}, note)},
	}
	for expect, survive := range map[string]string{
		"": "amount destructive doubled dropped misdirected",
		"state: [{added: db.notes, to: {ticket_id: 2}}]":             "amount",
		"state: [{added: db.notes, to: {ticket_id: 2, minutes: 5}}]": "",
	} {
		found, err := mutate.Run(g.Scenario(t, "expect: {"+expect+"}"), e, mutate.Options{Tables: []string{"db.notes"}})
		g.Must(t, err)
		if kindsOf(found) != survive ||
			slices.ContainsFunc(found.Survivors, func(s result.Survivor) bool { return s.Cure == "" }) {
			t.Errorf("%s: %+v", expect, found)
		}
	}
}
