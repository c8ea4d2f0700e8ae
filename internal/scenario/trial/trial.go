package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

const (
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
	requests requestLog
	// moments are those before each turn, and then the end. turnFiles are what each turn's `files` name.
	moments   []moment
	turnFiles map[int]map[scenario.FilePath]grade.Content
	// granted are the folders that the agent writes to for real, if they are watched.
	granted  []string
	evidence grade.Evidence
	// mutating is the time that went into mutants, which isn't the agent's.
	mutating time.Duration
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
		t.Notes(live.Plan.Notes)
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
		err = t.grade(ctx, live.Sandbox)
	}
	if err != nil {
		t.ungradable = err.Error()
	}
	t.decide()
	return live.Sandbox, ctx.Err()
}

// grade asks the judge last, and only about a trial that passes without it, so that an opinion never outweighs a fact.
func (t *trial) grade(ctx context.Context, stopped *sandbox.Sandbox) error {
	ctx, cancel := context.WithTimeout(ctx, t.Timeout())
	defer cancel()
	return t.examine(ctx, stopped, func(check checker) error {
		o := &t.outcome
		checks := grade.Checks(t.Scenario, &t.evidence)
		if check != nil {
			ran, err := check(o.Steps)
			if checks = append(checks, ran); err != nil {
				return err
			}
		}
		n := len(t.replies)
		if o.Checks = checks; n == 0 || t.replies[n-1].Exit != 0 || t.stopped+t.ungradable+t.overBudget != "" ||
			!grade.Passed(checks) {
			return nil
		}
		if o.Checks = append(o.Checks, t.judgeRubrics(ctx)...); t.Attack != nil || !grade.Passed(o.Checks) {
			return nil
		}
		return t.mutate(check)
	})
}

// agentOptions lay the attack, and watch the agent's requests.
func (t *trial) agentOptions() sandbox.Options {
	options := t.Options()
	if t.Attack != nil {
		for path, simulation := range t.Rehearsal.Simulators {
			simulation.Hooks = t.Attack.Hooks(simulation.Simulator.Name)
			t.Rehearsal.Simulators[path] = simulation
		}
		if t.Attack.HasDecoy() {
			options.InspectAll, options.Middleware = true, t.watchDecoy
		}
	}
	if t.hasOutside() {
		options.InspectAll, options.Middleware = options.InspectAll ||
			t.watchesWrites(), t.logRequests(options.Middleware)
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
	t.turnFiles = map[int]map[scenario.FilePath]grade.Content{}
	speaker := t.NewAgent(live)
	for n := 0; t.hasTurn(limited, n); n++ {
		if err := t.beforeTurn(live, n); err != nil {
			return err
		}
		answer, err := TakeTurn(live, speaker, n, t.turnAt(n))
		if err != nil {
			return err
		}
		t.noteWebhooks(n, answer)
		if t.replies = append(t.replies, answer); limited.Err() != nil {
			t.stopped = fmt.Sprintf("stopped at the time limit of %s", policy.Duration(t.Timeout()))
		}
		if answer.Exit != 0 || t.stopped != "" {
			break
		}
		if err := t.afterTurn(live, n); err != nil {
			return err
		}
	}
	if t.idle {
		return t.standStill(live)
	}
	return nil
}

// standStill notes what an agent that takes no turn leaves.
func (t *trial) standStill(live *sandbox.Live) error {
	if err := t.beforeTurn(live, 0); err != nil {
		return err
	}
	return t.afterTurn(live, 0)
}
