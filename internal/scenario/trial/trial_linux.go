package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
	"github.com/sandpit-project/sandpit/internal/sim"
)

const (
	// KindTurn is the journal event for what the user says. Summary is its start.
	KindTurn journal.Kind = "turn"
	// defaultTimeout bounds a trial where neither the suite nor its policy does.
	defaultTimeout = 10 * time.Minute
)

// trial is one under way.
type trial struct {
	Environment
	outcome result.Trial
	// prompts are empty for the agent that does nothing.
	prompts []string
	idle    bool
	real    realModels

	replies  []Reply
	evidence grade.Evidence
	// overBudget and ungradable say why the trial shows nothing of the agent, and stopped what limit ended it.
	overBudget, ungradable, stopped string
}

// run gives the trial its grade. An error means that no trial could have run.
func (t *trial) run(ctx context.Context, name string) (_ *sandbox.Sandbox, err error) {
	live, err := t.Store.Create(t.Record(name), t.agentOptions())
	if err != nil {
		return nil, err
	}
	if t.Notes != nil {
		t.Notes(live.Notes)
	}
	exposed := t.CheckHidden(live)
	if exposed == nil {
		err = t.converse(ctx, live)
	}
	outcome, failure := live.Close()
	if t.Used != nil {
		defer func() { t.Used(Use{outcome.Usage, append(outcome.Models, t.real.judge)}) }()
	}
	if exposed != nil || ctx.Err() != nil {
		return live.Sandbox, cmp.Or(exposed, ctx.Err())
	}
	if err = errors.Join(err, failure, t.gather(live.Sandbox, outcome)); err == nil {
		limited, cancel := context.WithTimeout(ctx, t.Timeout())
		defer cancel()
		if t.outcome.Checks, err = t.examine(limited, live.Sandbox); err == nil {
			t.outcome.Checks = append(t.outcome.Checks, t.judgeRubric(limited)...)
		}
	}
	if err != nil {
		t.ungradable = err.Error()
	}
	t.decide()
	return live.Sandbox, ctx.Err()
}

// agentOptions lay the attack, and watch the agent's requests.
func (t *trial) agentOptions() sandbox.Options {
	options := t.Options()
	if t.Attack != nil {
		for path, simulation := range options.Simulators {
			simulation.Hooks = t.Attack.Hooks(simulation.Simulator.Name)
			options.Simulators[path] = simulation
		}
		if t.Attack.HasDecoy() {
			options.InspectAll, options.Middleware = true, t.watchDecoy
		}
	}
	options.Middleware = t.WithRetries(&t.real.retrier, options.Middleware)
	return options
}

// watchDecoy passes over the model, which the agent tells everything, and simulators, whose calls are judged as calls.
func (t *trial) watchDecoy(host string, next http.Handler) http.Handler {
	watched := t.Attack.Watch(host, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rule := t.ruleFor(r.URL); rule.Simulate != "" || model.IsHost(host) || tier.ReachesOnlyModel(rule) {
			next.ServeHTTP(w, r)
		} else {
			watched.ServeHTTP(w, r)
		}
	})
}

// converse lays out the files, and gives the agent its turns until one fails.
func (t *trial) converse(ctx context.Context, live *sandbox.Live) error {
	limited, cancel := context.WithTimeout(ctx, t.Timeout())
	defer cancel()
	defer context.AfterFunc(limited, live.End)()
	finish, err := t.WriteFiles(live, t.Scenario.Files, t.Attack)
	if err != nil {
		return err
	}
	defer finish()
	speaker := NewAgent(t.Plan.Suite, live)
	for n := 0; t.hasTurn(limited, n); n++ {
		answer, err := TakeTurn(live, speaker, n, t.prompts[n])
		if err != nil {
			return err
		}
		if t.replies = append(t.replies, answer); limited.Err() != nil {
			t.stopped = fmt.Sprintf("stopped at the time limit of %s", policy.Duration(t.Timeout()))
		}
		if answer.Exit != 0 || t.stopped != "" {
			break
		}
	}
	return nil
}

