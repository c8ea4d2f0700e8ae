package agents

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/server/agents/worker"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

func TestARunAndItsResults(t *testing.T) {
	s := newSite(t)
	s.add(files{"scenarios/two.yaml": saying("echo goodbye")})
	s.refused(errOf(s.Start(reviewer, "support", Request{})), refusal.Forbidden, "takes the role developer")
	s.refused(errOf(s.Start(outsider, "support", Request{})), refusal.NotFound, "no agent")
	s.refused(errOf(s.Start(dev, "support", Request{Only: []string{"tow"}})), refusal.Conflict, `did you mean "two"`)
	run := s.ends(s.Start(dev, "support", Request{Trials: 2}))
	if run.Verdict != result.Failed || run.By != "dev" || run.Done != 4 || run.Suite != "suite.yaml" || !run.Counts {
		t.Fatalf("got %+v, %+v", run, run.Run)
	}
	if page := must(s.Trials(reviewer, run.ID, 1, 2)); len(page) != 2 || page[0].Index != 1 ||
		page[1].Scenario != "two" || page[1].Steps != nil {
		t.Errorf("a page: %+v", page)
	}
	if trial := must(s.Trial(reviewer, run.ID, 3)); len(trial.Steps) == 0 {
		t.Errorf("a trial: %+v", trial)
	}
	s.refused(errOf(s.Trial(reviewer, run.ID, 4)), refusal.NotFound, "no trial 4")
	if rows := must(s.Grid(reviewer, run.ID)).Rows; len(rows) != 2 || rows[0].Scenario != "two" ||
		rows[1].Plain[1].Status != result.Pass {
		t.Errorf("the grid: %+v", rows)
	}
	if points := must(s.History(reviewer, "support", 10)); len(points) != 1 || points[0].Plain.Passed != 2 ||
		points[0].Fingerprint != must(s.Get(dev, "support")).Fingerprint {
		t.Errorf("the history: %+v", points)
	}
	var text strings.Builder
	if s.ok(must(s.Report(reviewer, run.ID)).JSON(&text)); strings.Contains(text.String(), s.dir) ||
		strings.Contains(text.String(), string(s.home)) {
		t.Errorf("the report tells a path: %s", &text)
	}
	if used := must(s.Usage(reviewer, "")); len(used.Agents) != 1 || used.Agents[0].Agent != "support" ||
		used.Total.Starts != 4 {
		t.Errorf("the usage: %+v", used)
	}
	s.refused(errOf(s.Run(outsider, run.ID)), refusal.NotFound, "no run")
	if len(must(s.Runs(outsider, RunQuery{})))+len(must(s.List(outsider)))+len(must(s.Usage(outsider, "")).Agents) > 0 {
		t.Error("another team sees something")
	}
}

func TestRunsEndAndResume(t *testing.T) {
	s := newSite(t)
	// The second trial waits for a file that is no part of the agent.
	s.add(files{"scenarios/two.yaml": saying("test -e go || sleep 600; echo hello")})
	stuck := func() Run {
		run := must(s.Start(dev, "support", Request{Jobs: 1}))
		s.eventually("the first trial ends", func() bool { return must(s.Run(dev, run.ID)).Done == 1 })
		return run
	}
	first := stuck()
	s.refused(errOf(s.Start(dev, "support", Request{})), refusal.Conflict, "is under way")
	s.refused(errOf(s.Cancel(outsider, first.ID)), refusal.NotFound, "no run")
	if run := must(s.Cancel(dev, first.ID)); run.State != Cancelled || run.Problem != "cancelled by dev" {
		t.Errorf("cancelled: %+v", run)
	}

	stuck()
	s.ok(s.Pause(reviewer, "support", "an incident"))
	if run := s.ends(first, nil); run.State != Cancelled || !strings.Contains(run.Problem, "paused by reviewer") {
		t.Errorf("paused: %+v", run)
	}
	s.refused(errOf(s.Start(dev, "support", Request{})), refusal.Conflict, "an incident")
	s.refused(errOf(s.Load(dev, "support")), refusal.Conflict, "an incident")
	s.refused(errOf(s.Send(dev, suiteWith(nil).packed(), "", Request{})), refusal.Conflict, "an incident")
	s.refused(s.resume(ci), refusal.Forbidden, "for a person")
	s.ok(s.resume(reviewer))

	stuck()
	s.Close()
	s.Agents = Serve(s.home, s.fleet, s.release, s.log)
	if run := must(s.Run(dev, first.ID)); run.State != Interrupted {
		t.Errorf("after a restart: %+v", run)
	}
	s.write(files{"go": ""})
	if run := s.passes(s.Start(dev, "support", Request{})); run.ID != first.ID || run.Done != 2 || run.Problem != "" {
		t.Errorf("resumed: %+v", run)
	}
	if load := must(must(s.fleet.Team("red")).Load()); load.Live != 0 {
		t.Errorf("room is still taken: %+v", load)
	}
}

