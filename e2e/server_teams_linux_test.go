package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/isolate/cgroup"
)

func TestServedSandboxSeesNothingOfTheOperatorOrAnotherTeam(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	tool := d.write("~/tools/bin/own-tool", "#!/bin/sh\necho the operator\\'s tool\n")
	d.write("~/.gitconfig", "[user]\n\tname = Olive Operator\n")
	d.prependPath(d.path("~/tools/bin"))
	d.env = append(d.env, "DECOY=made-up-decoy", "EDITOR=made-up-editor")
	o := d.serve()
	plain := o.team("plain").sandbox("")
	granted := o.team("granted", "--grants", o.policyFile("files: {read: [~/tools]}", "env: {pass: [DECOY]}")).sandbox("")
	granted.sh("echo made-up-work | tee file ~/file >/tmp/file; "+tool+"; echo $DECOY").prints("the operator's tool", "made-up-decoy")
	plain.sh("env; cat /etc/gitconfig /etc/passwd").ok().says("HOME=/home/user").omits("made-up", "Olive", d.home)
	plain.sh("ls -A . ~ /tmp/file "+d.home+" "+d.top+"/state || true").says("'/tmp/file': No such", "/home': No such", "/state': No such").omits("\nfile")

	o.sandpit("team", "set", "granted", "--grants", o.policyFile("files: {read: ["+d.top+"]}")).ok()
	granted.waitUntil("stopped")
	granted.sh("ls "+d.top+"; find "+d.top+"/state || true").says("home").omits("server.db", "plain")
}

func TestCallersCannotNameTheHost(t *testing.T) {
	t.Parallel()
	o := newDesk(t).serve()
	admin := o.team("shop")
	for text, key := range map[string]string{
		`"files": {"read": ["/usr"]}`:                                "files.read",
		`"env": {"pass": ["HOME"]}`:                                  "env.pass",
		`"secrets": {"K": {"hosts": ["a.test"], "command": ["id"]}}`: "secrets.command",
		`"network": [{"host": "a.test", "upstream": "127.0.0.1:9"}]`: "network.upstream",
		`"network": [{"host": "a.test", "simulate": "sims/shop"}]`:   "network.simulate",
		`"workspace": "direct"`:                                      "workspace: direct",
	} {
		admin.call("PUT /v1/team/policy", "{"+text+"}").is(403).says(key, "only the server's operator")
		admin.call("POST /v1/sandboxes", `{"policy": {`+text+"}}").is(403).says(key, "only the server's operator")
	}
	admin.call("PUT /v1/team/policy", `{"network": ["localhost:9"]}`).is(403).says("host: localhost:9")
	admin.call("POST /v1/sandboxes", `{"policy": {"network": ["localhost:9"]}}`).is(403).says("beyond the team's policy")
	o.sandpit("team", "set", "shop", "--policy", o.policyFile("network: [localhost:9]")).exits(2).says("--grants")

	const redirect = `"env": {"set": {"ANTHROPIC_BASE_URL": "https://localhost:9"}}`
	admin.call("PUT /v1/team/policy", `{"profiles": ["claude-code"], `+redirect+"}").is(403).says("host: localhost:9")
	admin.call("PUT /v1/team/policy", "profiles: [claude-code]\nnetwork: [a.test]\n").is(200).says("api.anthropic.com")
	admin.call("POST /v1/sandboxes", `{"policy": {`+redirect+"}}").is(403).says("would point a profile")
	admin.sandbox(`{"policy": {"env": {"set": {"MODE": "test"}}}}`).sh("echo $MODE").prints("test")
	admin.call("GET /v1/sandboxes", "").says(`"state":"live"`).omits(`},{`)
}

