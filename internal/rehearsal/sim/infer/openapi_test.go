package infer_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// TestRepliesFitTheirDocument calls every operation over HTTP, on the records that were created, and has an
// independent validator judge each reply by the original document.
func TestRepliesFitTheirDocument(t *testing.T) {
	documents, err := filepath.Glob(filepath.Join(testenv.Data(t, "openapi"), "*.*"))
	check(t, err)
	for _, path := range documents {
		t.Run(filepath.Base(path), func(t *testing.T) {
			simulator, judge := made(t, path), newJudge(t, path)
			state := simulator.NewState(sim.Hooks{})
			server, judged, served := serve.New(state), 0, 0
			tools := slices.SortedStableFunc(slices.Values(simulator.AllTools()), func(a, b *sim.Tool) int {
				return len(a.Within) - len(b.Within)
			})
			for _, phase := range []string{"create", "get", "list", "update", "delete"} {
				if phase == "delete" {
					slices.Reverse(tools)
				}
				for _, tool := range tools {
					action, collection := tool.Action()
					if action != phase || simulator.Collections[collection].NeedsSeed {
						continue
					}
					served++
					if reply := send(server, simulator, tool, argumentsFor(state, tool)); reply.Code >= 300 {
						t.Logf("%s: %d %s", tool.HTTP, reply.Code, reply.Body)
					} else if judge(tool.HTTP, reply) || reply.Body.Len() == 0 {
						judged++
					}
				}
			}
			if judged*100 < served*80 {
				t.Errorf("only %d of %d replies were judged", judged, served)
			}
		})
	}
}

// argumentsFor makes up what a tool takes, and names records that exist.
func argumentsFor(state *sim.State, tool *sim.Tool) (args jv.Value) {
	input, collection := tool.InputSchema(), state.Simulator().Collections[tool.Collection()]
	first := func(name string) jv.Value { return state.Record(name, append(state.IDs(name), "")[0]) }
	for _, name := range input.Properties() {
		reference, refers := collection.References[cmp.Or(tool.Within[name], name)]
		switch id := cmp.Or(reference.By, state.Simulator().Collections[reference.To].IDField()); {
		case !first(reference.To).IsNull():
			args.Set(name, first(reference.To).Get(id))
		case tool.Covers.Get("properties").Has(name):
			args.Set(name,
				new(schema.Library).Schema(tool.Covers.Get("properties").Get(name).With("type",
					jv.NewString("string"))).Sample())
		case slices.Contains(input.Required(), name),
			tool.Writes() && !refers && !slices.Contains(tool.Unmodelled, name):
			args.Set(name, input.Property(name).Sample())
		}
	}
	key := first(tool.Collection()).Get(cmp.Or(tool.By, collection.IDField()))
	if tool.Create+tool.List == "" && !key.IsNull() {
		args.Set(tool.ID, key)
	}
	return args
}

func send(server *serve.Server, simulator *sim.Simulator, tool *sim.Tool, args jv.Value) *httptest.ResponseRecorder {
	path := tool.HTTP.Path
	for _, name := range tool.HTTP.Parameters() {
		path = strings.Replace(path, "{"+name+"}", url.PathEscape(args.Get(name).Text()), 1)
	}
	args = args.Clone()
	for _, name := range tool.HTTP.Parameters() {
		args.Delete(name)
	}
	var body io.Reader = strings.NewReader(args.String())
	if tool.Body != "" {
		body = strings.NewReader(args.Get(tool.Body).String())
	}
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, httptest.NewRequest(tool.HTTP.Method, simulator.Base+path, body))
	return reply
}

func newJudge(t *testing.T, path string) func(sim.Route, *httptest.ResponseRecorder) bool {
	var document sim.Data
	check(t, config.Load(path, &document))
	var tree any
	check(t, json.Unmarshal(document.Bytes(), &tree))
	allowNullable(tree)
	compiler := jsonschema.NewCompiler()
	check(t, compiler.AddResource("mem:///api", tree))
	return func(route sim.Route, reply *httptest.ResponseRecorder) bool {
		at := "#/paths/" + strings.NewReplacer("/", "~1", "{current_", "{").Replace(route.Path) +
			"/" + strings.ToLower(route.Method) + "/responses/" + reply.Result().Status[:3]
		response, documented := schema.Pointer(document.Value, at)
		if !documented {
			t.Errorf("%s: status %d is not in the document", route, reply.Code)
		}
		if response.Has("$ref") {
			at = response.Get("$ref").Text()
		}
		at += "/content/application~1json/schema"
		if _, ok := schema.Pointer(document.Value, at); !ok {
			return false
		}
		compiled, err := compiler.Compile("mem:///api" + at)
		check(t, err)
		value, err := jsonschema.UnmarshalJSON(reply.Body)
		if err == nil {
			err = compiled.Validate(value)
		}
		if err != nil {
			t.Errorf("%s: %v", route, err)
		}
		return true
	}
}

// allowNullable spells OpenAPI 3.0's nullable as JSON Schema does.
func allowNullable(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			allowNullable(item)
		}
	case map[string]any:
		if kind, ok := node["type"].(string); ok && node["nullable"] == true {
			node["type"] = []any{kind, "null"}
		}
		for _, value := range node {
			allowNullable(value)
		}
	}
}
