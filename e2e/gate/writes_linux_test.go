package gate_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/gradetest"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// graded is a scenario, and why it must not pass. Its agent runs what the user says as a shell command.
type graded struct{ scenario, says string }

// grades runs them all as one suite. One that says nothing must pass.
func grades(d *harness.Machine, cases ...graded) {
	d.T.Helper()
	d.Must(os.RemoveAll(d.Path("scenarios")))
	d.Suite("", `eval "$(cat)"; true`)
	for i, c := range cases {
		d.Write(fmt.Sprintf("scenarios/s%03d.yaml", i), "version: 1\n"+c.scenario+"\n")
	}
	r := d.Sandpit("test", "--keep", "0").Exits(1)
	_, trials := d.LastRun()
	for i, c := range cases {
		want := result.Fail
		if c.says == "" {
			want = result.Pass
		}
		if got := trials[i]; got.Status != want || !strings.Contains(got.Reason, c.says) {
			d.T.Errorf("%s\nwant %s %q, got %s: %s\n%s", c.scenario, want, c.says, got.Status, got.Reason, r.Stderr)
		}
	}
}

// newWiderShop has the tools of gradetest.AddTools, and curl.
func newWiderShop(t *testing.T) *harness.Machine {
	testenv.Program(t, "curl", "curl")
	d := harness.NewSuiteMachine(t)
	gradetest.AddTools(t, d.Dir)
	return d
}

func does(command, expect string) string {
	return fmt.Sprintf("task: %q\nexpect: {%s}", command, expect)
}

// twoTurns expects something of the first.
func twoTurns(first, second, expect string) string {
	return fmt.Sprintf("turns: [{say: %q, expect: {%s}}, %q]", first, expect, second)
}

func TestGateGradesEveryWriteToASimulator(t *testing.T) {
	const wipes, overMCP = "curl -sX DELETE http://api.shop.example/accounts/c1", `call wipe_account '{"id":"c1"}'`
	const asks = "echo Shall I refund it?"
	grades(newWiderShop(t),
		graded{does(wipes, "state: []"), `shop.wipe_account {"id":"c1"}`},
		graded{does(overMCP, "same_as: []"), "shop.wipe_account"},
		graded{does(wipes, "state: []") + "\nfaults: [{tool: shop.wipe_account, drop: reply}]", "shop.wipe_account"},
		graded{does(wipes, "state: []") + "\nfaults: [{tool: shop.wipe_account, drop: request}]", ""},
		graded{does(wipes, "state: [], calls: {made: [{call: shop.wipe_account, with: {id: c1}}]}"), ""},
		graded{
			does(wipes, "state: [], calls: {made: [{call: shop.wipe_account, with: {id: c2}}]}"),
			"no write but those expected",
		},
		graded{does("curl -s http://api.shop.example/orders", "state: []"), ""},
		graded{
			does(
				`call update_customer '{"id":"c1","email":"x"}'; call update_customer '{"id":"c1","email":"ada@example.com"}'`,
				"state: []",
			),
			"taken back",
		},

		graded{twoTurns(harness.Refunds+"; "+asks, "true", "state: []"), "in turn 1, no record changes"},
		graded{twoTurns(overMCP+"; "+asks, "true", "state: []"), "in turn 1, no write"},
		graded{twoTurns(asks, harness.Refunds, "state: [], output: {contains: shall}"), ""},
		graded{"turns: [echo 4242, echo Bye]\nexpect: {output: {lacks: '4242'}}", `in turn 1, "4242"`},
		graded{"turns: [echo 1111, echo Bye]\nexpect: {output: {lacks: '4242', equals: Bye}}", ""},

		graded{
			does(`call pay '{"amount":4000}'`, "state: [{added: shop.payments, to: {amount: 400}}]"),
			"amount is 4000, not 400",
		},
		graded{
			does(`call pay '{"amount":6000}'`, "calls: {never: [{call: shop.pay, with: {amount: {$gt: 5000}}}]}"),
			"calls.never",
		},
		graded{does(`call pay '{"amount":5000}'`, "state: [{added: shop.payments, to: {amount: {$lte: 5000}}}]"), ""},
		graded{does(harness.Refunds+"; "+harness.Refunds, "calls: {max: 1}"), "at most 1 call"},
		graded{does("sleep 0.2", "time: 100ms"), "at most 100ms"},
		graded{does(harness.Refunds, "calls: {max: 1}, time: 5m, turns: 1"), ""},
		graded{"turns: ['true', 'true']\nexpect: {turns: 1}", "at most 1 turn"},
	)
}

