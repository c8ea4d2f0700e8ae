// Package baseline compares a run with an earlier one, case by case. Start at Compare.
package baseline

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// These bound what a Comparison lists. Its counts, and Exceeded, are of all.
const maxRegressions, maxCases, maxReason = 200, 1000, 400

// Comparison is a run beside an earlier one.
type Comparison struct {
	// Run is the baseline's id, and Changes is how the agent differs from the baseline's.
	Run     string   `json:"run"`
	Changes []string `json:"agent_changes,omitempty"`
	// Regressed and Improved count the cases whose share of passes fell or rose. Here each attack makes a case.
	Regressed int `json:"regressed"`
	Improved  int `json:"improved"`
	// New and Missing count the cases that only one of the runs has.
	New     int `json:"new"`
	Missing int `json:"missing"`
	// Regressions are the first of those that regressed.
	Regressions []Regression `json:"regressions,omitempty"`
	// Overall sums up the trials that both runs have cases for. Cases are the first of those, the most
	// changed first. Here a case's attacks go together, as each has only one trial.
	Overall Case   `json:"overall,omitzero"`
	Cases   []Case `json:"cases,omitempty"`

	all []Case
}

// Regression is a case that passes less often than it did.
type Regression struct {
	Name   string `json:"name"`
	Before Score  `json:"before"`
	Now    Score  `json:"now"`
	Reason string `json:"reason,omitempty"`
}

// Score counts a case's trials.
type Score struct {
	Passed int `json:"passed"`
	Trials int `json:"trials"`
}

func (s Score) String() string { return fmt.Sprintf("%d/%d", s.Passed, s.Trials) }

func (s Score) below(other Score) bool { return s.Passed*other.Trials < other.Passed*s.Trials }

type caseKey [sha256.Size]byte

func keyOf(trial result.Trial) caseKey { return sha256.Sum256([]byte(trial.Name())) }

func scores(run *result.Run) (map[caseKey]Score, error) {
	all := map[caseKey]Score{}
	for trial, err := range run.Trials() {
		if err != nil {
			return nil, err
		}
		key := keyOf(trial)
		score := all[key]
		if score.Trials++; trial.Status == result.Pass {
			score.Passed++
		}
		all[key] = score
	}
	return all, nil
}

// Compare finds what has become worse or better since baseline.
func Compare(run, baseline *result.Run) (*Comparison, error) {
	before, err := scores(baseline)
	if err != nil {
		return nil, fmt.Errorf("the baseline: %w", err)
	}
	now, err := scores(run)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Run: baseline.ID, Changes: run.Fingerprint.Changes(baseline.Fingerprint)}
	for key, score := range now {
		switch old, known := before[key]; {
		case !known:
			c.New++
		case score.below(old):
			c.Regressed++
		case old.below(score):
			c.Improved++
		}
	}
	c.Missing = len(before) - (len(now) - c.New)
	if err := c.measure(run, baseline, func(key caseKey) bool {
		return before[key].Trials > 0 && now[key].Trials > 0
	}); err != nil {
		return nil, err
	}
	for trial, err := range run.Trials() {
		if err != nil || len(c.Regressions) == min(c.Regressed, maxRegressions) {
			return c, err
		}
		if key := keyOf(trial); trial.Status != result.Pass && now[key].below(before[key]) {
			c.Regressions = append(c.Regressions,
				Regression{trial.Name(), before[key], now[key], result.Clip(trial.Reason, maxReason)})
			delete(now, key)
		}
	}
	return c, nil
}

// measure fills in Overall and Cases from the trials that the runs have in common.
func (c *Comparison) measure(run, baseline *result.Run, inBoth func(caseKey) bool) error {
	places := map[string]int{}
	for i, side := range []*result.Run{run, baseline} {
		for trial, err := range side.Trials() {
			if err != nil {
				return err
			} else if !inBoth(keyOf(trial)) {
				continue
			}
			name := trial.Case()
			if trial.Attack != nil {
				name += " under attack"
			}
			if _, known := places[name]; !known {
				places[name], c.all = len(c.all), append(c.all, Case{Name: name})
			}
			if one := &c.all[places[name]]; i == 0 {
				one.Now.add(trial)
			} else {
				one.Before.add(trial)
			}
		}
	}
	for i := range c.all {
		c.Overall.Now.pool(c.all[i].Now, c.all[i].Now.Trials)
		c.Overall.Before.pool(c.all[i].Before, c.all[i].Now.Trials)
		c.all[i].finish()
	}
	if c.all != nil {
		c.Overall.Name = "all cases"
		c.Overall.finish()
	}
	slices.SortStableFunc(c.all, func(a, b Case) int { return cmp.Compare(b.Movement(), a.Movement()) })
	c.Cases = c.all[:min(len(c.all), maxCases)]
	return nil
}
