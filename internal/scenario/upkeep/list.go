// Package upkeep keeps a suite useful: List finds the scenarios that need an owner's eye, Retire takes one
// out with its reason, Scaffold starts a suite, and Draft makes a scenario of something that happened.
package upkeep

import (
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/names"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// RecentRuns is how far back List looks.
const RecentRuns = 20

// Entry is the health of one scenario.
type Entry struct {
	ID       string            `json:"id"`
	File     string            `json:"file"`
	Owner    string            `json:"owner,omitempty"`
	ReviewBy scenario.Date     `json:"review_by,omitzero"`
	Retired  *scenario.Retired `json:"retired,omitempty"`
	Overdue  bool              `json:"overdue"`
	// Flaky is set if one agent both passed and failed it, in one run or in runs of one plan.
	Flaky bool `json:"flaky"`
	// Missing describes the tools and collections that it names and that are gone.
	Missing []string `json:"missing,omitempty"`
	// Last counts its trials without an attack, in the latest run that had it.
	Last result.Counts `json:"last,omitzero"`
}

// List describes a suite's scenarios, given its runs with the newest first.
func List(suite *scenario.Suite, runs []*result.Run, now time.Time) ([]Entry, error) {
	simulators, err := suite.LoadSimulators()
	if err != nil {
		return nil, err
	}
	histories := historiesOf(runs[:min(len(runs), RecentRuns)])
	checker := names.New(suite, simulators)
	var entries []Entry
	for _, one := range suite.Scenarios {
		entry := Entry{ID: one.Name, File: one.File, Owner: one.Owner, ReviewBy: one.ReviewBy, Retired: one.Retired}
		if one.Retired == nil {
			p, err := suite.PolicyFor(one)
			if err != nil {
				return nil, err
			}
			h := histories[one.Name]
			entry.Overdue, entry.Missing = one.ReviewBy.Past(now), checker.Check(one, p).Texts()
			entry.Flaky, entry.Last = h.flaky, h.last
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

type history struct {
	last result.Counts
	// setting is the agent and plan of the latest run. An older one says nothing of the scenario as it is.
	setting string
	flaky   bool
}

func historiesOf(newestFirst []*result.Run) map[string]history {
	all := map[string]history{}
	for _, run := range newestFirst {
		setting := run.Fingerprint.Hash() + run.Plan
		for _, s := range run.Summary.Scenarios {
			h, seen := all[s.Name]
			if !seen {
				h = history{last: s.Plain, setting: setting}
			}
			if h.setting == setting {
				allGraded := s.Plain.Trials == h.last.Trials && s.Plain.Ungraded+h.last.Ungraded == 0
				h.flaky = h.flaky || s.Flaky || allGraded && s.Plain.Passed != h.last.Passed
			}
			all[s.Name] = h
		}
	}
	return all
}
