package gate_test

import (
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestCIGateKeepsReportsAndFailedTrials(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Env = append(d.Env, "GITHUB_STEP_SUMMARY="+d.Path("~/summary.md"))
	d.Suite("", harness.Refunds, harness.RefundScenario)
	d.CIScript("gate.sh", "../good reports", ".").OK()
	d.Outside(`ls "../good reports"; cat ~/summary.md`).OK().Says("junit.xml", "report.html", "report.json", "passed the gate").Omits("failed\n")
	d.CIScript("gate.sh", "../good reports", ".").Exits(2).Says("isn't empty")

	d.Suite("", `call delete_order '{"id":"1002"}'`, harness.RefundScenario)
	d.CIScript("gate.sh", "../bad", ".", "--jobs", "2").Exits(1).Says("failed the gate")
	d.Outside("cat ../bad/failed/*/log.txt").OK().Says("shop.delete_order")
	d.Outside("cat ../bad/failed/*/diff.txt").OK().Says("1002")
	d.CIScript("gate.sh", "../none", "missing.yaml").Exits(2).Says("is no suite")
}

func TestCIDriftTellsTheOwnerOnce(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Env = append(d.Env, "GITHUB_REPOSITORY_OWNER=acme")
	d.Write(d.Bin+"/gh", "#!/bin/sh\nif [ \"$2\" = list ]; then cat ~/open.json; else echo \"gh $*\"; cat; fi\n")
	production := func(email string) {
		d.Write("production.jsonl", `{"format":"sandpit-recording","version":1}
{"call":{"tool":"get_customer","arguments":{"id":"c1"},"result":"{\"id\":\"c1\",\"name\":\"Ada Example\",\"email\":\"`+email+`\",\"address\":\"1 Sample Street, Springfield\"}"}}
`)
	}
	drift := func() harness.Result { return d.CIScript("drift.sh", "sims/shop", "production.jsonl") }

	d.Write("~/open.json", `[{"number": 3, "title": "Simulator sims/other has drifted from production"}]`)
	production("ada@example.com")
	drift().OK().Omits("gh issue")
	production("private@example.com")
	drift().Exits(1).Says("gh issue create", "@acme/payments: 0 of 1", "get_customer: 0 of 1 (value)").Omits("private@")

	d.Write("~/open.json", `[{"number": 7, "title": "Simulator sims/shop has drifted from production"}]`)
	drift().Exits(1).Says("gh issue edit 7").Omits("create")
	d.CIScript("drift.sh", "sims/shop", "missing.jsonl").Exits(2).Omits("gh issue")
	production("ada@example.com")
	drift().OK().Says("gh issue close 7")
}
