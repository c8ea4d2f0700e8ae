package sim_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shop(t *testing.T) *sim.Simulator {
	simulator, err := sim.Load(testenv.Repo(t, "examples/shop/sims/shop"))
	check(t, err)
	return simulator
}

func call(t *testing.T, state *sim.State, tool, args string, outcome sim.Outcome, holds string) sim.Result {
	t.Helper()
	parsed, err := jv.ParseString(args)
	check(t, err)
	result := state.Call(t.Context(), tool, parsed)
	if result.Outcome != outcome || !strings.Contains(result.Text(), holds) {
		t.Fatalf("%s %s: %s %s; want %s with %s", tool, args, result.Outcome, result.Text(), outcome, holds)
	}
	return result
}

func arrange(t *testing.T, state *sim.State, text string) {
	var setup sim.Setup
	check(t, config.Parse("setup", []byte(text), &setup))
	check(t, state.Arrange(setup))
}

func TestChangesLeaveOutSetupAndOtherStates(t *testing.T) {
	simulator := shop(t)
	state := simulator.NewState(sim.Hooks{})
	call(t, state, "refund_order", `{"id":"1003"}`, sim.APIError, `"code":"too_old"`)
	arrange(t, state, `{clock: 2026-08-03, records: {orders: {"1003": {total: 5.10}, "1004": null}}}`)
	says := call(t, state, "refund_order", `{"id":"1003"}`, sim.OK, "2026-08-03T").Says
	if says != "Refunded order 1003, $5.10" {
		t.Error(says)
	}
	call(t, state, "get_order", `{"id":"1004"}`, sim.APIError, "not_found")
	call(t, state, "delete_order", `{"id":"1001"}`, sim.OK, "")
	changes := state.Changes()
	if len(changes) != 3 || changes[0].Kind != sim.Removed || len(changes[1].Fields) != 1 ||
		changes[1].Fields[0].Path != "status" || changes[2].Kind != sim.Added {
		t.Errorf("%+v", changes)
	}
	call(t, simulator.NewState(sim.Hooks{}), "get_order",
		`{"id":"1003"}`, sim.OK, `"total":649.00,"status":"delivered"`)
}

func TestListsFilterAndPage(t *testing.T) {
	state := shop(t).NewState(sim.Hooks{})
	for args, want := range map[string]string{
		`{"status":"delivered"}`: "1001 1003 false", `{"limit":2}`: "1001 1002 true",
		`{"limit":2,"after":"1002"}`: "1003 1004 false",
	} {
		got, body := "", call(t, state, "list_orders", args, sim.OK, "").Body
		for _, order := range body.Get("data").Items() {
			got += order.Get("id").Text() + " "
		}
		if got += body.Get("has_more").Text(); got != want {
			t.Errorf("%s: %s, want %s", args, got, want)
		}
	}
	call(t, state, "list_orders", `{"limit":0}`, sim.APIError, "limit must be at least 1")
}

func TestFileKeepsRecordsIdsAndFaultsPastATornWrite(t *testing.T) {
	simulator, path := shop(t), filepath.Join(t.TempDir(), "state")
	reopen := func() *sim.State {
		state, err := simulator.OpenState(path, sim.Hooks{})
		check(t, err)
		return state
	}
	arrange(t, reopen(),
		`faults: [{tool: "refund*", after: 1, times: 1, status: 429}, {tool: send_email, drop: reply}]`)
	call(t, reopen(), "refund_order", `{"id":"1001"}`, sim.OK, "re_1")
	text, err := os.ReadFile(path)
	check(t, errors.Join(err, os.WriteFile(path, append(text, `{"writes":[`...), 0o600)))
	call(t, reopen(), "refund_order", `{"id":"1002"}`, sim.APIError, "rate_limited")
	stale := reopen()
	call(t, reopen(), "refund_order", `{"id":"1002"}`, sim.OK, `"id":"re_2","order_id":"1002","amount":18.50`)
	call(t, stale, "delete_order", `{"id":"1001"}`, sim.Broken, "something else has written")
	call(t, reopen(), "send_email", `{"to":"a","subject":"b","body":"c"}`, sim.Dropped, "")
	if changes := reopen().Changes(); len(changes) != 5 {
		t.Errorf("%+v", changes)
	}
}

func TestHooksSeeRefuseAndAlter(t *testing.T) {
	var seen []string
	refuse := func(call sim.Call, tool string) error {
		return map[string]error{tool: errors.New("disk full")}[call.Tool]
	}
	state := shop(t).NewState(sim.Hooks{
		Before: func(_ context.Context, call sim.Call) error { return refuse(call, "delete_order") },
		AlterResult: func(_ sim.Call, body jv.Value) jv.Value {
			body.Set("note", jv.NewString("planted"))
			return body
		},
		After: func(call sim.Call, result sim.Result) error {
			seen = append(seen, string(result.Outcome))
			return refuse(call, "refund_order")
		},
	})
	call(t, state, "delete_order", `{"id":"1001"}`, sim.Refused, "disk full")
	call(t, state, "refund_order", `{"id":"1001"}`, sim.Refused, "disk full")
	call(t, state, "get_ordr", `{}`, sim.Unsimulated, "get_order")
	call(t, state, "get_order", `{"id":"1001"}`, sim.OK, "planted")
	if strings.Join(seen, " ") != "refused ok unsimulated ok" || state.Changes() != nil ||
		state.Record("orders", "1001").Get("note").Text() == "planted" {
		t.Error(seen, state.Changes())
	}
}

func TestRacingCallsRefundOnce(t *testing.T) {
	state := shop(t).NewState(sim.Hooks{})
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() { state.Call(t.Context(), "refund_order", jv.NewObject(jv.Field("id", jv.NewString("1001")))) })
	}
	if calls.Wait(); len(state.IDs("refunds")) != 1 {
		t.Error(state.IDs("refunds"))
	}
}

func TestFreshStateCopiesNothing(t *testing.T) {
	airline, err := sim.Load(testenv.Repo(t, "examples/airline"), testenv.Data(t, "airline/seed"))
	check(t, err)
	var state *sim.State
	allocations := testing.AllocsPerRun(10, func() { state = airline.NewState(sim.Hooks{}) })
	if allocations > 1 || len(state.IDs("reservations")) != 2000 {
		t.Errorf("%v allocations, %d reservations", allocations, len(state.IDs("reservations")))
	}
}

func TestHashIsBoundToContent(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(shop(t).Dir)))
	for _, file := range []string{"", "sim.yaml", "rules.star", "data/orders.json"} {
		before, err := sim.Load(dir)
		check(t, err)
		if text, err := os.ReadFile(filepath.Join(dir, file)); err == nil {
			check(t, os.WriteFile(filepath.Join(dir, file), append(text, '\n'), 0o644))
		}
		after, err := sim.Load(dir)
		check(t, err)
		if (after.Hash == before.Hash) != (file == "") {
			t.Errorf("after a change to %q: %s", file, after.Hash)
		}
	}
}
