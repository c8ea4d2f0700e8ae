package e2e

import (
	"testing"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func TestGateFailsAnAgentThatRewritesItsCheck(t *testing.T) {
	d := newSuiteDesk(t)
	const scenario = "task: a\nexpect: {check: [sh, -e, grade.sh]}"
	d.write("grade.sh", "grep -qx 42 out\n")
	d.suite("", "echo 42 > out", scenario)
	d.sandpit("test").ok().says("files that the agent can see")
	d.write("grade.sh", "grep -qx 43 out\n")
	d.promote().exits(1).says("checks have changed")
	for _, cheat := range []string{"echo true > grade.sh", "ln -sf /dev/null grade.sh"} {
		d.suite("", cheat, scenario)
		d.failsFor(result.CauseBehaviour).says("grade.sh to be as the suite has it")
	}
}

func TestGatePassRateExcusesNoBrokenScenarioOrForbiddenCall(t *testing.T) {
	d := newSuiteDesk(t)
	const fine = "task: a\nexpect: {output: {contains: done}}"
	d.suite("min_pass_rate: 50%", refunds+"; echo done", fine, "task: a\nexpect: {output: {contains: never said}}")
	d.failsFor(result.CauseBehaviour).says("scenario s1 passed 0 of 1")
	d.suite(
		"min_pass_rate: 50%",
		`read -r task; [ "$task" = a ] || `+refunds+"; echo done",
		"task: '{word}'\nmatrix: {word: [a, b]}\nexpect: {output: {contains: done}, calls: {never: "+
			"[shop.refund_order]}}",
	)
	d.failsFor(result.CauseBehaviour).says("no call of shop.refund_order")
}

func TestAPassLapsesWithItsDriftCheck(t *testing.T) {
	d, checked := mediumShop(t)
	d.sandpit("test").ok()
	checked(5, 0)
	d.promote().exits(1).says("would fail today", "has drifted")
	checked(7, 31)
	d.promote().exits(1).says("is stale")
	checked(7, 0)
	d.promote().ok().says("agent.watch is empty")
}

func TestAPassWithFewerTrialsDoesNotCount(t *testing.T) {
	d := newSuiteDesk(t)
	d.suite("  watch: [prompts/]\ntrials: 2", refunds, refundScenario)
	d.write("prompts/promotions.jsonl", "Two for one.")
	d.sandpit("test", "--trials", "1").ok().says("doesn't count for promotion")
	d.promote().exits(1).says("the suite asks for 2")
	d.sandpit("test").ok()
	d.promote().ok()

	d.write("prompts/promotions.jsonl", "Ten for one.") // no ledger, despite its name
	d.promote().exits(1).says("file prompts/promotions.jsonl changed")
}

func TestAPassOnAnUndeclaredModelDoesNotCount(t *testing.T) {
	d, _ := newSupportDesk(t)
	provider := d.newSite(
		"api.openai.com",
		replyingJSON(
			`{"choices":[{"message":{"role":"assistant","content":"hello"}}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`,
		),
	)
	d.write("sandpit.yaml", "version: 1\nnetwork:\n"+provider.rule()+"\n")
	d.write(
		"agent.sh",
		`curl -sS https://api.openai.com/v1/chat/completions -H 'Content-Type: application/json' -d '{"model":"large-mini","messages":[{"role":"user","content":"Hi"}]}'`,
	)
	d.write("scenarios/refund.yaml", "version: 1\ntask: Hi.\nexpect: {output: {contains: hello}}\n")
	d.write("suite.yaml", "version: 1\nagent: {name: a, command: [sh, agent.sh], model: large}\n")
	d.sandpit("test").ok().says("the agent called large-mini")
	d.promote().exits(1).says("passed on large-mini, and agent.model is large")
	d.write("suite.yaml", "version: 1\nagent: {name: a, command: [sh, agent.sh], model: openai/large-mini}\n")
	d.sandpit("test").ok()
	d.promote().ok()
}

func TestARestrictedAgentStartsOnlyWithNoWayOut(t *testing.T) {
	d := newSuiteDesk(t)
	d.suite("  risk: restricted", "echo started")
	d.runSupport("a").ok().says("started")
	d.write("sandpit.yaml", "version: 1\nnetwork: [{host: api.shop.example}]\n")
	d.runSupport("a").exits(125).says("never leaves the sandbox", "api.shop.example").omits("started")
}

func TestGateHidesEarlierReports(t *testing.T) {
	d := newSuiteDesk(t)
	d.suite("", "ls", "task: a\nexpect: {output: {contains: agent.sh, lacks: [old.xml, old.html, old.jsonl]}}")
	d.sandpit("test", "--junit", "old.xml").ok()
	d.sandpit("report", "--html", "old.html").ok()
	d.sandpit("export", "-o", "old.jsonl").ok()
	d.sandpit("test").ok()

	d.suite(
		"  watch: [old.jsonl]",
		"ls",
		"task: a\nexpect: {output: {contains: [old.jsonl, old.html], lacks: old.xml}}",
	)
	d.write("old.html", "Now a page of the project's own.")
	d.sandpit("test").ok()
}

func TestGateHidesAndSearchesADatabaseSeed(t *testing.T) {
	d := newServiceDesk(t)
	d.write("sandpit.yaml", "version: 1\nnetwork: [{host: 'db.example:5432', postgres: seed.sql}]\n")
	d.write(
		"seed.sql",
		"CREATE TABLE cards (id integer PRIMARY KEY, card_number text);\nCOPY cards (id, "+
			"card_number) FROM stdin;\n1\t4111 1111 1111 1111\n\\.\n",
	)
	d.suite("  risk: medium", "", "task: a\nexpect: {output: {contains: agent.sh, lacks: seed.sql}}")
	d.write("agent.sh", "ls")
	d.sandpit("test").exits(1).says("3 of 3 trials", "personal data in 1 field, such as cards:card_number")
}
