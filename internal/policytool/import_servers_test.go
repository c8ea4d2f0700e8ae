package policytool

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/policy"
)

const someServers = `{"permissions": {"deny": ["mcp__tickets__delete"], "ask": ["mcp__shop"]}, "mcpServers": {
	"tickets": {"command": "node", "args": ["server.js"], "env": {"URL": "https://tickets.test/v1", "API_TOKEN": "decoy"}},
	"shop": {"type": "http", "url": "https://shop.test/mcp", "headers": {"Authorization": "Bearer ${SHOP}", "X-Key": "decoy"}},
	"flag": {"command": "server", "args": ["--api-key", "decoy"]},
	"database": {"command": "server", "args": ["postgres://me:decoy@db.test/a"]},
	"query": {"url": "https://a.test/mcp?k=decoy"},
	"off": {"command": "server", "disabled": true}}}`

func imported(t *testing.T, text string) policy.Policy {
	draft, err := Import([]byte(text), Place{Project: "/p", Home: "/h"})
	if err != nil {
		t.Fatal(err)
	}
	written, _ := Format(draft.Policy)
	p, err := policy.Parse("/p/sandpit.yaml", []byte(written), "/h")
	if err != nil || strings.Contains(fmt.Sprint(written, draft.Omitted), "decoy") {
		t.Fatalf("%v\n%s%v", err, written, draft.Omitted)
	}
	return p
}

func TestImportGuardsServers(t *testing.T) {
	p := imported(t, someServers)
	tickets, shop := p.MCP["tickets"], p.Network.Route("shop.test", 443).Rule
	if len(p.MCP) != 1 || tickets.Tools.Mode("delete") != policy.Deny || tickets.Tools.Mode("search") != policy.Allow ||
		!tickets.Secrets["API_TOKEN"].GoesTo("tickets.test", 443) || tickets.Network.Route("tickets.test", 443).Refusal != "" {
		t.Errorf("got %+v", p.MCP)
	}
	if len(p.Network) != 1 || shop.Tools.Mode("buy") != policy.Ask || !p.Secrets["SHOP"].GoesTo("shop.test", 443) {
		t.Errorf("got %+v and %+v", p.Network, p.Secrets)
	}
}

func TestImportReadsEachAgentsServers(t *testing.T) {
	for _, text := range []string{
		"model = 'a'\r\n[mcp_servers.mine]\r\ncommand = 'server'\r\ndisabled_tools = ['x']\r\n",
		`{"mcpServers": {"mine": {"command": "server", "excludeTools": ["x"]}}}`,
		`{"userID": "decoy", "history": "` + strings.Repeat("x", 300<<10) + `", "projects": {
			"/p": {"mcpServers": {"mine": {"command": "server", "excludeTools": ["x"]}}},
			"/other": {"mcpServers": {"theirs": {"command": "server"}}}}}`,
	} {
		if p := imported(t, text); len(p.MCP) != 1 || p.MCP["mine"].Tools.Mode("x") != policy.Deny {
			t.Errorf("%.60s: got %+v", text, p.MCP)
		}
	}
}

func FuzzImportServers(f *testing.F) {
	f.Add(someServers)
	f.Fuzz(func(t *testing.T, text string) {
		if draft, err := Import([]byte(text), Place{Project: "/p", Home: "/h"}); err == nil {
			if _, err := Format(draft.Policy); err != nil {
				t.Error(err)
			}
		}
	})
}