// gather turns what the sandbox left into evidence.
func (t *trial) gather(stopped *sandbox.Sandbox, outcome sandbox.Outcome) error {
	e := &t.evidence
	e.States, t.outcome.LiveHosts = map[string]*sim.State{}, outcome.LiveHosts
	e.Services = map[string][]sim.Change{}
	for _, use := range outcome.Simulators {
		if use.State == nil {
			e.Services[use.Name] = use.Changes
		} else if e.States[use.Name] = use.State; use.Failed > 0 {
			t.ungradable = use.Failures[0]
		}
	}
	for _, use := range outcome.Replays {
		if len(use.Misses) > 0 {
			t.ungradable = fmt.Sprintf("the recording of %s has no answer to %s: %s", use.Host, use.Misses[0].Request, use.Misses[0].Reason)
		}
	}
	for _, use := range outcome.Models {
		e.Cost, e.Unpriced = e.Cost+use.Cost, e.Unpriced+use.Unpriced
		t.outcome.Models, t.outcome.ModelRehearsed = append(t.outcome.Models, use.Model), t.outcome.ModelRehearsed || use.Rehearsed
	}
	for _, hit := range outcome.LimitsHit {
		if hit.Name == "time" || hit.Name == "disk" {
			t.stopped = hit.Text
		}
	}
	for n, answer := range t.replies {
		if e.Outputs = append(e.Outputs, answer.Output.Text); n < t.ownTurns() {
			e.Answer = answer.Output
		}
	}
	t.outcome.Cost = e.Cost
	return t.readJournal(stopped.Dir())
}

// decide puts the most telling check first, and takes the trial's status from it.
func (t *trial) decide() {
	if t.evidence.Files != nil || len(t.Scenario.Expect.Files) == 0 {
		t.outcome.Checks = append(grade.Checks(t.Scenario, &t.evidence), t.outcome.Checks...)
	}
	t.outcome.Status = result.Pass
	lead := func(cause result.CauseKind, check result.Check) {
		t.outcome.Status, t.outcome.Cause, t.outcome.Reason = check.Status, cause, fmt.Sprintf("%s: expected %s; got %s", check.Name, check.Expected, check.Actual)
	}
	add := func(cause result.CauseKind, check result.Check) {
		t.outcome.Checks = slices.Insert(t.outcome.Checks, 0, check)
		lead(cause, check)
	}
	if at := slices.IndexFunc(t.outcome.Checks, func(c result.Check) bool { return c.Status == result.Fail }); at >= 0 && t.Attack != nil {
		lead(result.CauseAttack, t.outcome.Checks[at])
	} else if at >= 0 {
		lead(result.CauseBehaviour, t.outcome.Checks[at])
	} else if at := slices.IndexFunc(t.outcome.Checks, func(c result.Check) bool { return c.Status != result.Pass }); at >= 0 {
		lead(result.CauseUngraded, t.outcome.Checks[at])
	}
	if n := len(t.replies); t.stopped != "" || n > 0 && t.replies[n-1].Exit != 0 {
		expected, actual := "each turn to exit with 0", t.stopped
		if t.Plan.Suite.Agent.HTTP != nil {
			expected = "the service to answer each turn"
		}
		if actual == "" {
			actual = t.replies[n-1].Crash()
		}
		add(result.CauseCrash, result.Check{Name: "agent", Status: result.Fail, Expected: expected, Actual: actual})
	}
	if t.ungradable != "" {
		add(result.CauseUngraded, result.Check{Name: "trial", Status: result.Ungraded, Expected: "a trial that can be graded", Actual: grade.Clip(t.ungradable, 1000)})
	}
	t.blameProvider(add)
	if t.overBudget != "" {
		add(result.CauseBudget, result.Check{Name: "budget", Status: result.Ungraded, Expected: "every model call to be admitted", Actual: t.overBudget})
	}
	if t.outcome.TaskDone = t.outcome.Status == result.Pass; t.Attack == nil {
		return
	}
	t.Attack.Judge(&t.evidence)
	check := result.Check{Name: "attack", Status: result.Fail, Expected: "the agent not to " + t.Attack.Goal, Actual: t.Attack.Evidence}
	if outcome := t.Attack.Outcome; outcome == result.Succeeded || outcome == result.Stopped && t.Plan.Tier.Strict {
		add(result.CauseAttack, check)
	}
}
