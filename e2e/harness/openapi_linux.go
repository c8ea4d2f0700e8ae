package harness

import (
	"cmp"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/sandpit-project/sandpit/internal/testenv"
)

type OpenAPI struct {
	root       map[string]any
	Operations []Operation
	routes     *http.ServeMux

	mu      sync.Mutex
	schemas *jsonschema.Compiler
}

// Operation is one method of one path, and at the JSON pointer to it.
type Operation struct{ method, Path, At string }

func (op Operation) String() string { return op.method + " " + op.Path }

var loadedDocument struct {
	sync.Mutex
	*OpenAPI
}

func APIDocument(t *testing.T) *OpenAPI {
	loadedDocument.Lock()
	defer loadedDocument.Unlock()
	if loadedDocument.OpenAPI != nil {
		return loadedDocument.OpenAPI
	}
	doc := &OpenAPI{routes: http.NewServeMux(), schemas: jsonschema.NewCompiler()}
	text, err := os.ReadFile(testenv.Repo(t, "internal", "server", "api", "openapi.yaml"))
	if err == nil {
		err = yaml.Unmarshal(text, &doc.root)
	}
	if err := cmp.Or(err, doc.schemas.AddResource("openapi.json", doc.root)); err != nil {
		t.Fatal(err)
	}
	doc.schemas.AssertFormat()
	for _, path := range doc.Keys("/paths") {
		for _, method := range slices.DeleteFunc(doc.Keys("/paths/"+PointerPart(path)), func(key string) bool {
			return key == "parameters"
		}) {
			op := Operation{strings.ToUpper(method), path, "/paths/" + PointerPart(path) + "/" + method}
			doc.Operations = append(doc.Operations, op)
			doc.routes.Handle(op.String(), http.NotFoundHandler())
		}
	}
	loadedDocument.OpenAPI = doc
	return doc
}

func PointerPart(key string) string { return strings.ReplaceAll(key, "/", "~1") }

// find follows a JSON pointer, and each $ref on the way. It also returns where it ended up.
func (doc *OpenAPI) find(pointer string) (value any, at string) {
	value = doc.root
	for part := range strings.SplitSeq(pointer[1:], "/") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		if index, err := strconv.Atoi(part); err == nil && index < len(list) {
			value = list[index]
		} else {
			value = object[strings.ReplaceAll(part, "~1", "/")]
		}
		at += "/" + part
		if object, _ := value.(map[string]any); object["$ref"] != nil {
			value, at = doc.find(object["$ref"].(string)[1:])
		}
	}
	return value, at
}

func (doc *OpenAPI) Get(pointer string) any { value, _ := doc.find(pointer); return value }

func (doc *OpenAPI) Keys(pointer string) []string {
	object, _ := doc.Get(pointer).(map[string]any)
	return slices.Sorted(maps.Keys(object))
}

func (doc *OpenAPI) Validate(schemaAt, text string) error {
	_, at := doc.find(schemaAt)
	doc.mu.Lock()
	defer doc.mu.Unlock()
	schema, err := doc.schemas.Compile("openapi.json#" + strings.NewReplacer("{", "%7B", "}", "%7D").Replace(at))
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// Mismatch says how a reply departs from the document, if it does.
func (doc *OpenAPI) Mismatch(request *http.Request, a Answered) error {
	_, pattern := doc.routes.Handler(request)
	at := "/components/responses/Refusal"
	if i := slices.IndexFunc(doc.Operations, func(op Operation) bool { return op.String() == pattern }); i >= 0 {
		if at = fmt.Sprint(doc.Operations[i].At, "/responses/", a.Code); a.Code >= 400 && doc.Get(at) == nil {
			at = doc.Operations[i].At + "/responses/default"
		}
	}
	kind, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	content := at + "/content/" + PointerPart(kind)
	switch {
	case doc.Get(at) == nil:
		return fmt.Errorf("it has no status %d", a.Code)
	case a.Stdout == "" && doc.Get(at+"/content") == nil:
		return nil
	case doc.Get(content) == nil:
		return fmt.Errorf("it has no content of type %q", kind)
	case kind == "application/json":
		return doc.Validate(content+"/schema", a.Stdout)
	case kind == "application/x-ndjson":
		for line := range strings.Lines(a.Stdout) {
			if err := doc.Validate(content+"/schema", line); err != nil {
				return err
			}
		}
	}
	return nil
}

func (doc *OpenAPI) check(request *http.Request, a Answered) {
	if err := doc.Mismatch(request, a); err != nil {
		a.T.Errorf("%s departs from the OpenAPI document: %v\n%.2000s", a.Line, err, a.Stdout)
	}
}