func TestASecretCannotPointAGrantedProfileAtTheHost(t *testing.T) {
	t.Parallel()
	o := newDesk(t).serve()
	admin := o.team("shop", "--grants", o.policyFile("profiles: [claude-code]"))
	admin.call("PUT /v1/team/secrets/ANTHROPIC_API_KEY", `{"value": "made-up"}`).is(204)
	const why = "the secret ANTHROPIC_BASE_URL would point a profile at another host"
	admin.call("PUT /v1/team/secrets/ANTHROPIC_BASE_URL", `{"value": "https://localhost:9"}`).is(403).says(why)
	admin.call("POST /v1/sandboxes", "").is(201).says("api.anthropic.com").omits("localhost")

	// Nor may it be there first.
	admin = o.team("early")
	admin.call("PUT /v1/team/secrets/ANTHROPIC_BASE_URL", `{"value": "https://localhost:9"}`).is(204)
	o.sandpit("team", "set", "early", "--grants", o.policyFile("profiles: [claude-code]")).ok()
	admin.call("POST /v1/sandboxes", "").is(403).says(why).omits("localhost")
	admin.call("DELETE /v1/team/secrets/ANTHROPIC_BASE_URL", "").is(204)
	admin.call("POST /v1/sandboxes", "").is(201)
}

func TestTeamPolicyIsACeiling(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.env = append(d.env, "SHOP_TOKEN=made-up-variable-of-the-operator")
	o, api, docs := d.serve(), d.newSite("api.test", nil), d.newSite("docs.test", nil)
	admin := o.team("shop", "--grants", o.policyFile("network:", api.rule("mode: ask"), docs.rule()))
	admin.call("PUT /v1/team/policy", `{"secrets": {"SHOP_TOKEN": {"hosts": ["api.test"]}}, "limits": {"time": "1h"}}`).is(200)
	admin.call("POST /v1/sandboxes", "").is(409).says("PUT /v1/team/secrets/SHOP_TOKEN")
	admin.call("PUT /v1/team/secrets/SHOP_TOKEN", `{"value": "`+realKey+`"}`).is(204)
	admin.call("POST /v1/sandboxes", `{"policy": {"limits": {"time": "2h"}}}`).is(403).says("`limits` is beyond")
	admin.call("POST /v1/sandboxes", `{"policy": {"network": ["other.test"]}}`).is(403).says("other.test is beyond")
	admin.call("PUT /v1/team/policy", "null\n").is(400).says("send {}")
	admin.call("PUT /v1/team/policy", `{"network": ["api.test"]}`).is(403).says("can only deny there")

	narrow, whole := admin.sandbox(`{"policy": {"network": [{"host": "api.test", "mode": "allow"}]}}`), admin.sandbox("")
	narrow.sh("curl -sS https://docs.test/narrow").exits(6)
	whole.sh("curl -sS https://docs.test/whole; echo $SHOP_TOKEN").ok().omits(realKey)
	docs.saw(t, "GET /whole")

	post := narrow.later(`curl -sS -H "Authorization: Bearer $SHOP_TOKEN" -d refund https://api.test/`)
	id := admin.nextApproval()
	var job struct{ Token string }
	admin.call("POST /v1/team/tokens", `{"name": "nightly", "role": "developer", "ci": true}`).is(201).into(&job)
	member{office: o, token: job.Token}.call("POST /v1/approvals/"+id, `{"approve": true}`).is(403).says("is a CI job")
	api.saw(t)
	admin.invite("Ada", "reviewer").call("POST /v1/approvals/"+id, `{"approve": true}`).is(204)
	narrow.at("GET "+post+"/output", "").says(`"status":0`).omits(realKey)
	api.saw(t, "POST / Bearer "+realKey+" refund")
	narrow.at("GET /journal", "").says("approved once by Ada")
	admin.call("GET /v1/team/audit", "").says(`"by":"Ada","action":"approval.approve"`, `"action":"secret.set"`)
	o.keptNowhere(realKey)

	// A tighter policy reaches the sandboxes that exist.
	admin.call("PUT /v1/team/policy", `{"network": [{"host": "docs.test", "mode": "deny"}]}`).is(200)
	whole.waitUntil("stopped")
	whole.sh("curl -sS https://docs.test/again").exits(6)
	docs.saw(t, "GET /whole")
}

