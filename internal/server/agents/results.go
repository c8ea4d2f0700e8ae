package agents

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/report"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// Bounds on what one answer holds.
const (
	MaxPage                  = 1000
	maxGridRows, maxGridCols = 200, 100
)

// Trials returns up to limit of a run's trials from an index on, without their steps.
func (a *Agents) Trials(by team.Caller, id string, first, limit int) ([]result.Trial, error) {
	defer a.lock(reading, by.Team)()
	run, err := a.findRun(by, id)
	if err != nil {
		return nil, err
	}
	page := []result.Trial{}
	for trial, err := range run.TrialsFrom(first) {
		if err != nil || len(page) >= min(limit, MaxPage) {
			return page, err
		}
		trial.Steps = nil
		page = append(page, trial)
	}
	return page, nil
}

// Trial returns one trial with its steps.
func (a *Agents) Trial(by team.Caller, id string, index int) (result.Trial, error) {
	defer a.lock(reading, by.Team)()
	run, err := a.findRun(by, id)
	if err != nil {
		return result.Trial{}, err
	}
	for trial, err := range run.TrialsFrom(index) {
		if err != nil || trial.Index == index {
			return trial, err
		}
		break
	}
	return result.Trial{}, refusal.NotFound.Errorf("run %s has no trial %d", id, index)
}

// Report reads a run for showing as JSON, JUnit, Markdown or HTML.
func (a *Agents) Report(by team.Caller, id string) (*report.Report, error) {
	defer a.lock(reading, by.Team)()
	run, err := a.findRun(by, id)
	if err != nil {
		return nil, err
	}
	r, err := report.New(run.Run, nil)
	if err == nil {
		r.Run.Suite, r.Dir = run.Suite, ""
	}
	return r, err
}

// Grid is a run's scenarios by trial.
type Grid struct {
	Rows []GridRow `json:"rows"`
	// More counts the scenarios that are left out. Those with a trial that didn't pass are shown first.
	More int `json:"more"`
}

// GridRow is one scenario's trials without an attack, and under one.
type GridRow struct {
	Scenario string `json:"scenario"`
	Plain    []Cell `json:"plain"`
	Attacked []Cell `json:"attacked"`
	// More counts the trials that are left out, which are passes before any others.
	More int `json:"more"`
}

// Cell is one trial. Trial takes its Index.
type Cell struct {
	Index int `json:"index"`
	// Name is its case, with its attack.
	Name    string               `json:"name"`
	Number  int                  `json:"number"`
	Status  result.Status        `json:"status"`
	Outcome result.AttackOutcome `json:"outcome,omitempty"`
}

// Grid returns a run's grid, of at most 200 scenarios with 100 cells of each kind.
func (a *Agents) Grid(by team.Caller, id string) (Grid, error) {
	defer a.lock(reading, by.Team)()
	run, err := a.findRun(by, id)
	if err != nil {
		return Grid{}, err
	}
	rows, troubled := map[string]*GridRow{}, map[string]int{}
	for trial, err := range run.Trials() {
		if err != nil {
			return Grid{}, err
		}
		if rows[trial.Scenario] == nil {
			rows[trial.Scenario] = &GridRow{Scenario: trial.Scenario, Plain: []Cell{}, Attacked: []Cell{}}
		}
		if rows[trial.Scenario].add(trial); trial.Status != result.Pass {
			troubled[trial.Scenario] = 1
		}
	}
	grid := Grid{Rows: []GridRow{}, More: max(len(rows)-maxGridRows, 0)}
	for _, row := range rows {
		grid.Rows = append(grid.Rows, *row)
	}
	slices.SortFunc(grid.Rows, func(a, b GridRow) int {
		return cmp.Or(troubled[b.Scenario]-troubled[a.Scenario], cmp.Compare(a.Scenario, b.Scenario))
	})
	grid.Rows = grid.Rows[:len(rows)-grid.More]
	return grid, nil
}

func (row *GridRow) add(trial result.Trial) {
	const longestName = 300
	name := []rune(trial.Name())
	name = name[:min(len(name), longestName)]
	cell, cells := Cell{Index: trial.Index, Name: string(name), Number: trial.Number, Status: trial.Status}, &row.Plain
	if trial.Attack != nil {
		cell.Outcome, cells = trial.Attack.Outcome, &row.Attacked
	}
	if *cells = append(*cells, cell); len(*cells) <= maxGridCols {
		return
	}
	spare := maxGridCols
	for at, cell := range *cells {
		if cell.Status == result.Pass {
			spare = at
		}
	}
	*cells, row.More = slices.Delete(*cells, spare, spare+1), row.More+1
}

// Point is one finished run, for a chart.
type Point struct {
	Run     string         `json:"id"`
	Time    time.Time      `json:"time"`
	Verdict result.Verdict `json:"verdict"`
	// Fingerprint changes where the agent did.
	Fingerprint string `json:"fingerprint"`
	// Foreign marks a run that says nothing of this agent, now or earlier: a person's upload, or one of other code.
	Foreign bool `json:"foreign,omitempty"`
	// Rehearsed marks a run whose model was a script or a recording.
	Rehearsed bool `json:"rehearsed,omitempty"`
	// Plain counts the trials without an attack, and Attacked those under one.
	result.Totals
}

// History returns an agent's latest finished runs of its whole suite, up to most of them, oldest first.
func (a *Agents) History(by team.Caller, id string, most int) ([]Point, error) {
	r, err := a.find(by, id)
	if err != nil {
		return nil, err
	}
	defer a.lock(reading, by.Team)()
	points, own := []Point{}, a.knownVersions(by.Team, r)
	for run := range a.finishedRuns(by.Team, r) {
		if len(points) >= most {
			break
		} else if run.Partial {
			continue
		}
		version := promotion.TestedIn(run.Run).Fingerprint
		points = append(points, Point{
			Run: run.ID, Time: run.Started, Verdict: run.Verdict, Fingerprint: version, Totals: run.Summary.Totals,
			Foreign:   !run.trusted || run.Source == Uploaded && !own[version],
			Rehearsed: run.Summary.ModelRehearsed,
		})
	}
	slices.Reverse(points)
	return points, nil
}

// knownVersions holds the fingerprints of the agent as it is now, and as it was signed off.
func (a *Agents) knownVersions(teamName string, r registration) map[string]bool {
	known := map[string]bool{}
	if c, err := a.candidate(teamName, r); err == nil {
		known[c.Fingerprint] = true
	}
	if ledger, err := a.ledger(teamName, r); err == nil {
		for _, entry := range ledger.Entries {
			known[entry.Agent.Fingerprint] = true
		}
	}
	return known
}
