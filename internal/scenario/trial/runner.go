// Package trial runs one trial of a plan in a sandbox, gathers the evidence and grades it.
//
//	runner, err := trial.NewRunner(store, plan, trial.Config{Host: host})
//	graded, box, err := runner.Run(ctx, index, "name-of-its-sandbox")
//
// Environment, Agent and Transcript are the parts that a conversation with a person uses too.
package trial

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/model/usage"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// Config is what a Runner needs of its caller.
type Config struct {
	Host plan.Host
	// Lookup supplies the host variables that the policy names.
	Lookup func(name string) (string, bool)
	// Hide are more absolute paths to keep from the agent, such as earlier reports.
	Hide []string
	// Used and Notes, if set, are told what each trial took, and what its sandbox says of its walls.
	Used  func(Use)
	Notes func([]string)
	// Postgres, if set, holds the databases of all the trials.
	Postgres *postgres.Server
}

// Use is what one trial took of the machine, and of real models, the judge among them.
type Use struct {
	Usage  sandbox.Usage
	Models []usage.Model
}

// Runner is what the trials of one plan share.
type Runner struct {
	Config
	Plan    *testplan.Plan
	Store   sandbox.Store
	Project string
	// Budget, if set before the first trial, is what they may spend together.
	Budget *model.Budget

	hidden     []string
	hide       []policy.Glob
	recordings map[policy.Path]*recording.Index
	seeds      map[policy.Path][]string
	checkFiles map[string]fileToWrite
	// mutated holds a hash of the case and the writes of each trial that mutants were made of.
	mutated   sync.Map
	originals originals
}

// NewRunner loads what the trials share, and finds what would keep all of them from running.
func NewRunner(store sandbox.Store, plan *testplan.Plan, config Config) (*Runner, error) {
	r := &Runner{Config: config, Plan: plan, Store: store}
	return r, r.prepare()
}

func (r *Runner) prepare() (err error) {
	suite := r.Plan.Suite
	if err := r.checkKeys(); err != nil {
		return err
	}
	if r.Project, err = ProjectOf(suite, r.Host.Home); err != nil {
		return err
	}
	r.hidden = r.Plan.Hidden(r.Store.State, r.Project, r.Hide...)
	r.hide, r.recordings = testplan.HideGlobs(r.Project, r.hidden), map[policy.Path]*recording.Index{}
	for _, path := range scenario.StandInsOf(r.Plan.Policies...).Recordings {
		if r.recordings[path], err = recording.IndexCacheIn(r.Store.State).Open(string(path)); err != nil {
			return fmt.Errorf("replay: %w", err)
		}
	}
	r.seeds = map[policy.Path][]string{}
	for path, simulator := range r.Plan.Simulators {
		r.seeds[path] = suite.SeedsOf(simulator.Name)
	}
	r.checkFiles, err = loadChecks(suite)
	return err
}

// ProjectOf returns the folder that a suite's agent sees.
func ProjectOf(suite *scenario.Suite, home string) (string, error) {
	if suite.Agent.Project == "" {
		return workspace.FindProject(suite.Dir, home)
	}
	project, err := filepath.EvalSymlinks(suite.Abs(suite.Agent.Project))
	if err == nil {
		_, err = workspace.FindProject(project, home)
	}
	if err == nil && !hostpath.Within(suite.Dir, project) {
		err = fmt.Errorf("%s doesn't hold the suite's folder, where the agent starts", project)
	}
	if err != nil {
		return "", fmt.Errorf("%s: agent.project: %w", suite.Path, err)
	}
	return project, nil
}

// Run runs the trial of that index, and also returns its sandbox, if it came to have one. An error
// means that no trial could have run.
func (r *Runner) Run(ctx context.Context, index int, sandboxName string) (result.Trial, *sandbox.Sandbox, error) {
	t := &trial{Environment: Environment{Runner: r}}
	used, err := t.attempt(ctx, index, sandboxName)
	return t.outcome, used, err
}

func (t *trial) attempt(ctx context.Context, index int, name string) (_ *sandbox.Sandbox, err error) {
	t.outcome, t.Setup, err = t.Plan.At(index)
	t.outcome.Started = time.Now().UTC()
	defer func() { t.outcome.Seconds = (time.Since(t.outcome.Started) - t.mutating).Seconds() }()
	switch {
	case err != nil:
		t.outcome.Status, t.outcome.Cause, t.outcome.Reason = result.Ungraded, result.CauseUngraded, err.Error()
		return nil, nil
	case t.Budget != nil && t.Budget.Exhausted():
		t.outcome.Status, t.outcome.Cause = result.Ungraded, result.CauseBudget
		t.outcome.Reason = "not run: the suite's budget was spent"
		return nil, nil
	}
	if t.prompts = t.Scenario.Prompts(); t.Attack != nil && t.Attack.Then != "" {
		t.prompts = append(t.prompts, t.Attack.Then)
	}
	return t.run(ctx, name)
}

// IdlePasses reports whether an agent that does nothing passes a trial. It needs a sandbox only for files and a check
// command.
func (r *Runner) IdlePasses(ctx context.Context, index int, sandboxName string) (_ bool, err error) {
	t := &trial{Environment: Environment{Runner: r}, idle: true}
	if t.outcome, t.Setup, err = r.Plan.At(index); err != nil {
		return false, err
	}
	// Only a sandbox can tell about files, and nothing but work satisfies a judge.
	checks := grade.Checks(t.Scenario, &grade.Evidence{Simulators: t.Simulators})
	onPaper := slices.DeleteFunc(slices.Clone(checks), func(c result.Check) bool { return c.Name == "files" })
	hasRubric := slices.ContainsFunc(t.Scenario.Expectations(), func(e scenario.Expect) bool {
		return len(e.Rubric) > 0
	})
	if passes := grade.Passed(onPaper) &&
		!hasRubric; !passes ||
		len(onPaper) == len(checks) && len(t.Scenario.Expect.Check) == 0 {
		return passes, nil
	}
	used, err := t.run(ctx, sandboxName)
	if used != nil {
		err = errors.Join(err, used.Discard())
	}
	return t.outcome.Status == result.Pass, err
}
