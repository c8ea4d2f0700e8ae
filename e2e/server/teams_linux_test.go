package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/isolate/cgroup"
)

func TestServedSandboxSeesNothingOfTheOperatorOrAnotherTeam(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	tool := d.Write("~/tools/bin/own-tool", "#!/bin/sh\necho the operator\\'s tool\n")
	d.Write("~/.gitconfig", "[user]\n\tname = Olive Operator\n")
	d.PrependPath(d.Path("~/tools/bin"))
	d.Env = append(d.Env, "DECOY=made-up-decoy", "EDITOR=made-up-editor")
	o := d.Serve()
	plain := o.Team("plain").Sandbox("")
	granted := o.Team("granted", "--grants", policyFile(o, "files: {read: [~/tools]}", "env: {pass: [DECOY]}")).Sandbox("")
	granted.Sh("echo made-up-work | tee file ~/file >/tmp/file; "+tool+"; echo $DECOY").Prints("the operator's tool", "made-up-decoy")
	plain.Sh("env; cat /etc/gitconfig /etc/passwd").OK().Says("HOME=/home/user").Omits("made-up", "Olive", d.Home)
	plain.Sh("ls -A . ~ /tmp/file "+d.Home+" "+d.Top+"/state || true").Says("'/tmp/file': No such", "/home': No such", "/state': No such").Omits("\nfile")

	o.Sandpit("team", "set", "granted", "--grants", policyFile(o, "files: {read: ["+d.Top+"]}")).OK()
	waitUntil(granted, "stopped")
	granted.Sh("ls "+d.Top+"; find "+d.Top+"/state || true").Says("home").Omits("server.db", "plain")
}

func TestCallersCannotNameTheHost(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	admin := o.Team("shop")
	for text, key := range map[string]string{
		`"files": {"read": ["/usr"]}`:                                "files.read",
		`"env": {"pass": ["HOME"]}`:                                  "env.pass",
		`"secrets": {"K": {"hosts": ["a.test"], "command": ["id"]}}`: "secrets.command",
		`"network": [{"host": "a.test", "upstream": "127.0.0.1:9"}]`: "network.upstream",
		`"network": [{"host": "a.test", "simulate": "sims/shop"}]`:   "network.simulate",
		`"workspace": "direct"`:                                      "workspace: direct",
	} {
		admin.Call("PUT /v1/team/policy", "{"+text+"}").Is(403).Says(key, "only the server's operator")
		admin.Call("POST /v1/sandboxes", `{"policy": {`+text+"}}").Is(403).Says(key, "only the server's operator")
	}
	admin.Call("PUT /v1/team/policy", `{"network": ["localhost:9"]}`).Is(403).Says("host: localhost:9")
	admin.Call("POST /v1/sandboxes", `{"policy": {"network": ["localhost:9"]}}`).Is(403).Says("beyond the team's policy")
	o.Sandpit("team", "set", "shop", "--policy", policyFile(o, "network: [localhost:9]")).Exits(2).Says("--grants")

	const redirect = `"env": {"set": {"ANTHROPIC_BASE_URL": "https://localhost:9"}}`
	admin.Call("PUT /v1/team/policy", `{"profiles": ["claude-code"], `+redirect+"}").Is(403).Says("host: localhost:9")
	admin.Call("PUT /v1/team/policy", "profiles: [claude-code]\nnetwork: [a.test]\n").Is(200).Says("api.anthropic.com")
	admin.Call("POST /v1/sandboxes", `{"policy": {`+redirect+"}}").Is(403).Says("would point a profile")
	admin.Sandbox(`{"policy": {"env": {"set": {"MODE": "test"}}}}`).Sh("echo $MODE").Prints("test")
	admin.Call("GET /v1/sandboxes", "").Says(`"state":"live"`).Omits(`},{`)
}

