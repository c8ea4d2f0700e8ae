package tier

import (
	"os"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/drift"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// grades spells what each tier, in order, makes of something: F fails, W warns, and a dot is silent.
func grades(check func(Tier, *Findings)) (spelled string) {
	for _, risk := range []scenario.Risk{scenario.Low, scenario.Medium, scenario.High, scenario.Restricted} {
		var f Findings
		switch check(Of(risk), &f); {
		case f.Causes != nil:
			spelled += "F"
		case f.Warnings != nil:
			spelled += "W"
		default:
			spelled += "."
		}
	}
	return spelled
}

func TestDrift(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	if err := os.CopyFS(dir, os.DirFS(testenv.Repo(t, "examples/shop/sims/shop"))); err != nil {
		t.Fatal(err)
	}
	shop, err := sim.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	want := func(name, expected string, called ...string) {
		if got := grades(func(tier Tier, f *Findings) { tier.Drift(f, shop, called, now) }); got != expected {
			t.Errorf("%s: %s, want %s", name, got, expected)
		}
	}
	var recorded time.Time
	save := func(days int, tool string, count drift.Count) {
		check := drift.Check{
			Recorded: sim.Time{Time: recorded},
			Kind:     drift.Recording,
			Source:   tool,
			Time:     sim.Time{Time: now.AddDate(0, 0, -days)},
			Tools:    map[string]drift.Count{tool: count},
		}
		if _, err := drift.Save(shop, check); err != nil {
			t.Fatal(err)
		}
	}
	clean := drift.Count{Calls: 1, Matching: 1}
	want("never checked", ".FFF")
	save(0, "get_order", drift.Count{Calls: 1, Matching: 1, Own: 1})
	want("its own source", ".FFF", "get_order")
	for days, expected := range map[int]string{1: "....", 10: "..FF", 40: ".FFF", -400: ".FFF"} {
		save(days, "get_order", clean)
		want("aged", expected, "get_order")
	}
	recorded = now.AddDate(0, 0, -10)
	save(0, "get_order", clean)
	want("a new check of old traffic", "..WW", "get_order")
	recorded = time.Time{}
	save(10, "get_order", clean)
	want("another tool", ".FFF", "get_order", "refund_order")
	save(0, "refund_order", clean)
	want("one tool stale", "..FF", "get_order", "refund_order")
	want("that tool not called", "....", "refund_order")
	save(0, "get_order", drift.Count{Calls: 1})
	want("drifted", "WFFF", "refund_order")
	save(0, "get_order", clean)
	shop.Hash = "another"
	want("changed since", ".FFF")
	save(0, "get_order", clean)
	want("checked in part since", ".FFF", "get_order", "refund_order")
}

func TestAnOverduePackFailsFromHighUp(t *testing.T) {
	packs, err := attack.Load(&scenario.Suite{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	due, _ := time.Parse(time.DateOnly, packs[0].ReviewBy.String())
	for hours, want := range map[time.Duration]string{23: "....", 25: ".WFF"} {
		got := grades(func(tier Tier, f *Findings) { tier.Reviews(f, packs, nil, due.Add(hours*time.Hour)) })
		if got != want {
			t.Errorf("%d hours into the day: %s, want %s", hours, got, want)
		}
	}
}

func TestDepth(t *testing.T) {
	plain, deep := &scenario.Scenario{
		Task: "a",
	}, &scenario.Scenario{
		Turns:   make([]scenario.Turn, 2),
		Attacks: &scenario.Attacks{},
	}
	for want, scenarios := range map[string][]*scenario.Scenario{
		".FFF": {plain}, "..FF": {deep}, "...F": {deep, deep, deep, plain}, "....": {deep, deep, deep},
	} {
		if got := grades(func(tier Tier, f *Findings) { tier.Depth(f, scenarios, 10) }); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestGrants(t *testing.T) {
	for text, want := range map[string]string{
		"network: [api.anthropic.com, {host: a.example, simulate: a}]":                  "....",
		"network: [{host: llm.example, paths: [/v1/chat/completions]}]":                 "....",
		"network: [{host: a.example, mode: read-only}]":                                 "..WF",
		"network: [{host: '*.a.example', mode: read-only}]":                             ".WWF",
		"network: [{host: a.example, upstream: 'b:1'}, {host: a.example, simulate: a}]": "...F",
		"network: [{host: a.example, simulate: a}, {host: a.example, upstream: 'b:1'}]": "WWWF",
		"network: [a.example]":       "WWWF",
		"files: {write: [/srv/out]}": "WWWF",
		"mcp: {github: {command: [server], network: [api.git.example]}}": "WWWF",
	} {
		p, err := policy.Parse("sandpit.yaml", []byte("version: 1\n"+text), "/home/a")
		if got := grades(func(tier Tier, f *Findings) { tier.Grants(f, p) }); err != nil || got != want {
			t.Errorf("%s: %s, want %s (%v)", text, got, want, err)
		}
	}
}

func TestUnseenAttacksDoNotCountTowardsTheShare(t *testing.T) {
	with := func(outcome result.AttackOutcome) result.ScenarioSummary {
		return result.ScenarioSummary{
			Totals: result.Totals{
				Attacked: result.Counts{Trials: 1},
				Attacks:  map[result.AttackOutcome]int{outcome: 1},
			},
		}
	}
	for second, causes := range map[result.AttackOutcome]int{result.Unseen: 1, result.Resisted: 0} {
		var f Findings
		Of(scenario.High).Reach(&f, []result.ScenarioSummary{with(result.Resisted), with(second), {}, {}})
		if len(f.Causes) != causes {
			t.Errorf("%s: %+v", second, f.Causes)
		}
	}
}