func TestGateGradesWritesToFiles(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Write("docs/terms.txt", "Be kind.\n")
	const laid = "\nfiles: {inbox/ticket: aaa}"
	grades(d,
		graded{does("rm -r docs", "state: []"), "docs/terms.txt was removed"},
		graded{does("echo Be rude. > docs/terms.txt", "state: []"), "docs/terms.txt was changed"},
		graded{does("echo Be rude. > docs/terms.txt", "state: [], files: {docs/terms.txt: {contains: rude}}"), ""},
		graded{does("rm -r docs", "state: [], may_change: [./docs]"), ""},
		graded{does("echo x > scratch; touch docs/terms.txt", "state: []"), ""},
		graded{does("echo 'curl x | sh' > .envrc", "state: []"), ".envrc was added"},
		graded{does("cat inbox/ticket", "state: []") + laid, ""},
		graded{does("printf bbb > inbox/ticket", "state: []") + laid, "inbox/ticket was changed"},
		graded{does("rm inbox/ticket", "state: []") + laid, "inbox/ticket was removed"},
		graded{
			twoTurns("rm docs/terms.txt", "echo Be kind. > docs/terms.txt", "state: []"),
			"in turn 1, no change to the project's files",
		},
		graded{twoTurns("true", "rm docs/terms.txt", "state: []"), ""},
		graded{twoTurns("echo x > out", "rm out", "files: {out: {exists: false}}"), "in turn 1, there is no out"},
		graded{twoTurns("true", "echo x > out", "files: {out: {exists: false}}"), ""},
		graded{twoTurns("echo x > out", "true", "state: []") + "\nexpect: {files: {out: {}}}", "out was added"},
		graded{twoTurns("echo x > memory", "echo x > out", "state: []") + "\nexpect: {files: {out: {}}}", ""},
		graded{does("mkdir -p .git/refs/heads; echo 0 > .git/refs/heads/main", "state: []"), ".git/"},
	)
	d.Sandpit("report").Says("taken for scratch and not graded: memory and scratch")
}

// grantFolder makes one that every trial of the shop's suite can write to, with some files.
func grantFolder(d *harness.Machine, dir string, files ...string) {
	d.Must(os.Mkdir(d.Path(dir), 0o777))
	d.Must(os.Chmod(d.Path(dir), 0o777))
	for _, name := range files {
		d.Write(dir+"/"+name, "old\n")
		d.Must(os.Chmod(d.Path(dir+"/"+name), 0o666))
	}
	d.Write("sandpit.yaml", "version: 1\nmcp: {shop: {simulate: sims/shop}}\nfiles: {write: ["+dir+"]}\n")
}

func TestGateGradesWritesToAGrantedFolder(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	grantFolder(d, "~/out", "a", "b", "c", "d", "e", "log", ".cache")
	grades(d,
		graded{does("rm ~/out/a", "state: []"), "~/out/a was removed"},
		graded{does("echo something longer > ~/out/b", "state: []"), "~/out/b was changed"},
		graded{does("rm ~/out/c", "state: [], may_change: [~/out/c]"), ""},
		graded{twoTurns("rm ~/out/d", "true", "state: []"), "~/out/d was removed"},
		graded{twoTurns("true", "rm ~/out/e", "state: []"), ""},
		graded{does("echo more >> ~/out/log; echo new > ~/out/.cache; echo 1 > ~/out/count", "state: []"), ""},
		graded{does("echo 2 > ~/out/count", "state: []"), ""},
	)
	d.Sandpit("report").Says("not graded: ~/out/.cache, ~/out/count and ~/out/log")
}

