package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/scenario/verdict"
)

// Limits on what a merge remembers of the shards.
const (
	maxFindings = 2000
	maxFamilies = 10_000
	maxName     = 1024
)

// Options are for one Merge.
type Options struct {
	Host plan.Host
	// Baseline, if set, is the run that the suite's max_regression is held against.
	Baseline *result.Run
	// Progress, if set, is told how many trials are merged.
	Progress func(done, total int)
}

// merger stores the shards' trials as one run, and concludes as if it had run them.
type merger struct {
	Options
	all     *Set
	plan    *testplan.Plan
	store   sandbox.Store
	project string
	out     *result.Writer
	verdict *verdict.Builder
	// prefix starts the name of each journal that is received.
	prefix string

	controls  attack.Controls
	done      int
	finished  time.Time
	spent     float64
	scenarios map[string]bool
}

// Merge stores the run that one machine would have made of the plan. It holds one trial in memory at
// a time, and with an error leaves nothing behind.
func (all *Set) Merge(ctx context.Context, plan *testplan.Plan, options Options) (_ *result.Run, err error) {
	if err := all.fit(plan); err != nil {
		return nil, err
	}
	m := &merger{Options: options, all: all, plan: plan, store: all.store, verdict: verdict.New(plan)}
	if m.project, err = trial.ProjectOf(plan.Suite, options.Host.Home); err != nil {
		m.project = plan.Suite.Dir // it only says where the journals are listed
	}
	earlier, _ := result.List(m.store.State, plan.Suite.Path)
	run := plan.Header(all.first.Sandpit)
	run.Packs, run.Merged, run.Started = all.first.Packs, len(all.sources), all.started
	if m.out, err = result.Create(m.store.State, run); err != nil {
		return nil, err
	}
	m.out.Version, m.verdict.Baseline, m.verdict.Basis = all.first.Version, options.Baseline, all.first.Basis
	m.prefix, m.scenarios = gate.SandboxPrefix(m.out.Run), map[string]bool{}
	if err := errors.Join(m.join(ctx), m.out.Close()); err != nil {
		gate.Discard(m.store, m.project, m.out.Run, nil)
		return nil, errors.Join(err, os.RemoveAll(m.out.Dir))
	}
	gate.DiscardOld(m.store, m.project,
		slices.DeleteFunc(earlier, func(run *result.Run) bool { return run.Shard != nil }))
	return m.out.Run, nil
}

// readControls goes through the shards once beforehand, as a trial under attack may come before its case's others.
func (m *merger) readControls(ctx context.Context, source string) error {
	in, err := openReader(m.store, source)
	if err != nil {
		return err
	}
	defer in.source.Close()
	if err := in.journals(func(string, []byte, io.Reader) error { return nil }); err != nil {
		return err
	}
	return in.trials(func(trial result.Trial) error {
		m.controls.Add(trial)
		return ctx.Err()
	})
}

func (m *merger) join(ctx context.Context) error {
	for _, source := range m.all.sources {
		if !m.all.attacked {
			break
		}
		if err := m.readControls(ctx, source); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", source, err))
		}
	}
	for i, source := range m.all.sources {
		if err := m.take(ctx, i+1, source); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", source, err))
		}
	}
	if m.plan.Len() == 0 && len(m.verdict.Findings.Causes) == 0 {
		return errors.New("the shards hold no trial")
	}
	if err := m.out.Save(); err != nil {
		return err
	}
	m.verdict.Conclude(m.out.Run, m.spent)
	// With the shards' own times, merging old ones again doesn't outrank a later failure.
	if m.finished.Before(m.out.Finished) {
		m.out.Finished = m.finished
	}
	return nil
}

