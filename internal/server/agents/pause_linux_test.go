package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3/driver"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
)

func (s *site) resume(by team.Caller) error {
	_, _, err := s.Resume(by, "support", Lift{})
	return err
}

func TestEveryPauseStandsAndIsRecorded(t *testing.T) {
	s := newSite(t)
	s.add(nil)
	s.ok(s.Pause(reviewer, "support", "refunds twice"))
	first := must(s.Get(reviewer, "support")).Pauses
	s.ok(s.Pause(dev, "support", "leaks"))
	s.ok(s.Pause(dev, "support", "leaks"))
	_, _, err := s.Resume(reviewer, "support", Lift{Pause: first[0].ID, Check: first.State().Check})
	s.refused(err, refusal.Conflict, "is now paused by reviewer and dev")

	s.ok(s.Remove("red", "support"))
	s.refused(errOf(s.Send(dev, suiteWith(nil).packed(), "", Request{})), refusal.Conflict, "leaks")
	s.add(nil)
	s.csvSays("paused_by", "reviewer | dev", "pause_reason", "refunds twice | leaks")

	if _, standing, err := s.Resume(dev, "support", Lift{Pause: first[0].ID}); err != nil || len(standing) != 1 {
		t.Fatal(standing, err)
	}
	s.refused(s.NeedActive(reviewer, "support"), refusal.Conflict, "leaks")
	s.ok(s.resume(reviewer))
	s.ok(s.NeedActive(reviewer, "support"))
	var kinds []string
	for _, d := range must(s.Get(reviewer, "support")).Decisions {
		kinds = append(kinds, string(d.Kind))
	}
	if got := strings.Join(kinds, " "); got != "added paused paused removed added resumed resumed" {
		t.Error(got)
	}
	s.csvSays("paused_by", "", "decisions", "paused, by reviewer: refunds twice")
}

func TestPausesOfTheFirstReleaseAreKept(t *testing.T) {
	home := must(state.At(t.TempDir()))
	must(0, os.MkdirAll(home.Path("server"), 0o700))
	old := must(driver.Open(home.Path("server", "server.db")))
	for _, file := range must(filepath.Glob("../team/schema/1-*.sql")) {
		must(old.Exec(string(must(os.ReadFile(file)))))
	}
	must(old.Exec(`PRAGMA user_version = 1;
		INSERT INTO teams VALUES ('red', '2026-01-01T00:00:00.000000Z', '{}');
		INSERT INTO agents VALUES ('red', 'support', 'support', '/gone', '2026-03-01T00:00:00.000000Z', 'Bo', 'leaks');
		INSERT INTO audit VALUES ('red', 1, '2026-02-01T00:00:00.000000Z', 'Ann', 'agent.pause', 'support'),
			('red', 2, '2026-02-02T00:00:00.000000Z', 'Cy', 'agent.resume', 'support'),
			('red', 3, '2026-03-01T00:00:00.000000Z', 'Bo', 'agent.pause', 'support')`))
	must(0, old.Close())

	db := must(team.Open(home))
	defer db.Close()
	s := &site{Agents: New(home, db), t: t}
	s.csvSays("paused_by", "Bo", "pause_reason", "leaks", "decisions", "2026-02-01T00:00:00Z paused, by Ann | "+
		"2026-02-02T00:00:00Z the pause by Ann lifted, by Cy | 2026-03-01T00:00:00Z paused, by Bo: leaks")
}
