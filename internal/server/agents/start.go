package agents

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/server/agents/worker"
	"github.com/sandpit-project/sandpit/internal/server/archive"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Limits on runs, and on suites that callers send.
const (
	// MaxRunning is how many runs a team has under way at once.
	MaxRunning   = 2
	MaxSuiteSize = 256 << 20

	maxJobs, keptSandboxes         = 16, 10
	maxSentFiles, maxSentTrials    = 50_000, 20_000
	maxSentMemory, maxSentResults  = 1 << 30, 1 << 30
	maxSentLoading, maxSentRunning = 30 * time.Second, 2 * time.Hour
)

// Request narrows or deepens a run, as the flags of `sandpit test` do. The zero value is the whole gate.
type Request struct {
	Trials    int      `json:"trials,omitempty"`
	Only      []string `json:"only,omitempty"`
	NoAttacks bool     `json:"no_attacks,omitempty"`
	// Jobs is how many trials run at once, as far as the team's quotas have room.
	Jobs int `json:"jobs,omitempty"`
	// Fresh starts anew, even if an unfinished run could be resumed.
	Fresh bool `json:"fresh,omitempty"`
}

func (a *Agents) newJob(by team.Caller, role team.Role, request Request) (*job, error) {
	t, terms, err := a.termsOf(by, role)
	switch {
	case err != nil:
		return nil, err
	case request.Trials < 0 || request.Trials > scenario.MaxRepeats:
		return nil, refusal.Invalid.Errorf("trials: give a number from 1 to %d", scenario.MaxRepeats)
	case request.Jobs < 0 || request.Jobs > maxJobs:
		return nil, refusal.Invalid.Errorf("jobs: give a number from 1 to %d", maxJobs)
	case len(request.Only) == 0:
		request.Only = nil // an empty list would choose no scenario
	}
	j := &job{agents: a, by: by, team: t, terms: terms, jobs: request.Jobs, opened: make(chan struct{}),
		ended: make(chan struct{})}
	j.Job = worker.Job{
		State: t.Store.State, Host: t.Host, Release: a.release, Fresh: request.Fresh,
		Selection: testplan.Selection{Only: request.Only, NoAttacks: request.NoAttacks, Repeats: request.Trials},
	}
	j.Bounds, err = boundsOf(t, terms)
	return j, err
}

// boundsOf is nil for the local team.
func boundsOf(t *fleet.Team, terms *fleet.Terms) (*worker.Bounds, error) {
	if t.IsLocal() {
		return nil, nil
	}
	ceiling, err := terms.Ceiling()
	return &worker.Bounds{Ceiling: ceiling, Memory: terms.WithQuotas(ceiling).Limits.Memory, Disk: terms.Quotas.Disk,
		Processes: terms.MostProcesses()}, err
}

// Start begins a run of an agent's suite, or resumes its unfinished one. It returns once the run exists.
func (a *Agents) Start(by team.Caller, id string, request Request) (Run, error) {
	j, err := a.newJob(by, team.Developer, request)
	if err != nil {
		return Run{}, err
	}
	return a.startRegistered(j, id)
}

// Preview runs one newly saved scenario once, which any reviewer may. No sign-off rests on that run.
func (a *Agents) Preview(by team.Caller, id, scenario string) (Run, error) {
	j, err := a.newJob(by, team.Reviewer, Request{Only: []string{scenario}, Trials: 1, Fresh: true})
	if err != nil {
		return Run{}, err
	}
	j.preview = !j.team.IsLocal() // `sandpit promote` reads the local team's runs, and the pages must agree with it
	return a.startRegistered(j, id)
}

// CancelPreview ends the run of a test that is being taken back, if that is still under way.
func (a *Agents) CancelPreview(by team.Caller, id string) {
	if run, err := a.findRun(by, id); err == nil {
		if j := a.jobAt(run.Dir); j != nil {
			j.stop(cancellation("its test was taken back by " + by.Name))
			<-j.ended
		}
	}
}

