package agents

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

const (
	// scratchDir, in a team's folder, holds uploads as they arrive and sent suites while they run.
	scratchDir = "incoming"
	// MaxRuns is how many runs a team keeps, however young.
	MaxRuns      = 5000
	longestPurge = 10 * time.Minute
)

func newScratch(t *fleet.Team) (string, error) {
	if err := os.MkdirAll(t.Dir.Path(scratchDir), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(t.Dir.Path(scratchDir), "")
}

// clearScratch also discards the sandboxes that a killed worker had made of a suite in there.
func clearScratch(t *fleet.Team, dir string) (failure error) {
	if _, err := os.Lstat(dir); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	all, _ := t.Store.List("") // the fleet reports one that is damaged
	for _, s := range all {
		if hostpath.Within(s.Project, dir) {
			failure = errors.Join(failure, s.Discard())
		}
	}
	return errors.Join(failure, workspace.RemoveAll(dir))
}

func (a *Agents) eachTeam(doing string, work func(*fleet.Team, team.Team) error) {
	teams, failure := a.db.Teams()
	for _, stored := range teams {
		t, err := a.fleet.Team(stored.Name)
		if err == nil {
			err = work(t, stored)
		}
		failure = errors.Join(failure, err)
	}
	if failure != nil {
		a.log.Error(doing+" failed", "error", failure)
	}
}

func (a *Agents) keepPurging() {
	ticker, purged := time.NewTicker(time.Second), map[string]time.Time{}
	defer ticker.Stop()
	for a.open.Err() == nil {
		a.eachTeam("remove runs at the end of retention", func(t *fleet.Team, stored team.Team) error {
			retention := time.Duration(stored.Retention)
			if t.IsLocal() || time.Since(purged[t.Name]) < min(retention/10, longestPurge) {
				return nil
			}
			purged[t.Name] = time.Now()
			return a.purge(t.Name, time.Now().Add(-retention))
		})
		select {
		case <-a.open.Done():
		case <-ticker.C:
		}
	}
}

// purge goes from the oldest run on and spares none, or a pass could outlive the failure that came after it.
func (a *Agents) purge(teamName string, before time.Time) error {
	dirs := a.runDirs(teamName, "")
	for n, dir := range slices.Backward(dirs) {
		if n < MaxRuns && result.TimeOf(filepath.Base(dir)).Add(time.Second).After(before) || a.jobAt(dir) != nil {
			break
		}
		if err := errors.Join(os.RemoveAll(filepath.Join(dir, result.RunFile)), os.RemoveAll(dir)); err != nil {
			return err
		}
		_ = os.Remove(filepath.Dir(dir)) // which stays while it has other runs
	}
	_, err := a.db.SQL.Exec(`DELETE FROM problems WHERE team = ? AND resolved < ?`, teamName, before.UTC())
	return err
}
