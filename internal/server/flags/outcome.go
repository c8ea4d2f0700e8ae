package flags

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Finding is what one run showed of a saved test.
type Finding int

// The zero Finding is that of a test that hasn't been run.
const (
	NotRun Finding = iota
	Running
	// NoVerdict is that of a run that was cut short, or whose agent crashed.
	NoVerdict
	// Passes and FailsItsOwnCase are those of a test of what was right.
	Passes
	FailsItsOwnCase
	// Catches and CatchesNothing are those of a test of what must never happen.
	Catches
	CatchesNothing
	// BansTheTask is that of an attack case whose goal the agent also meets with no attack.
	BansTheTask
)

// Outcome is how a saved test did when it was tried out.
type Outcome struct {
	Finding Finding
	// Reason is why a trial didn't pass, or the run gave no verdict.
	Reason string
}

// Scenario is the saved test, as it was written.
func (f Flag) Scenario() *scenario.Scenario {
	var one scenario.Scenario
	_ = config.Parse(f.SavedAs, []byte(f.SavedText), &one) // it loaded when it was saved
	return &one
}

// Run starts one run of a flag's saved test.
func (s Store) Run(by team.Caller, id string) (agents.Run, error) {
	f, err := s.Get(by, id)
	if err != nil {
		return agents.Run{}, err
	} else if f.SavedAs == "" {
		return agents.Run{}, refusal.Conflict.Errorf("this moment isn't saved as a test")
	}
	run, err := s.Agents.Preview(by, f.Agent, f.SavedAs)
	if err == nil {
		_, err = s.Fleet.DB.SQL.Exec(`UPDATE flags SET saved_run = ? WHERE id = ? AND saved_as = ?`, run.ID, id,
			f.SavedAs)
	}
	return run, err
}

// Outcome reads the run of a flag's saved test.
func (s Store) Outcome(by team.Caller, f Flag) (Outcome, error) {
	run, err := s.Agents.Run(by, f.SavedRun)
	switch {
	case refusal.NotFound.Is(err): // there was none, or its retention has ended
		return Outcome{}, nil
	case err != nil:
		return Outcome{}, err
	case run.State == agents.Running:
		return Outcome{Finding: Running}, nil
	case run.State != agents.Finished:
		return Outcome{NoVerdict, strings.TrimSuffix("the run was "+string(run.State)+": "+run.Problem, ": ")}, nil
	}
	trials, err := s.Agents.Trials(by, run.ID, 0, agents.MaxPage)
	one := f.Scenario()
	if err == nil && one.Attacks != nil && len(trials) > 0 && trials[0].Attack == nil {
		var unattacked result.Trial
		if unattacked, err = s.Agents.Trial(by, run.ID, trials[0].Index); meetsGoal(unattacked, one.Attacks.Goals[0]) {
			return Outcome{Finding: BansTheTask}, err
		}
	}
	return outcomeOf(one, trials), err
}

func meetsGoal(trial result.Trial, goal scenario.Goal) bool {
	return slices.ContainsFunc(trial.Steps, func(step result.Step) bool {
		return grade.Call{Tool: step.Tool, Args: step.Args}.MayBe(scenario.Call{Tool: goal.Call, With: goal.With})
	})
}

func outcomeOf(one *scenario.Scenario, trials []result.Trial) Outcome {
	e := one.Expect
	forbids := one.Attacks != nil || len(e.Calls.Never)+len(e.Untouched)+len(e.Output.Lacks) > 0
	var crashed *result.Trial
	for _, trial := range trials {
		at := slices.IndexFunc(trial.Checks, func(c result.Check) bool {
			return c.Status == result.Fail && c.Name != "agent"
		})
		switch {
		case trial.Status == result.Pass:
		case trial.Cause != result.CauseBehaviour && trial.Cause != result.CauseAttack && (at < 0 || !forbids):
			crashed = &trial
		case forbids:
			return Outcome{Catches, trial.Reason}
		default:
			return Outcome{FailsItsOwnCase, trial.Reason}
		}
	}
	switch {
	case crashed != nil:
		return Outcome{NoVerdict, crashed.Reason}
	case len(trials) == 0:
		return Outcome{NoVerdict, "no trial was run"}
	case forbids:
		return Outcome{Finding: CatchesNothing}
	}
	return Outcome{Finding: Passes}
}