func (a *Agents) startRegistered(j *job, id string) (Run, error) {
	r, err := a.find(j.by, id)
	if err = cmp.Or(err, r.refuseIfPaused()); err != nil {
		return Run{}, err
	}
	j.Suite, j.Keep, j.agent, j.folder = r.suite, keptSandboxes, r.id, filepath.Dir(r.suite)
	if err := a.enlist(j); err != nil {
		return Run{}, err
	}
	if dirs := a.runDirs(j.by.Team, r.suite); len(dirs) > 0 && !j.team.IsLocal() {
		worker.AwaitOrphan(dirs[0])
	}
	return j.start()
}

// Send begins a run of the suite at a path in an archive, or for "" at its top. The files go when the run ends.
func (a *Agents) Send(by team.Caller, packed io.Reader, suite string, request Request) (Run, error) {
	j, err := a.newJob(by, team.Developer, request)
	if err != nil {
		return Run{}, err
	} else if j.team.IsLocal() {
		return Run{}, refusal.Invalid.Errorf("run a suite of your own with `sandpit test SUITE`; it then shows here")
	}
	room, err := j.terms.DiskLeft()
	if err != nil {
		return Run{}, err
	}
	if err := a.enlist(j); err != nil {
		return Run{}, err
	}
	if j.Archive, err = newScratch(j.team); err == nil {
		err = archive.Unpack(packed, j.Archive, archive.Limits{Bytes: min(room, MaxSuiteSize), Entries: maxSentFiles})
	}
	if err != nil {
		j.finish()
		return Run{}, err
	}
	j.Suite, j.MaxTrials, j.folder = suite, maxSentTrials, j.Archive
	j.limits = worker.Limits{Memory: maxSentMemory, Loading: maxSentLoading, Time: maxSentRunning}
	return j.start()
}

// enlist gives a job its place among those under way, until it finishes.
func (a *Agents) enlist(j *job) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	running := 0
	for other := range a.jobs {
		if other.by.Team != j.by.Team {
			continue
		}
		if running++; j.agent != "" && other.agent == j.agent {
			return refusal.Conflict.Errorf("a run of %s is under way; wait for it, or cancel it", j.agent)
		}
	}
	if a.open.Err() != nil {
		return refusal.Unavailable.Errorf("the server is stopping; try again shortly")
	} else if running >= MaxRunning {
		return refusal.OverQuota.Errorf("the team has %d runs under way, which is the most; wait for one, or cancel it",
			running)
	}
	j.ctx, j.stop = context.WithCancelCause(a.open)
	a.jobs[j] = true
	a.working.Add(1)
	return nil
}

func (a *Agents) jobAt(dir string) *job {
	a.mu.Lock()
	defer a.mu.Unlock()
	for j := range a.jobs {
		if j.dir == dir {
			return j
		}
	}
	return nil
}

// Cancel ends a run that is under way, and keeps the trials that it has done.
func (a *Agents) Cancel(by team.Caller, id string) (Run, error) {
	if err := by.Need(team.Developer); err != nil {
		return Run{}, err
	}
	run, err := a.Run(by, id)
	if err != nil {
		return Run{}, err
	}
	reason := "cancelled by " + by.Name
	if j := a.jobAt(run.Dir); j != nil {
		j.stop(cancellation(reason))
		<-j.ended
	} else if run.State != Running {
		return Run{}, refusal.Conflict.Errorf("run %s isn't under way here; it is %s", id, run.State)
	} else if err := cancelInTerminal(run.Dir, reason); err != nil {
		return Run{}, err
	}
	run, err = a.Run(by, id)
	return run, errors.Join(err, a.db.Audit(by, "run.cancel", id))
}

// cancelInTerminal ends a run of `sandpit test`, which is no job of the server's.
func cancelInTerminal(dir, reason string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if err := gate.Cancel(ctx, dir, reason); ctx.Err() != nil {
		return refusal.TooSlow.Errorf("the test was asked to stop, and hasn't yet; look at its terminal")
	} else if err != nil {
		return err
	}
	return origin{Ended: Cancelled, Problem: reason}.write(dir)
}

// Wait returns a run once it is no longer under way, or as it is when ctx ends.
func (a *Agents) Wait(ctx context.Context, by team.Caller, id string) (Run, error) {
	run, err := a.Run(by, id)
	if err != nil || run.State != Running {
		return run, err
	}
	if j := a.jobAt(run.Dir); j != nil {
		select {
		case <-j.ended:
		case <-ctx.Done():
		}
	}
	return a.Run(by, id)
}
