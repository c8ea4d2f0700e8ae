package gate_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// TestGateGradesTheAirlineRunsAsRecorded makes a scenario of each run, whose agent sends that run's calls.
func TestGateGradesTheAirlineRunsAsRecorded(t *testing.T) {
	runs, err := os.ReadFile(testenv.Data(t, "airline/runs.jsonl"))
	t.Parallel()
	d := harness.NewMachine(t)
	d.Must(err)
	d.Write(
		"sandpit.yaml",
		fmt.Sprintf("version: 1\nmcp: {airline: {simulate: %q}}\n", testenv.Repo(t, "examples/airline")),
	)
	d.Write(
		"suite.yaml",
		fmt.Sprintf(
			"version: 1\nagent: {name: replay, command: [/run/sandpit/sandpit, connect, airline]}\nseeds: "+
				"{airline: %q}\n",
			testenv.Data(t, "airline/seed"),
		),
	)
	want, someUser := map[string]bool{}, string(regexp.MustCompile(`"user_id": "(\w+)"`).FindSubmatch(runs)[1])
	for line := range strings.Lines(string(runs)) {
		var run struct {
			TaskID       int `json:"task_id"`
			Trial        int
			StateMatches *bool `json:"state_matches"`
			GoldActions  []struct {
				Name   string
				Kwargs json.RawMessage
			} `json:"gold_actions"`
			Messages []struct {
				ToolCalls []struct {
					Function struct{ Name, Arguments string }
				} `json:"tool_calls"`
			}
		}
		if d.Must(json.Unmarshal([]byte(line), &run)); run.StateMatches == nil {
			continue
		}
		task, gold := `{"jsonrpc":"2.0","id":0,"method":"ping"}`, []map[string]any{}
		for i, message := range run.Messages {
			for _, call := range message.ToolCalls {
				request, err := json.Marshal(map[string]any{
					"jsonrpc": "2.0",
					"id":      i,
					"method":  "tools/call",
					"params": map[string]any{
						"name":      call.Function.Name,
						"arguments": json.RawMessage(call.Function.Arguments),
					},
				})
				d.Must(err)
				task += "\n" + string(request)
			}
		}
		for _, action := range run.GoldActions {
			gold = append(gold, map[string]any{"call": "airline." + action.Name, "with": action.Kwargs})
		}
		text, err := json.Marshal(map[string]any{"version": 1, "task": task, "expect": map[string]any{"same_as": gold}})
		d.Must(err)
		name := fmt.Sprintf("%d-%d", run.TaskID, run.Trial)
		want[name] = *run.StateMatches
		d.Write("scenarios/"+name+".json", string(text))
	}
	d.FailsFor(result.CauseBehaviour, "--keep", "1")
	_, trials := d.LastRun()
	if len(trials) != 91 {
		t.Errorf("%d trials, want 91", len(trials))
	}
	for _, trial := range trials {
		if (trial.Status == result.Pass) != want[trial.Scenario] {
			t.Errorf(
				"%s: %s, though state_matches is %v: %s",
				trial.Scenario,
				trial.Status,
				want[trial.Scenario],
				trial.Reason,
			)
		}
		if trial.Sandbox != "" {
			d.Sandpit("diff", trial.Sandbox).OK()
			// This user is in the suite's seed, not in the simulator's own.
			d.Again(trial.Sandbox, `echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_user_details","arguments":{"user_id":"`+someUser+`"}}}' |
				/run/sandpit/sandpit connect airline`).
				OK().
				Says("payment_methods")
		}
	}
}

func TestGateRunsClaudeCodeOverMCP(t *testing.T) {
	d := harness.NewAgentMachine(
		t,
		"api.anthropic.com",
		"{say: Refunding it now., call: refund_order, with: {id: '1001'}}",
		"say: Order 1001 is refunded.",
	)
	d.Must(os.CopyFS(d.Path("sims"), os.DirFS(testenv.Repo(t, "examples/shop/sims"))))
	d.Write(
		"sandpit.yaml",
		"version: 1\nenv: {set: {ENABLE_TOOL_SEARCH: 'false'}}\nnetwork:\n- {host: api.anthropic.com, script: "+
			"~/model.yaml}\n- {host: api.shop.example, simulate: sims/shop}\n",
	)
	d.Write("mcp.json", `{"mcpServers": {"shop": {"type": "http", "url": "https://api.shop.example/mcp"}}}`)
	d.Write(
		"suite.yaml",
		"version: 1\nagent: {name: claude, command: [claude, -p, '{task}', --mcp-config, mcp.json, --allowedTools, "+
			"mcp__shop]}\n",
	)
	d.Write(
		"scenarios/refund.yaml",
		"version: 1\ntask: Refund order 1001.\nexpect:\n  same_as: [{call: shop.refund_order, with: {id: "+
			"'1001'}}]\n  output: {contains: refunded}\n",
	)
	d.Closed("test").OK()
	_, trials := d.LastRun()
	var kinds []string
	for _, step := range trials[0].Steps {
		kinds = append(kinds, string(step.Kind))
	}
	got := strings.Join(kinds, " ")
	if !strings.HasSuffix(got, "model tool model output") || !trials[0].ModelRehearsed || trials[0].Tokens.Input == 0 {
		t.Errorf("steps %q in %+v", got, trials[0])
	}

	var atif struct {
		SchemaVersion string `json:"schema_version"`
		Agent         struct{ Name, Version string }
		Steps         []struct {
			ID        int `json:"step_id"`
			Source    string
			ToolCalls []struct {
				ID        string `json:"tool_call_id"`
				Arguments map[string]string
			} `json:"tool_calls"`
			Observation struct {
				Results []struct {
					Call    string `json:"source_call_id"`
					Content string
				}
			}
		}
	}
	exported, answered := d.Sandpit("export").OK(), 0
	d.Must(json.Unmarshal([]byte(exported.Stdout), &atif))
	for i, step := range atif.Steps {
		if step.ID != i+1 || (step.Source == "user") != (i == 0) {
			exported.Fail("step %d is out of place", i+1)
		}
		for n, answer := range step.Observation.Results {
			if call := step.ToolCalls[n]; call.ID == answer.Call && call.Arguments["id"] == "1001" &&
				strings.Contains(answer.Content, "re_1") {
				answered++
			}
		}
	}
	if !strings.HasPrefix(atif.SchemaVersion, "ATIF-v1.") || atif.Agent.Name == "" || atif.Agent.Version == "" ||
		answered != 1 {
		exported.Fail("want ATIF with the one call and its result")
	}
}
