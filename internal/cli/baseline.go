package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/state"
)

// findBaseline returns nil if none was asked for. Of run it needs Suite, Partial and, unless it is yet to start,
// Started.
func (f *reportFlags) findBaseline(run *result.Run) (*result.Run, error) {
	if f.baseline == "" || f.baseline == "none" {
		return nil, nil
	} else if f.baseline != "last" && f.baseline != "last-pass" {
		return findRun(f.baseline)
	}
	earlier, err := lastRun(run, f.baseline == "last-pass")
	if earlier != nil {
		return earlier, nil
	}
	const problem = "--baseline %s: the suite has no such earlier run here; name a run's folder, or `none`"
	return nil, errors.Join(fmt.Errorf(problem, f.baseline), err)
}

// baselineFor finds the one for a run that is yet to start. A suite's max_regression is never left unchecked by a
// flag that was forgotten, but in a part of the suite, which isn't the gate.
func (f *reportFlags) baselineFor(plan *testplan.Plan) (*result.Run, error) {
	run := &result.Run{Suite: plan.Suite.Path, Partial: plan.Partial}
	if f.baseline != "" || plan.Suite.MaxRegression == (result.Tolerances{}) || plan.Partial {
		return f.findBaseline(run)
	}
	earlier, err := lastRun(run, true)
	if earlier != nil && earlier.IsWhole() {
		return earlier, nil
	}
	return nil, errors.Join(errors.New("the suite has a max_regression, and no earlier pass here to compare with; "+
		"name a run's folder with --baseline, or for a first run pass --baseline none"), err)
}

// lastRun returns the suite's latest run before this one, or nil. For a whole run it prefers a whole one, as a
// part would leave cases uncompared.
func lastRun(run *result.Run, passed bool) (found *result.Run, _ error) {
	home, err := state.Open()
	if err != nil {
		return nil, err
	}
	runs, err := result.List(home, run.Suite)
	for _, earlier := range runs {
		wanted := earlier.Verdict == result.Passed || !passed && earlier.Verdict == result.Failed
		if !wanted || earlier.Shard != nil || !run.Started.IsZero() && !earlier.Started.Before(run.Started) {
			continue
		} else if run.Partial || earlier.IsWhole() {
			return earlier, nil
		}
		found = cmp.Or(found, earlier)
	}
	return found, err
}