func TestQuotasOfSandboxesDiskAndMemory(t *testing.T) {
	t.Parallel()
	o := newDesk(t).serve()
	m, neighbour := o.team("small", "--sandboxes", "1", "--disk", "8MiB"), o.team("neighbour").sandbox("")
	first := m.sandbox("")
	m.call("POST /v1/sandboxes", "").is(429).says("quota of 1 live sandboxes")
	first.sh("head -c 5000000 /dev/zero >file").ok()
	first.at("POST /stop", "").is(204)
	second := m.sandbox("")
	first.at("POST /commands", `{"shell": "true"}`).is(429).says("quota of 1 live sandboxes")
	second.later("head -c 5000000 /dev/zero >file")
	second.waitUntil("stopped")
	second.at("GET /journal", "").says("the team's disk quota")
	m.call("POST /v1/sandboxes", "").is(429).says("its disk quota is 8MiB")
	first.at("DELETE ", "").is(204)
	m.upload("{}", tarOf("large", strings.Repeat("x", 4<<20))).is(413).says("unpacks to more than")
	second.sh("rm file").ok()
	neighbour.at("GET ", "").says(`"state":"live"`)

	m = o.team("lean", "--memory", "300MiB")
	const spec = `{"policy": {"limits": {"memory": "200MiB"}}}`
	if cgroup.Probe(cgroup.Limits{Memory: 1 << 30}) != nil {
		m.call("POST /v1/sandboxes", spec).is(409).says("enforce the policy's limits")
		return
	}
	m.sandbox(spec)
	m.call("POST /v1/sandboxes", spec).is(429).says("memory quota of 300MiB")
	m.sandbox(`{"policy": {"limits": {"memory": "100MiB"}}}`).sh("head -c 200000000 /dev/zero | tail").exits(137)
	o.sandpit("team", "set", "lean", "--idle", "1ms").ok() // so that no cgroup outlives the test
	o.eventually("both to stop", func() bool { return !strings.Contains(m.call("GET /v1/sandboxes", "").stdout, `"live"`) })
}

