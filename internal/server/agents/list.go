package agents

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// runDirs returns the folders of some suites' runs, or of all for "", newest first. It reads only the
// runs that started in the same second as another: a caller's can be large, and many.
func (a *Agents) runDirs(teamName string, suites ...string) (dirs []string) {
	seconds, exact := map[string]time.Time{}, map[string]time.Time{}
	for _, suite := range suites {
		for _, dir := range result.Dirs(a.stateOf(teamName), suite) {
			dirs, seconds[dir] = append(dirs, dir), result.TimeOf(filepath.Base(dir))
		}
	}
	started := func(dir string) time.Time {
		if _, known := exact[dir]; !known {
			run, _ := result.Open(dir) // whoever opens it next says what is wrong
			exact[dir] = cmp.Or(run, &result.Run{}).Started
		}
		return exact[dir]
	}
	slices.SortFunc(dirs, func(a, b string) int {
		if order := seconds[b].Compare(seconds[a]); order != 0 {
			return order
		}
		return cmp.Or(started(b).Compare(started(a)), cmp.Compare(b, a))
	})
	return dirs
}

// eachRun reads one run at a time, and goes on after one that is damaged.
func (a *Agents) eachRun(dirs []string) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		for _, dir := range dirs {
			if run, err := a.openRun(dir); !errors.Is(err, result.ErrNotFound) && !yield(run, err) {
				return
			}
		}
	}
}

func (a *Agents) runDirsOf(teamName string, r registration) []string {
	return a.runDirs(teamName, r.suite, uploadPrefix+r.name)
}

// runsOf yields an agent's runs, newest first.
func (a *Agents) runsOf(teamName string, r registration) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		for run, err := range a.eachRun(a.runDirsOf(teamName, r)) {
			if (err != nil || r.owns(teamName, run.Run)) && !yield(run, err) {
				return
			}
		}
	}
}

// finishedRuns yields an agent's runs that have a verdict, newest first, and passes over damaged ones.
func (a *Agents) finishedRuns(teamName string, r registration) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for run, err := range a.runsOf(teamName, r) {
			if err == nil && run.State == Finished && !yield(run) {
				return
			}
		}
	}
}

// RunQuery chooses among a team's runs.
type RunQuery struct {
	// Agent is a registered agent's id or name. Empty is every run, also of sent suites and of unregistered agents.
	Agent string
	// Before is the id of the last run of the page before.
	Before string
	// Limit is the size of a page. Zero is 100.
	Limit int
}

// Runs lists runs, newest first. Each has its totals and first causes; Run gives the rest.
func (a *Agents) Runs(by team.Caller, query RunQuery) ([]Run, error) {
	if err := by.Need(team.Reviewer); err != nil {
		return nil, err
	}
	defer a.lock(reading, by.Team)()
	var dirs []string
	if query.Agent == "" {
		dirs = a.runDirs(by.Team, "")
	} else if r, err := a.find(by, query.Agent); err != nil {
		return nil, err
	} else {
		dirs = a.runDirsOf(by.Team, r)
	}
	at := slices.IndexFunc(dirs, func(dir string) bool { return filepath.Base(dir) == query.Before })
	if at < 0 && query.Before != "" {
		return nil, noRun(query.Before)
	}
	label, err := a.labeller(by.Team)
	if err != nil {
		return nil, err
	}
	runs := []Run{}
	for run, err := range a.eachRun(dirs[at+1:]) {
		if err != nil { // it shouldn't hide the others
			continue
		}
		label(&run)
		abridge(run.Run)
		run.Fingerprint = result.Fingerprint{}
		if runs = append(runs, run); len(runs) == cmp.Or(max(query.Limit, 0), 100) {
			break
		}
	}
	return runs, nil
}

// abridge drops what can be long, but for the fingerprint.
func abridge(run *result.Run) {
	const mostCauses = 5
	short := func(text string) string { return fmt.Sprintf("%.500s", text) }
	run.Agent, run.Plan, run.Sandpit = short(run.Agent), short(run.Plan), short(run.Sandpit)
	run.Packs, run.Warnings = nil, nil
	run.Summary.Scenarios, run.Summary.PassK = []result.ScenarioSummary{}, nil
	run.Causes = slices.Clone(run.Causes[:min(len(run.Causes), mostCauses)])
	for i, cause := range run.Causes {
		run.Causes[i] = result.Cause{Kind: result.CauseKind(short(string(cause.Kind))), Text: short(cause.Text)}
	}
}
