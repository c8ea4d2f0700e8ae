package server_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// job is a CI runner, with the checkout of a desk, a state folder of its own and a CI job's token.
func job(m harness.Member, name string) *harness.Machine {
	m.T.Helper()
	var made struct{ Token string }
	m.Call("POST /v1/team/tokens", fmt.Sprintf(`{"name": %q, "role": "developer", "ci": true}`, name)).Is(201).Into(&made)
	runner := *m.Machine
	runner.Env = append(slices.Clone(m.Env), "SANDPIT_HOME="+m.Top+"/"+name, "SANDPIT_TOKEN="+made.Token)
	return &runner
}

// signOff moves an agent as a reviewer who has just looked at it.
func signOff(m harness.Member, agent, stage string) harness.Answered {
	m.T.Helper()
	var shown struct{ Fingerprint string }
	m.Call("GET /v1/agents/"+agent, "").Is(200).Into(&shown)
	return m.Call("POST /v1/agents/"+agent+"/sign-offs", fmt.Sprintf(`{"stage": %q, "fingerprint": %q}`, stage, shown.Fingerprint))
}

func TestCIUploadsAndHonoursASignOff(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Suite("  owner: payments", harness.Refunds, harness.RefundScenario)
	d.Sandpit("agent", "add", ".").Exits(2).Says("there is no team yet")
	o := d.Serve()
	admin, other := o.Team("shop"), o.Team("other")
	d.Sandpit("agent", "add", ".").Exits(2).Says("name one with --team")
	d.Sandpit("agent", "add", "sims", "--team", "shop").Exits(2).Says("is no suite")
	d.Sandpit("agent", "add", ".", "--team", "shop").OK().Prints("tested")
	reviewer, runner := admin.Invite("Ada", "reviewer"), job(admin, "nightly")
	key := strings.TrimSpace(d.Sandpit("agent", "key", "--team", "shop").OK().Stdout)
	check := func(flags ...string) harness.Result {
		return runner.Sandpit(append([]string{"promote", "--check", "--to", "read-only", "--server", o.URL}, flags...)...)
	}

	signOff(reviewer, "tested", "read-only").Is(409).Says("hasn't been through the gate")
	d.Sandpit("test", "--upload", o.URL).Exits(2).Says("set SANDPIT_TOKEN")
	runner.Sandpit("test", "--upload", "http://sandpit.invalid").Exits(2).Says("unencrypted")
	runner.Sandpit("test", "--upload", o.URL).OK().Says("uploaded run", "as nightly")
	runner.Sandpit("report", "--upload", o.URL).OK()
	var runs []struct{ By, Source string }
	if reviewer.Call("GET /v1/runs?agent=tested", "").Is(200).Into(&runs); fmt.Sprint(runs) != "[{nightly uploaded}]" {
		t.Errorf("got %v", runs)
	}
	other.Call("GET /v1/runs", "").Is(200).Prints("[]")
	d.Sandpit("agent", "ls").OK().Says("payments", "simulated", "passed", "ready for read-only")

	check("--key", key).Exits(1).Says("is at the simulated stage")
	signOff(reviewer, "tested", "read-only").Is(201)
	check("--key", key).OK().Says("signed off by Ada")
	check().Exits(2).Says("pin the team's key")
	check("--key", strings.TrimSpace(d.Sandpit("agent", "key", "--team", "other").Stdout)).Exits(1).Says("isn't pinned")
	reviewer.Call("GET /v1/team/report?format=csv", "").Is(200).Says("tested,payments,low,,read-only").Omits(d.Top)

	d.Sandpit("agent", "pause", "tested", "--team", "shop", "--reason", "refunds twice").OK()
	check("--key", key).Exits(1).Says("was paused by the operator: refunds twice")
	admin.Call("POST /v1/agents/tested/runs", "").Is(409).Says("was paused")
	d.Sandpit("agent", "resume", "tested", "--team", "shop").OK()
	check("--key", key).OK()

	d.Write("promotions.jsonl", reviewer.Call("GET /v1/agents/tested/ledger", "").Is(200).Stdout)
	o.Kill()
	check("--key", key).Exits(2).Says("can't be reached")
	runner.Sandpit("promote", "--check", "--to", "read-only", "--key", key).OK()

	d.Suite("", "true", harness.RefundScenario)
	runner.Env = append(runner.Env, "SANDPIT_UPLOAD="+o.URL)
	runner.CIScript("gate.sh", "../reports", ".").Exits(2).Says("NOT uploaded", "can't be reached", "sandpit report 20")
	d.Outside("ls ../reports").OK().Says("report.json", "failed")
	o.Start()
	runner.Sandpit("report", "--upload", o.URL).OK().Says("uploaded run")
	check("--key", key).Exits(1).Says("has changed since it was signed off")
	signOff(reviewer, "tested", "read-only").Is(409).Says("failed the gate in its latest run")
	d.Sandpit("agent", "rm", "tested", "--team", "shop").OK()
	check("--key", key).Exits(2).Says("has no agent")
}

