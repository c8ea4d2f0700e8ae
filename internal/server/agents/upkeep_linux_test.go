package agents

import (
	"encoding/csv"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/drift"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

func TestUpkeep(t *testing.T) {
	s := newSite(t)
	s.add(files{
		"suite.yaml":         "version: 1\nagent: {name: support, command: [cat], risk: high}",
		"scenarios/old.yaml": saying("a") + "owner: refunds\nreview_by: 2020-01-01",
	})
	is := func(want Health) Upkeep {
		t.Helper()
		u := must(s.Upkeep(reviewer))
		if len(u.Simulators) != 1 || u.Simulators[0].Health != want || u.Simulators[0].Owner != "checkout" {
			t.Fatalf("want %s, got %+v", want, u)
		}
		return u
	}
	if due := is(Unchecked).Scenarios; len(due) != 1 || due[0].Owner != "refunds" || !due[0].Overdue {
		t.Errorf("got %+v", due)
	}
	shop := must(sim.Load(filepath.Join(s.dir, "shop")))
	for _, c := range []struct {
		want           Health
		matching, days int
	}{{Drifted, 3, 0}, {Matching, 4, 0}, {Stale, 4, 8}} {
		tools := map[string]drift.Count{shop.ToolNames()[0]: {Calls: 4, Matching: c.matching}}
		at := sim.Time{Time: time.Now().AddDate(0, 0, -c.days)}
		must(drift.Save(shop, drift.Check{Kind: drift.Recording, Source: "a", Tools: tools, Time: at}))
		is(c.want)
	}
	s.write(files{"shop/sim.yaml": suiteWith(nil)["shop/sim.yaml"] + "description: new"})

	s.refused(errOf(s.ReportProblem(outsider, SimulatorRef{Name: "shop"}, "wrong")), refusal.NotFound,
		"has a simulator")
	s.refused(errOf(s.ReportProblem(reviewer, SimulatorRef{Name: "shop"}, " ")), refusal.Invalid, "say what")
	s.refused(errOf(s.ReportProblem(reviewer, SimulatorRef{Name: "shop"}, strings.Repeat("a", MaxProblemText+1))),
		refusal.Invalid, "under 4000")
	problem := must(s.ReportProblem(reviewer, SimulatorRef{Name: "shop"}, "Refunds are too quick."))
	if problem.Owner != "checkout" || is(Edited).Simulators[0].OpenProblems != 1 ||
		len(must(s.Problems(outsider))) > 0 {
		t.Errorf("got %+v", problem)
	}
	s.refused(s.ResolveProblem(outsider, problem.ID, ""), refusal.NotFound, "no open problem")
	s.refused(s.ResolveProblem(reviewer, problem.ID, ""), refusal.Forbidden, "role developer")
	s.ok(s.ResolveProblem(dev, problem.ID, "Added a delay."))
	if list := must(s.Problems(reviewer)); len(list) != 1 || list[0].ResolvedBy != "dev" || list[0].Resolved.IsZero() ||
		is(Edited).Simulators[0].OpenProblems != 0 {
		t.Errorf("got %+v", list)
	}
}

func TestTheAuditsCSVHoldsNoFormula(t *testing.T) {
	s := newSite(t)
	s.add(files{"suite.yaml": "version: 1\nagent: {name: '=1+1', owner: \"\\t@a, \\\"b\\\"\", command: [cat]}"})
	s.ok(s.Pause(reviewer, "1-1", "one;=2\n-3"))
	var text strings.Builder
	s.ok(must(s.Audit(reviewer)).CSV(&text))
	rows := must(csv.NewReader(strings.NewReader(text.String())).ReadAll())
	for column, want := range map[string]string{"agent": "'=1+1", "owner": ` '@a, "b"`, "pause_reason": "one;'=2 -3",
		"stage": "simulated", "paused_by": "reviewer"} {
		if got := rows[1][slices.Index(rows[0], column)]; got != want {
			t.Errorf("%s: got %q", column, got)
		}
	}
}

func TestAFullGridRowGivesUpPassesFirst(t *testing.T) {
	var row GridRow
	for index := range maxGridCols + 5 {
		row.add(result.Trial{Index: index, Status: result.Pass})
	}
	row.add(result.Trial{Index: 999, Status: result.Fail})
	if len(row.Plain) != maxGridCols || row.More != 6 || row.Plain[0].Index != 0 ||
		row.Plain[maxGridCols-1].Index != 999 {
		t.Errorf("got %+v", row)
	}
}
