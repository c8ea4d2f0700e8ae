package rehearsal_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

func TestRecordThenReplayWithTheServerGone(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"incident.jsonl", "incident.har"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			d := harness.NewMachine(t)
			api := d.NewSite("api.test", nil)
			d.Env = append(d.Env, "TOKEN="+harness.RealKey)
			const secret, agent = "secrets: {TOKEN: {hosts: [api.test]}}", `ls; for order in 1 2; do curl -sS -H "Authorization: $TOKEN" -d order=$order https://api.test/refund; done >result`
			d.Policy("network:", api.Rule(), secret)
			d.Inside(agent, "--record", file).OK().Prints("sandpit.yaml").Says("recorded to " + file)
			d.Outside("cat " + file).Says("order=2").Omits(harness.RealKey)
			recorded := d.Sandpit("diff").Says("+POST /refund").Stdout
			api.Close()

			d.Policy("network: [{host: api.test, replay: "+file+"}]", secret)
			d.Inside(agent).OK().Says("replayed api.test: 2 of 2", "repeatable: nothing live")
			d.Sandpit("diff").Prints(strings.TrimSuffix(recorded, "\n"))
			d.Inside("curl -s -o /dev/null -d order=3 https://api.test/refund", "-q").Says("the recording of api.test could not answer 1 request", "nearest is")
			d.Sandpit("log", "--kind", "miss").Says("/refund")
			d.Inside("true", "--record", file).Exits(125).Says("the policy replays that file")
		})
	}
}

func TestRecordLosesNothing(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("notes.txt", "mine\n")
	d.Inside("true", "--record", "notes.txt").Exits(125).Says("something other than a recording")
	d.Inside("true", "--record", "missing/r.jsonl").Exits(125).Says("no such file")
	killed, _ := d.Background("run", "--record", "r.jsonl", "--", "sh", "-c", "echo started; sleep 60")
	d.Must(killed.Process.Kill())
	d.Outside("ls -A; cat notes.txt").Prints("notes.txt", "mine")
}

const (
	refund      = "curl -sS -X POST https://api.shop.example/orders/1001/refund;"
	orderStatus = `curl -sS https://api.shop.example/orders/1001 | grep -o '"status": *"[a-z]*"' | cut -d'"' -f4`
)

func TestSimulatorStateLastsAndShowsInDiff(t *testing.T) {
	d := harness.NewShopMachine(t)
	d.GitInit()
	live := d.NewSite("live.test", nil)
	d.Policy("network:", "  - {host: api.shop.example, simulate: ~/shop}", live.Rule())
	d.Inside(refund+"echo done >notes", "--name", "desk").OK().Says("simulator shop: 1 call, 2 records changed", "repeatable: nothing live")
	d.Again("desk", "curl -sS -X DELETE https://api.shop.example/orders/1002; "+orderStatus).Prints("refunded")
	d.Sandpit("log", "desk", "--json", "--kind", "sim").Says(`"tool":"refund_order","args":{"id":"1001"}`, `"outcome":"ok"`)

	d.Sandpit("diff", "desk").Says("changed: shop.orders 1001", `- status: "delivered"`, `+ status: "refunded"`, "removed: shop.orders 1002", "added: shop.refunds")
	d.Sandpit("diff", "desk", "--stat").Says("3 simulated records")
	d.Sandpit("diff", "desk", "--json").Says(`"kind": "record"`)
	d.Outside("sandpit diff desk | git apply; cat notes").Prints("done")

	d.Inside(orderStatus + "; curl -so /dev/null https://live.test/").Prints("delivered").Says("not repeatable, as these were live: live.test")
	d.Inside("curl -so /dev/null https://api.shop.example/invoices", "-q").Says("simulator shop could not answer 1 call", "/invoices")
}

func TestSimulatorStateFollowsSnapshots(t *testing.T) {
	d := harness.NewShopMachine(t)
	d.Policy("network: [{host: api.shop.example, simulate: ~/shop}]")
	d.Sandpit("run", "-d", "--name", "desk").OK()
	d.Sandpit("snapshot", "desk", "before").OK()
	d.Again("desk", refund).OK()
	d.Sandpit("fork", "desk", "twin").OK()
	d.Sandpit("restore", "desk", "before").OK()
	d.Again("desk", orderStatus).Prints("delivered")
	d.Again("twin", orderStatus).Prints("refunded")
}

func TestSimulatorOverStdioIsRecordedAndReplayed(t *testing.T) {
	d := harness.NewShopMachine(t)
	grant, client := d.WithMCPClient()
	client += `shop 'refund_order={"id":"1001"}'`
	d.Policy(grant, "network: [{host: api.shop.example, simulate: ~/shop}]", "mcp: {shop: {simulate: ~/shop, tools: {deny: [delete_order]}}}")
	d.Inside(client+";"+orderStatus, "--record", "calls.jsonl").OK().Says("refund_order gave:", "\nrefunded\n").Omits("delete_order")

	d.Policy(grant, "mcp: {shop: {replay: calls.jsonl}}")
	d.Inside(client).OK().Says("refund_order gave:", "replayed shop: 1 of 1")
	d.Inside(strings.Replace(client, "1001", "1002", 1)).Exits(1).Says("could not answer 1 request")
}

func TestSimulatorServesNoOtherFileOfTheUsers(t *testing.T) {
	d := harness.NewShopMachine(t)
	d.Outside("mv ~/shop sim; mkdir ~/private; mv sim/data/orders.json ~/private; ln -s ~/private/orders.json sim/data; ln -s ~/private/r.jsonl r.jsonl").OK()
	const rule = "network: [{host: api.shop.example, simulate: sim}]"
	d.Policy(rule)
	d.Inside(orderStatus).Exits(125).Says("outside its folder")
	d.Policy(rule, "files: {read: [~/private]}")
	d.Inside(orderStatus).Prints("delivered")

	d.Inside("true", "--record", d.Path("~/private/r.jsonl")).OK()
	d.Policy("network: [{host: api.test, replay: r.jsonl}]")
	d.Inside("true").Exits(125).Says("which an agent could have written")
	d.Policy("network: [{host: api.test, replay: ~/private/r.jsonl}]")
	d.Inside("true").OK()
}

func TestEventsStreamWhileRecording(t *testing.T) {
	t.Parallel()
	d, answered := harness.NewMachine(t), make(chan struct{})
	api := d.NewSite("api.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/answer" {
			close(answered)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Set-Cookie", "session=made-up-cookie")
		fmt.Fprint(w, "data: first\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-answered:
			fmt.Fprint(w, "data: second\n\n")
		case <-r.Context().Done():
		}
	}))
	database := d.Greeter("tcp", "127.0.0.1:0")
	d.Policy("limits: {cost: 1}", "network:", api.Rule(), "  - {host: 'db.test:5432', upstream: '"+database+"'}")
	d.Inside("curl -sSN https://api.test/ | { read first; curl -sS https://api.test/answer; cat; }; probe 'tcp db.test:5432'", "--record", "r.jsonl").
		OK().Says("data: second", "hello")
	d.Outside("cat r.jsonl").Says("data: first", "data: second").Omits("made-up-cookie")
}
