package agents

import (
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// maxEvidence is how many of an agent's runs are searched for the last that counts.
const maxEvidence = 100

// distrust says why a run counts for no agent, by where it came from.
func (o origin) distrust(source Source) string {
	switch {
	case source == Sent:
		return "this run is of a suite that was sent, not of a registered agent"
	case source == Uploaded && !o.CI:
		return "a person uploaded this run, not a CI job"
	case o.Preview:
		return "this run only tried out a newly saved test"
	}
	return ""
}

// evidence returns the latest trusted runs of this exact agent, and the latest of any, which tells what has changed.
func (a *Agents) evidence(teamName string, r registration, fingerprint string) (runs []*result.Run, _ error) {
	for run, err := range a.runsOf(teamName, r) {
		if err != nil || len(runs) == maxEvidence {
			return runs, err
		} else if run.trusted && (runs == nil || promotion.TestedIn(run.Run).Fingerprint == fingerprint) {
			abridge(run.Run)
			runs = append(runs, run.Run)
		}
	}
	return runs, nil
}

// lastTest returns the agent's latest run that counts, or nil.
func (a *Agents) lastTest(c candidate) (*Run, error) {
	runs, err := c.evidence()
	if err != nil {
		return nil, err
	}
	last, _, err := c.Criteria.Last(runs)
	if err != nil || last == nil {
		return nil, err
	}
	run, err := a.openRun(last.Dir)
	if err != nil {
		return nil, err
	}
	run.Counts = true
	return &run, nil
}

// label says in a trusted run whether it counts for the agent as it is now.
func (c candidate) label(run *Run) {
	switch {
	case !run.trusted:
	case c.Criteria == nil:
		run.setObjection("it is unknown whether this run counts, as the agent's files can't be read")
	case run.State == Finished:
		run.setObjection(withoutFolder(c.Criteria.Objection(run.Run), c.suite.Dir))
	}
}

func (run *Run) setObjection(why string) { run.NotCounted, run.Counts = why, why == "" }

// labeller returns what labels a team's runs. It reads each agent's files once.
func (a *Agents) labeller(teamName string) (func(*Run), error) {
	all, err := a.registrations(teamName)
	loaded := map[string]candidate{}
	return func(run *Run) {
		if !run.trusted || run.State != Finished {
			return
		}
		at := slices.IndexFunc(all, func(r registration) bool { return r.owns(teamName, run.Run) })
		if at < 0 {
			run.setObjection("this run isn't of one of the team's agents")
			return
		}
		r := all[at]
		if _, known := loaded[r.id]; !known {
			loaded[r.id], _ = a.candidate(teamName, r) // label says that it can't be read
		}
		loaded[r.id].label(run)
	}, err
}

// owns reports whether a run is this agent's. Another agent may have had its suite's file before.
func (r registration) owns(teamName string, run *result.Run) bool {
	if filepath.Clean(run.Suite) != r.suite && run.Suite != uploadPrefix+r.name {
		return false
	}
	return teamName == team.LocalName || run.Agent == r.name
}