func TestSpendQuotaSpansSandboxesAndCrashes(t *testing.T) {
	t.Parallel()
	o := newDesk(t).serve()
	provider := o.newSite("api.anthropic.com", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"type": "message", "model": "dear", "content": [{"type": "text", "text": "Billed."}], "usage": {"input_tokens": 1, "output_tokens": 1}}`)
	}))
	grants := o.policyFile("models: {prices: {dear: {input: 1000000, output: 1000000}}}", "network:", provider.rule())
	m, other := o.team("shop", "--grants", grants, "--spend", "1.50"), o.team("other", "--grants", grants, "--spend", "$1.50")
	spender := m.sandbox(`{"agent": "support"}`)
	spender.sh(askModel("dear")).says("Billed.")
	m.sandbox("").sh(askModel("dear")).says("the cost limit of $1.5 is reached").omits("Billed.")
	other.sandbox("").sh(askModel("dear")).says("Billed.")
	o.write("~/model.yaml", "version: 1\nturns: [{say: Scripted.}]\n")
	scripted := o.policyFile("models: {prices: {dear: {input: 1000000, output: 1000000}}}", "network: [{host: api.anthropic.com, script: model.yaml}]")
	o.team("rehearsing", "--grants", scripted).sandbox("").sh(askModel("dear")).says("Scripted.")
	o.kill()
	o.start()
	spender.sh(askModel("dear")).says("the cost limit of $1.5 is reached").omits("Billed.")
	o.sandpit("team", "usage", "shop").ok().says("support", "$2.00").omits("other")
	o.sandpit("team", "usage", "rehearsing").ok().says("$0.00")
	m.call("GET /v1/metrics", "").says(`sandpit_spend_dollars{team="shop"} 2`).omits("other")
	o.sandpit("team", "set", "shop", "--spend", "10").ok()
	m.sandbox("").sh(askModel("dear")).says("Billed.")
}

func TestIdleExpiryDeadlinesAndRetention(t *testing.T) {
	t.Parallel()
	o := newDesk(t).serve()
	m := o.team("shop")
	idle, busy, brief := m.sandbox(""), m.sandbox(""), m.sandbox(`{"timeout": "1h"}`)
	idle.sh("echo kept >file").ok()
	busy.later("exec cat")
	brief.later("exec cat")
	o.sandpit("team", "set", "shop", "--idle", "100ms").ok()
	brief.at("POST /timeout", `{"timeout": "1ms"}`).is(200).says(`"deadline"`)
	idle.waitUntil("stopped")
	brief.waitUntil("gone")
	idle.at("GET /journal", "").says("having been idle")
	brief.at("GET /journal", "").is(200)
	idle.sh("cat file").prints("kept")

	o.sandpit("team", "set", "shop", "--retention", "100ms").ok()
	idle.waitUntil("gone")
	o.eventually("all but one to be removed", func() bool {
		return strings.Count(o.outside(`cd "$SANDPIT_HOME/server/teams/shop"; ls -A leases projects state/sandboxes`).stdout, "\n") == 8
	})
	brief.at("GET /journal", "").is(404)
	busy.at("GET ", "").says(`"state":"live"`)
}

func TestTeamAndTokenCommands(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.sandpit("team", "add", "Pay Ments").exits(2).says("small letters")
	d.sandpit("team", "add", "shop", "--retention", "30d", "--disk", "1GiB").ok()
	d.sandpit("team", "add", "shop").exits(2).says("exists")
	d.sandpit("team", "set", "shop", "--disk", "none", "--sandboxes", "7").ok()
	d.sandpit("team", "ls").ok().says("shop", "7", "30d").omits("1GiB")
	d.sandpit("token", "create", "--team", "shoe", "--role", "admin", "--name", "Ada").exits(2).says("no team")
	d.sandpit("token", "create", "--team", "shop", "--role", "boss", "--name", "Ada").exits(2).says("--role")
	expired := strings.TrimSpace(d.sandpit("token", "create", "--team", "shop", "--role", "Admin", "--ci", "nightly", "--expires", "1ms").ok().stdout)
	good := strings.TrimSpace(d.sandpit("token", "create", "--team", "shop", "--role", "admin", "--name", "Ada").ok().stdout)
	d.sandpit("token", "ls").ok().says("nightly (CI)", "expired").omits(expired, good)
	d.outside("printf '\\357\\273\\277made-up\\r\\n' | " + binary + " team secret shop KEY").ok()
	o := d.serve()
	member{office: o, token: expired}.call("GET /v1/me", "").is(401).says("expired on")
	ada := member{office: o, token: good}
	ada.call("GET /v1/team/secrets", "").is(200).says("KEY").omits("made-up")
	ada.call("DELETE /v1/team/members/Ada", "").is(204)
	ada.call("GET /v1/me", "").is(401).says("revoked")
}

func TestACIJobCannotMakeItselfAPerson(t *testing.T) {
	t.Parallel()
	o := newDesk(t).serve()
	o.team("shop")
	job := member{office: o, token: strings.TrimSpace(o.sandpit("token", "create", "--team", "shop", "--role", "admin", "--ci", "setup").ok().stdout)}
	job.call("POST /v1/team/tokens", `{"name": "Ada", "role": "reviewer"}`).is(403).says("is a CI job")
	job.call("POST /v1/team/tokens", `{"name": "nightly", "role": "developer", "ci": true}`).is(201)
}

func TestAuditIDsTellNothingOfOtherTeams(t *testing.T) {
	t.Parallel()
	o := newDesk(t).serve()
	o.team("first")
	second := o.team("second")
	second.call("GET /v1/team/audit", "").says(`"id":2,`, `"id":1,`)
	second.call("GET /v1/team/audit?before=2", "").says("team.add").omits("token.create", "first")
}