func TestASecretCannotPointAGrantedProfileAtTheHost(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	admin := o.Team("shop", "--grants", policyFile(o, "profiles: [claude-code]"))
	admin.Call("PUT /v1/team/secrets/ANTHROPIC_API_KEY", `{"value": "made-up"}`).Is(204)
	const why = "the secret ANTHROPIC_BASE_URL would point a profile at another host"
	admin.Call("PUT /v1/team/secrets/ANTHROPIC_BASE_URL", `{"value": "https://localhost:9"}`).Is(403).Says(why)
	admin.Call("POST /v1/sandboxes", "").Is(201).Says("api.anthropic.com").Omits("localhost")

	// Nor may it be there first.
	admin = o.Team("early")
	admin.Call("PUT /v1/team/secrets/ANTHROPIC_BASE_URL", `{"value": "https://localhost:9"}`).Is(204)
	o.Sandpit("team", "set", "early", "--grants", policyFile(o, "profiles: [claude-code]")).OK()
	admin.Call("POST /v1/sandboxes", "").Is(403).Says(why).Omits("localhost")
	admin.Call("DELETE /v1/team/secrets/ANTHROPIC_BASE_URL", "").Is(204)
	admin.Call("POST /v1/sandboxes", "").Is(201)
}

func TestTeamPolicyIsACeiling(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Env = append(d.Env, "SHOP_TOKEN=made-up-variable-of-the-operator")
	o, api, docs := d.Serve(), d.NewSite("api.test", nil), d.NewSite("docs.test", nil)
	admin := o.Team("shop", "--grants", policyFile(o, "network:", api.Rule("mode: ask"), docs.Rule()))
	admin.Call("PUT /v1/team/policy", `{"secrets": {"SHOP_TOKEN": {"hosts": ["api.test"]}}, "limits": {"time": "1h"}}`).Is(200)
	admin.Call("POST /v1/sandboxes", "").Is(409).Says("PUT /v1/team/secrets/SHOP_TOKEN")
	admin.Call("PUT /v1/team/secrets/SHOP_TOKEN", `{"value": "`+harness.RealKey+`"}`).Is(204)
	admin.Call("POST /v1/sandboxes", `{"policy": {"limits": {"time": "2h"}}}`).Is(403).Says("`limits` is beyond")
	admin.Call("POST /v1/sandboxes", `{"policy": {"network": ["other.test"]}}`).Is(403).Says("other.test is beyond")
	admin.Call("PUT /v1/team/policy", "null\n").Is(400).Says("send {}")
	admin.Call("PUT /v1/team/policy", `{"network": ["api.test"]}`).Is(403).Says("can only deny there")

	narrow, whole := admin.Sandbox(`{"policy": {"network": [{"host": "api.test", "mode": "allow"}]}}`), admin.Sandbox("")
	narrow.Sh("curl -sS https://docs.test/narrow").Exits(6)
	whole.Sh("curl -sS https://docs.test/whole; echo $SHOP_TOKEN").OK().Omits(harness.RealKey)
	docs.Saw(t, "GET /whole")

	post := narrow.Later(`curl -sS -H "Authorization: Bearer $SHOP_TOKEN" -d refund https://api.test/`)
	id := admin.NextApproval()
	var job struct{ Token string }
	admin.Call("POST /v1/team/tokens", `{"name": "nightly", "role": "developer", "ci": true}`).Is(201).Into(&job)
	harness.Member{Office: o, Token: job.Token}.Call("POST /v1/approvals/"+id, `{"approve": true}`).Is(403).Says("is a CI job")
	api.Saw(t)
	admin.Invite("Ada", "reviewer").Call("POST /v1/approvals/"+id, `{"approve": true}`).Is(204)
	narrow.At("GET "+post+"/output", "").Says(`"status":0`).Omits(harness.RealKey)
	api.Saw(t, "POST / Bearer "+harness.RealKey+" refund")
	narrow.At("GET /journal", "").Says("approved once by Ada")
	admin.Call("GET /v1/team/audit", "").Says(`"by":"Ada","action":"approval.approve"`, `"action":"secret.set"`)
	o.KeptNowhere(harness.RealKey)

	// A tighter policy reaches the sandboxes that exist.
	admin.Call("PUT /v1/team/policy", `{"network": [{"host": "docs.test", "mode": "deny"}]}`).Is(200)
	waitUntil(whole, "stopped")
	whole.Sh("curl -sS https://docs.test/again").Exits(6)
	docs.Saw(t, "GET /whole")
}

