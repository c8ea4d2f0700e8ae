package reach

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestReach(t *testing.T) {
	const shop = "{host: api.shop.example, simulate: sims/shop}"
	const server = "mcp: {shop: {simulate: sims/shop, command: [node], network: [api.shop.example]}}"
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(testenv.Repo(t, "examples/shop"))))
	for _, c := range []struct {
		policy     string
		stage      promotion.Stage
		has, lacks string
	}{
		{"", promotion.Live, "No outside service|Nothing leaves the sandbox", "Unknown"},
		{
			"network: [{host: api.shop.example, upstream: 'a.test:1'}, " + shop +
				", {host: api.shop.example, paths: [/a]}]",
			promotion.Simulated, "The simulated shop|Nothing leaves", "real",
		},
		{"network: [a.test, {host: a.test, mode: deny}]", promotion.Simulated, "Never a.test|Nothing leaves", "real"},
		{
			"network: [{host: '*.docs.example', mode: read-only}, {host: pay.example, mode: ask, max_writes: 2}, '*']",
			promotion.Simulated,
			"Only requests to read, to any site under docs.example|approved, to pay.example, with at most 2 changes|" +
				"Anything, to any site|Whatever pay.example answers",
			"Nothing leaves",
		},
		{"network: [" + shop + "]", promotion.ReadOnly, "The real records of shop: |look up order",
			"Anything|refund order"},
		{"network: [" + shop + "]", promotion.Supervised, "refund order (with approval)", "Anything|simulated"},
		{server, promotion.Simulated, "The simulated shop|Nothing leaves", "real"},
		{
			server, promotion.ReadOnly,
			"The real records of shop|Only requests to read, to the tools of shop, which reach api.shop.example",
			"Anything|refund order|get_order",
		},
		{server, promotion.Live, "refund order (with approval)", "Anything"},
		{
			"network: [" + shop + "]\nmcp: {shop: {simulate: sims/shop}}", promotion.Live,
			"Unknown: Sandpit can't run it|The real records of shop|Anything, to api.shop.example",
			"simulated|Nothing leaves|at most",
		},
		{
			"network: [{host: 'db.test:5432', postgres: seed.sql}, {host: 'smtp.test:587', mail: capture}]",
			promotion.ReadOnly,
			"Unknown|Any change, to the real database|Mail to anyone", "throwaway|delivers none",
		},
	} {
		must(0, os.WriteFile(filepath.Join(dir, "sandpit.yaml"), []byte("version: 1\n"+c.policy), 0o600))
		must(0, os.WriteFile(filepath.Join(dir, "seed.sql"), nil, 0o600))
		suite, step := must(scenario.Load(dir)), promotion.Entry{Grant: promotion.Grant{Stage: c.stage}}
		if c.stage == promotion.Live {
			step.MaxWrites = 5
		}
		r := Of(suite, must(suite.LoadSimulators()), promotion.Identity{}, step)
		got := strings.Join(r.Reads, "\n") + "\n\n" + strings.Join(r.Calls, "\n") + "\n\n" + strings.Join(r.Sends, "\n")
		for want, parts := range map[bool]string{true: c.has, false: c.lacks} {
			for part := range strings.SplitSeq(parts, "|") {
				if strings.Contains(got, part) != want {
					t.Errorf("%s at %s: having %q should be %v in:\n%s", c.policy, c.stage, part, want, got)
				}
			}
		}
	}
}

func TestAStagesWordsHaveExceptions(t *testing.T) {
	const simulated = "{host: shop.test, simulate: shop}, "
	for network, want := range map[string]string{
		simulated + "{host: shop.test, methods: [GET]}":       "",
		simulated + "{host: 'localhost:8000'}":                "but at every stage it reaches localhost:8000 for real",
		simulated + "{host: 'db.test:5432', postgres: a.sql}": "only if its deployment",
	} {
		p, err := policy.Parse("/sandpit.yaml", []byte("version: 1\nnetwork: ["+network+"]"), "/home/user")
		if err != nil {
			t.Fatal(err)
		}
		if got := Exceptions(p, promotion.ReadOnly); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q", network, got)
		}
	}
}
