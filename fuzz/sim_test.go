package fuzz

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const shopDir = "examples/shop/sims/shop"

func loadShop(f *testing.F) *sim.Simulator {
	shop, err := sim.Load(testenv.Repo(f, shopDir))
	must(f, err)
	return shop
}

// callEveryTool holds a simulator to its rule that a call which fails changes nothing.
func callEveryTool(t *testing.T, simulator *sim.Simulator) {
	for _, tool := range simulator.AllTools() {
		state := simulator.NewState(sim.Hooks{})
		if result := state.Call(t.Context(), tool.Name, tool.InputSchema().Sample()); result.Status >= 400 && len(state.Changes()) > 0 {
			t.Fatalf("%s failed with %s, and changed %v", tool.Name, result.Text(), state.Changes())
		}
	}
}

func FuzzSimulatorDefinition(f *testing.F) {
	seedFiles(f, shopDir+"/sim.yaml")
	dir := f.TempDir()
	must(f, os.CopyFS(dir, os.DirFS(testenv.Repo(f, shopDir))))
	f.Fuzz(func(t *testing.T, text string) {
		write(t, dir, "sim.yaml", text)
		if !strings.Contains(text, "seed: data/\nrules: rules.star\n") { // it may name no other files
			return
		}
		if simulator, err := sim.Load(dir); err == nil {
			callEveryTool(t, simulator)
		}
	})
}

// Every record of a seed has an id of its own, by which it is found.
func FuzzSeed(f *testing.F) {
	for i, text := range []string{"Customers\n\nid;name\r\n1;\"Bo \"\"B\"\"\"\r\n2;Al\r\n", `[{"id":1,"a":[]},{"id":"b"}]`, "{\"id\":1}\n{\"id\":2}\n", "id\tn\n007\t1.50\n"} {
		f.Add(text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, form uint8) {
		dir := t.TempDir()
		write(t, dir, "sim.yaml", "version: 1\nname: s\nseed: data/\ntools: {all: {list: rows}}\n")
		write(t, dir, "data/rows."+[]string{"csv", "json", "jsonl"}[form%3], text)
		simulator, err := sim.Load(dir)
		if err != nil {
			return
		}
		state := simulator.NewState(sim.Hooks{})
		ids := state.IDs("rows")
		for i, id := range ids {
			if state.Record("rows", id).IsZero() || slices.Contains(ids[:i], id) {
				t.Fatalf("record %q of %q is lost or doubled", id, ids)
			}
		}
	})
}

// A state that opens takes a further call, and opens again with it.
func FuzzSimulatorState(f *testing.F) {
	shop, dir := loadShop(f), f.TempDir()
	path, mail := filepath.Join(dir, "state"), jv.NewObject(jv.Field("to", jv.NewString("a")), jv.Field("subject", jv.NewString("b")), jv.Field("body", jv.NewString("c")))
	first, err := shop.OpenState(path, sim.Hooks{})
	must(f, err)
	first.Call(f.Context(), "send_email", mail)
	first.Call(f.Context(), "delete_order", jv.NewObject(jv.Field("id", jv.NewString("1001"))))
	stored, err := os.ReadFile(path)
	must(f, err)
	seed(f, string(stored), string(stored[:len(stored)-9]))
	f.Fuzz(func(t *testing.T, text string) {
		state, err := shop.OpenState(write(t, dir, "state", text), sim.Hooks{})
		if err != nil {
			return
		}
		state.Call(t.Context(), "send_email", mail)
		again, err := shop.ReadState(path)
		must(t, err)
		want, _ := json.Marshal(state.Changes())
		if got, _ := json.Marshal(again.Changes()); !bytes.Equal(got, want) {
			t.Fatalf("%s came back as %s", want, got)
		}
	})
}

// A request that is refused changes nothing.
func FuzzSimulatorREST(f *testing.F) {
	f.Add("POST", "/orders/1001/refund", "application/json", `{"reason":"late"}`)
	f.Add("PATCH", "/customers/c1", "application/x-www-form-urlencoded", "email=a&address[city]=b&x[]=1")
	f.Add("GET", "/orders?limit=1&after=1001&status=paid", "", "")
	shop := loadShop(f)
	f.Fuzz(func(t *testing.T, method, target, kind, body string) {
		request, err := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
		if err != nil {
			return
		}
		request.Header.Set("Content-Type", kind)
		state, reply := shop.NewState(sim.Hooks{}), httptest.NewRecorder()
		if serve.New(state).ServeHTTP(reply, request); reply.Code >= 400 && len(state.Changes()) > 0 {
			t.Fatalf("answered %d, and changed %v", reply.Code, state.Changes())
		}
	})
}

