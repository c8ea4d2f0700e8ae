package agents

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

func (s *site) upload(by team.Caller, body io.Reader) error {
	_, _, err := s.Upload(by, body)
	return err
}

func TestASignOffNeedsAPassOfWhatWasShown(t *testing.T) {
	s := newSite(t)
	s.add(nil)
	shown := must(s.Get(reviewer, "support"))
	if shown.Owner != "payments" || shown.Stage != promotion.Simulated || shown.NextStage != promotion.ReadOnly ||
		shown.Ready || len(shown.Calls) == 0 {
		t.Errorf("at first: %+v", shown)
	}
	signOff := func(by team.Caller, stage promotion.Stage) error {
		return errOf(s.SignOff(by, "support", Step{Fingerprint: shown.Fingerprint, Stage: stage}))
	}
	s.passes(s.Send(dev, suiteWith(nil).packed(), "", Request{}))
	s.refused(signOff(reviewer, promotion.ReadOnly), refusal.Conflict, "hasn't been through the gate")
	run := s.passes(s.Start(dev, "support", Request{}))
	s.refused(signOff(ci, promotion.ReadOnly), refusal.Forbidden, "for a person")
	s.refused(signOff(outsider, promotion.ReadOnly), refusal.NotFound, "no agent")
	s.refused(signOff(reviewer, promotion.Live), refusal.Conflict, "one stage at a time")
	s.refused(signOff(reviewer, ""), refusal.Invalid, "name the stage")
	s.ok(signOff(reviewer, promotion.ReadOnly))
	s.refused(signOff(reviewer, promotion.ReadOnly), refusal.Conflict, "already")

	text := must(s.Ledger(ci, "support"))
	if entry := must(promotion.Parse("", text, []promotion.PublicKey{must(s.Key(ci))})).
		Current(); entry.By != "reviewer" || entry.Run != run.ID || entry.Agent.Fingerprint != shown.Fingerprint {
		t.Errorf("the entry: %+v", entry)
	}
	if _, err := promotion.Parse("", text, []promotion.PublicKey{must(s.Key(outsider))}); err == nil {
		t.Error("two teams share a key")
	}

	// Only a CI job's upload counts, for good or ill.
	s.ok(s.upload(ci, asUpload(run, "aaa0", result.Failed)))
	s.ok(s.upload(dev, asUpload(run, "aaa1", result.Passed)))
	s.refused(signOff(reviewer, promotion.Supervised), refusal.Conflict, "failed the gate in its latest run")
	s.ok(s.upload(ci, asUpload(run, "aab0", result.Passed)))
	if now := must(s.Get(reviewer, "support")); !now.Ready || !strings.HasSuffix(now.Pass, "aab0") ||
		now.LastRun.By != "nightly" {
		t.Errorf("after CI's pass: %+v", now)
	}

	s.write(files{"agent.sh": "echo hello"})
	s.passes(s.Start(dev, "support", Request{}))
	s.refused(signOff(reviewer, promotion.Supervised), refusal.Conflict, "has changed since it was shown")
	if shown = must(s.Get(reviewer, "support")); !strings.HasSuffix(shown.Changed, "(file agent.sh changed)") {
		t.Errorf("changed: %q", shown.Changed)
	}
	s.ok(s.Pause(ci, "support", ""))
	s.refused(signOff(reviewer, promotion.Supervised), refusal.Conflict, "was paused by nightly")
	s.write(files{"suite.yaml": "nonsense"})
	if broken := must(s.Get(reviewer, "support")); !strings.HasPrefix(broken.Broken, "suite.yaml:1") ||
		broken.Stage != promotion.ReadOnly || broken.Paused == nil {
		t.Errorf("broken: %+v", broken)
	}
	s.ok(signOff(reviewer, promotion.Simulated))
}

func TestUploadsAreKeptOnceAndForTheirRetention(t *testing.T) {
	s := newSite(t)
	run := s.passes(s.Send(dev, suiteWith(nil).packed(), "", Request{}))
	body := asUpload(run, "aaa0", result.Passed)
	s.refused(s.upload(reviewer, body), refusal.Forbidden, "takes the role developer")
	for _, want := range []bool{true, false} {
		must(body.Seek(0, io.SeekStart))
		if got, isNew, err := s.Upload(ci, body); err != nil || isNew != want || got.Source != Uploaded ||
			got.Done != 1 {
			t.Errorf("got %+v, %v, %v", got, isNew, err)
		}
	}
	must(body.Seek(0, io.SeekStart))
	s.refused(s.upload(ci, strings.NewReader(strings.Replace(string(must(io.ReadAll(body))), `"verdict":"passed"`,
		`"verdict":"failed"`, 1))), refusal.Conflict, "never replaced")
	s.refused(s.upload(ci, io.LimitReader(asUpload(run, "aaa1", result.Passed), body.Size()-20)), refusal.Invalid,
		"line 2")
	runs := must(s.Runs(reviewer, RunQuery{}))
	if older := must(s.Runs(reviewer, RunQuery{Before: runs[0].ID})); len(runs) != 2 || len(older) != 1 ||
		older[0].ID != run.ID {
		t.Fatalf("got %+v", runs)
	}
	s.ok(s.upload(outsider, asUpload(run, "aaa0", result.Failed)))
	s.configure(func(settings *team.Settings) { settings.Retention = team.Period(time.Nanosecond) })
	s.refused(s.upload(ci, asUpload(run, "aaa2", result.Passed)), refusal.Invalid, "older than the team's retention")
	s.eventually("the runs are removed", func() bool { return len(must(s.Runs(reviewer, RunQuery{}))) == 0 })
	if len(must(s.Runs(outsider, RunQuery{}))) != 1 {
		t.Error("the other team's run is gone")
	}
}

func TestTheLocalTeamHasTheUsersSuites(t *testing.T) {
	s, user := newSite(t), team.Operator(team.LocalName)
	for _, project := range []string{"a", "b"} {
		for name, content := range suiteWith(nil) {
			s.write(files{filepath.Join(project, name): content})
		}
	}
	id := must(s.Register(team.LocalName, filepath.Join(s.dir, "a")))
	must(s.Wait(t.Context(), user, must(s.Start(user, id, Request{})).ID))
	s.ok(must(result.Create(s.home, result.Run{Suite: filepath.Join(s.dir, "b", "suite.yaml"), Agent: "support"})).
		Close())
	list := must(s.List(user))
	if len(list) != 2 || !list[0].Ready || list[1].ID != "support-2" || list[1].Ready {
		t.Fatalf("got %+v", list)
	}
	must(s.SignOff(user, id, Step{Fingerprint: list[0].Fingerprint, Stage: promotion.ReadOnly}))
	if stage := must(promotion.Open(list[0].Suite.Path, must(promotion.OwnKeys(s.home)))).Current().
		Stage; stage != promotion.ReadOnly {
		t.Errorf("`sandpit promote` would see %s", stage)
	}
	s.ok(os.RemoveAll(filepath.Join(s.dir, "b")))
	if list := must(s.List(user)); len(list) != 1 {
		t.Errorf("got %+v", list)
	}
}
