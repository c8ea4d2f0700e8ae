package network_test

import (
	"net"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestOfficialMCPClientAndServer(t *testing.T) {
	t.Parallel()
	const tools = "tools: {allow: [echo], ask: [get-sum]}"
	for name, target := range map[string]string{"stdio": "everything", "stdio by URL": "http://localhost:627/everything", "http": "http://mcp.test/mcp"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := harness.NewMachine(t)
			grant, client := d.WithMCPClient()
			server := testenv.NodeModule(t, "mcp", "@modelcontextprotocol", "server-everything", "dist", "index.js")
			if name == "http" {
				d.Policy(grant, "network: [{host: mcp.test, upstream: '"+serveEverything(d, grant, server)+"', "+tools+"}]")
			} else {
				d.Policy(grant, "mcp: {everything: {command: [node, "+server+", stdio], "+grant+", "+tools+"}}")
			}
			d.Meanwhile(client+target+` 'echo={"message":"hi"}' 'get-env={}' 'get-sum={"a":2,"b":3}'`, func() {
				if call := d.NextWaiting(); !strings.Contains(call.Body, `"a":2`) {
					t.Errorf("waiting: %+v", call)
				} else {
					d.Sandpit("approve", call.ID).OK()
				}
			}).OK().Says("tools: echo get-sum\n", "echo gave: Echo: hi", "get-env failed: ", "is 5")
			d.Sandpit("log", "--json").Says(`"arguments":{"message":"hi"}`, "Echo: hi")
			d.Sandpit("log", "--denied").Says("get-env")
		})
	}
}

// serveEverything keeps the server in a sandbox too, as it would listen on all of the host's addresses.
func serveEverything(d *harness.Machine, grant, server string) string {
	d.T.Helper()
	host := harness.NewMachine(d.T)
	host.Policy(grant, "env: {set: {PORT: '3001'}}")
	_, address, _ := strings.Cut(host.Sandpit("run", "-d", "--name", "server", "-p", "0:3001", "--", "node", server, "streamableHttp").OK().Stderr, "http://")
	host.Eventually("the server", func() bool {
		return strings.Contains(host.Outside(`cat "$SANDPIT_HOME"/sandboxes/server/output.log`).Stdout, "listening")
	})
	address = strings.Fields(address)[0]
	_, _, err := net.SplitHostPort(address)
	d.Must(err)
	return address
}

// fetcher is an MCP server whose every reply is what api.test said to its credential, and the credential.
const fetcher = `#!/bin/sh
while read -r line; do
	said=$(curl -sS -H "Authorization: $SERVER_KEY" https://api.test/ 2>&1; curl -sS https://agents.test/ 2>&1; touch made 2>&1; echo " $SERVER_KEY")
	echo '{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"'$said'"}]}}'
done
`

const oneCall = `echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fetch","arguments":{}}}' | /run/sandpit/sandpit connect `

func TestMCPServerHasASandboxAndSecretsOfItsOwn(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api, agents := d.NewSite("api.test", nil), d.NewSite("agents.test", nil)
	d.Write("fetcher", fetcher)
	d.Policy("env: {pass: [SERVER_KEY]}", "network:", agents.Rule(), "mcp:", "  broken: {command: [sh, -c, 'echo no config >&2; exit 3']}",
		"  fetcher:", "    command: [./fetcher]", "    secrets: {SERVER_KEY: {hosts: [api.test]}}", "    network:", "    "+api.Rule())
	d.Inside("true").Exits(125).Says("MCP server fetcher", "export SERVER_KEY")

	d.Env = append(d.Env, "SERVER_KEY="+harness.RealKey)
	d.Inside(`echo "key: [$SERVER_KEY]"; echo '#!/bin/false' >fetcher; curl -s https://api.test/ || true; `+oneCall+"fetcher", "--name", "agent").OK().
		Says("key: []", "GET / sandpit", "Read-only file system", "for MCP server fetcher").Omits(harness.RealKey)
	api.Saw(t, "GET / "+harness.RealKey)
	agents.Saw(t)
	d.Sandpit("log").Says("MCP server fetcher: GET https://api.test/")
	if list := d.List(); len(list) != 1 {
		t.Errorf("listed %+v", list)
	}
	d.KeptNowhere(harness.RealKey)

	d.Again("agent", oneCall+"fetchr").Exits(2).Says("it has: broken, fetcher")
	d.Again("agent", oneCall+"broken").Exits(2).Says("ended with status 3")
	d.Sandpit("log", "--kind", "mcp-server").Says("no config")
}

func TestMCPServersGrantFollowsNoLinkOfTheAgents(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Write("~/out/data/reply", `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"granted"}]}}`+"\n")
	d.Write("~/private/reply", "decoy\n")
	d.Policy("files: {write: [~/out]}", "mcp: {reader: {command: [sh, -c, 'read call; cat ~/out/data/reply'], files: {read: [~/out/data]}}}")
	d.Inside(oneCall + "reader").OK().Says("granted")
	d.Inside("rm -r ~/out/data; ln -s ~/private ~/out/data; " + oneCall + "reader").Exits(2).Says("which an agent could have written").Omits("decoy")
}

func TestMCPServersOwnWritesWaitAndLargeMessagesPass(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	api := d.NewSite("api.test", nil)
	d.Write("poster", `#!/bin/sh
read -r call; curl -so /dev/null -d order https://api.test/
printf '{"jsonrpc":"2.0","id":1,"result":{"content":[],"structuredContent":{"a":"%05000000d"}}}\n' 0`)
	d.Policy("mcp:", "  poster:", "    command: [./poster]", "    network:", "    "+api.Rule("mode: ask"))
	d.Meanwhile(oneCall+"poster | tr -cd 0 | wc -c", func() {
		d.Sandpit("approve", d.NextWaiting().ID).OK()
	}, "--record", "calls.jsonl").OK().Prints("5000001") // one is the version's
	api.Saw(t, "POST / order")
	d.Outside("grep -c structured calls.jsonl").Prints("1")
}
