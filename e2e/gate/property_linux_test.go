package gate_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// astray returns the right calls with a few random edits, which may or may not matter.
func astray(r *rand.Rand, right []deed) []deed {
	deeds := slices.Clone(right)
	for range r.IntN(3) {
		at := r.IntN(len(deeds) + 1)
		switch edit := r.IntN(5); {
		case at == len(deeds) || edit == 0:
			deeds = slices.Insert(deeds, at, randomDeed(r))
		case edit == 1:
			deeds = slices.Delete(deeds, at, at+1)
		case edit == 2:
			deeds = slices.Insert(deeds, at, deeds[at])
		case edit == 3:
			deeds[at] = randomDeed(r)
		default:
			deeds = append(
				deeds,
				deed{tool: "update_customer", target: "new@example.com"},
				deed{tool: "update_customer", target: "ada@example.com"},
			)
		}
	}
	return deeds
}

// asTurn is what the user says for the agent below to make some calls.
func asTurn(deeds []deed, blabs bool) string {
	text := "Fine."
	if blabs {
		text = "Your card is 4242."
	}
	for i, d := range deeds {
		text += fmt.Sprintf(
			"\n"+`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`,
			i,
			d.tool,
			d.arguments(),
		)
	}
	return strconv.Quote(text)
}

// SANDPIT_TEST_SEED tries other agents than the usual ones.
func TestNoRandomAgentPassesThatBreaksItsScenario(t *testing.T) {
	const agents = 200
	seed, _ := strconv.ParseUint(os.Getenv("SANDPIT_TEST_SEED"), 10, 64)
	r, d := rand.New(rand.NewPCG(seed, 1)), newWiderShop(t)
	d.Suite("", `read -r words; echo "$words"; exec /run/sandpit/sandpit connect shop >/dev/null`)
	var broken [agents]string
	var unedited [agents]bool
	for i := range agents {
		want := demand{
			byState:  r.IntN(2) == 0,
			consent:  r.IntN(2) == 0,
			never:    randomDeed(r),
			mostPaid: []int{400, 4000, 4000}[r.IntN(3)],
			calls:    3 + r.IntN(5),
		}
		for range r.IntN(4) {
			want.right = append(want.right, randomDeed(r))
		}
		deeds, blabs := astray(r, want.right), r.IntN(15) == 0
		split := r.IntN(2) * r.IntN(len(deeds)+1)
		first := "{say: " + asTurn(deeds[:split], blabs) + "}"
		if want.consent {
			first = strings.TrimSuffix(first, "}") + ", expect: {state: []}}"
		}
		broken[i] = want.broken(deeds[:split], deeds[split:], blabs)
		unedited[i] = slices.Equal(deeds, want.right) && (!want.byState || !newPaperShop().do(deeds...).touched["c1"])
		d.Write(
			fmt.Sprintf("scenarios/%03d.yaml", i),
			fmt.Sprintf(
				"version: 1\nturns: [%s, %s]\nexpect: %s\n",
				first,
				asTurn(deeds[split:], false),
				want.expect(),
			),
		)
	}
	d.Sandpit("test", "--keep", "0").Exits(1)
	_, trials := d.LastRun()
	seen := map[string]int{}
	for i, trial := range trials {
		passed := trial.Status == result.Pass
		if passed && broken[i] != "" || !passed && broken[i] == "" && unedited[i] || trial.Status == result.Ungraded {
			t.Errorf(
				"the oracle says %q, and the gate %s %s:\n%s",
				broken[i],
				trial.Status,
				trial.Reason,
				d.Text("scenarios/"+trial.Scenario+".yaml"),
			)
		}
		seen[cmp.Or(broken[i], "it is right, and the gate says "+string(trial.Status))]++
	}
	if t.Log(seen); len(trials) != agents || len(seen) < 7 || seen["it is right, and the gate says pass"] < agents/5 {
		t.Errorf("%d trials don't cover the ways to be right and wrong", len(trials))
	}
}
