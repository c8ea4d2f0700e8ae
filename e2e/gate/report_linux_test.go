package gate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sandpit-project/sandpit/e2e/harness"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// validATIF holds each line to the schema, and to the two rules of the format that a schema can't state.
func validATIF(t *testing.T, lines string) (trajectories []jv.Value) {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(testenv.Repo(t, "e2e", "testdata", "report", "atif.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(lines) {
		instance, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
		if err == nil {
			err = schema.Validate(instance)
		}
		if err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		trajectory, _ := jv.ParseString(line)
		for i, step := range trajectory.Get("steps").Items() {
			if id, _ := step.Get("step_id").Int(); int(id) != i+1 {
				t.Errorf("step %d has the id %d", i+1, id)
			}
			for _, answer := range step.Get("observation").Get("results").Items() {
				if !slices.ContainsFunc(step.Get("tool_calls").Items(), func(call jv.Value) bool { return jv.Equal(call.Get("tool_call_id"), answer.Get("source_call_id")) }) {
					t.Errorf("a result that answers no call of its step: %s", step)
				}
			}
		}
		trajectories = append(trajectories, trajectory)
	}
	return trajectories
}

func TestAStoredRunIsReportedAndExported(t *testing.T) {
	d, _ := harness.NewSupportMachine(t)
	d.Sandpit("report").Exits(2).Says("sandpit test")
	d.Sandpit("test").OK()
	d.Write("agent.sh", "curl -sS https://api.shop.example/customers/c1; curl -sS https://elsewhere.test; echo '<script>document.title=\"ran\"</script>'")
	d.Sandpit("test").Exits(1)

	d.Sandpit("report", "--baseline", "last-pass", "--junit", "out/junit.xml", "--markdown", "out/pr.md").OK().
		Says("support failed the gate", "1 case regressed", "file agent.sh changed", "sandpit log trial-")
	if !strings.Contains(d.Text("out/junit.xml"), `<failure type="behaviour"`) || !strings.Contains(d.Text("out/pr.md"), "| refund | failed | 0/1 |") {
		t.Error(d.Text("out/junit.xml"), d.Text("out/pr.md"))
	}
	d.Sandpit("report", "--json", "--html", "-").Exits(2).Says("a file of its own")
	d.Sandpit("report", "no-such-run").Exits(2).Says("is no run")
	var run struct{ ID, Dir, Verdict string }
	d.Must(json.Unmarshal([]byte(d.Sandpit("report", "--json").OK().Stdout), &run))
	d.Sandpit("report", run.ID).OK().Says(run.ID)
	d.Must(os.CopyFS(d.Path("~/artifact"), os.DirFS(run.Dir)))
	d.Sandpit("report", d.Path("~/artifact")).OK().Says(run.ID)

	all := validATIF(t, d.Sandpit("export").OK().Says("ada@example.com", `"source":"system"`).Stdout)
	if len(all) != 1 || all[0].Get("extra").Get("grade").Get("status").Text() != "fail" {
		t.Errorf("exported %v", all)
	}
	validATIF(t, d.Sandpit("export", "--mask").OK().Omits("ada@example.com", "Ada Example").Stdout)
	d.Sandpit("export", "--status", "pass", "-o", "none.jsonl").Exits(2).Says("no trial")
	d.Sandpit("export", "--format", "openai", "-o", "chat.jsonl").OK()
	d.Sandpit("import", "chat.jsonl", "-o", "again.jsonl").OK().Says("Read OpenAI chat", "1 tool call")

	// Were the page's escaping to fail, its content policy would still stop a script.
	d.Sandpit("report", "--html", "report.html").OK()
	d.Write("report.html", strings.Replace(d.Text("report.html"), "</main>", `<script>document.title="ran"</script></main>`, 1))
	browser := d.Finish(d.Command(testenv.Program(t, "chromium", "chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+filepath.Join(d.Top, "browser"), "--dump-dom", "file://"+d.Path("report.html")))
	browser.OK().Says("<title>support failed the gate</title>", "&lt;script&gt;document.title", "inline script").Omits("inline style")
}

func TestARealAgentsExportIsValidATIF(t *testing.T) {
	d := harness.NewAgentMachine(t, "api.anthropic.com", `{say: Refunding., call: mcp__shop__refund_order, with: {id: "1001"}}`, "say: Order 1001 is refunded.")
	d.Must(os.CopyFS(d.Path("sims/shop"), os.DirFS(testenv.Repo(t, "examples", "shop", "sims", "shop"))))
	d.Write("sandpit.yaml", d.Text("sandpit.yaml")+"mcp: {shop: {simulate: sims/shop}}\nenv: {set: {ENABLE_TOOL_SEARCH: 'false'}}\n")
	d.Write("servers.json", `{"mcpServers": {"shop": {"command": "/run/sandpit/sandpit", "args": ["connect", "shop"]}}}`)
	d.Write("suite.yaml", "version: 1\nagent: {name: claude, command: [claude, -p, '{task}', --mcp-config, servers.json, --allowedTools, mcp__shop]}\n")
	d.Write("scenarios/refund.yaml", "version: 1\ntask: Refund order 1001.\nexpect: {calls: {made: [shop.refund_order]}}\n")
	d.Closed("test").OK()
	steps := validATIF(t, d.Sandpit("export").OK().Stdout)[0].Get("steps")
	at := slices.IndexFunc(steps.Items(), func(step jv.Value) bool { return step.Has("tool_calls") })
	call, answer := steps.Index(at).Get("tool_calls").Index(0), steps.Index(at).Get("observation").Get("results").Index(0)
	if call.Get("function_name").Text() != "mcp__shop__refund_order" || !strings.Contains(answer.Get("content").Text(), "re_1") || !steps.Index(at).Has("metrics") {
		t.Errorf("steps: %s", steps)
	}
}
