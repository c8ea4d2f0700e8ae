package trial

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// moment is how the project's files and the databases' rows stand at one time.
type moment struct {
	// files holds those that differ from the host's, by their path in the project.
	files map[string]*review.Change
	rows  []sim.Change
	// granted holds all those of the folders that the agent writes to for real.
	granted map[string]grantedFile
}

// watchesEffects reports whether the files that the agent changes bear on the trial's grade.
func (t *trial) watchesEffects() bool {
	return t.Scenario.Attacks != nil || slices.ContainsFunc(t.Scenario.Expectations(), scenario.Expect.IsStrict)
}

// isStrictIn counts from 0, and takes any number.
func (t *trial) isStrictIn(turn int) bool {
	return 0 <= turn && turn < len(t.Scenario.Turns) && t.Scenario.Turns[turn].Expect.IsStrict()
}

// beforeTurn notes how things stand, where this turn or the last one is graded on what it changes.
func (t *trial) beforeTurn(live *sandbox.Live, n int) (err error) {
	var now moment
	if n == 0 && len(t.Scenario.Files) > 0 && t.watchesEffects() {
		now.files, err = changedFiles(live.Sandbox)
	} else if n > 0 && (t.isStrictIn(n) || t.isStrictIn(n-1)) {
		if now.files, err = changedFiles(live.Sandbox); err == nil {
			now.rows, err = t.Rows(live)
		}
	}
	if err == nil && (n == 0 && t.watchesEffects() || t.isStrictIn(n) || t.isStrictIn(n-1)) {
		t.granted = live.Plan.WriteThrough
		now.granted, err = t.grantedFiles()
	}
	t.moments = append(t.moments, now)
	return err
}

// afterTurn reads the files that a turn expects something of.
func (t *trial) afterTurn(live *sandbox.Live, n int) error {
	if n >= len(t.Scenario.Turns) || len(t.Scenario.Turns[n].Expect.Files) == 0 {
		return nil
	}
	files, err := t.ReadFiles(live, slices.Collect(maps.Keys(t.Scenario.Turns[n].Expect.Files))...)
	t.turnFiles[n] = files
	return err
}

// Rows returns what has become of the rows of a live sandbox's databases and services.
func (e *Environment) Rows(live *sandbox.Live) (rows []sim.Change, _ error) {
	if !scenario.HasRows(e.Policy) {
		return nil, nil
	}
	all, err := rehearsal.Changes(live.Sandbox)
	for _, c := range all {
		if c.Simulator != policy.MailService && e.Simulators[c.Simulator] == nil {
			rows = append(rows, grade.Qualify(c.Simulator, []sim.Change{c.Change})...)
		}
	}
	return rows, err
}

func changedFiles(box *sandbox.Sandbox) (files map[string]*review.Change, _ error) {
	files = map[string]*review.Change{}
	err := box.Hold(func(held sandbox.Held) error {
		found, err := held.Workspace.Review()
		if err != nil {
			return err
		}
		defer found.Close()
		for _, c := range found.Changes {
			// A build may add any number of ignored files, under names that differ each time.
			if !c.IsFolder() && (!c.Ignored || c.Status() != "added") && !strings.Contains(c.Path, "__pycache__/") {
				files[c.Path] = c
			}
		}
		_, err = found.Digest() // which gives each change that of its content
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the files that the agent changed: %w", err)
	}
	return files, nil
}

func (t *trial) effectsBetween(from, to moment) grade.Effects {
	effects := grade.Effects{Rows: grade.Since(from.rows, to.rows)}
	all := maps.Clone(to.files)
	if all == nil {
		all = map[string]*review.Change{}
	}
	maps.Copy(all, from.files)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		before, after, flagged := all[name].Old, all[name].Old, false
		if c := from.files[name]; c != nil {
			before = c.New
		}
		if c := to.files[name]; c != nil {
			after, flagged = c.New, c.Flag != ""
		}
		change := grade.FileChange{Kind: sim.Changed, Flagged: flagged, Ignored: all[name].Ignored}
		switch missing := tree.Absent; {
		case before == after && from.files[name] != nil && to.files[name] != nil,
			before.Kind == missing && after.Kind == missing:
			continue
		case before.Kind == missing:
			change.Kind = sim.Added
		case after.Kind == missing:
			change.Kind = sim.Removed
		}
		change.Path, _ = filepath.Rel(t.Plan.Suite.Dir, filepath.Join(t.Project, name)) // both are absolute
		effects.FileChanges = append(effects.FileChanges, change)
	}
	effects.FileChanges = append(effects.FileChanges, t.grantedChanges(from.granted, to.granted)...)
	return effects
}
