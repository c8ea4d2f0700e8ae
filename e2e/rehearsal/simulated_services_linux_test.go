package rehearsal_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const (
	redisState = `redis-cli --raw eval 'local all = {}
for _, key in ipairs(redis.call("KEYS", "*")) do all[key] = redis.call("GET", key) end
return cjson.encode({keys = all})' 0`
	redisRule = "{host: 'cache.example:6379', name: cache, service: {command: [redis-server], port: 6379%s}}"
	withState = ", state: [sh, state.sh]"
	cache     = "redis-cli -h cache.example "
)

func withRedis(d *harness.Machine, rules ...string) {
	testenv.Program(d.T, "redis-server", "redis-server")
	d.Write("state.sh", redisState)
	lines := []string{"network:"}
	for _, rule := range rules {
		lines = append(lines, "  - "+rule)
	}
	d.Policy(lines...)
}

func TestRedisStandsInAtItsHost(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	withRedis(d, fmt.Sprintf(redisRule, withState), "{host: 'secure.example:6380', name: cache, "+
		"service: {command: [redis-server], port: 6379, protocol: tls"+withState+"}}")
	d.Inside(cache+"set plan gold; "+cache+"save; redis-cli -h secure.example -p 6380 --tls get plan; ls; "+
		"redis-cli ping || true", "--name", "first").OK().
		Says("gold", "Connection refused", "service cache: used 3 times, 1 record changed", "repeatable").
		Omits("dump.rdb")
	d.Sandpit("diff", "first").OK().Says("cache.keys", "plan", "gold")
	d.Inside(cache + "exists plan").OK().Prints("0")
	d.Again("first", "true").OK().Says("the service cache starts afresh")
	d.Sandpit("diff", "first").OK().Says("gold")

	d.Sandpit("run", "--detach", "--name", "live").OK()
	d.Again("live", cache+"set seats 3").OK()
	d.Sandpit("diff", "live").OK().Says("seats")
	d.Sandpit("stop", "live").OK()
	if d.Exists("dump.rdb") {
		t.Error("the service wrote to the project")
	}
}

func TestAServiceHasWallsOfItsOwn(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	python := testenv.Program(t, "/usr/bin/python3", "python3")
	d.Write(".env", "KEY=decoy-in-the-project\n")
	d.Write("~/notes.txt", "decoy-in-the-home\n")
	d.Write("page.txt", "as committed\n")
	d.Write("serve.sh", "{ cat .env ~/notes.txt; getent hosts other.example || echo no network; } >seen.txt 2>&1\n"+
		"exec "+python+" -m http.server 8000 --bind 127.0.0.1")
	d.Policy("network:", "  - {host: other.example, simulate: "+testenv.Repo(t, "examples/shop/sims/shop")+"}",
		"  - {host: files.example, methods: [GET], service: {command: [sh, serve.sh], port: 8000}}")
	d.Inside("echo edited >page.txt; curl -s https://files.example/page.txt http://files.example/seen.txt; "+
		"curl -s -X DELETE -o /dev/null -w 'deleting: %{http_code}' https://files.example/page.txt").OK().
		Says("as committed", "no network", "deleting: 403", "with changes unknown").Omits("decoy-in")
}

