package trial

import (
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/mutate"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// mutate tests the scenario on a trial that passed, if the plan asks for that. Trials of one case that make
// the same writes have the same mutants, so only the first is taken.
func (t *trial) mutate(check checker) (err error) {
	options := mutate.Options{OnlyDestructive: !t.Plan.Selection.Mutate, Variables: t.outcome.Variables}
	if options.OnlyDestructive && !t.Plan.Tier.Strict {
		return nil
	}
	writes := []string{t.outcome.Case()}
	for _, w := range grade.Writes(t.Scenario, &t.evidence) {
		writes = append(writes, w.Keys...)
	}
	if _, repeated := t.mutated.LoadOrStore(result.Hash(writes...), true); repeated {
		return nil
	}
	options.Tables, options.Recorded = t.Plan.Names.Tables(t.Policy), t.Plan.Names.RecordedWrites(t.Policy)
	if check != nil {
		options.Check = func(steps []result.Step) (bool, error) {
			ran, err := check(steps)
			return ran.Status != result.Fail, err
		}
		options.Steps = t.outcome.Steps
	}
	began := time.Now()
	t.outcome.Mutation, err = mutate.Run(t.Scenario, &t.evidence, options)
	t.mutating = time.Since(began)
	return err
}
