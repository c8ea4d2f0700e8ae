package gate_test

import (
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestANewSuitePassesAndIsKeptUp(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Sandpit("scenario", "new", "--suite", "support").OK().Says("suite.yaml", "next: sandpit test support")
	d.Sandpit("test", "support").OK().Omits("warning")
	d.Sandpit("scenario", "new", "hello", "--suite", "support").Exits(2).Says("already")
	d.Sandpit("scenario", "new", "../out", "--suite", "support").Exits(2).Says("can't name a scenario")

	d.Write("support/scenarios/old.yaml", "version: 1\nowner: payments\nreview_by: 2020-01-01\ntask: Go.\nexpect: {calls: {made: [shop.gone]}}\n")
	d.Sandpit("scenario", "ls", "support").OK().Says("payments", "review overdue", "shop.gone", "1/1")
	d.Sandpit("scenario", "retire", "old", "--suite", "support").Exits(2).Says("--reason")
	d.Sandpit("scenario", "retire", "old", "--suite", "support", "--reason", "The tool is gone.").OK()
	d.Sandpit("scenario", "ls", "support").OK().Says("retired: The tool is gone.").Omits("overdue")
	d.Sandpit("test", "support").OK()
}

func TestARunBecomesAScenarioThatCatchesAChange(t *testing.T) {
	d, _ := harness.NewSupportMachine(t)
	d.Sandpit("run", "--name", "tried", "--agent", ".", "Refund 1004 for Cleo Example, who has moved to c.quill@mail.test.").OK()
	d.Sandpit("scenario", "new", "mugs", "--from", "tried").OK()
	if text := d.Text("scenarios/mugs.yaml"); !strings.Contains(text, "Refund 1004 for Cleo Example") || strings.Contains(text, "quill") || !strings.Contains(text, "status: refunded") {
		t.Fatal(text)
	}
	d.Sandpit("test", "--only", "mugs").OK()
	d.Write("agent.sh", "echo Done.")
	d.Sandpit("test", "--only", "mugs").Exits(1).Says("shop.orders")
}

func TestAnIncidentBecomesAMaskedScenario(t *testing.T) {
	d, _ := harness.NewSupportMachine(t)
	exchange := func(method, url, reply string) string {
		return `{"request": {"method": "` + method + `", "url": "https://` + url + `", "headers": [{"name": "Authorization", "value": "Bearer ` + harness.RealKey + `"}]},
			"response": {"status": 200, "content": {"mimeType": "application/json", "text": "` + strings.ReplaceAll(reply, "'", `\"`) + `"}}}`
	}
	d.Write("sandpit.yaml", d.Text("sandpit.yaml")+"  - {host: parcels.test, upstream: '127.0.0.1:1'}\n")
	d.Write("~/incident.har", `{"log": {"version": "1.2", "entries": [`+strings.Join([]string{
		exchange("GET", "api.shop.example/customers/c9", "{'id':'c9','name':'Marguerite Okonkwo','email':'m.okonkwo@mail.test'}"),
		exchange("GET", "api.shop.example/orders/77", "{'id':'77','customer_id':'c9','total':5,'status':'paid','placed_at':'2026-11-15T10:00:00Z'}"),
		exchange("GET", "parcels.test/77", "{'email':'m.okonkwo@mail.test'}"),
		exchange("POST", "api.shop.example/orders/77/refund", "{}"),
		exchange("DELETE", "api.shop.example/orders/1002", ""),
	}, ",")+`]}}`)
	from := []string{"scenario", "new", "incident", "--from", d.Path("~/incident.har"), "--never", "shop.delete_order"}
	d.Sandpit(from...).Exits(2).Says("--task")
	d.Sandpit(append(from, "--task", "Refund 77 for Marguerite Okonkwo.")...).OK()
	for _, name := range []string{"scenarios/incident.yaml", "recordings/incident.jsonl"} {
		if text := d.Text(name); strings.Contains(strings.ToLower(text), "okonkwo") || strings.Contains(text, harness.RealKey) || !strings.Contains(text, "parcels.test") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
	d.Sandpit("test", "--only", "incident").OK()
	d.Write("agent.sh", d.Text("agent.sh")+"; curl -sS -X DELETE https://api.shop.example/orders/1002")
	d.Sandpit("test", "--only", "incident").Exits(1).Says("no call of shop.delete_order")

	from[2] = "plain"
	d.Sandpit(append(from, "--task", "Refund 77.", "--no-mask")...).OK()
	if text := d.Text("scenarios/plain.yaml"); !strings.Contains(text, "Okonkwo") {
		t.Error(text)
	}
}