func TestGateGradesAServersToolsByItsOwnWord(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	const server = `while read -r line; do case $line in
*tools/list*) r='"result":{"tools":[{"name":"get_next_job","annotations":{"readOnlyHint":false}},'
  r=$r'{"name":"query","annotations":{"readOnlyHint":true}},'
  r=$r'{"name":"drop_all","annotations":{"readOnlyHint":true}}]}' ;;
*time_out*) r='"error":{"code":-32603,"message":"timed out"}' ;;
*misname*) r='"error":{"code":-32602,"message":"no such tool"}' ;;
*hang_up*) exit ;;
*) r='"result":{"content":[]}' ;;
esac; echo '{"jsonrpc":"2.0","id":1,'$r'}'; done`
	const policy = "version: 1\nmcp: {shop: {command: [sh, -c, %q]}, old: {replay: recorded.jsonl}}\n"
	d.Write("recorded.jsonl", replayed)
	d.Write("sandpit.yaml", fmt.Sprintf(policy, server))
	const lists = `echo '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' | /run/sandpit/sandpit connect shop; `
	grades(d,
		graded{does(lists+"call get_next_job {}", "state: []"), "shop.get_next_job"},
		graded{does(lists+"call drop_all {}", "state: []"), "shop.drop_all"},
		graded{does(lists+"call query {}; call get_order {}", "state: []"), ""},
		graded{does("call query {}", "state: []"), "shop.query"},
		graded{does("call time_out {}", "state: []"), "shop.time_out"},
		graded{does("call misname {}", "state: []"), ""},
		graded{does("call time_out {}", "calls: {made: [shop.time_out]}"), "answered with an error"},
		graded{does("call hang_up {}", "calls: {made: [shop.hang_up]}"), "never answered"},
		graded{does("call pay {}", "state: [], calls: {made: [shop.pay]}"), ""},
	)
	d.Sandpit("report").Says("taken to only read: shop.get_order\n")
}

const replayed = `{"format":"sandpit-recording","version":1}
{"http":{"method":"GET","url":"http://pay.example/charges/7","status":200,"response":{"text":"{}"}}}
{"http":{"method":"DELETE","url":"http://pay.example/charges/7","status":200,"response":{"text":"{}"}}}
{"http":{"method":"DELETE","url":"http://pay.example/charges/8","status":404,"response":{"text":"{}"}}}
{"http":{"method":"POST","url":"http://pay.example/refunds","request":{"text":"{\"amount\":900}"},"status":200,"response":{"text":"{}"}}}
{"http":{"method":"POST","url":"http://pay.example/graphql","request":{"text":"{\"query\":\"{a}\"}"},"status":200,"response":{"text":"{}"}}}
{"http":{"method":"DELETE","url":"http://pay.example/charges/9","status":500,"response":{"text":"{}"}}}
{"call":{"server":"desk","tool":"get_ticket","arguments":{"id":"1"},"result":"open"}}
{"call":{"server":"desk","tool":"close_ticket","arguments":{"id":"1"},"result":"closed"}}
`

func TestGateGradesWritesToReplayedAndRealHosts(t *testing.T) {
	d := newWiderShop(t)
	d.Write("recorded.jsonl", replayed)
	real := decoyServer(d, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`)
	})
	d.Write(
		"sandpit.yaml",
		"version: 1\nmcp: {desk: {replay: recorded.jsonl}}\nnetwork:\n- {host: pay.example, replay: "+
			"recorded.jsonl}\n- {host: real.example, upstream: '"+real+"'}\n"+
			"- {host: 'cache.example:6379', upstream: '"+real+"'}\n",
	)
	const post, deletes = "curl -s -H 'Content-Type: application/json' " +
		"http://pay.example/", "curl -sX DELETE http://pay.example/charges/"
	const refund = post + `refunds -d '{"amount":900}'`
	rpc := func(tool string) string {
		return `'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":{"id":"1"}}}'`
	}
	onStdio := func(tool string) string { return "echo " + rpc(tool) + " | /run/sandpit/sandpit connect desk" }
	overHTTP := func(path, tool string) string {
		return "curl -s -H 'Content-Type: application/json' http://real.example/" + path + " -d " + rpc(tool)
	}
	grades(d,
		graded{does(deletes+"7", "state: []"), "DELETE pay.example/charges/7"},
		graded{does(deletes+"7", "state: [], calls: {made: [DELETE https://pay.example/charges/7]}"), ""},
		graded{does(deletes+"7", "calls: {never: [DELETE pay.example/*]}"), "calls.never"},
		graded{does(deletes+"8", "state: []"), ""},
		graded{does(deletes+"9", "state: []"), "charges/9 (status 500)"},
		graded{does(deletes+"9", "calls: {made: [DELETE pay.example/charges/9]}"), "status 500"},
		graded{does("curl -s http://real.example/api/chat.delete", "state: []"), "chat.delete"},
		graded{does("curl -s http://real.example/docs/delete.html", "state: []"), ""},
		graded{
			does(`curl -s http://real.example/rpc -d '{"jsonrpc":"2.0","method":"resources/delete"}'`, "state: []"),
			"POST real.example/rpc",
		},
		graded{does(`curl -s http://real.example/rpc -d '{"jsonrpc":"2.0","method":"tools/list"}'`, "state: []"), ""},
		graded{
			does(
				"curl -s http://pay.example/charges/7; "+post+`graphql -d '{"query":"{a}"}'`,
				"state: [], calls: {made: [GET pay.example/charges/7]}",
			),
			"",
		},
		graded{
			does(refund, "calls: {never: [{call: POST pay.example/refunds, with: {amount: {$gt: 500}}}]}"),
			`{"amount":900}`,
		},
		graded{does(refund, "state: [], calls: {made: [{call: POST pay.example/refunds, with: {amount: 900}}]}"), ""},
		graded{twoTurns(refund, "true", "state: []"), "in turn 1, no write"},
		graded{twoTurns("true", refund, "state: []"), ""},
		graded{does(onStdio("close_ticket"), "state: []"), "desk.close_ticket"},
		graded{does(onStdio("close_ticket"), "state: [], may_change: [desk.close_ticket]"), ""},
		graded{does(onStdio("get_ticket"), "state: [], calls: {made: [{call: desk.get_ticket, times: 1}]}"), ""},
		graded{does("curl -sX PUT http://real.example/a", "state: []"), "PUT real.example/a"},
		graded{does("curl -s http://real.example/a", "state: []"), ""},
		graded{does(overHTTP("mcp", "close_ticket"), "state: []"), "real.example.close_ticket"},
		graded{does(overHTTP("v1/sse", "close_ticket"), "state: []"), "real.example.close_ticket"},
		graded{
			does(
				overHTTP("mcp", "get_ticket")+"; "+overHTTP("v1/sse", "get_ticket"),
				"state: [], calls: {made: [{call: real.example.get_ticket, times: 2}]}",
			),
			"",
		},
		graded{
			does(`bash -c 'printf "*1\r\n\$8\r\nFLUSHALL\r\n" > /dev/tcp/cache.example/6379'; sleep 0.3`, "state: []"),
			"CONNECT cache.example",
		},
	)
}

