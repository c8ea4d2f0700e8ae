package promotion

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func rehearsal(t *testing.T, text string) policy.Policy {
	t.Helper()
	p, err := policy.Parse(testenv.Repo(t, "examples", "shop", "sandpit.yaml"), []byte("version: 1\n"+text), "/home")
	must(t, err)
	return p
}

// governing describes the rule that a POST meets.
func governing(p policy.Policy, host, path string) string {
	parsed, _ := policy.ParsePath(path)
	rule, refusal := p.Network.Route(host, 443).Match("POST", parsed)
	switch {
	case refusal != "":
		return "refused"
	case rule.Backend() != "":
		return "simulated"
	case rule.Tools != nil:
		return fmt.Sprint(
			"get ",
			rule.Tools.Mode("get_order"),
			", refund ",
			rule.Tools.Mode("refund_order"),
			", other ",
			rule.Tools.Mode("other"),
		)
	}
	return strings.TrimSpace(fmt.Sprint(rule.Mode, " ", rule.MaxWrites))
}

func TestAStageOnlyTightensWhatWasRehearsed(t *testing.T) {
	p := rehearsal(t, `network:
  - {host: shop.test, simulate: sims/shop}
  - {host: shop.test, paths: [/notes], mode: allow}
  - {host: shop.test, paths: [/prices], mode: read-only}
  - {host: shop.test, paths: [/refunds], mode: ask}
  - {host: shop.test, paths: [/admin], mode: deny}
  - {host: capped.test, simulate: sims/shop, max_writes: 2, tools: {deny: [get_order]}}
  - {host: small.test, replay: a.jsonl, max_writes: 2}
  - {host: small.test}
  - {host: model.test}
`)
	grants := []Grant{{Simulated, 0}, {ReadOnly, 0}, {Supervised, 0}, {Live, 5}}
	for request, want := range map[string][4]string{
		"shop.test/orders":  {"simulated", "read-only 0", "ask 0", "5"},
		"shop.test/notes":   {"simulated", "read-only 0", "ask 0", "allow 5"},
		"shop.test/prices":  {"simulated", "read-only 0", "read-only 0", "read-only 0"},
		"shop.test/refunds": {"simulated", "read-only 0", "ask 0", "ask 5"},
		"shop.test/admin":   {"refused", "refused", "refused", "refused"},
		"shop.test/mcp": {"simulated", "get allow, refund deny, other deny", "get allow, refund ask, other deny",
			"5"},
		"capped.test/mcp": {"simulated", "get deny, refund deny, other deny", "get deny, refund ask, other deny",
			"get deny, refund allow, other allow"},
		"small.test/": {"simulated", "read-only 2", "ask 2", "2"},
		"model.test/": {"0", "0", "0", "0"},
	} {
		for i, grant := range grants {
			staged, err := grant.Apply(p)
			must(t, err)
			host, path, _ := strings.Cut(request, "/")
			if got := governing(staged, host, "/"+path); got != want[i] {
				t.Errorf("%s when %s: want %q, got %q", request, grant.Stage, want[i], got)
			}
		}
	}
}

func TestAStdioServerKeepsAskingWhereNoCapCanBeEnforced(t *testing.T) {
	staged, err := Grant{Live, 5}.Apply(rehearsal(t, "mcp: {shop: {simulate: sims/shop, command: [shop-server]}}"))
	must(t, err)
	if server := staged.MCP["shop"]; server.Simulate != "" || server.Tools.Mode("get_order") != policy.Allow ||
		server.Tools.Mode("refund_order") != policy.Ask {
		t.Errorf("got %+v with %+v", server, server.Tools)
	}
	_, err = (Grant{Stage: ReadOnly}).Apply(rehearsal(t, "mcp: {shop: {simulate: sims/shop}}"))
	if err == nil || !strings.Contains(err.Error(), "no real server") {
		t.Error(err)
	}
}

func TestAThrowawayServiceNeverPassesForTheRealOne(t *testing.T) {
	for _, rule := range []policy.Rule{{Host: "db.example:5432", Postgres: "seed.sql"},
		{Host: "mail.example:25", Mail: "capture"}} {
		p := policy.Policy{Network: policy.Network{rule}}
		_, err := Grant{Stage: Simulated}.Apply(p)
		must(t, err)
		_, err = (Grant{Stage: Live, MaxWrites: 1}).Apply(p)
		if err == nil || !strings.Contains(err.Error(), "throwaway") {
			t.Errorf("%s: %v", rule.Host, err)
		}
	}
}

func TestOnlyTheLiveStageGetsTheSSHAgent(t *testing.T) {
	for _, stage := range Stages() {
		p, err := Grant{Stage: stage, MaxWrites: 1}.Apply(
			rehearsal(t, "network: ['git.test:22']\nssh_agent: [git.test]"))
		if must(t, err); (len(p.LentLogins()) > 0) != (stage == Live) {
			t.Errorf("%s lends it for %q", stage, p.LentLogins())
		}
	}
}
