package agents

import (
	"archive/tar"
	"bytes"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents/upload"
	"github.com/sandpit-project/sandpit/internal/server/fleet"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

var (
	dev      = team.Caller{Team: "red", Name: "dev", Role: team.Developer}
	reviewer = team.Caller{Team: "red", Name: "reviewer", Role: team.Reviewer}
	ci       = team.Caller{Team: "red", Name: "nightly", Role: team.Developer, CI: true}
	outsider = team.Caller{Team: "blue", Name: "admin", Role: team.Admin}
)

type files map[string]string

// suiteWith is a suite whose agent does what its task says, with changes.
func suiteWith(changes files) files {
	all := files{
		"suite.yaml": "version: 1\nagent: {name: support, owner: payments, " +
			"command: [sh, agent.sh], project: .}",
		"agent.sh":           `eval "$(cat)"`,
		"sandpit.yaml":       "version: 1\nnetwork: [{host: shop.example, simulate: shop}]",
		"shop/sim.yaml":      "version: 1\nname: shop\nowner: checkout\ntools: {ping: {example: pong}}\n",
		"scenarios/one.yaml": saying("echo hello"),
	}
	maps.Copy(all, changes)
	return all
}

func saying(task string) string {
	return "version: 1\ntask: " + task + "\nexpect: {output: {contains: hello}}\n"
}

func (all files) packed() io.Reader {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	for name, content := range all {
		_ = out.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		_, _ = io.WriteString(out, content)
	}
	out.Close()
	return &packed
}

// site is a server's agents, with the teams red and blue.
type site struct {
	*Agents
	t *testing.T
	// dir holds the operator's suite.
	dir string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSite(t *testing.T) *site {
	t.Parallel()
	home := must(state.At(t.TempDir()))
	db := must(team.Open(home))
	s := &site{t: t, dir: must(filepath.EvalSymlinks(t.TempDir()))}
	s.ok(db.AddTeam("red", team.DefaultSettings()))
	s.ok(db.AddTeam("blue", team.DefaultSettings()))
	s.ok(db.AddLocalTeam())
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	f := must(fleet.Open(home, db, log))
	s.Agents = Serve(home, f, "test", log)
	t.Cleanup(func() {
		s.Close()
		f.Close()
		db.Close()
		s.ok(workspace.RemoveAll(string(home))) // a kept trial has folders that its owner may not enter
	})
	return s
}

func (s *site) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) refused(err error, kind refusal.Kind, words string) {
	s.t.Helper()
	if !kind.Is(err) || !strings.Contains(err.Error(), words) {
		s.t.Errorf("want %s with %q, got %v", kind, words, err)
	} else if strings.Contains(err.Error(), s.dir) || strings.Contains(err.Error(), string(s.home)) {
		s.t.Errorf("it tells a path of the server's: %v", err)
	}
}

func errOf[T any](_ T, err error) error { return err }

func (s *site) write(all files) {
	for name, content := range all {
		s.ok(os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o755))
		s.ok(os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o644))
	}
}

func (s *site) add(changes files) {
	s.write(suiteWith(changes))
	must(s.Register("red", s.dir))
}

func (s *site) configure(change func(*team.Settings)) {
	s.ok(s.db.Configure("red", "test", func(settings *team.Settings) error { change(settings); return nil }))
}

func parsePolicy(text string) policy.Policy {
	return must(policy.Parse("policy.yaml", []byte("version: 1\n"+text), ""))
}

// ends waits for a run that has just been started.
func (s *site) ends(run Run, err error) Run {
	s.t.Helper()
	s.ok(err)
	return must(s.Wait(s.t.Context(), reviewer, run.ID))
}

func (s *site) passes(run Run, err error) Run {
	s.t.Helper()
	if run = s.ends(run, err); run.State != Finished || run.Verdict != result.Passed {
		s.t.Fatalf("%s, %s: %s %v", run.State, run.Verdict, run.Problem, run.Causes)
	}
	return run
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("never:", what)
		}
	}
}

// asUpload is a stored run as if CI had made it just now, under an id that ends in tag.
func asUpload(run Run, tag string, verdict result.Verdict) *bytes.Reader {
	copied, text := *run.Run, new(bytes.Buffer)
	copied.Started, copied.Verdict = time.Now().UTC(), verdict
	copied.ID = copied.Started.Format("20060102-150405-") + tag
	must(0, upload.Write(text, &copied))
	return bytes.NewReader(text.Bytes())
}
