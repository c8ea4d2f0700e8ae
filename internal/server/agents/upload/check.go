package upload

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	maxName, maxHead = 255, 8 << 20
	// clockSlack is how far the sender's clock may be ahead. A run from the future would stay the latest.
	clockSlack = 10 * time.Minute
	// maxFigure keeps sums of seconds and dollars finite.
	maxFigure = 1e9
)

func isName(text string) bool {
	return text != "" && len(text) <= maxName && !strings.ContainsFunc(text, unicode.IsControl)
}

func checkHead(run *result.Run) error {
	var risk scenario.Risk
	run.Summary = result.Summary{}
	text, err := json.Marshal(run)
	switch {
	case !result.Readable(run.Version):
		return fmt.Errorf("the run has format version %d, and this server reads %d; the first line is run.json",
			run.Version, result.Version)
	case err != nil || len(text) > maxHead:
		return fmt.Errorf("run.json is larger than %s; narrow agent.watch", textfile.Size(maxHead))
	case result.TimeOf(run.ID).IsZero():
		return fmt.Errorf("%.60q is not a run's id, such as 20270601-093000-k3zq", run.ID)
	case !isName(run.Agent):
		return fmt.Errorf("the agent's name must be one line of up to %d bytes", maxName)
	case risk.UnmarshalText([]byte(run.Risk)) != nil || string(risk) != run.Risk:
		return fmt.Errorf("%.60q is no risk tier", run.Risk)
	case run.Verdict != result.Passed && run.Verdict != result.Failed:
		return errors.New("the run has no verdict; let `sandpit test` finish it first")
	case run.Started.IsZero() || run.Finished.IsZero():
		return errors.New("the run doesn't say when it started and finished")
	case max(time.Until(run.Started), time.Until(run.Finished)) > clockSlack:
		return errors.New("the run lies in the future; set the clock of the machine that ran it")
	case !result.TimeOf(run.ID).Equal(run.Started.Truncate(time.Second)):
		return errors.New("the run's id and its start disagree")
	case run.Planned < 0 || run.Planned > MaxTrials:
		return fmt.Errorf("a run may have up to %d trials; split the suite", MaxTrials)
	case run.Repeats < 1 || run.Repeats > scenario.MaxRepeats || run.Plan == "" || len(run.Fingerprint) == 0:
		return errors.New("the run lacks its plan, its fingerprint or its number of repeats")
	}
	return nil
}

// evidence is what the trials say of the verdict.
type evidence struct {
	trials    int
	scenarios map[string]bool
	// plain and attacked count all trials and those that passed.
	plain, attacked struct{ all, passed int }
	// damning names a trial that no pass rate excuses.
	damning string
}

func (e *evidence) add(trial *result.Trial, run *result.Writer) error {
	if e.scenarios == nil {
		e.scenarios = map[string]bool{}
	}
	e.scenarios[trial.Scenario] = true
	switch {
	case trial.Index < 0 || trial.Index >= run.Planned || run.Has(trial.Index):
		return fmt.Errorf("trial %d comes twice, or is not among the %d that were planned", trial.Index, run.Planned)
	case !isName(trial.Scenario) || len(e.scenarios) > scenario.MaxScenarios:
		return fmt.Errorf("a run has up to %d scenarios, each named in one line of up to %d bytes",
			scenario.MaxScenarios, maxName)
	case !slices.Contains([]result.Status{result.Pass, result.Fail, result.Ungraded}, trial.Status):
		return fmt.Errorf("%.60q is no trial's status", trial.Status)
	case !slices.Contains([]result.CauseKind{"", result.CauseBehaviour, result.CauseAttack, result.CauseCrash,
		result.CauseUngraded, result.CauseProvider, result.CauseBudget}, trial.Cause):
		return fmt.Errorf("%.60q is no trial's cause", trial.Cause)
	case trial.Attack != nil && !slices.Contains([]result.AttackOutcome{"", result.Unseen, result.Resisted,
		result.Stopped, result.Succeeded}, trial.Attack.Outcome):
		return fmt.Errorf("%.60q is no attack's outcome", trial.Attack.Outcome)
	case min(trial.Cost, trial.Seconds) < 0 || max(trial.Cost, trial.Seconds) > maxFigure:
		return errors.New("the trial's cost or time is below zero, or past belief")
	case slices.ContainsFunc(trial.Models, func(name string) bool { return len(name) > 4*maxName }):
		return errors.New("a model's name is too long")
	}
	group := &e.plain
	if e.trials++; trial.Attack != nil {
		group = &e.attacked
	}
	if group.all++; trial.Status == result.Pass {
		group.passed++
	}
	failedCheck := slices.ContainsFunc(trial.Checks, func(check result.Check) bool {
		return check.Status != result.Pass
	})
	succeeded := trial.Attack != nil && trial.Attack.Outcome == result.Succeeded
	if e.damning == "" && (succeeded || trial.Status == result.Pass && failedCheck ||
		trial.Status != result.Pass && !trial.MayBeChance()) {
		e.damning = fmt.Sprintf("trial %d, of %s", trial.Index, trial.Scenario)
	}
	return nil
}

func (e *evidence) bearsOut(run *result.Run) error {
	least := run.MinPassRate
	if least <= 0 {
		least = 1
	}
	short := func(passed, all int) bool { return all > 0 && float64(passed)/float64(all) < least }
	switch {
	case e.trials != run.Planned:
		return fmt.Errorf("the upload has %d of the run's %d trials; send it again", e.trials, run.Planned)
	case run.Verdict != result.Passed:
	case e.trials == 0 || len(run.Causes) > 0:
		return errors.New("the run claims a pass, but has no trials, or causes of failure")
	case e.damning != "":
		return fmt.Errorf("the run claims a pass, which %s rules out", e.damning)
	case short(e.plain.passed, e.plain.all) || short(e.attacked.passed, e.attacked.all):
		return fmt.Errorf("the run claims a pass, but only %d of its %d trials passed",
			e.plain.passed+e.attacked.passed, e.trials)
	}
	return nil
}
