package gate_test

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestEachStageLetsMoreThrough(t *testing.T) {
	d, production := harness.NewSupportMachine(t)
	d.Promote().Exits(1).Says("hasn't been through the gate")
	d.Sandpit("test").OK()
	d.Sandpit("promote").Exits(2).Says("named sign-off")
	d.Promote("--to", "live").Exits(1).Says("one stage at a time")
	d.RunSupport("Refund 1001.").OK().Says("support is simulated", `"re_1"`)
	production.Saw(t)

	d.Promote().OK().Says("support is read-only", "Release Owner")
	d.RunSupport("Refund 1.").OK().Says("the host is read-only")
	production.Saw(t, "GET /orders/1")
	d.Sandpit("run", "--agent", ".", "--allow", "api.shop.example", "Refund 1.").Exits(125).Says("another agent than the one that was tested")

	d.Promote().OK().Says("support is supervised")
	supervised := d.Command(harness.Binary, "run", "--agent", ".", "Refund 2.")
	d.Must(supervised.Start())
	defer func() { _ = supervised.Process.Kill() }()
	write := d.NextWaiting()
	production.Saw(t, "GET /orders/1", "GET /orders/2")
	d.Sandpit("approve", write.ID).OK()
	d.Must(supervised.Wait())

	d.Promote("--max-writes", "1").OK().Says("support is live")
	d.RunSupport("Refund 3 and 4.").OK().Says("`max_writes: 1` is used up")
	d.Promote("--max-writes", "2").OK()
	d.RunSupport("Refund 5 and 6.").OK().Omits("used up")
	d.Sandpit("log", "--kind", "stage").OK().Says("at most 2 writes", "signed off by Release Owner")

	d.Write("suite.yaml", "broken: [")
	d.Promote("--back", "--to", "read-only").OK().Says("support is read-only")
	d.Write("suite.yaml", harness.SupportSuite)
	d.RunSupport("Refund 7.").OK().Says("the host is read-only")
	production.Saw(t, "GET /orders/1", "GET /orders/2", "POST /orders/2/refund", "GET /orders/3", "POST /orders/3/refund", "GET /orders/4",
		"GET /orders/5", "POST /orders/5/refund", "GET /orders/6", "POST /orders/6/refund", "GET /orders/7")
}

func TestAOneByteChangeToAPromptStopsPromotionAndLiveRuns(t *testing.T) {
	d, production := harness.NewSupportMachine(t)
	d.Sandpit("test").OK()
	d.Write("prompts/system.md", "Be kind!")
	d.Promote().Exits(1).Says("refused", "file prompts/system.md changed")
	d.Write("prompts/system.md", "Be kind.")
	d.Promote().OK()

	d.Write("prompts/system.md", "Be kind!")
	d.Promote().Exits(1).Says("file prompts/system.md changed")
	if refused := d.RunSupport("Refund 1001.").Exits(125).Says("won't start at the read-only stage", "file prompts/system.md changed"); refused.Stdout != "" {
		refused.Fail("the agent ran")
	}
	production.Saw(t)

	d.Sandpit("test").OK()
	d.RunSupport("Refund 1001.").OK().Says("passed the gate again")
	production.Saw(t, "GET /orders/1001")
	d.Sandpit("promote", "--check", "--to", "read-only").Exits(1).Says("--renew")
	d.Promote("--renew").OK().Says("support is read-only")
	d.Sandpit("promote", "--check", "--to", "read-only").OK()
}

func TestOnlyAWholeAndCurrentPassCounts(t *testing.T) {
	d, _ := harness.NewSupportMachine(t)
	d.Write("suite.yaml", strings.Replace(harness.SupportSuite, "prompts/", "prompts/, '*.jsonl'", 1))
	d.Write("notes.jsonl", "")
	d.Sandpit("test").OK()
	d.Write("scenarios/other.yaml", "version: 1\ntask: Refund 1004.\nexpect: {output: {contains: never said}}\n")
	d.Promote().Exits(1).Says("scenarios, attacks or checks have changed")
	d.Sandpit("test").Exits(1)
	d.Sandpit("test", "--only", "refund").OK()
	d.Promote().Exits(1).Says("failed the gate in its latest run")

	d.Sandpit("scenario", "retire", "other", "--reason", "It was wrong.").OK()
	d.Sandpit("test").OK()
	d.Promote().OK()
	d.Sandpit("promote", "--check", "--to", "read-only").OK() // though the ledger is among the watched files

	d.Write("suite.yaml", strings.Replace(harness.SupportSuite, "low", "restricted", 1))
	d.Promote().Exits(1).Says("never leaves the sandbox")
	d.RunSupport("Refund 1001.").Exits(125).Says("never leaves the sandbox")
}

