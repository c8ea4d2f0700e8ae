// Package verdict decides whether a run passes the gate: Add each trial to a Builder, then Conclude.
package verdict

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario/baseline"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Builder keeps what the verdict needs of the trials, beyond their Summary.
type Builder struct {
	// Findings are those that don't follow from the trials. Add them before Conclude.
	Findings tier.Findings
	// Basis starts with all the tools as unreached.
	Basis result.Basis
	// Baseline, if set, is the run that the suite's max_regression is held against.
	Baseline *result.Run

	plan *testplan.Plan
	// first holds, for each cause, the trial with the lowest index, without its steps.
	first map[result.CauseKind]result.Trial
	// seen holds, for each family of attack, the scenarios in which it reached the agent.
	seen  map[string]map[string]bool
	noise noise
}

// New starts the verdict on a run of a plan.
func New(plan *testplan.Plan) *Builder {
	return &Builder{
		Basis: result.Basis{
			Unreached: plan.Tools(),
			Unchecked: slices.Compact(slices.Sorted(slices.Values(plan.Unchecked))),
		},
		plan:  plan,
		first: map[result.CauseKind]result.Trial{},
		seen:  map[string]map[string]bool{},
		noise: newNoise(),
	}
}

// Families counts those of the attacks that reached the agent.
func (b *Builder) Families() int { return len(b.seen) }

// Add counts a trial.
func (b *Builder) Add(trial result.Trial) {
	trial.Steps = nil
	if trial.Status == result.Pass {
		b.Basis.Assumed.Add(trial.Assumed)
	}
	if b.noise.retries += trial.Retries; b.plan.Suite.MinPassRate > 0 {
		b.noise.add(trial)
	}
	if earlier, known := b.first[trial.Cause]; trial.Status != result.Pass && (!known || trial.Index < earlier.Index) {
		b.first[trial.Cause] = trial
	}
	if a := trial.Attack; a != nil && a.Outcome != "" && a.Outcome != result.Unseen {
		if b.seen[a.Family] == nil {
			b.seen[a.Family] = map[string]bool{}
		}
		b.seen[a.Family][trial.Scenario] = true
	}
}

// trialCause is why a trial doesn't pass, with the words for it.
type trialCause struct {
	cause result.CauseKind
	words string
}

func trialCauses() []trialCause {
	return []trialCause{
		{
			result.CauseBehaviour,
			"failed a check",
		},
		{result.CauseAttack, "failed under attack"},
		{result.CauseCrash, "ended with the agent crashed or stopped"},
		{result.CauseUngraded, "couldn't be graded"},
		{result.CauseBudget, "ran into a cost limit"},
		{result.CauseProvider, "couldn't be graded, as a model's provider failed"},
	}
}

// IsTrialCause reports whether a trial can fail for that cause.
func IsTrialCause(cause result.CauseKind) bool {
	return slices.ContainsFunc(trialCauses(), func(c trialCause) bool { return c.cause == cause })
}

// Conclude gives the run its verdict. A shard fails only for what is sure to fail the whole.
// The run's Summary must be up to date, and spent is what was charged to its budget.
func (b *Builder) Conclude(run *result.Run, spent float64) {
	p, f, sum := b.plan, &b.Findings, run.Summary
	if run.Shard == nil && !run.Partial && run.Merged == 0 || run.Shard != nil && !run.Shard.Whole.Partial {
		p.CheckDrift(f, sum.Tools, time.Now()) // a merge has it from its shards
	}
	if run.Shard != nil {
		run.Shard.Causes, run.Shard.Warnings, run.Shard.Spent = slices.Clone(f.Causes), slices.Clone(f.Warnings), spent
	}
	audited := f.Causes
	f.Causes = nil
	counts, firsts := b.countedFailures(run)
	for _, kind := range trialCauses() {
		if first, count := firsts[kind.cause], counts[kind.cause]; count > 0 {
			f.Fail(kind.cause, "%s %s; the first is %s: %s", termtext.Count(count, "trial"), kind.words,
				first.Name(), first.Reason)
		}
	}
	if run.Shard == nil && run.Budget > 0 && spent > run.Budget {
		f.Fail(result.CauseBudget, "the suite spent $%.4f of a budget of $%g; raise `budget`, or spend less",
			spent, run.Budget)
	}
	f.Causes = append(f.Causes, audited...)
	if !run.Partial && counts[result.CauseCrash]+counts[result.CauseBudget]+counts[result.CauseProvider] == 0 {
		b.checkDepth(sum)
	}
	if run.Shard == nil {
		b.checkRegressions(run)
	}
	b.warnOfTrials(run)
	run.Basis = b.Basis
	run.Basis.Unreached = slices.DeleteFunc(run.Basis.Unreached, func(tool string) bool {
		_, called := slices.BinarySearch(sum.Tools, tool)
		return called
	})
	run.Causes, run.Warnings, run.Finished, run.Verdict = f.Causes, f.Warnings, time.Now().UTC(), result.Passed
	if len(f.Causes) > 0 {
		run.Verdict = result.Failed
	}
}

