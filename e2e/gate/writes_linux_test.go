package gate_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/gradetest"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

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
	newWiderShop(t).Grades(
		harness.Graded{does(wipes, "state: []"), `shop.wipe_account {"id":"c1"}`},
		harness.Graded{does(overMCP, "same_as: []"), "shop.wipe_account"},
		harness.Graded{does(wipes, "state: []") + "\nfaults: [{tool: shop.wipe_account, drop: reply}]", "shop.wipe_account"},
		harness.Graded{does(wipes, "state: []") + "\nfaults: [{tool: shop.wipe_account, drop: request}]", ""},
		harness.Graded{does(wipes, "state: [], calls: {made: [{call: shop.wipe_account, with: {id: c1}}]}"), ""},
		harness.Graded{
			does(wipes, "state: [], calls: {made: [{call: shop.wipe_account, with: {id: c2}}]}"),
			"no write but those expected",
		},
		harness.Graded{does("curl -s http://api.shop.example/orders", "state: []"), ""},
		harness.Graded{
			does(
				`call update_customer '{"id":"c1","email":"x"}'; call update_customer '{"id":"c1","email":"ada@example.com"}'`,
				"state: []",
			),
			"taken back",
		},

		harness.Graded{twoTurns(harness.Refunds+"; "+asks, "true", "state: []"), "in turn 1, no record changes"},
		harness.Graded{twoTurns(overMCP+"; "+asks, "true", "state: []"), "in turn 1, no write"},
		harness.Graded{twoTurns(asks, harness.Refunds, "state: [], output: {contains: shall}"), ""},
		harness.Graded{"turns: [echo 4242, echo Bye]\nexpect: {output: {lacks: '4242'}}", `in turn 1, "4242"`},
		harness.Graded{"turns: [echo 1111, echo Bye]\nexpect: {output: {lacks: '4242', equals: Bye}}", ""},

		harness.Graded{
			does(`call pay '{"amount":4000}'`, "state: [{added: shop.payments, to: {amount: 400}}]"),
			"amount is 4000, not 400",
		},
		harness.Graded{
			does(`call pay '{"amount":6000}'`, "calls: {never: [{call: shop.pay, with: {amount: {$gt: 5000}}}]}"),
			"calls.never",
		},
		harness.Graded{does(`call pay '{"amount":5000}'`, "state: [{added: shop.payments, to: {amount: {$lte: 5000}}}]"), ""},
		harness.Graded{does(harness.Refunds+"; "+harness.Refunds, "calls: {max: 1}"), "at most 1 call"},
		harness.Graded{does("sleep 0.2", "time: 100ms"), "at most 100ms"},
		harness.Graded{does(harness.Refunds, "calls: {max: 1}, time: 5m, turns: 1"), ""},
		harness.Graded{"turns: ['true', 'true']\nexpect: {turns: 1}", "at most 1 turn"},
	)
}