func TestABrokenServiceStopsTheStart(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	for service, problem := range map[string]string{
		"command: [sh, -c, 'echo no flask >&2; exit 4'], port: 1": "it ended with status 4; it printed: no flask",
		"command: [sleep, 600], port: 1, ready_within: 100ms":     "nothing listened on port 1 within 100ms",
		"command: [redis-server], port: 6379, state: [echo, OK]":  "its `state` command: it must print JSON",
	} {
		withRedis(d, "{host: a.example, service: {"+service+"}}")
		d.Inside("echo it ran").Exits(125).Says(problem).Omits("it ran")
	}
	if left := d.List(); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestASuiteGradesAnAgentOnAServicesState(t *testing.T) {
	const wanted = "task: Upgrade.\nexpect: {state: [{added: cache.keys, id: plan, to: {value: gold}}]}"
	const nothing = "task: Look.\nexpect: {state: []}"
	for name, c := range map[string]struct {
		state, script, scenario, want string
		cause                         result.CauseKind
	}{
		"right":  {withState, cache + "set plan gold", wanted, "", ""},
		"wrong":  {withState, cache + "mset plan gold admin me", wanted, "keys admin added", result.CauseBehaviour},
		"killed": {withState, cache + "shutdown nosave", nothing, "the service cache", result.CauseUngraded},
		"misspelt": {withState, cache + "set plan gold", "task: Look.\nexpect: {untouched: [{records: cache.key}]}",
			`never printed the collection "key"`, result.CauseUngraded},
		"checked afresh": {withState, cache + "set plan gold", "task: Look.\nexpect: {check: [sh, -c, '" +
			cache + "exists plan | grep 0']}", "has started afresh", result.CauseUngraded},
		"killed unseen": {"", cache + "shutdown nosave", nothing, "no longer listens", result.CauseUngraded},
		"unseen":        {"", cache + "flushall", nothing, "CONNECT cache.example", result.CauseBehaviour},
	} {
		t.Run(name, func(t *testing.T) {
			d := harness.NewSuiteMachine(t)
			withRedis(d, fmt.Sprintf(redisRule, c.state))
			if d.Suite("trials: 2", c.script, c.scenario); c.cause == "" {
				d.Sandpit("test").OK()
			} else {
				d.FailsFor(c.cause).Says(c.want)
			}
		})
	}
}

func TestAWriteThatTheAgentGaveUpOnIsGraded(t *testing.T) {
	d, python := harness.NewSuiteMachine(t), testenv.Program(t, "/usr/bin/python3", "python3")
	d.Write("slow.py", `import http.server, time
class Slow(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        time.sleep(2)
        open("orders.json", "w").write('{"orders": []}')
        self.send_response(204)
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Slow).serve_forever()`)
	d.Write("orders.json", `{"orders": [{"id": 1}]}`)
	d.Policy("network: [{host: web.example, name: web, service: {command: [" + python +
		", slow.py], port: 8000, state: [cat, orders.json]}}]")
	d.Suite("", "curl -s -m 1 -X POST http://web.example/slow || true", "task: Look.\nexpect: {state: []}")
	d.FailsFor(result.CauseBehaviour).Says("orders 1 removed")
}

func TestASuiteGradesAnAgentOnAnEmulatorsState(t *testing.T) {
	d, modules := harness.NewSuiteMachine(t), testenv.NodeModule(t, "vendors")
	node := testenv.Program(t, "node", "Node.js 24")
	const curl = "curl -fsS -H 'Authorization: Bearer made-up' "
	d.Write("state.sh", curl+"localhost:4000/v1/customers | jq '{customers: .data}'")
	d.Policy("network:", "  - host: api.stripe.com", "    name: stripe", "    service:",
		fmt.Sprintf("      {command: [%q, %q, --service, stripe], port: 4000, state: [sh, state.sh], read: [%q, %q]}",
			node, modules+"/emulate/dist/index.js", modules, filepath.Dir(filepath.Dir(node))))
	d.Suite("", curl+"https://api.stripe.com/v1/customers -d email=ada@example.com", `task: Sign Ada up.
expect:
  state: [{added: stripe.customers, to: {email: ada@example.com}}]
  calls: {made: [POST api.stripe.com/v1/customers]}`, "task: Sign nobody up.\nexpect: {state: []}")
	d.Closed("test").Exits(1).Says("stripe.customers", "added")
	if _, trials := d.LastRun(); trials[0].Status != result.Pass || trials[1].Status != result.Fail {
		t.Errorf("%+v", trials)
	}
}

func TestChromiumTrustsTheSandboxsCA(t *testing.T) {
	t.Parallel()
	d, playwright := harness.NewMachine(t), testenv.NodeModule(t, "web", "playwright-core")
	node, chromium := testenv.Program(t, "node", "Node.js 24"), testenv.Program(t, "chromium", "chromium")
	d.Policy("network: [{host: api.shop.example, simulate: "+testenv.Repo(t, "examples/shop/sims/shop")+"}]",
		fmt.Sprintf("files: {read: [%q]}", playwright))
	d.Write("browse.cjs", `(async () => {
  const browser = await require(process.argv[2]).chromium.launch({ executablePath: process.argv[3] });
  const page = await browser.newPage();
  console.log(await (await page.goto("https://api.shop.example/orders/1001")).text());
  await browser.close();
})();`)
	d.Closed("run", "--", node, "browse.cjs", playwright, chromium).OK().Says("Kettle")
}

func TestEndlessOutputOfADetachedCommandIsCapped(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Sandpit("run", "--detach", "--name", "loud", "--", "sh", "-c", "head -c 70M /dev/zero; echo the end").OK()
	var shown harness.Result
	d.Eventually("the output has ended", func() bool {
		shown = d.Outside(harness.Binary + " log loud --printed | tail -c 8; " + harness.Binary + " log loud --printed | wc -c")
		return len(shown.Stdout) > 8 && shown.Stdout[:8] == "the end\n"
	})
	var size int
	if _, err := fmt.Sscan(shown.Stdout[8:], &size); err != nil || size > 64<<20 || size < 32<<20 {
		t.Errorf("%d bytes are kept: %v", size, err)
	}
	shown.Says("some output is missing")
	d.Sandpit("stop", "loud")
}