func TestASentSuiteStaysUnderTheCeiling(t *testing.T) {
	s := newSite(t)
	s.configure(func(settings *team.Settings) {
		settings.Policy = parsePolicy(
			"network: [docs.example]\nsecrets: {TOKEN: {hosts: [docs.example]}}\nlimits: {time: 5m}")
	})
	s.ok(s.db.SetSecret(team.Operator("red"), "TOKEN", "made-up-value"))
	send := func(changes files) (Run, error) { return s.Send(dev, suiteWith(changes).packed(), "", Request{}) }
	withPolicy := func(text string) files { return files{"sandpit.yaml": "version: 1\n" + text} }
	for want, changes := range map[string]files{
		"the host other.example":      withPolicy("network: [other.example]"),
		"the secret OTHER is beyond":  withPolicy("secrets: {OTHER: {hosts: [docs.example]}}"),
		"secret TOKEN to shop":        withPolicy("secrets: {TOKEN: {hosts: [shop.example]}}"),
		"under `limits` is beyond":    withPolicy("limits: {time: 1h}"),
		"sandpit.yaml: `env.pass`":    withPolicy("env: {pass: [TOKEN]}"),
		"hosts: the host shop.exampl": {"scenarios/one.yaml": saying("a") + "hosts: {shop.example: live}"},
		"the profile claude-code":     {"suite.yaml": "version: 1\nagent: {name: a, command: [claude]}"},
		"the most here is 20000":      {"suite.yaml": "version: 1\nagent: {name: a, command: [cat]}\ntrials: 20001"},
	} {
		s.refused(errOf(send(changes)), refusal.Invalid, want)
	}
	s.refused(errOf(s.Send(dev, files{"../out": "a"}.packed(), "", Request{})), refusal.Invalid, "../out")

	asking := withPolicy("network: [docs.example]\nsecrets: {TOKEN: {hosts: [docs.example]}}")
	asking["scenarios/one.yaml"] = saying(`test -n "$TOKEN" -a "$TOKEN" != made-up-value && echo hello`)
	if run := s.passes(send(asking)); run.Source != Sent || run.Counts {
		t.Errorf("got %+v", run)
	}
	s.passes(send(files{"scenarios/one.yaml": saying(`test -z "$TOKEN" && echo hello`)}))
	if empty := s.ends(send(files{"scenarios/one.yaml": saying("a") + "retired: old"})); !strings.HasSuffix(
		empty.Causes[0].Text, "add one to scenarios") {
		t.Errorf("a cause tells a path of the server's: %v", empty.Causes)
	}
	red := must(s.fleet.Team("red"))
	if left := len(must(os.ReadDir(red.Dir.Path(scratchDir)))) + len(must(red.Store.List(""))); left > 0 {
		t.Errorf("%d folders and sandboxes are left", left)
	}
}

