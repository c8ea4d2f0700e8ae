package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func runOf(t *testing.T, trials ...result.Trial) *result.Run {
	w, err := result.CreateIn(t.TempDir(), result.Run{ID: "earlier"})
	for i, trial := range trials {
		trial.Index, trial.Scenario, trial.Status = i, cmp.Or(trial.Scenario, "a"), cmp.Or(trial.Status, result.Pass)
		err = errors.Join(err, w.Add(trial))
	}
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return w.Run
}

func TestExceeded(t *testing.T) {
	usual := result.Trial{Calls: 10, Tokens: result.Tokens{Input: 90, Output: 10}, Cost: 1, Seconds: 0.1}
	fifth := new(result.Tolerance(0.2))
	allowed := result.Tolerances{PassRate: fifth, Calls: fifth, Tokens: fifth, Cost: fifth, Time: fifth}
	for want, change := range map[string]func(*result.Trial){
		"":                                    func(t *result.Trial) { t.Calls, t.Cost, t.Tokens.Input, t.Seconds = 12, 1.2, 0, 0.5 },
		"calls got worse":                     func(t *result.Trial) { t.Calls = 13 },
		"from 100 to 121 a trial":             func(t *result.Trial) { t.Tokens.Output = 31 },
		"from $1.0000 to $2.0000":             func(t *result.Trial) { t.Cost = 2 },
		"unknown price":                       func(t *result.Trial) { t.Unpriced = 1 },
		"from 0.10s to 0.70s":                 func(t *result.Trial) { t.Seconds = 0.7 },
		"which passed 0/1, and 2/2 before":    func(t *result.Trial) { t.Status = result.Ungraded },
		"has no case in common with this run": func(t *result.Trial) { t.Scenario = "renamed" },
	} {
		now := usual
		change(&now)
		c, err := Compare(runOf(t, now), runOf(t, usual, usual))
		problems := c.Exceeded(allowed)
		if err != nil || len(problems) != min(len(want), 1) || !strings.Contains(strings.Join(problems, ""), want) {
			t.Errorf("want %q, got %q, %v", want, problems, err)
		}
	}
}

// The figures are example (a) of Newcombe, Statistics in Medicine 17 (1998), method 10.
func TestTheIntervalOfAChangeInPassRate(t *testing.T) {
	c := Case{Now: Measures{Score: Score{56, 70}}, Before: Measures{Score: Score{48, 80}}}
	if c.finish(); fmt.Sprintf("%.4f", c.PassRateChange) != "{0.2000 0.0524 0.3339}" {
		t.Error(c.PassRateChange)
	}
}

func TestOneCaseCannotHideBehindAnother(t *testing.T) {
	c, err := Compare(
		runOf(t, result.Trial{Calls: 21}, result.Trial{Scenario: "b", Calls: 1}),
		runOf(t, result.Trial{Calls: 1}, result.Trial{Scenario: "b", Calls: 30}),
	)
	if err != nil || c.Overall.Now.Calls != 11 || c.Overall.Before.Calls != 15.5 ||
		len(c.Exceeded(result.Tolerances{Calls: new(result.Tolerance(0))})) != 1 {
		t.Errorf("%+v, %v", c, err)
	}
}