// Whatever comes on stdio, each line that goes back is a JSON-RPC message.
func FuzzSimulatorMCP(f *testing.F) {
	seed(f, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`+"\r\n"+
		`{"jsonrpc":"2.0","id":"b","method":"tools/call","params":{"name":"get_order","arguments":{"id":"1001"}}}`+"\n[]\n{")
	shop := loadShop(f)
	f.Fuzz(func(t *testing.T, stream string) {
		var out bytes.Buffer
		_ = serve.New(shop.NewState(sim.Hooks{})).ServeStdio(t.Context(), strings.NewReader(stream), &out)
		for line := range strings.Lines(out.String()) {
			if !json.Valid([]byte(line)) || !strings.Contains(line, `"jsonrpc":"2.0"`) {
				t.Fatalf("answered %q", line)
			}
		}
	})
}

// A value fits the schema inferred from it, and a bundled schema judges as the original does.
func FuzzSchema(f *testing.F) {
	f.Add(`{"type":"object","properties":{"a":{"$ref":"#/$defs/n"},"b":{"type":"array","items":{"$ref":"#"},"minItems":1}},"required":["a"],"$defs":{"n":{"type":"integer","minimum":2,"multipleOf":2}}}`, `{"a":4,"b":[{"a":"2"}]}`)
	f.Add(`{"oneOf":[{"type":"string","pattern":"^a+$","minLength":2,"format":"date"},{"enum":[1,null]}],"allOf":[{"not":{"const":1}}]}`, `[1.5,"x",null]`)
	f.Fuzz(func(t *testing.T, schemaText, valueText string) {
		root, rootErr := jv.ParseString(schemaText)
		value, err := jv.ParseString(valueText)
		if rootErr != nil || err != nil {
			return
		}
		var library schema.Library
		if misfit := library.Schema(schema.Infer(value, root)).Validate(value); misfit != nil {
			t.Fatal("a value doesn't fit its own schema: ", misfit)
		}
		given := library.Schema(root)
		for _, made := range []jv.Value{given.Sample(), given.Fit(value), given.FromText(value)} {
			if !made.IsZero() && !json.Valid(made.Bytes()) {
				t.Fatalf("made up %s", made)
			}
		}
		if bundled, _ := given.Bundle(); given.Check(map[string]bool{}) == nil && (library.Schema(bundled).Validate(value) == nil) != (given.Validate(value) == nil) {
			t.Fatalf("%s judges otherwise", bundled)
		}
	})
}

// What is inferred is written as a simulator that answers, or is refused as a fault of the source and leaves nothing.
func FuzzInference(f *testing.F) {
	seed(f, `openapi: 3.0.0
info: {title: Pets, version: "1"}
paths:
  /pets:
    get: {parameters: [{name: limit, in: query, schema: {type: integer}}], responses: {"200": {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Pet"}}}}}}}
    post: {operationId: addPet, requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}, responses: {"201": {}}}
  /pets/{id}:
    delete: {responses: {"204": {}}}
components: {schemas: {Pet: {type: object, required: [name], properties: {id: {type: integer}, name: {type: string, nullable: true}}}}}
`, `{"tools":[{"name":"get_pet","inputSchema":{"type":"object","properties":{"id":{"type":"string"}}}}]}`, sampleHAR)
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		draft, err := infer.Read([]string{write(t, dir, "source", text)}, infer.Options{})
		if err != nil {
			return
		}
		simulator, err := draft.Write(filepath.Join(dir, "sim"))
		if err != nil && strings.HasPrefix(err.Error(), "the source gives no working simulator: ") {
			if left, _ := os.ReadDir(dir); len(left) != 1 {
				t.Fatalf("%v is left after: %v", left, err)
			}
			return
		}
		must(t, err)
		callEveryTool(t, simulator)
	})
}
