package rehearsal_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestSandboxesShareASimulatorAndABudget(t *testing.T) {
	testenv.Program(t, "curl", "curl")
	need := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	shop, err := sim.Load(testenv.Repo(t, "examples", "shop", "sims", "shop"))
	need(err)
	var setup sim.Setup
	need(config.Parse("setup", []byte(`records: {orders: {"1001": {total: 7}}}`), &setup))
	host, err := plan.CurrentHost()
	need(err)
	project, store := t.TempDir(), sandbox.Store{State: state.Dir(t.TempDir())}
	need(os.WriteFile(filepath.Join(project, "model.yaml"), []byte("version: 1\nturns: [{say: Scripted.}]\n"), 0o644))
	rules, err := policy.Parse(filepath.Join(project, policy.FileName), []byte(`version: 1
network: [{host: shop.test, simulate: /not/on/disk}, {host: model.test, script: model.yaml}]
models: {prices: {dear: {input: 1000000, output: 1000000}}}`), host.Home)
	need(err)

	var requests atomic.Int32
	standIns := &rehearsal.Rehearsal{
		Simulators: map[policy.Path]rehearsal.Simulation{"/not/on/disk": {Simulator: shop, Setup: &setup}},
	}
	options := sandbox.Options{
		Rehearsal: standIns,
		Budget:    model.NewBudget(1, 0),
		Middleware: func(_ string, next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				next.ServeHTTP(w, r)
			})
		},
	}
	const agent = `curl -sS -X POST https://shop.test/orders/1001/refund
		curl -sS https://model.test/v1/chat/completions -d '{"model": "dear", "messages": [{"role": "user", "content": "Hello?"}]}'`
	for _, fromModel := range []string{"Scripted.", "cost limit of $1 is reached"} {
		live, err := store.Create(sandbox.Record{Project: project, Policy: rules, Host: host, Temporary: true}, options)
		need(err)
		var output strings.Builder
		process, err := live.ExecWith(sandbox.Command{Args: []string{"sh", "-c", agent}}, isolate.Streams{Stdout: &output})
		need(err)
		<-process.Exited
		_, err = live.Close()
		need(err)
		process.WaitForOutput()
		if got := output.String(); !strings.Contains(got, `"amount":7`) || !strings.Contains(got, fromModel) {
			t.Errorf("want a refund of 7 and %q; got %s", fromModel, got)
		}
		if used := standIns.Use().Simulators[0]; len(used.Changes) != 2 || used.State.Record("orders", "1001").Get("status").Text() != "refunded" {
			t.Errorf("changes: %+v", used.Changes)
		}
	}
	if requests.Load() != 4 {
		t.Errorf("the middleware saw %d requests, want 4", requests.Load())
	}
}