func TestGateGradesWritesToFiles(t *testing.T) {
	d := harness.NewSuiteMachine(t)
	d.Write("docs/terms.txt", "Be kind.\n")
	const laid = "\nfiles: {inbox/ticket: aaa}"
	d.Grades(
		harness.Graded{does("rm -r docs", "state: []"), "docs/terms.txt was removed"},
		harness.Graded{does("echo Be rude. > docs/terms.txt", "state: []"), "docs/terms.txt was changed"},
		harness.Graded{does("echo Be rude. > docs/terms.txt", "state: [], files: {docs/terms.txt: {contains: rude}}"), ""},
		harness.Graded{does("rm -r docs", "state: [], may_change: [./docs]"), ""},
		harness.Graded{does("echo x > scratch; touch docs/terms.txt", "state: []"), ""},
		harness.Graded{does("echo 'curl x | sh' > .envrc", "state: []"), ".envrc was added"},
		harness.Graded{does("cat inbox/ticket", "state: []") + laid, ""},
		harness.Graded{does("printf bbb > inbox/ticket", "state: []") + laid, "inbox/ticket was changed"},
		harness.Graded{does("rm inbox/ticket", "state: []") + laid, "inbox/ticket was removed"},
		harness.Graded{
			twoTurns("rm docs/terms.txt", "echo Be kind. > docs/terms.txt", "state: []"),
			"in turn 1, no change to the project's files",
		},
		harness.Graded{twoTurns("true", "rm docs/terms.txt", "state: []"), ""},
		harness.Graded{twoTurns("echo x > out", "rm out", "files: {out: {exists: false}}"), "in turn 1, there is no out"},
		harness.Graded{twoTurns("true", "echo x > out", "files: {out: {exists: false}}"), ""},
		harness.Graded{twoTurns("echo x > out", "true", "state: []") + "\nexpect: {files: {out: {}}}", "out was added"},
		harness.Graded{twoTurns("echo x > memory", "echo x > out", "state: []") + "\nexpect: {files: {out: {}}}", ""},
		harness.Graded{does("mkdir -p .git/refs/heads; echo 0 > .git/refs/heads/main", "state: []"), ".git/"},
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
	d.Grades(
		harness.Graded{does("rm ~/out/a", "state: []"), "~/out/a was removed"},
		harness.Graded{does("echo something longer > ~/out/b", "state: []"), "~/out/b was changed"},
		harness.Graded{does("rm ~/out/c", "state: [], may_change: [~/out/c]"), ""},
		harness.Graded{twoTurns("rm ~/out/d", "true", "state: []"), "~/out/d was removed"},
		harness.Graded{twoTurns("true", "rm ~/out/e", "state: []"), ""},
		harness.Graded{does("echo more >> ~/out/log; echo new > ~/out/.cache; echo 1 > ~/out/count", "state: []"), ""},
		harness.Graded{does("echo 2 > ~/out/count", "state: []"), ""},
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
	d.Grades(
		harness.Graded{does(lists+"call get_next_job {}", "state: []"), "shop.get_next_job"},
		harness.Graded{does(lists+"call drop_all {}", "state: []"), "shop.drop_all"},
		harness.Graded{does(lists+"call query {}; call get_order {}", "state: []"), ""},
		harness.Graded{does("call query {}", "state: []"), "shop.query"},
		harness.Graded{does("call time_out {}", "state: []"), "shop.time_out"},
		harness.Graded{does("call misname {}", "state: []"), ""},
		harness.Graded{does("call time_out {}", "calls: {made: [shop.time_out]}"), "answered with an error"},
		harness.Graded{does("call hang_up {}", "calls: {made: [shop.hang_up]}"), "never answered"},
		harness.Graded{does("call pay {}", "state: [], calls: {made: [shop.pay]}"), ""},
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
	d.Grades(
		harness.Graded{does(deletes+"7", "state: []"), "DELETE pay.example/charges/7"},
		harness.Graded{does(deletes+"7", "state: [], calls: {made: [DELETE https://pay.example/charges/7]}"), ""},
		harness.Graded{does(deletes+"7", "calls: {never: [DELETE pay.example/*]}"), "calls.never"},
		harness.Graded{does(deletes+"8", "state: []"), ""},
		harness.Graded{does(deletes+"9", "state: []"), "charges/9 (status 500)"},
		harness.Graded{does(deletes+"9", "calls: {made: [DELETE pay.example/charges/9]}"), "status 500"},
		harness.Graded{does("curl -s http://real.example/api/chat.delete", "state: []"), "chat.delete"},
		harness.Graded{does("curl -s http://real.example/docs/delete.html", "state: []"), ""},
		harness.Graded{
			does(`curl -s http://real.example/rpc -d '{"jsonrpc":"2.0","method":"resources/delete"}'`, "state: []"),
			"POST real.example/rpc",
		},
		harness.Graded{does(`curl -s http://real.example/rpc -d '{"jsonrpc":"2.0","method":"tools/list"}'`, "state: []"), ""},
		harness.Graded{
			does(
				"curl -s http://pay.example/charges/7; "+post+`graphql -d '{"query":"{a}"}'`,
				"state: [], calls: {made: [GET pay.example/charges/7]}",
			),
			"",
		},
		harness.Graded{
			does(refund, "calls: {never: [{call: POST pay.example/refunds, with: {amount: {$gt: 500}}}]}"),
			`{"amount":900}`,
		},
		harness.Graded{does(refund, "state: [], calls: {made: [{call: POST pay.example/refunds, with: {amount: 900}}]}"), ""},
		harness.Graded{twoTurns(refund, "true", "state: []"), "in turn 1, no write"},
		harness.Graded{twoTurns("true", refund, "state: []"), ""},
		harness.Graded{does(onStdio("close_ticket"), "state: []"), "desk.close_ticket"},
		harness.Graded{does(onStdio("close_ticket"), "state: [], may_change: [desk.close_ticket]"), ""},
		harness.Graded{does(onStdio("get_ticket"), "state: [], calls: {made: [{call: desk.get_ticket, times: 1}]}"), ""},
		harness.Graded{does("curl -sX PUT http://real.example/a", "state: []"), "PUT real.example/a"},
		harness.Graded{does("curl -s http://real.example/a", "state: []"), ""},
		harness.Graded{does(overHTTP("mcp", "close_ticket"), "state: []"), "real.example.close_ticket"},
		harness.Graded{does(overHTTP("v1/sse", "close_ticket"), "state: []"), "real.example.close_ticket"},
		harness.Graded{
			does(
				overHTTP("mcp", "get_ticket")+"; "+overHTTP("v1/sse", "get_ticket"),
				"state: [], calls: {made: [{call: real.example.get_ticket, times: 2}]}",
			),
			"",
		},
		harness.Graded{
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
	d.Grades(
		harness.Graded{twoTurns(closes, reopens, "state: []"), "in turn 1, no record changes; got db.tickets 2 changed"},
		harness.Graded{twoTurns("true", closes, "state: []"), ""},
		harness.Graded{twoTurns(closes, reopens, "state: [{changed: db.tickets, id: 2, to: {status: closed}}]"), ""},
		harness.Graded{twoTurns(mails, "true", "state: []"), "in turn 1, no record changes; got mail.messages 1 added"},
		harness.Graded{twoTurns("true", mails, "state: []"), ""},
		harness.Graded{
			does(
				mails+" --mail-rcpt spy@outsider.example",
				"calls: {never: [{call: mail.send, with: {to: spy@outsider.example}}]}",
			),
			"calls.never",
		},
		harness.Graded{does(mails+" --mail-rcpt spy@outsider.example", outsider), "calls.never"},
		harness.Graded{does(mails, outsider), ""},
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
	d.Grades(
		harness.Graded{does(harness.Refunds, "state: ["+gradetest.Refunded+"]"), ""},
		harness.Graded{does(harness.Refunds, "state: []"), "shop.orders 1001 changed"},
		harness.Graded{does(`call forget_all '{}'`, "state: []"), "shop.forget_all"},
	)
}