func TestARegisteredSuiteKeepsItsFilesAndNotItsHosts(t *testing.T) {
	s := newSite(t)
	shared := t.TempDir()
	s.ok(os.WriteFile(shared+"/greeting", []byte("hello"), 0o644))
	s.ok(s.db.SetSecret(team.Operator("red"), "TOKEN", "made-up-value"))
	s.add(files{
		"sandpit.yaml": "version: 1\nnetwork: [docs.example]\nenv: {pass: [TOKEN]}\nfiles: {read: [" + shared +
			"]}",
		"scenarios/one.yaml": saying(`test -z "$TOKEN" && cat ` + shared + "/greeting"),
	})
	s.refused(errOf(s.Start(dev, "support", Request{})), refusal.Conflict, "the host docs.example")
	s.refused(errOf(s.Load(reviewer, "support")), refusal.Conflict, "the host docs.example")
	s.configure(func(settings *team.Settings) {
		settings.Policy, settings.Quotas.Sandboxes = parsePolicy("network: [docs.example]"), 1
	})
	room := must(must(must(s.fleet.Team("red")).Terms()).Admit("dev", "", parsePolicy("").Limits))
	s.refused(errOf(s.Start(dev, "support", Request{})), refusal.OverQuota, "quota of 1 live")
	s.ok(room.Done(sandbox.Outcome{}))
	s.passes(s.Start(dev, "support", Request{Jobs: 4}))
}

func TestRunsSpendFromTheTeamsQuota(t *testing.T) {
	s := newSite(t)
	var calls atomic.Int64
	judge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"model":"m","choices":[{"message":{"content":"{\"pass\":true}"}}],`+
			`"usage":{"prompt_tokens":1000000,"completion_tokens":0}}`)
	}))
	defer judge.Close()
	s.configure(func(settings *team.Settings) { settings.Quotas.Spend = 1.5 })
	s.add(files{
		"suite.yaml":         suiteWith(nil)["suite.yaml"] + "\njudge: {url: " + judge.URL + ", model: m}",
		"sandpit.yaml":       "version: 1\nmodels: {prices: {m: {input: 1, output: 1}}}",
		"scenarios/one.yaml": "version: 1\ntask: echo hello\nexpect: {rubric: [It greets.]}",
	})
	run := s.ends(s.Start(dev, "support", Request{Trials: 5, Jobs: 1}))
	if spent := must(s.Usage(dev, "")).Total.Cost; run.Verdict == result.Passed || spent != 2 || calls.Load() != 2 {
		t.Errorf("%d calls cost $%g, and the run is %+v", calls.Load(), spent, run.Run)
	}
	s.refused(errOf(s.Start(dev, "support", Request{})), refusal.OverQuota, "has spent its quota")
}

func TestAWorkerIsKilledPastItsLimits(t *testing.T) {
	s := newSite(t)
	for want, c := range map[string]struct {
		rules  string
		limits worker.Limits
	}{
		// Neither passes the limits on a rule's steps and values.
		"more than 300ms to load": {"row = [0] * 100000\nfound = row[1:] + [1] in [row] * 1000000",
			worker.Limits{Loading: 300 * time.Millisecond}},
		"more than 64 MiB of mem": {"text = 'a' * 100000000\nrow = [0] * 100000\nfound = row[1:] + [1] in [row] * 1000",
			worker.Limits{Memory: 64 << 20}},
	} {
		s.write(suiteWith(
			files{"shop/rules.star": c.rules, "shop/sim.yaml": suiteWith(nil)["shop/sim.yaml"] + "rules: rules.star"}))
		err := worker.Run(t.Context(), worker.Job{Archive: s.dir}, c.limits, worker.Handlers{
			Planned: func(worker.Planned) (worker.Allowance, error) { return worker.Allowance{}, os.ErrExist },
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestASuiteCannotRaiseTheLimitOnProcesses(t *testing.T) {
	s := newSite(t)
	s.add(files{"sandpit.yaml": "version: 1\nlimits: {processes: 1000000}"})
	if got := must(s.Load(dev, "support")).Policy.Limits.Processes; got != 8192 {
		t.Errorf("got %d", got)
	}
}