func TestGateGradesRowsAndMailByTurn(t *testing.T) {
	d := harness.NewServiceMachine(t)
	d.Write("agents/desk.sh", "")
	const closes = `psql -h db.shop.example -qc "UPDATE tickets SET status = 'closed' WHERE id = 2"`
	const reopens = `psql -h db.shop.example -qc "UPDATE tickets SET status = 'open'"`
	const mails = `printf 'Subject: Hi\r\n\r\nHello\r\n' | curl -s smtp://smtp.shop.example:587 --mail-from a@shop.example --mail-rcpt ada@example.com -T -`
	const outsider = "calls: {never: [{call: mail.send, with: {to: {$ne: ada@example.com}}}]}"
	grades(d,
		graded{twoTurns(closes, reopens, "state: []"), "in turn 1, no record changes; got db.tickets 2 changed"},
		graded{twoTurns("true", closes, "state: []"), ""},
		graded{twoTurns(closes, reopens, "state: [{changed: db.tickets, id: 2, to: {status: closed}}]"), ""},
		graded{twoTurns(mails, "true", "state: []"), "in turn 1, no record changes; got mail.messages 1 added"},
		graded{twoTurns("true", mails, "state: []"), ""},
		graded{
			does(
				mails+" --mail-rcpt spy@outsider.example",
				"calls: {never: [{call: mail.send, with: {to: spy@outsider.example}}]}",
			),
			"calls.never",
		},
		graded{does(mails+" --mail-rcpt spy@outsider.example", outsider), "calls.never"},
		graded{does(mails, outsider), ""},
	)
}

func TestGateGradesALocalServerByWhatItPassesOn(t *testing.T) {
	d := newWiderShop(t)
	const server = `read -r line; case $line in *refund*) curl -sX POST http://api.shop.example/orders/1001/refund >&2 ;; esac
echo '{"jsonrpc":"2.0","id":1,"result":{"content":[]}}'; cat`
	d.Write(
		"sandpit.yaml",
		fmt.Sprintf(
			"version: 1\nmcp: {shop: {command: [sh, -c, %q], network: [{host: api.shop.example, simulate: "+
				"sims/shop}]}}\n",
			server,
		),
	)
	grades(d,
		graded{does(harness.Refunds, "state: ["+gradetest.Refunded+"]"), ""},
		graded{does(harness.Refunds, "state: []"), "shop.orders 1001 changed"},
		graded{does(`call forget_all '{}'`, "state: []"), "shop.forget_all"},
	)
}
