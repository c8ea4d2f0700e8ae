package server_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
)

// exampleBody returns the document's example of a request, or "".
func exampleBody(doc *harness.OpenAPI, t *testing.T, op harness.Operation) (body, kind string) {
	for _, kind := range doc.Keys(op.At + "/requestBody/content") {
		at := op.At + "/requestBody/content/" + harness.PointerPart(kind)
		switch example := doc.Get(at + "/example").(type) {
		case nil:
		case string:
			return example, kind
		default:
			text, err := json.Marshal(example)
			if err := cmp.Or(err, doc.Validate(at+"/schema", string(text))); err != nil {
				t.Errorf("the example of %s: %v", op, err)
			}
			return string(text), kind
		}
	}
	return "", ""
}

func TestRepliesThatDepartFromTheDocumentAreCaught(t *testing.T) {
	t.Parallel()
	request, _ := http.NewRequest(http.MethodGet, "http://localhost/v1/me", nil)
	const good = `{"team": "a", "name": "b", "role": "admin", "ci": false`
	for reply, want := range map[string]string{
		"200 " + good + `}`:             "<nil>",
		"200 " + good + `, "extra": 1}`: "additional properties",
		`200 {"team": "a"}`:             "missing properties",
		"201 " + good + `}`:             "no status 201",
		`404 {"error": "gone"}`:         "want object",
	} {
		status, _ := strconv.Atoi(reply[:3])
		got := harness.APIDocument(t).Mismatch(request, harness.Answered{Result: harness.Result{Stdout: reply[4:], Code: status}, Header: http.Header{"Content-Type": {"application/json"}}})
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %v, want %s", reply, got, want)
		}
	}
}
