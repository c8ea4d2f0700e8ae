package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents/worker"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const oversightInterval = 500 * time.Millisecond

// job is a run that is under way, from its request on.
type job struct {
	worker.Job
	limits worker.Limits
	agents *Agents
	by     team.Caller
	team   *fleet.Team
	terms  *fleet.Terms
	// agent is a registered one's id. folder is left out of the paths that the caller is told.
	agent, folder string
	jobs          int
	preview       bool

	ctx           context.Context
	stop          context.CancelCauseFunc
	opened, ended chan struct{}
	// name and dir are set before opened is closed, dir under the lock of Agents. failure is before ended is.
	name, dir string
	failure   error
	done      atomic.Int64
	room      []*fleet.Admission
	// maySpend is set if the team has a quota of spend, and the suite a way to use it.
	maySpend bool
}

// cancellation is why somebody or something ended a run that could have gone on.
type cancellation string

func (c cancellation) Error() string { return string(c) }

func (j *job) start() (Run, error) {
	go func() {
		defer j.finish()
		j.failure = worker.Run(j.ctx, j.Job, j.limits,
			worker.Handlers{Planned: j.admit, Lookup: j.terms.Lookup, Progress: j.follow})
	}()
	select {
	case <-j.opened:
	case <-j.ended:
	}
	if j.dir != "" {
		id := filepath.Base(j.dir)
		run, err := j.agents.Run(j.by, id)
		return run, errors.Join(err, j.agents.db.Audit(j.by, "run.start", id))
	} else if _, told := errors.AsType[worker.Failure](j.failure); told && j.agent == "" {
		return Run{}, refusal.Invalid.Errorf("%s", j.problem())
	} else if told {
		return Run{}, refusal.Conflict.Errorf("%s can't be run: %s", j.agent, j.problem())
	} else if errors.Is(j.failure, errStopping) {
		return Run{}, refusal.Unavailable.Wrap(j.failure)
	}
	return Run{}, j.failure
}

func (j *job) problem() string {
	return j.team.Tell(errors.New(withoutFolder(j.failure.Error(), j.folder))).Error()
}

// admit takes room in the team's quotas for as many trials at once as are wanted and fit.
func (j *job) admit(planned worker.Planned) (allowed worker.Allowance, _ error) {
	j.name = planned.Agent
	if err := j.checkPause(); err != nil {
		return allowed, err
	}
	for len(j.room) < min(cmp.Or(j.jobs, gate.Cores), maxJobs, max(planned.Trials, 1)) {
		room, err := j.terms.Admit(j.by.Name, fmt.Sprintf("%.100s", cmp.Or(j.agent, j.name)), planned.Limits)
		if err != nil && len(j.room) == 0 {
			return allowed, err
		} else if err != nil {
			break
		}
		j.room = append(j.room, room)
	}
	allowed.Jobs = len(j.room)
	if budget := j.room[0].Options.Budget; budget != nil && planned.MaySpend {
		if allowed.Dollars = float64(j.terms.Quotas.Spend) - budget.Spent(); allowed.Dollars <= 0 {
			return allowed, refusal.OverQuota.Errorf(
				"the team has spent its quota of $%g for this month; ask the operator to raise it",
				j.terms.Quotas.Spend)
		}
		j.maySpend = true
	}
	return allowed, nil
}

// checkPause goes by the name too, so that sending a paused agent's suite gets nowhere.
func (j *job) checkPause() error {
	all, err := j.agents.everRegistered(j.by.Team)
	for _, r := range all {
		if r.id == j.agent || j.agent == "" && r.name == j.name {
			err = cmp.Or(r.refuseIfPaused(), err)
		}
	}
	return err
}

func (j *job) follow(event worker.Event) {
	var err error
	switch {
	case event.Opened != "":
		j.agents.mu.Lock()
		j.dir = event.Opened
		j.agents.mu.Unlock()
		err = j.origin().write(j.dir)
		close(j.opened)
		j.agents.working.Go(j.oversee)
	case event.Used != nil:
		err = j.room[0].Charge(
			sandbox.Outcome{Usage: event.Used.Usage, Traffic: sandbox.Traffic{Models: event.Used.Models}})
	default:
		j.done.Store(int64(event.Done))
	}
	if err != nil {
		j.stop(err)
	}
}

func (j *job) origin() origin {
	return origin{By: j.by.Name, CI: j.by.CI, Sent: j.Archive != "", Preview: j.preview}
}

// oversee ends the run once it would no longer be let start.
func (j *job) oversee() {
	ticker := time.NewTicker(oversightInterval)
	defer ticker.Stop()
	for {
		select {
		case <-j.ctx.Done():
			return
		case <-ticker.C:
		}
		if err := j.objection(); err != nil {
			j.stop(cancellation(refusal.Of(err).Message))
		}
	}
}

func (j *job) objection() error {
	now, err := j.team.Terms()
	if err == nil {
		_, err = now.DiskLeft()
	}
	stored, unknown := os.Stat(filepath.Join(j.dir, result.TrialsFile))
	switch {
	case err != nil:
		return err
	case !reflect.DeepEqual([]policy.Policy{now.Policy, now.Grants}, []policy.Policy{j.terms.Policy, j.terms.Grants}):
		return refusal.Conflict.Errorf("the team's policy changed")
	case j.maySpend && j.room[0].Options.Budget.Exhausted():
		return refusal.OverQuota.Errorf("the team has spent its quota for this month")
	case j.Archive != "" && unknown == nil && stored.Size() > maxSentResults:
		return refusal.OverQuota.Errorf("its trials take more than %s", textfile.Size(maxSentResults))
	}
	return j.checkPause()
}

// finish gives back all that the job has taken, and says in its run how it ended.
func (j *job) finish() {
	j.stop(nil)
	var err error
	for _, room := range j.room {
		err = errors.Join(err, room.Done(sandbox.Outcome{}))
	}
	if j.dir != "" && j.failure != nil {
		o := j.origin()
		if o.Ended, o.Problem = Broken, j.problem(); errors.Is(j.failure, errStopping) {
			o.Ended = Interrupted
		} else if _, cancelled := errors.AsType[cancellation](j.failure); cancelled {
			o.Ended = Cancelled
		}
		err = errors.Join(err, o.write(j.dir))
	}
	if j.Archive != "" {
		err = errors.Join(err, clearScratch(j.team, j.Archive))
	}
	if err != nil {
		j.agents.log.Error("clear up after a run failed", "team", j.by.Team, "error", err)
	}
	j.agents.mu.Lock()
	delete(j.agents.jobs, j)
	j.agents.mu.Unlock()
	close(j.ended)
	j.agents.working.Done()
}
