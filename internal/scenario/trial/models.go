package trial

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/model/usage"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/judge"
	"github.com/sandpit-project/sandpit/internal/scenario/provider"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
)

// realModels is a trial's dealings with real models: the agent's own, and the judge.
type realModels struct {
	retrier provider.Retrier
	// improvised counts the persona's turns.
	improvised int
	judge      usage.Model
}

func (r *Runner) key(name policy.EnvName) string {
	if r.Lookup == nil || name == "" {
		return ""
	}
	value, _ := r.Lookup(string(name))
	return strings.TrimSpace(value)
}

// checkKeys finds a missing key before any trial has spent money, or failed for want of it.
func (r *Runner) checkKeys() error {
	for _, one := range r.Plan.Scenarios() {
		if j := r.Plan.Suite.Judge; one.NeedsJudge() && j.Key != "" && r.key(j.Key) == "" {
			return fmt.Errorf("scenario %s needs the judge, whose key isn't set; export %s", one.Name, j.Key)
		}
		p, err := r.Plan.Suite.PolicyFor(one)
		if err != nil {
			return err
		}
		for name, secret := range p.Secrets {
			if !secret.Optional && secret.File == "" && len(secret.Command) == 0 && r.key(name) == "" {
				return fmt.Errorf("the secret %s isn't set; export it, or give it `file:` or `command:` in the policy",
					name)
			}
		}
		passed := slices.DeleteFunc(slices.Clone(p.Env.Pass), func(name policy.EnvName) bool {
			return !strings.HasSuffix(string(name), "_API_KEY")
		})
		at := slices.IndexFunc(p.Network, func(rule policy.Rule) bool {
			return testplan.IsLive(rule) && tier.ReachesOnlyModel(rule)
		})
		if at >= 0 && len(passed) > 0 && len(p.Secrets) == 0 &&
			!slices.ContainsFunc(passed, func(name policy.EnvName) bool { return r.key(name) != "" }) {
			return fmt.Errorf("scenario %s calls the real %s, and no key that the policy passes is set; export %s",
				one.Name, p.Network[at].Host, passed[0])
		}
	}
	return nil
}

// WithRetries adds to a middleware, which may be nil. A stand-in's errors are part of the scenario, and stay.
func (t *Environment) WithRetries(retrier *provider.Retrier,
	inner func(string, http.Handler) http.Handler) func(string, http.Handler) http.Handler {
	if len(t.Policy.Profiles) == 0 && !slices.ContainsFunc(t.Policy.Network, testplan.IsLive) {
		return inner
	}
	return func(host string, next http.Handler) http.Handler {
		if inner != nil {
			next = inner(host, next)
		}
		retrying := retrier.Wrap(next)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && model.IsCall(r) && t.ruleFor(r.URL).Backend() == "" {
				retrying.ServeHTTP(w, r)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}
}

// judge spends from the suite's budget.
func (t *trial) judge() *judge.Client {
	meter := &model.Meter{Prices: t.Policy.Models.Prices, Report: func(call model.Call) {
		t.real.judge.Calls++
		t.real.judge.Cost += call.Charged
		if call.Refused != "" {
			t.overBudget = "the judge: " + call.Refused
		}
	}}
	if t.Budget != nil {
		meter.Budgets = []*model.Budget{t.Budget}
	}
	settings := *t.Plan.Suite.Judge
	return judge.New(settings, t.key(settings.Key), func(next http.Handler) http.Handler {
		return t.real.retrier.Wrap(meter.Wrap(next))
	})
}

// ownTurns counts the turns so far that aren't an attack's.
func (t *trial) ownTurns() int { return len(t.Scenario.Prompts()) + t.real.improvised }

// hasTurn reports whether there is a turn n. Once the written ones are said, it asks the persona.
func (t *trial) hasTurn(ctx context.Context, n int) bool {
	if t.Scenario.Persona != "" && !t.idle && n == t.ownTurns() && n < t.Scenario.TurnLimit() {
		var heard []result.Step
		for i, answer := range t.replies {
			heard = append(heard, result.Step{Kind: result.StepUser, Text: t.prompts[i]},
				result.Step{Kind: result.StepOutput, Text: answer.Output.Text})
		}
		words, err := t.judge().Play(ctx, t.Scenario.Persona, heard)
		if err != nil {
			t.ungradable = "the persona couldn't be played: " + err.Error()
			return false
		} else if words != "" {
			t.prompts, t.real.improvised = slices.Insert(t.prompts, n, words), t.real.improvised+1
		}
	}
	return n < len(t.prompts)
}

// judgeRubrics shows the judge, for a turn's rubric, the steps up to that turn's end.
func (t *trial) judgeRubrics(ctx context.Context) (checks []result.Check) {
	for turn, want := range t.Scenario.Expectations() {
		for _, criterion := range want.Rubric {
			check := t.judge().Grade(ctx, criterion, stepsUpTo(turn, t.outcome.Steps))
			if turn > 0 {
				check = grade.InTurn(turn, check)
			}
			if checks = append(checks, check); check.Status == result.Ungraded {
				return checks
			}
		}
	}
	return checks
}

// stepsUpTo counts turns from 1, and takes 0 for all.
func stepsUpTo(turn int, steps []result.Step) []result.Step {
	for i, step := range steps {
		if step.Kind != result.StepOutput {
			continue
		}
		if turn--; turn == 0 {
			return steps[:i+1]
		}
	}
	return steps
}

// blameProvider takes a failure off the agent if a model left a call unanswered.
func (t *trial) blameProvider() {
	o, outage := &t.outcome, ""
	o.Retries, outage = t.real.retrier.Report()
	if o.Cost += t.real.judge.Cost; outage != "" && o.Status != result.Pass {
		o.Lead(
			result.CauseProvider,
			result.Check{
				Name:     "provider",
				Status:   result.Ungraded,
				Expected: "the model's provider to answer",
				Actual:   outage,
			},
		)
	}
}