func TestAPassOnAnotherModelDoesNotCount(t *testing.T) {
	d, _ := harness.NewSupportMachine(t)
	provider := d.NewSite("api.openai.com", replyingJSON(`{"model":"large","choices":[{"message":{"role":"assistant","content":"hello"}}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`))
	d.Write("agent.sh", `curl -sS https://api.openai.com/v1/chat/completions -H 'Content-Type: application/json' -d '{"model":"large","messages":[{"role":"user","content":"Hi"}]}'`)
	d.Write("scenarios/refund.yaml", "version: 1\ntask: Hi.\nexpect: {output: {contains: hello}}\n")
	d.Write("~/model.yaml", "version: 1\nturns: [say: hello]\n")
	for policy, reason := range map[string]string{
		provider.Rule() + "\nmodels: {swap: {large: small}}": "a swapped model", "  - {host: api.openai.com, script: ~/model.yaml}": "a scripted or replayed model",
	} {
		d.Write("sandpit.yaml", "version: 1\nnetwork:\n"+policy+"\n")
		d.Sandpit("test").OK()
		d.Promote().Exits(1).Says(reason)
	}
	d.Write("sandpit.yaml", "version: 1\nnetwork:\n"+provider.Rule()+"\n")
	d.Sandpit("test").OK()
	d.Promote().OK()
}

func TestCheckNeedsOnlyTheCheckoutAndAPinnedKey(t *testing.T) {
	d, _ := harness.NewSupportMachine(t)
	d.Sandpit("test").OK()
	d.Promote().OK()
	d.Promote().OK()
	key := strings.TrimSpace(d.Sandpit("promote", "--show-key").OK().Stdout)

	ci := harness.NewMachine(t)
	ci.Must(os.CopyFS(ci.Home, os.DirFS(d.Home)))
	ci.Sandpit("promote", "--check", "--to", "supervised").Exits(1).Says("isn't pinned")
	ci.Sandpit("run", "--agent", ".", "Refund 1001.").Exits(125).Says("isn't pinned")
	ci.Sandpit("promote", "--check", "--key", key).Exits(1).Says("is at the supervised stage, and this needs live")
	ci.Sandpit("promote", "--check", "--to", "supervised", "--key", ci.Write("~/keys", "\ufeff"+key+"\r\n")).OK().Says("Release Owner")
	ci.Env = append(ci.Env, "SANDPIT_PROMOTION_KEYS="+key)
	ci.Sandpit("promote", "--check", "--to", "read-only").OK()

	ci.Write("prompts/system.md", "Be kind!")
	ci.Sandpit("promote", "--check", "--to", "read-only").Exits(1).Says("file prompts/system.md changed")
	ci.Write("prompts/system.md", "Be kind.")
	ci.Outside("sed -i s/supervised/live/ promotions.jsonl").OK()
	ci.Sandpit("promote", "--check").Exits(1).Says("promotions.jsonl:2", "altered")
}

func replyingJSON(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}
}

func TestReadingToolsPassAtTheReadOnlyStage(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Must(os.CopyFS(d.Dir, os.DirFS(testenv.Repo(t, "examples", "shop"))))
	d.Write("server.sh", `while read -r call; do echo '{"jsonrpc":"2.0","id":1,"result":{"content":[],"structuredContent":{"status":"real"}}}'; done`)
	d.Write("sandpit.yaml", "version: 1\nmcp: {shop: {simulate: sims/shop, command: [sh, "+d.Path("server.sh")+"]}}\n")
	d.Outside("rm scenarios/refund.yaml").OK()
	d.Sandpit("test").OK()
	d.Promote().OK()
	d.RunSupport("Where is order 1001?").OK().Says("Order 1001 is real.")
	d.RunSupport("Refund order 1001.").OK().Says("I can't do that")
	d.Sandpit("log", "--denied").OK().Says("refund_order", "is not allowed")
}