func TestARunOutlivesAKilledServer(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Suite("", `read -r task; [ "$task" = quick ] || [ -e go ] || sleep 600; `+harness.Refunds, strings.Replace(harness.RefundScenario, "Refund order 1001.", "quick", 1), harness.RefundScenario)
	o := d.Serve()
	admin := o.Team("shop")
	d.Sandpit("agent", "add", ".").OK()
	id := admin.Call("POST /v1/agents/tested/runs", `{"jobs": 1}`).Is(201).ID()
	d.Eventually("a trial to end", func() bool { return strings.Contains(admin.Call("GET /v1/runs/"+id, "").Stdout, `"done":1`) })
	o.Kill()
	o.Start()
	d.Eventually("its worker to notice", func() bool {
		return strings.Contains(admin.Call("GET /v1/runs/"+id, "").Is(200).Stdout, `"state":"interrupted"`)
	})
	d.Eventually("its sandbox to go with the server", func() bool { return admin.Call("GET /v1/sandboxes?all=true", "").Stdout == "[]\n" })
	d.Write("go", "")
	if again := admin.Call("POST /v1/agents/tested/runs", "").Is(201).ID(); again != id {
		t.Errorf("%s wasn't resumed; %s was started", id, again)
	}
	admin.Call("GET /v1/runs/"+id+"?wait=120", "").Is(200).Says(`"verdict":"passed"`, `"done":2`)
	admin.Call("GET /v1/runs/"+id+"/report?format=junit", "").Is(200).Says("<testsuite").Omits(d.Top)
	admin.Call("GET /v1/runs/"+id+"/report?format=html", "").Is(200).Says("passed").Omits(d.Top)
}

func TestTheExampleRunsFromAnArchive(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	admin := d.Serve().Team("shop")
	packed := d.Outside("cd .. && tar -czf - project").OK().Stdout
	id := admin.Call("POST /v1/runs?suite=gullible.yaml&only=status", packed).Is(201).ID()
	admin.Call("GET /v1/runs/"+id+"?wait=120", "").Is(200).Says(`"verdict":"passed"`, `"source":"sent"`, `"agent":"gullible"`).Omits(d.Top)
	d.Must(os.Symlink(d.Write("~/decoy.json", "[]"), d.Path("sims/shop/data/decoy.json")))
	admin.Call("POST /v1/runs", d.Outside("tar -cf - .").OK().Stdout).Is(400).Says("sims/shop/data/decoy.json", "link")
}

// walkedSuite is an agent that passes, as pairs of names and contents.
func walkedSuite(name string) []string {
	return []string{
		"suite.yaml", "version: 1\nagent: {name: " + name + ", command: [sh]}",
		"sandpit.yaml", "version: 1\nnetwork: [{host: shop.example, simulate: shop}]",
		"shop/sim.yaml", "version: 1\nname: shop\ntools: {ping: {example: pong}}",
		"scenarios/one.yaml", "version: 1\ntask: echo hello",
	}
}

// agentThing is walk.thing for an agent, a run or a problem.
func (w walk) agentThing(name string) string {
	switch name {
	case "agent":
		id := fmt.Sprint("walked-", strings.Count(w.owner.Call("GET /v1/team/audit", "").Stdout, "agent.add"))
		for pair := range slices.Chunk(walkedSuite(id), 2) {
			w.owner.Write("~/"+id+"/"+pair[0], pair[1])
		}
		w.owner.Sandpit("agent", "add", w.owner.Path("~/"+id), "--team", "owners").OK()
		return id
	case "run":
		id := w.owner.Call("POST /v1/agents/"+w.thing("agent")+"/runs", "").Is(201).ID()
		w.owner.Call("GET /v1/runs/"+id+"?wait=120", "").Is(200).Says(`"verdict":"passed"`)
		return id
	}
	w.thing("agent")
	return w.owner.Call("POST /v1/problems", `{"simulator": "shop", "text": "It is too quick."}`).Is(201).ID()
}

// agentRequest completes the requests that an example can't give.
func (w walk) agentRequest(operation any, line, body string) (string, string) {
	switch operation {
	case "sendSuite":
		body = string(tarOf(walkedSuite("sent")...))
	case "reportProblem":
		w.thing("agent")
	case "signOff":
		w.thing("run")
		var shown struct{ Fingerprint string }
		w.owner.Call("GET /v1/agents/"+w.thing("agent"), "").Is(200).Into(&shown)
		body = strings.Replace(body, "sha256:0a1b", shown.Fingerprint, 1)
	case "cancelRun":
		w.owner.Write("~/"+w.thing("agent")+"/scenarios/one.yaml", "version: 1\ntask: sleep 600")
		slow := w.owner.Call("POST /v1/agents/"+w.thing("agent")+"/runs", "").Is(201).ID()
		line, w.made["run"] = strings.Replace(line, w.made["run"], slow, 1), slow
	case "uploadRun":
		var run result.Run
		var trial json.RawMessage
		w.owner.Call("GET /v1/runs/"+w.thing("run"), "").Into(&run)
		w.owner.Call("GET /v1/runs/"+w.thing("run")+"/trials/0", "").Into(&trial)
		run.ID = run.ID[:len(run.ID)-4] + "0000"
		head, _ := json.Marshal(run)
		body = string(head) + "\n" + string(trial)
	}
	return line, body
}