func TestQuotasOfSandboxesDiskAndMemory(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	m, neighbour := o.Team("small", "--sandboxes", "1", "--disk", "8MiB"), o.Team("neighbour").Sandbox("")
	first := m.Sandbox("")
	m.Call("POST /v1/sandboxes", "").Is(429).Says("quota of 1 live sandboxes")
	first.Sh("head -c 5000000 /dev/zero >file").OK()
	first.At("POST /stop", "").Is(204)
	second := m.Sandbox("")
	first.At("POST /commands", `{"shell": "true"}`).Is(429).Says("quota of 1 live sandboxes")
	second.Later("head -c 5000000 /dev/zero >file")
	waitUntil(second, "stopped")
	second.At("GET /journal", "").Says("the team's disk quota")
	m.Call("POST /v1/sandboxes", "").Is(429).Says("its disk quota is 8MiB")
	first.At("DELETE ", "").Is(204)
	m.Upload("{}", tarOf("large", strings.Repeat("x", 4<<20))).Is(413).Says("unpacks to more than")
	second.Sh("rm file").OK()
	neighbour.At("GET ", "").Says(`"state":"live"`)

	m = o.Team("lean", "--memory", "300MiB")
	const spec = `{"policy": {"limits": {"memory": "200MiB"}}}`
	if cgroup.Probe(cgroup.Limits{Memory: 1 << 30}) != nil {
		m.Call("POST /v1/sandboxes", spec).Is(409).Says("enforce the policy's limits")
		return
	}
	m.Sandbox(spec)
	m.Call("POST /v1/sandboxes", spec).Is(429).Says("memory quota of 300MiB")
	m.Sandbox(`{"policy": {"limits": {"memory": "100MiB"}}}`).Sh("head -c 200000000 /dev/zero | tail").Exits(137)
	o.Sandpit("team", "set", "lean", "--idle", "1ms").OK() // so that no cgroup outlives the test
	o.Eventually("both to stop", func() bool { return !strings.Contains(m.Call("GET /v1/sandboxes", "").Stdout, `"live"`) })
}

