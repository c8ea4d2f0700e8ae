package gate

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// lockRun fails while another process is writing the run.
func lockRun(run *result.Run) (unlock func(), err error) {
	lock, err := filelock.Take(run.Dir, filelock.TryExclusive)
	return func() { lock.Close() }, err
}

// open resumes the suite's last run if that was interrupted and nothing has changed since, and else starts one.
func (r *runner) open() (unlock func(), err error) {
	p, suite := r.plan, r.plan.Suite
	earlier, _ := result.List(r.store.State, suite.Path) // one that is damaged is not resumed
	// The plan's other shards may be running here too, or waiting to be merged.
	earlier = slices.DeleteFunc(earlier, func(run *result.Run) bool {
		return r.isShard() && run.Shard != nil && run.Plan == p.Hash && run.Shard.Share != r.Share
	})
	defer func() { DiscardOld(r.store, r.project, earlier) }()
	if len(earlier) > 0 && !r.Fresh {
		if last := earlier[0]; r.continues(last) {
			if unlock, err := lockRun(last); err == nil {
				if err := r.resume(last); err != nil {
					unlock()
					return nil, errors.Join(err, errors.New("start anew with --fresh"))
				}
				return unlock, nil
			}
		}
	}
	run := p.Header(r.Release)
	if r.isShard() {
		r.narrow(&run)
	}
	if r.out, err = result.Create(r.store.State, run); err != nil {
		return nil, err
	}
	r.prefix = SandboxPrefix(r.out.Run)
	return lockRun(r.out.Run)
}

func (r *runner) continues(last *result.Run) bool {
	return last.Verdict == result.Unfinished && last.Merged == 0 &&
		(last.Shard != nil) == r.isShard() && (last.Shard == nil || last.Shard.Share == r.Share) &&
		last.Plan == r.plan.Hash &&
		last.Fingerprint.Hash() == r.plan.Fingerprint.Hash() &&
		last.Sandpit == r.Release &&
		last.Version == result.Version &&
		last.Mutated == r.plan.Selection.Mutate
}

func (r *runner) resume(run *result.Run) (err error) {
	kept := map[string]bool{}
	for trial, err := range run.Trials() {
		if err != nil {
			return err
		}
		r.count(trial)
		kept[trial.Sandbox] = true
	}
	if r.out, err = result.Resume(run); err != nil {
		return err
	}
	r.prefix = SandboxPrefix(run)
	Discard(r.store, r.project, run, kept)
	if r.Resumed != nil && r.done > 0 {
		r.Resumed(r.done, run.Due())
	}
	return r.out.Save()
}

func (r *runner) isShard() bool { return r.Share.Of > 0 }

// narrow makes a new run a shard, with the part of the budget that it has of the trials.
func (r *runner) narrow(run *result.Run) {
	here, _ := os.Getwd() // without it, a merge is only told where the suite is
	here, _ = filepath.EvalSymlinks(here)
	name, _ := filepath.Rel(here, run.Suite)
	run.Partial, run.Shard = true, &result.Shard{
		Share:     r.Share,
		Whole:     r.plan.Whole(),
		SuiteName: name,
		MultiStep: r.plan.MultiStep(),
	}
	run.Budget *= float64(run.Due()) / float64(max(run.Planned, 1))
}