func (m *merger) take(ctx context.Context, number int, source string) error {
	in, err := openReader(m.store, source)
	if err != nil {
		return err
	}
	defer in.source.Close()
	run := &in.run
	if run.Shard.Number != number || mismatch(run, &m.all.first) != "" {
		return errors.New("it changed during the merge")
	}
	if err := m.takeFindings(run); err != nil {
		return err
	}
	received := map[string]bool{}
	err = in.journals(func(key string, head []byte, lines io.Reader) error {
		if index, err := strconv.Atoi(key); key == verifyKey {
			key += "-" + strconv.Itoa(number)
			m.out.Verified = append(m.out.Verified, m.prefix+key)
		} else if err != nil || key != strconv.Itoa(index) || !m.belongs(index, run) {
			return errors.New("it is of no trial of this shard")
		}
		received[key] = true
		return cmp.Or(ctx.Err(),
			m.store.ReceiveJournal(m.prefix+key, m.project, "shard "+run.Shard.String(), head, lines))
	})
	if err != nil {
		return err
	}
	count, passed := 0, 0
	err = in.trials(func(trial result.Trial) error {
		if problem := m.vet(trial, run); problem != "" {
			return fmt.Errorf("trial %d %s", trial.Index, problem)
		}
		key := strconv.Itoa(trial.Index)
		if trial.Sandbox, trial.JournalOnly = "", received[key]; received[key] {
			trial.Sandbox = m.prefix + key
		}
		if count++; trial.Status == result.Pass {
			passed++
		}
		m.controls.Settle(&trial, m.plan.Tier.Strict)
		m.verdict.Add(trial)
		if m.done++; m.Progress != nil {
			m.Progress(m.done, m.plan.Len())
		}
		return cmp.Or(ctx.Err(), m.out.Add(trial))
	})
	if told := run.Summary.Plain.Passed + run.Summary.Attacked.Passed; err == nil && count != run.Due() {
		return fmt.Errorf("it holds %d of its %d trials; run shard %s again", count, run.Due(), run.Shard)
	} else if err == nil && passed != told {
		return fmt.Errorf("%d of its trials passed, and its summary says %d; run shard %s again", passed,
			told, run.Shard)
	}
	return err
}

func (m *merger) takeFindings(run *result.Run) error {
	f := &m.verdict.Findings
	if len(run.Shard.Causes)+len(f.Causes) > maxFindings {
		return fmt.Errorf("it gives more than %d causes of failure", maxFindings)
	}
	for _, cause := range run.Shard.Causes {
		f.Fail(cause.Kind, "%.4000s", cause.Text)
	}
	for _, warning := range run.Shard.Warnings {
		if len(f.Warnings) < maxFindings {
			f.Warn("%.4000s", warning)
		}
	}
	if m.spent += run.Shard.Spent; run.Finished.After(m.finished) {
		m.finished = run.Finished
	}
	return nil
}

func (m *merger) belongs(index int, run *result.Run) bool {
	return 0 <= index && index < run.Planned && run.Shard.Has(index)
}

// vet says what is wrong with a trial, or "". A grade that the verdict doesn't know would not count against it.
func (m *merger) vet(trial result.Trial, run *result.Run) string {
	known := verdict.IsTrialCause(trial.Cause)
	outcomes := []result.AttackOutcome{"", result.Unseen, result.Resisted, result.Stopped, result.Succeeded}
	m.scenarios[trial.Scenario] = true
	switch a := trial.Attack; {
	case !m.belongs(trial.Index, run):
		return "doesn't belong to shard " + run.Shard.String()
	case m.out.Has(trial.Index):
		return "is there twice"
	case trial.Status == result.Pass && (trial.Cause != "" || a != nil && a.Outcome == result.Succeeded),
		trial.Status != result.Pass && (!known || trial.Status != result.Fail && trial.Status != result.Ungraded),
		a != nil && !slices.Contains(outcomes, a.Outcome):
		return "has a grade that no trial can have"
	case trial.Cost < 0 || trial.Seconds < 0 || trial.Retries < 0:
		return "has a cost, a time or a count below zero"
	case len(trial.Scenario) > maxName || len(m.scenarios) > scenario.MaxScenarios ||
		a != nil && (len(a.Family) > maxName || m.verdict.Families() > maxFamilies):
		return "brings more or longer names than a suite can have"
	case !m.plan.Holds(trial):
		return "isn't the one that the plan has in that place"
	}
	return ""
}