func TestSpendQuotaSpansSandboxesAndCrashes(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	provider := o.NewSite("api.anthropic.com", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"type": "message", "model": "dear", "content": [{"type": "text", "text": "Billed."}], "usage": {"input_tokens": 1, "output_tokens": 1}}`)
	}))
	grants := policyFile(o, "models: {prices: {dear: {input: 1000000, output: 1000000}}}", "network:", provider.Rule())
	m, other := o.Team("shop", "--grants", grants, "--spend", "1.50"), o.Team("other", "--grants", grants, "--spend", "$1.50")
	spender := m.Sandbox(`{"agent": "support"}`)
	spender.Sh(harness.AskModel("dear")).Says("Billed.")
	m.Sandbox("").Sh(harness.AskModel("dear")).Says("the cost limit of $1.5 is reached").Omits("Billed.")
	other.Sandbox("").Sh(harness.AskModel("dear")).Says("Billed.")
	o.Write("~/model.yaml", "version: 1\nturns: [{say: Scripted.}]\n")
	scripted := policyFile(o, "models: {prices: {dear: {input: 1000000, output: 1000000}}}", "network: [{host: api.anthropic.com, script: model.yaml}]")
	o.Team("rehearsing", "--grants", scripted).Sandbox("").Sh(harness.AskModel("dear")).Says("Scripted.")
	o.Kill()
	o.Start()
	spender.Sh(harness.AskModel("dear")).Says("the cost limit of $1.5 is reached").Omits("Billed.")
	o.Sandpit("team", "usage", "shop").OK().Says("support", "$2.00").Omits("other")
	o.Sandpit("team", "usage", "rehearsing").OK().Says("$0.00")
	m.Call("GET /v1/metrics", "").Says(`sandpit_spend_dollars{team="shop"} 2`).Omits("other")
	o.Sandpit("team", "set", "shop", "--spend", "10").OK()
	m.Sandbox("").Sh(harness.AskModel("dear")).Says("Billed.")
}

func TestIdleExpiryDeadlinesAndRetention(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	m := o.Team("shop")
	idle, busy, brief := m.Sandbox(""), m.Sandbox(""), m.Sandbox(`{"timeout": "1h"}`)
	idle.Sh("echo kept >file").OK()
	busy.Later("exec cat")
	brief.Later("exec cat")
	o.Sandpit("team", "set", "shop", "--idle", "100ms").OK()
	brief.At("POST /timeout", `{"timeout": "1ms"}`).Is(200).Says(`"deadline"`)
	waitUntil(idle, "stopped")
	waitUntil(brief, "gone")
	idle.At("GET /journal", "").Says("having been idle")
	brief.At("GET /journal", "").Is(200)
	idle.Sh("cat file").Prints("kept")

	o.Sandpit("team", "set", "shop", "--retention", "100ms").OK()
	waitUntil(idle, "gone")
	o.Eventually("all but one to be removed", func() bool {
		return strings.Count(o.Outside(`cd "$SANDPIT_HOME/server/teams/shop"; ls -A leases projects state/sandboxes`).Stdout, "\n") == 8
	})
	brief.At("GET /journal", "").Is(404)
	busy.At("GET ", "").Says(`"state":"live"`)
}

func TestTeamAndTokenCommands(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Sandpit("team", "add", "Pay Ments").Exits(2).Says("small letters")
	d.Sandpit("team", "add", "shop", "--retention", "30d", "--disk", "1GiB").OK()
	d.Sandpit("team", "add", "shop").Exits(2).Says("exists")
	d.Sandpit("team", "set", "shop", "--disk", "none", "--sandboxes", "7").OK()
	d.Sandpit("team", "ls").OK().Says("shop", "7", "30d").Omits("1GiB")
	d.Sandpit("token", "create", "--team", "shoe", "--role", "admin", "--name", "Ada").Exits(2).Says("no team")
	d.Sandpit("token", "create", "--team", "shop", "--role", "boss", "--name", "Ada").Exits(2).Says("--role")
	expired := strings.TrimSpace(d.Sandpit("token", "create", "--team", "shop", "--role", "Admin", "--ci", "nightly", "--expires", "1ms").OK().Stdout)
	good := strings.TrimSpace(d.Sandpit("token", "create", "--team", "shop", "--role", "admin", "--name", "Ada").OK().Stdout)
	d.Sandpit("token", "ls").OK().Says("nightly (CI)", "expired").Omits(expired, good)
	d.Outside("printf '\\357\\273\\277made-up\\r\\n' | " + harness.Binary + " team secret shop KEY").OK()
	o := d.Serve()
	harness.Member{Office: o, Token: expired}.Call("GET /v1/me", "").Is(401).Says("expired on")
	ada := harness.Member{Office: o, Token: good}
	ada.Call("GET /v1/team/secrets", "").Is(200).Says("KEY").Omits("made-up")
	ada.Call("DELETE /v1/team/members/Ada", "").Is(204)
	ada.Call("GET /v1/me", "").Is(401).Says("revoked")
}

func TestACIJobCannotMakeItselfAPerson(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	o.Team("shop")
	job := harness.Member{Office: o, Token: strings.TrimSpace(o.Sandpit("token", "create", "--team", "shop", "--role", "admin", "--ci", "setup").OK().Stdout)}
	job.Call("POST /v1/team/tokens", `{"name": "Ada", "role": "reviewer"}`).Is(403).Says("is a CI job")
	job.Call("POST /v1/team/tokens", `{"name": "nightly", "role": "developer", "ci": true}`).Is(201)
}

func TestAuditIDsTellNothingOfOtherTeams(t *testing.T) {
	t.Parallel()
	o := harness.NewMachine(t).Serve()
	o.Team("first")
	second := o.Team("second")
	second.Call("GET /v1/team/audit", "").Says(`"id":2,`, `"id":1,`)
	second.Call("GET /v1/team/audit?before=2", "").Says("team.add").Omits("token.create", "first")
}
