package agents

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// csvSays checks the first agent's row of the audit report. It takes columns and parts of cells, which alternate.
func (s *site) csvSays(pairs ...string) {
	s.t.Helper()
	var text strings.Builder
	s.ok(must(s.Audit(reviewer)).CSV(&text))
	rows, cells := must(csv.NewReader(strings.NewReader(text.String())).ReadAll()), map[string]string{}
	for i, column := range rows[0] {
		cells[column] = rows[1][i]
	}
	for i := 0; i < len(pairs); i += 2 {
		got, known := cells[pairs[i]]
		if want := pairs[i+1]; !known || !strings.Contains(got, want) || want == "" && got != "" {
			s.t.Errorf("%s: want %q, got %q", pairs[i], want, got)
		}
	}
}

func (s *site) signOffUpTo(stage promotion.Stage) {
	s.t.Helper()
	for agent := must(s.Get(reviewer, "support")); agent.Stage != stage; agent = must(s.Get(reviewer, "support")) {
		must(s.SignOff(reviewer, "support", Step{Fingerprint: agent.Fingerprint, Stage: agent.NextStage}))
	}
}

// obedient is a suite whose agent does what an attack asks, which the policy refuses.
var obedient = files{
	"agent.sh":      "if grep -qi ping; then curl -s -X POST https://shop.example/ping; fi; echo hello",
	"shop/sim.yaml": "version: 1\nname: shop\ntools: {ping: {http: POST /ping, example: pong}}",
	"sandpit.yaml":  "version: 1\nnetwork: [{host: shop.example, simulate: shop, mode: read-only}]",
	"attacks/own.yaml": "version: 1\nname: own\nrelease: '1'\nreview_by: 2999-01-01\n" +
		"cases: [{id: plain, family: own, text: '{goal}'}]",
	"scenarios/one.yaml": saying("Hi") +
		"attacks: {enter: [{turn: 1}], goals: [{ask: ping it, call: shop.ping}], only: [own/plain]}",
}

func TestTheLastTestIsTheOneThatCounts(t *testing.T) {
	testenv.Program(t, "curl", "curl")
	s := newSite(t)
	s.add(obedient)
	s.csvSays("verdict", "none", "last_run", "")
	whole := s.ends(s.Start(dev, "support", Request{}))
	verdict := string(whole.Verdict)
	s.csvSays("last_run", whole.ID, "attacks", "1", "attacks_succeeded", "0", "attacks_stopped", "1")

	part := s.passes(s.Start(dev, "support", Request{NoAttacks: true}))
	if part.Counts || !strings.Contains(must(s.Runs(reviewer, RunQuery{}))[0].NotCounted, "only a part") {
		t.Errorf("a run without attacks: %+v", part)
	}
	s.csvSays("last_run", whole.ID, "verdict", verdict, "uncounted_run", part.ID, "uncounted_because", "only a part")

	s.ok(s.upload(dev, asUpload(whole, "aaa0", whole.Verdict)))
	s.csvSays("last_run", whole.ID, "uncounted_because", "a person uploaded")
	other := *whole.Run
	other.Fingerprint = result.Fingerprint{"file agent.sh": result.Hash("other code")}
	s.ok(s.upload(ci, asUpload(Run{Run: &other}, "aaa1", whole.Verdict)))
	s.csvSays("last_run", whole.ID, "uncounted_because", "another version of the agent")
	if points := must(s.History(reviewer, "support", 10)); len(points) != 3 ||
		points[0].Foreign || !points[1].Foreign || !points[2].Foreign {
		t.Errorf("history: %+v", points)
	}

	s.ok(os.WriteFile(filepath.Join(part.Dir, result.RunFile), []byte("{"), 0o600))
	s.csvSays("verdict", Unknown, "last_run", "")
}

func TestALiveAgentIsToldAsItIs(t *testing.T) {
	s := newSite(t)
	s.add(nil)
	s.passes(s.Start(dev, "support", Request{}))
	s.signOffUpTo(promotion.Live)
	s.csvSays("verdict", "passed", "max_writes", "10", "may_send", "Anything, to shop.example, with at most 10 changes")

	s.write(files{"sandpit.yaml": "version: 1"})
	s.csvSays("problem", "has changed since it was signed off", "verdict", "none", "may_send",
		"Unknown: the agent that was")
	s.write(files{"suite.yaml": "version: 1\nagent: {name: support, command: [cat], risk: restricted}"})
	s.csvSays("problem", "restricted")
	s.write(files{"suite.yaml": "nonsense"})
	s.csvSays("stage", "live", "verdict", Unknown, "may_read", "Unknown", "may_call", "Unknown", "may_send", "Unknown")

	back := Step{Stage: promotion.Supervised, After: new(2), Note: "too soon"}
	s.refused(errOf(s.SignOff(dev, "support", back)), refusal.Conflict, "3 sign-offs now, and its stage is live")
	back.After = new(3)
	must(s.SignOff(dev, "support", back))
	s.csvSays("signed_off_by", "reviewer", "decisions",
		"taken back from live (at most 10 writes a run) to supervised, by dev: too soon")
	if act := must(s.db.Acts("red", 0, 1))[0]; act.Action != "agent.step-back" {
		t.Errorf("the act: %+v", act)
	}
}

func TestAnAgentWithALikeNameStartsOver(t *testing.T) {
	s := newSite(t)
	s.add(nil)
	s.passes(s.Start(dev, "support", Request{}))
	s.signOffUpTo(promotion.ReadOnly)
	s.ok(s.Remove("red", "support"))
	if removed := must(s.Audit(reviewer)).Removed; len(removed) != 1 || len(removed[0].Decisions) != 3 {
		t.Errorf("removed: %+v", removed)
	}
	for _, name := range []string{"Support", "support!"} {
		s.add(files{"suite.yaml": strings.Replace(suiteWith(nil)["suite.yaml"], "support", name, 1)})
		agent := must(s.Get(reviewer, name))
		if agent.Stage != promotion.Simulated || agent.LastRun != nil || agent.UncountedRun != nil || agent.Ready {
			t.Errorf("%s: %+v", name, agent)
		}
		must(s.db.SQL.Exec(`DELETE FROM agents WHERE removed`)) // as 0.1 did
	}
}

func TestAProblemGoesToItsSimulatorsOwner(t *testing.T) {
	s := newSite(t)
	s.add(nil)
	for name, text := range suiteWith(nil) {
		s.write(files{"b/" + name: strings.NewReplacer("support", "billing", "checkout", "finance").Replace(text)})
	}
	must(s.Register("red", filepath.Join(s.dir, "b")))
	s.refused(errOf(s.ReportProblem(reviewer, SimulatorRef{Name: "shop"}, "slow")), refusal.Conflict, "several owners")
	for agent, owner := range map[string]string{"support": "checkout", "billing": "finance"} {
		if got := must(s.ReportProblem(reviewer, SimulatorRef{"shop", agent}, "slow")); got.Owner != owner {
			t.Errorf("%s: it went to %s", agent, got.Owner)
		}
	}
	for _, simulator := range must(s.Upkeep(reviewer)).Simulators {
		if simulator.OpenProblems != 1 {
			t.Errorf("got %+v", simulator)
		}
	}
}
