package agents

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/drift"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/scenario/tier"
	"github.com/sandpit-project/sandpit/internal/scenario/upkeep"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Upkeep is what a team has to look after.
type Upkeep struct {
	Simulators []Simulator `json:"simulators"`
	// Scenarios are those that are overdue, flaky, or name something that is gone.
	Scenarios []Scenario `json:"scenarios"`
	// Broken holds the ids of the agents whose suites can't be read, and so are missing above.
	Broken []string `json:"broken"`
}

// Health is what a simulator's last comparison with production says today.
type Health string

// A check is Stale once it is older than the tier of one of the simulator's agents allows.
const (
	Matching  Health = "matching"
	Drifted   Health = "drifted"
	Stale     Health = "stale"
	Edited    Health = "edited" // since the check
	Unchecked Health = "unchecked"
)

// Simulator is one that some of the team's agents use.
type Simulator struct {
	Name        string `json:"id"`
	Description string `json:"description,omitempty"`
	Owner       string `json:"owner,omitempty"`
	// Mirrors is the version of production that it stands for.
	Mirrors string `json:"mirrors,omitempty"`
	// Agents are the ids of those that use it.
	Agents []string `json:"agents"`
	Health Health   `json:"health"`
	// Checked is when it was last compared with production. Its fidelity is Matching of Calls.
	Checked  time.Time `json:"checked,omitzero"`
	Calls    int       `json:"calls"`
	Matching int       `json:"matching"`
	// OpenProblems counts the reports that wait for its owner.
	OpenProblems int `json:"open_problems"`
}

// Scenario is one that needs its owner's eye.
type Scenario struct {
	Agent    string        `json:"agent"`
	Name     string        `json:"id"`
	Owner    string        `json:"owner,omitempty"`
	ReviewBy scenario.Date `json:"review_by,omitzero"`
	Overdue  bool          `json:"overdue"`
	Flaky    bool          `json:"flaky"`
	Missing  []string      `json:"missing,omitempty"`
}

// Upkeep looks over the suites of all the team's agents.
func (a *Agents) Upkeep(by team.Caller) (Upkeep, error) {
	u, now := Upkeep{Simulators: []Simulator{}, Scenarios: []Scenario{}, Broken: []string{}}, time.Now()
	all, err := a.current(by)
	if err != nil {
		return u, err
	}
	defer a.lock(reading, by.Team)()
	byHash := map[string]*Simulator{}
	for _, r := range all {
		suite, simulators, err := r.loadAll(by.Team)
		if err == nil {
			err = u.addScenarios(r.id, suite, a.finishedRuns(by.Team, r), now)
		}
		if err != nil {
			u.Broken = append(u.Broken, r.id)
			continue
		}
		for _, loaded := range simulators {
			key := loaded.Hash + loaded.Owner
			s := cmp.Or(byHash[key], describeSimulator(loaded))
			s.Agents, byHash[key] = append(s.Agents, r.id), s
			days := tier.Of(suite.Agent.Risk).DriftDays
			if s.Health == Matching && days > 0 && now.AddDate(0, 0, -days).After(s.Checked) {
				s.Health = Stale
			}
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(byHash)) {
		u.Simulators = append(u.Simulators, *byHash[hash])
	}
	slices.SortStableFunc(u.Simulators, func(a, b Simulator) int { return cmp.Compare(a.Name, b.Name) })
	return u, a.countOpenProblems(by.Team, u.Simulators)
}

func (u *Upkeep) addScenarios(agent string, suite *scenario.Suite, finished iter.Seq[Run], now time.Time) error {
	var runs []*result.Run
	for run := range finished {
		if runs = append(runs, run.Run); len(runs) == upkeep.RecentRuns {
			break
		}
	}
	entries, err := upkeep.List(suite, runs, now)
	for _, e := range entries {
		if e.Overdue || e.Flaky || len(e.Missing) > 0 {
			u.Scenarios = append(u.Scenarios, Scenario{agent, e.ID, e.Owner, e.ReviewBy, e.Overdue, e.Flaky, e.Missing})
		}
	}
	return err
}

func describeSimulator(loaded *sim.Simulator) *Simulator {
	s := &Simulator{Name: loaded.Name, Description: loaded.Description, Owner: loaded.Owner,
		Mirrors: loaded.Mirrors.Version, Health: Unchecked}
	evidence, err := drift.Load(loaded)
	failure := evidence.Failure()
	check := cmp.Or(failure, evidence.Vouching(loaded, ""))
	if err != nil || check == nil {
		return s
	}
	total := check.Total()
	s.Checked, s.Calls, s.Matching = check.Time.Time, total.Calls, total.Matching
	switch {
	case failure != nil:
		s.Health = Drifted
	case check.Hash != loaded.Hash:
		s.Health = Edited
	default:
		s.Health = Matching
	}
	return s
}
