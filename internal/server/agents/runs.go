package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/scenario/gate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Source is where a run came from.
type Source string

// The sources of runs.
const (
	OnThisMachine Source = "server" // of a registered suite, or the local team's `sandpit test`
	Sent          Source = "sent"   // of a suite in a caller's archive
	Uploaded      Source = "uploaded"
)

// State is how far a run has come. Only a Finished one has a verdict.
type State string

// Starting the suite again resumes a run in any of the last three states.
const (
	Running     State = "running"
	Finished    State = "finished"
	Cancelled   State = "cancelled"
	Interrupted State = "interrupted" // by the end of the server, or of the command that ran it
	Broken      State = "broken"
)

// Run is a run of a suite, with where it came from. Its texts may be an agent's or a caller's.
type Run struct {
	*result.Run
	// Suite is the file's name without its folder, and hides that of result.Run.
	Suite  string `json:"suite"`
	Source Source `json:"source"`
	// By is the person who started or uploaded it or, with CI, the job.
	By    string `json:"by,omitempty"`
	CI    bool   `json:"ci,omitempty"`
	State State  `json:"state"`
	// Problem says why it was Cancelled or is Broken.
	Problem string `json:"problem,omitempty"`
	// Done counts its trials so far, of Planned.
	Done int `json:"done"`
	// Counts is set if it bears on a sign-off of its agent as that is now, for good or ill. NotCounted says why not.
	Counts     bool   `json:"counts"`
	NotCounted string `json:"not_counted,omitempty"`
	// trusted is set if it counts as far as its origin goes.
	trusted bool
}

const (
	originFile = "origin.json"
	// uploadPrefix and the agent's name stand for the suite of an uploaded run, which is on another machine.
	uploadPrefix = "uploaded:"
)

// origin is what the server adds to a run's folder.
type origin struct {
	Version int    `json:"version"`
	By      string `json:"by"`
	CI      bool   `json:"ci,omitempty"`
	Sent    bool   `json:"sent,omitempty"`
	// Preview marks the trial of a newly saved test.
	Preview bool   `json:"preview,omitempty"`
	Ended   State  `json:"ended,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Digest names an upload's bytes.
	Digest string `json:"digest,omitempty"`
}

func readOrigin(dir string) (o origin, _ error) {
	text, err := os.ReadFile(filepath.Join(dir, originFile))
	if errors.Is(err, fs.ErrNotExist) {
		return o, nil
	} else if err != nil {
		return o, err
	}
	err = json.Unmarshal(text, &o)
	return o, err
}

func (o origin) write(dir string) error {
	o.Version = 1
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, originFile), text, 0o600)
}

// view takes the run's job from before it was read, or one that has just ended would pass for interrupted.
func view(stored *result.Run, job *job) (Run, error) {
	o, err := readOrigin(stored.Dir)
	run := Run{Run: stored, Source: OnThisMachine, By: o.By, CI: o.CI, State: Finished,
		Done: stored.Summary.Plain.Trials + stored.Summary.Attacked.Trials}
	if o.Sent {
		run.Source = Sent
	} else if strings.HasPrefix(stored.Suite, uploadPrefix) {
		run.Source = Uploaded
	}
	run.setObjection(o.distrust(run.Source))
	run.trusted = run.Counts
	if run.Source != Uploaded {
		run.Suite = filepath.Base(stored.Suite)
		for i := range run.Causes {
			run.Causes[i].Text = withoutFolder(run.Causes[i].Text, filepath.Dir(stored.Suite))
		}
		for i := range run.Warnings {
			run.Warnings[i] = withoutFolder(run.Warnings[i], filepath.Dir(stored.Suite))
		}
	}
	if job != nil {
		run.State, run.Done = Running, max(run.Done, int(job.done.Load()))
	} else if stored.Verdict == result.Unfinished {
		run.State, run.Problem = cmp.Or(o.Ended, Interrupted), o.Problem
	}
	return run, err
}

func (a *Agents) openRun(dir string) (Run, error) {
	job := a.jobAt(dir)
	done, inTerminal := gate.Progress(dir)
	stored, err := result.Open(dir)
	if err != nil {
		return Run{}, err
	}
	run, err := view(stored, job)
	if inTerminal && stored.Verdict == result.Unfinished {
		run.State, run.Problem, run.Done = Running, "", max(run.Done, done)
	}
	return run, err
}

func noRun(id string) error { return refusal.NotFound.Errorf("the team has no run %.60q", id) }

// Run returns one run.
func (a *Agents) Run(by team.Caller, id string) (Run, error) {
	run, err := a.findRun(by, id)
	if err != nil {
		return run, err
	}
	label, err := a.labeller(by.Team)
	label(&run)
	return run, err
}

// findRun leaves open whether the run counts for its agent, which takes reading the agent's files.
func (a *Agents) findRun(by team.Caller, id string) (Run, error) {
	if err := by.Need(team.Reviewer); err != nil {
		return Run{}, err
	} else if result.TimeOf(id).IsZero() {
		return Run{}, noRun(id)
	}
	dirs := result.Dirs(a.stateOf(by.Team), "")
	at := slices.IndexFunc(dirs, func(dir string) bool { return filepath.Base(dir) == id })
	if at < 0 {
		return Run{}, noRun(id)
	}
	run, err := a.openRun(dirs[at])
	if errors.Is(err, result.ErrNotFound) {
		return Run{}, noRun(id)
	}
	return run, err
}
