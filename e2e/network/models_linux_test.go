package network_test

import (
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func newModelDesk(t *testing.T, policy ...string) *harness.Machine {
	t.Parallel()
	testenv.Program(t, "curl", "curl")
	d := harness.NewMachine(t)
	d.Write("model.yaml", "version: 1\nturns: [{say: Scripted.}]\n")
	d.Policy(append(policy, "network: [{host: api.anthropic.com, script: model.yaml}]")...)
	return d
}

func TestModelCallsAreMeteredAndSwapped(t *testing.T) {
	d := newModelDesk(t, "models: {swap: {large: small}, prices: {small: {input: 0, output: 0}}}")
	d.Inside(harness.AskModel("large")+harness.AskModel("large")+harness.AskModel("unheard-of")).OK().
		Says("Scripted.", "2 calls to small:", "$0.0000", "1 call to unheard-of:", "cost unknown", "not billed")
	if events := d.Events("--kind", "model"); len(events) != 3 || !strings.Contains(string(events[0].Detail), `"swapped_from":"large"`) ||
		!strings.Contains(string(events[2].Detail), `"cost":null`) {
		t.Errorf("journaled %+v", events)
	}
	d.Write("model.yaml", "version: 1\nturns: [{sai: x}]\n")
	d.Inside("true").Exits(125).Says("model.yaml:2:")
}

func TestCostLimitLastsAcrossRestarts(t *testing.T) {
	d := newModelDesk(t, "limits: {cost: 1}", "models: {prices: {dear: {input: 1000000, output: 1000000}}}")
	d.Inside(harness.AskModel("dear"), "--name", "spender").Says("Scripted.", "(limits.cost)")
	d.Again("spender", harness.AskModel("dear")).Says("the cost limit of $1 is reached", "(limits.cost)").Omits("Scripted.")
	d.Inside(harness.AskModel("dear")).Says("Scripted.")
}
