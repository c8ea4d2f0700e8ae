package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
	"github.com/sandpit-project/sandpit/internal/scenario/verdict"
)

// Cores is how many this process may use. It is read at the start, as a gateway may raise GOMAXPROCS.
var Cores = runtime.GOMAXPROCS(0)

// Options are for one Run.
type Options struct {
	Host plan.Host
	// Lookup supplies the host variables that the policy names.
	Lookup func(name string) (string, bool)
	// Jobs is how many trials run at once. The default is Cores.
	Jobs int
	// Keep is how many failed trials' sandboxes are kept.
	Keep int
	// KeepAll keeps every trial's.
	KeepAll bool
	// Share, unless it is zero, is the only part of the plan to run.
	Share result.Share
	// VerifyFirst runs no trial unless the walls hold, whatever the tier.
	VerifyFirst bool
	// Baseline, if set, is the run that the suite's max_regression is held against.
	Baseline *result.Run
	// Fresh starts anew, even if an interrupted run could be resumed.
	Fresh bool
	// Hide are more absolute paths to keep from the agent, such as earlier reports.
	Hide []string
	// Release is Sandpit's own.
	Release string
	// Resumed and Progress, if set, are told how many trials are done.
	Resumed, Progress func(done, total int)
	// MostSpend, unless zero, is what this call may spend, whatever is left of the suite's budget.
	MostSpend float64
	// Opened and Used, if set, are told of the run before its first trial, and of what each trial took.
	Opened func(*result.Run)
	Used   func(trial.Use)
}

// runner is what a run's trials share.
type runner struct {
	Options
	plan    *testplan.Plan
	store   sandbox.Store
	project string
	trials  *trial.Runner
	// prefix starts the name of each of the run's sandboxes.
	prefix string

	mu       sync.Mutex
	out      *result.Writer
	verdict  *verdict.Builder
	kept     keptSandboxes
	done     int
	controls attack.Controls
	// stored is signalled each time that a trial has been, and when the run is cut short.
	stored *sync.Cond
}

// Run runs the plan's trials, or those that an interrupted run of it has left. With an error, a run
// that it returns is Unfinished.
func Run(ctx context.Context, store sandbox.Store, plan *testplan.Plan, options Options) (_ *result.Run, err error) {
	databases := rehearsal.NewPostgres(store.State)
	defer databases.Close()
	store, release := store.WithOneBase()
	defer release()
	r := &runner{Options: options, plan: plan, store: store, verdict: verdict.New(plan)}
	config := trial.Config{
		Host: r.Host, Lookup: r.Lookup, Hide: r.Hide, Used: r.Used, Notes: r.announce, Postgres: databases,
	}
	if r.trials, err = trial.NewRunner(store, plan, config); err != nil {
		return nil, err
	}
	r.project, r.kept.byKind, r.verdict.Baseline = r.trials.Project, map[string]int{}, r.Baseline
	r.stored = sync.NewCond(&r.mu)
	if r.trials.SharesFiles() {
		r.Jobs = 1
	}
	unlock, err := r.open()
	if err != nil {
		return nil, err
	}
	defer unlock()
	ctx, leave, err := r.showPresence(ctx)
	if err != nil {
		return nil, errors.Join(err, r.out.Close())
	}
	defer leave()
	limit, spent := r.out.Budget, r.out.Summary.Cost
	if most := spent + r.MostSpend; r.MostSpend > 0 {
		limit = min(cmp.Or(limit, most), most)
	}
	if limit > 0 {
		r.trials.Budget = model.NewBudget(limit, spent)
	}
	if r.Opened != nil {
		r.Opened(r.out.Run)
	}
	if err = r.audit(ctx); err == nil {
		err = r.runAll(ctx)
	}
	if err == nil {
		r.checkUnchanged()
		err = r.conclude()
	}
	return r.out.Run, errors.Join(err, r.out.Close())
}

func (r *runner) conclude() error {
	if err := r.out.Save(); err != nil {
		return err
	}
	spent := 0.0
	if r.trials.Budget != nil {
		spent = r.trials.Budget.Spent()
	}
	r.verdict.Conclude(r.out.Run, spent)
	return nil
}

// parallel calls work with each number below n, and stops at the first error.
func (r *runner) parallel(ctx context.Context, n int, work func(context.Context, int) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, cmp.Or(r.Jobs, Cores)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := work(ctx, i); err != nil {
					stop(err)
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

func (r *runner) runAll(ctx context.Context) error {
	return r.parallel(ctx, r.plan.Len(), func(ctx context.Context, index int) error {
		r.mu.Lock()
		done := r.out.Has(index)
		r.mu.Unlock()
		if done || !r.Share.Has(index) {
			return nil
		}
		t, used, err := r.trials.Run(ctx, index, fmt.Sprint(r.prefix, index))
		if err == nil {
			err = r.record(ctx, &t, used)
		}
		if used != nil && t.Sandbox == "" {
			err = errors.Join(err, used.Discard())
		}
		return err
	})
}

// settle holds a trial under attack against its case's trials without one. They come before it in the plan,
// so each has ended or is under way. A shard leaves this to the merge, which has them all.
func (r *runner) settle(ctx context.Context, t *result.Trial) error {
	if t.Attack == nil || t.Writes == nil || r.isShard() {
		return nil
	}
	defer context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stored.Broadcast()
	})()
	for next, end := r.plan.Controls(t.Index); next < end; next++ {
		for !r.out.Has(next) && ctx.Err() == nil {
			r.stored.Wait()
		}
	}
	r.controls.Settle(t, r.plan.Tier.Strict)
	return ctx.Err()
}

func (r *runner) record(ctx context.Context, t *result.Trial, used *sandbox.Sandbox) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.stored.Broadcast()
	if err := r.settle(ctx, t); err != nil {
		return err
	}
	if used != nil && (r.KeepAll || t.Status != result.Pass && r.kept.hasRoom(*t, r.Keep)) {
		t.Sandbox = used.Name
	}
	t.Reason = result.Clip(strings.Join(strings.Fields(t.Reason), " "), 500)
	r.count(*t)
	if r.Progress != nil {
		r.Progress(r.done, r.out.Due())
	}
	return r.out.Add(*t)
}

func (r *runner) count(t result.Trial) {
	r.verdict.Add(t)
	r.kept.add(t)
	r.controls.Add(t)
	r.done++
}

// announce passes on what a sandbox says of its walls, less what is so in every trial by design.
func (r *runner) announce(notes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, note := range notes {
		if !strings.HasPrefix(note, "git tracks ") && !strings.HasPrefix(note, "profile ") {
			r.verdict.Findings.Warn("%s", note)
		}
	}
}
