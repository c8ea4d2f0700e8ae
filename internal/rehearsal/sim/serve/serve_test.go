package serve_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestFaultsAndBadRequestsOverHTTP(t *testing.T) {
	shop, err := sim.Load(testenv.Repo(t, "examples/shop/sims/shop"))
	if err != nil {
		t.Fatal(err)
	}
	state := shop.NewState(sim.Hooks{AlterDescription: func(_, text string) string { return text + " Planted." }})
	var setup sim.Setup
	faults := `faults: [{tool: refund_order, times: 1, drop: reply}, {tool: get_order, times: 1, error: rate_limited, retry_after: 2s, delay: 1ms}]`
	if err := config.Parse("setup", []byte(faults), &setup); err != nil || state.Arrange(setup) != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(serve.New(state))
	defer server.Close()
	for _, step := range []struct{ method, path, body, want string }{
		{"POST", "/orders/1001/refund", "", "EOF"},
		{"POST", "/orders/1001/refund", "", "already refunded"},
		{"GET", "/orders/1001", "", "429 Too Many Requests|2|"},
		{"GET", "/orders/1001", "", `"total":40.00,"status":"refunded"`},
		{"GET", "/orders?limit=1", "", `"has_more":true`},
		{"GET", "/orders?limit=x", "", "limit must be of type"},
		{"PATCH", "/customers/c1", "email=new%40example.com", `"email":"new@example.com"`},
		{"PATCH", "/customers/c1", `{"email":`, "the body: line 1, column 10"},
		{"GET", "/coupons", "", "501 Not Implemented||unsimulated"},
		{"POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Look up one order. Planted."},
	} {
		request, _ := http.NewRequest(step.method, server.URL+step.path, strings.NewReader(step.body))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		var got string
		if reply, err := server.Client().Do(request); err != nil {
			got = err.Error()
		} else {
			body, _ := io.ReadAll(reply.Body)
			reply.Body.Close()
			got = strings.Join([]string{
				reply.Status, reply.Header.Get("Retry-After"), reply.Header.Get(serve.ErrorHeader), string(body),
			}, "|")
		}
		if !strings.Contains(got, step.want) {
			t.Errorf("%s %s: %s, want %s", step.method, step.path, got, step.want)
		}
	}
}

func TestAPathWithoutTheBaseIsToldOfIt(t *testing.T) {
	dir := t.TempDir()
	definition := "{version: 1, name: api, base: /v1, tools: {ping: {http: GET /ping, example: pong}}}"
	if err := os.WriteFile(filepath.Join(dir, sim.FileName), []byte(definition), 0o600); err != nil {
		t.Fatal(err)
	}
	api, err := sim.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/v1/ping": "pong", "/ping": "every route starts with /v1", "/v1/pong": "add a tool for it",
	} {
		reply := httptest.NewRecorder()
		serve.New(api.NewState(sim.Hooks{})).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
		if !strings.Contains(reply.Body.String(), want) {
			t.Errorf("%s: %s, want %s", path, reply.Body, want)
		}
	}
}