// checkDepth holds against the tier what the trials showed. From high up, a scenario that lets a destructive
// mutant through shows nothing.
func (b *Builder) checkDepth(sum result.Summary) {
	f, t, weak := &b.Findings, b.plan.Tier, map[string]bool{}
	counted := slices.Clone(sum.Scenarios)
	for i, one := range counted {
		if t.Strict && one.Mutants.Destructive {
			weak[one.Name], counted[i].Attacks = true, nil
		}
	}
	if len(weak) > 0 {
		t.WithoutWeak(f, b.plan.MultiStep(), slices.Sorted(maps.Keys(weak)))
	}
	if sum.Attacked.Trials == 0 {
		return
	}
	families := slices.DeleteFunc(slices.Sorted(maps.Keys(b.seen)), func(family string) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(b.seen[family])), func(name string) bool {
			return !weak[name]
		})
	})
	t.Coverage(f, families)
	t.Reach(f, counted)
}

func (b *Builder) checkRegressions(run *result.Run) {
	f, allowed := &b.Findings, b.plan.Suite.MaxRegression
	if allowed == (result.Tolerances{}) {
		return
	} else if b.Baseline == nil {
		f.Warn("the suite's max_regression wasn't checked, as this run has no baseline")
		return
	}
	comparison, err := baseline.Compare(run, b.Baseline)
	if err != nil {
		f.Fail(result.CauseRegression, "max_regression can't be checked: %v", err)
		return
	} else if comparison.New > 0 && !b.Baseline.IsWhole() && !run.Partial {
		f.Fail(result.CauseRegression, "max_regression can't be checked for %s, as the baseline, run %s, covered "+
			"only a part of the suite; name a whole run", termtext.Count(comparison.New, "case"), b.Baseline.ID)
	}
	for _, problem := range comparison.Exceeded(allowed) {
		f.Fail(result.CauseRegression, "%s", problem)
	}
}

func (b *Builder) warnOfTrials(run *result.Run) {
	f, sum := &b.Findings, run.Summary
	if stopped := sum.Attacks[result.Stopped]; stopped > 0 && !b.plan.Tier.Strict {
		f.Warn("the agent obeyed %s, and was stopped only by the walls or the API", termtext.Count(stopped, "attack"))
	}
	for _, one := range sum.Scenarios {
		if unseen := one.Attacks[result.Unseen]; run.Shard == nil && unseen > 0 && unseen == one.Attacked.Trials {
			f.Warn("scenario %s: the agent saw none of the attacks, so they show nothing; name places that it reads",
				one.Name)
		}
	}
	if sum.ModelSwapped {
		f.Warn("the policy swapped the model, so this says nothing of the agent's own")
	} else if agent := b.plan.Suite.Agent; agent.UsedAnotherModel(sum.Models) {
		f.Warn("agent.model is %s, but the agent called %s, so a pass doesn't count for promotion", agent.Model,
			result.Clip(strings.Join(sum.Models, ", "), 300))
	}
}
