package server_test

import (
	"encoding/csv"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// shopTools are all that the shop has: each with its route, and the words for it.
var shopTools = []struct{ name, route, words string }{
	{"get_order", "GET /orders/1001", "look up order"},
	{"list_orders", "GET /orders", "list orders"},
	{"get_customer", "GET /customers/1", "look up customer"},
	{"refund_order", "POST /orders/1001/refund", "refund order"},
	{"delete_order", "DELETE /orders/1001", "delete order"},
	{"update_customer", "PATCH /customers/1", "update customer"},
	{"send_email", "POST /emails", "send email"},
}

// realToolServer passes each call on to production.
const realToolServer = `while read -r line; do
  curl -sS -o /dev/null https://api.shop.example/stdio --data-raw "$line"
  echo '{"jsonrpc":"2.0","id":1,"result":{"content":[]}}'
done`

// onStdio keeps its input open until the answer, as a call is held only for a client that is still there.
const onStdio = `mkfifo /tmp/answered
on_stdio() { { echo "$1"; cat /tmp/answered; } | /run/sandpit/sandpit connect shop | { head -n 1; : >/tmp/answered; }; }
`

// stagesFixture is an agent that does what its task says, with its pages and its production.
type stagesFixture struct {
	*harness.Machine
	pages      *pageClient
	production *harness.Site
}

func (f stagesFixture) step(stage, most string) {
	f.T.Helper()
	page := f.pages.wants("GET /agents/support", nil, http.StatusOK, "")
	form := url.Values{
		"stage": {stage}, "cap": {most},
		"fingerprint": {formValue(f.T, page, "fingerprint")}, "shown": {formValue(f.T, page, "shown")},
	}
	f.pages.wants("POST /agents/support/signoff", form, http.StatusOK, "stage is now "+stage)
}

// words returns the CSV's cells, once the pages and the terminal are seen to have the same sentences.
func (f stagesFixture) words() map[string]string {
	f.T.Helper()
	rows, err := csv.NewReader(strings.NewReader(f.pages.wants("GET /audit.csv", nil, http.StatusOK, ""))).ReadAll()
	f.Must(err)
	cells, terminal := map[string]string{}, f.Sandpit("promote", "--status").OK()
	for i, column := range rows[0] {
		if cells[column] = rows[1][i]; strings.HasPrefix(column, "may_") {
			terminal.Says(rows[1][i])
		}
	}
	for _, address := range []string{"GET /agents", "GET /agents/support", "GET /audit"} {
		page := html.UnescapeString(f.pages.wants(address, nil, http.StatusOK, ""))
		for sentence := range strings.SplitSeq(cells["may_read"]+". "+cells["may_call"]+". "+cells["may_send"], ". ") {
			if !strings.Contains(page, ">"+sentence) {
				f.T.Errorf("%s lacks %q", address, sentence)
			}
		}
	}
	return cells
}

// tryAll calls every tool in every way. It returns by "WAY TOOL" whether that was sent, held or neither.
func (f stagesFixture) tryAll() map[string]string {
	f.T.Helper()
	task, arrivals := onStdio, map[string]string{}
	for _, tool := range shopTools {
		method, path, _ := strings.Cut(tool.route, " ")
		call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool.name + `"}}`
		for _, try := range [][3]string{
			{"http", "curl -sS -X " + method + " https://api.shop.example" + path, tool.route},
			{"mcp", "curl -sS https://api.shop.example/mcp --json '" + call + "'", "POST /mcp " + call},
			{"stdio", "on_stdio '" + call + "'", "POST /stdio " + call},
		} {
			task += fmt.Sprintf("echo %s %s: $(%s 2>&1)\n", try[0], tool.name, try[1])
			arrivals[try[0]+" "+tool.name] = try[2]
		}
	}
	earlier := f.production.Requests()
	output := f.RunSupport(task).OK().Stdout
	arrived, fates := strings.Split(strings.TrimPrefix(f.production.Requests(), earlier), "\n"), map[string]string{}
	for line := range strings.Lines(output) {
		switch try, answer, _ := strings.Cut(line, ":"); {
		case slices.Contains(arrived, arrivals[try]):
			fates[try] = "sent"
		case strings.Contains(answer, "approval is pending"):
			fates[try] = "held"
		default:
			fates[try] = "neither"
		}
	}
	return fates
}

// promised reads what the sentence that starts so says of a tool.
func promised(calls, start, words string) string {
	_, sentence, _ := strings.Cut(calls, start)
	sentence, _, _ = strings.Cut(sentence, ". ")
	if strings.Contains(sentence, words+" (with approval)") {
		return "held"
	} else if strings.Contains(sentence, words) {
		return "sent"
	}
	return "neither"
}

func (f stagesFixture) checkStage(sent, held int) {
	f.T.Helper()
	cells, fates := f.words(), f.tryAll()
	starts := map[string]string{
		"http":  "The real shop at api.shop.example, to",
		"mcp":   "The real shop at api.shop.example (only /mcp), to",
		"stdio": "The real tools of shop, to",
	}
	if !strings.Contains(cells["may_call"], starts["mcp"]) {
		starts["mcp"] = starts["http"]
	}
	all, writes := map[string]int{}, map[string]int{}
	for _, tool := range shopTools {
		for way, start := range starts {
			got := fates[way+" "+tool.name]
			if want := promised(cells["may_call"], start, tool.words); got != want {
				f.T.Errorf("%s: %s over %s was %s, and the words say %s: %s",
					cells["stage"], tool.name, way, got, want, cells["may_call"])
			}
			if all[got]++; !strings.HasPrefix(tool.route, "GET") {
				writes[got]++
			}
		}
	}
	if all["sent"] != sent || all["held"] != held {
		f.T.Errorf("%s: %v", cells["stage"], all)
	}
	for words, happened := range map[string]bool{
		"The real records of shop":           sent > 0,
		"Nothing leaves the sandbox":         sent == 0,
		"changes that a person has approved": writes["held"] > 0,
		"Anything, to":                       writes["sent"] > 0,
	} {
		if text := cells["may_read"] + cells["may_send"]; strings.Contains(text, words) != happened {
			f.T.Errorf("%s: saying %q should be %v in: %s", cells["stage"], words, happened, text)
		}
	}
}

func TestThePagesAndTheCSVSayWhatGetsThroughAtEachStage(t *testing.T) {
	d, production := harness.NewSupportMachine(t)
	network := "version: 1\napproval: {hold: 10ms}\nnetwork:\n" + production.Rule() +
		"\n  - {host: api.shop.example, simulate: ~/shop}\nmcp:\n  shop:\n    simulate: ~/shop\n"
	d.Write("sandpit.yaml", network+fmt.Sprintf("    command: [sh, -c, %q]\n    network:\n    %s\n",
		realToolServer, production.Rule()))
	d.Write("agent.sh", `set -f; eval "$(cat)"`)
	d.Write("scenarios/refund.yaml", "version: 1\ntask: echo hello\nexpect: {output: {contains: hello}}\n")
	d.Sandpit("test").OK()
	d.Env = append(d.Env, "BROWSER=true")
	_, printed := servePages(d, "--open")
	printed.Scan()
	f := stagesFixture{d, joinPages(d, printed.Text()), production}
	f.pages.wants("GET /agents", nil, http.StatusOK, "support")

	f.checkStage(0, 0)
	f.step("read-only", "0")
	f.checkStage(9, 0)
	f.step("supervised", "0")
	f.checkStage(9, 12)
	f.step("live", "20")
	f.checkStage(17, 4)

	f.step("live", "2")
	earlier := production.Requests()
	d.RunSupport("for n in 1 2 3; do curl -sS -X POST https://api.shop.example/emails; done").OK()
	sent := strings.Count(strings.TrimPrefix(production.Requests(), earlier), "POST")
	if cells := f.words(); sent != 2 || cells["max_writes"] != "2" ||
		!strings.Contains(cells["may_send"], "at most 2 changes") {
		t.Errorf("%d writes got through, and the CSV has %v", sent, cells)
	}

	// With no real server to start, it can be live only outside Sandpit.
	d.Write("sandpit.yaml", network)
	d.Sandpit("test").OK()
	d.Promote("--renew").OK().Says("can't start it at this stage")
	cells := f.words()
	if text := cells["may_call"] + cells["may_send"]; !strings.HasPrefix(cells["may_send"], "Unknown") ||
		!strings.Contains(text, "Anything, to api.shop.example") || strings.Contains(text, "simulated") {
		t.Error(text)
	}
}
