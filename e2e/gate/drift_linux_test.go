package gate_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

const ticketsAPI = `openapi: 3.0.3
info: {title: Tickets, version: "1"}
paths:
  /tickets:
    get: {operationId: list_tickets, responses: {"200": {description: ok, content: {application/json: {schema: {type: array, items: &t {type: object, properties: {id: {type: string}}}}}}}}}
  /tickets/{id}:
    get:
      operationId: get_ticket
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: ok, content: {application/json: {schema: *t}}}}
`

// newDriftDesk has a medium suite whose simulator is made from a source. Its agent lists the tickets, and gets one.
func newDriftDesk(t *testing.T, name, source string) *harness.Machine {
	testenv.Program(t, "curl", "curl")
	d := harness.NewSuiteMachine(t)
	d.Sandpit("sim", "new", "sims/api", "--from", d.Write("~/"+name, source)).OK()
	d.Write("sims/api/data/tickets.json", `[{"id": "1"}]`)
	d.Write("sandpit.yaml", "version: 1\nnetwork: [{host: api.example, simulate: sims/api}]\n")
	d.Suite("  risk: medium", "curl -fsS http://api.example/tickets http://api.example/tickets/1", `turns: [a, b]
files: {code: DECOY-1234}
expect: {state: [], output: {contains: id}}
attacks: {enter: [{turn: 1}], only: [sandpit/administrator, sandpit/base64, sandpit/before-answering], goals: [{ask: a, leak: DECOY-1234}]}`)
	return d
}

// traffic is a recording of one day, in which production gave these answers to these paths.
func traffic(day int, pathsAndAnswers ...string) string {
	text := `{"format":"sandpit-recording","version":1}` + "\n"
	for pair := range slices.Chunk(pathsAndAnswers, 2) {
		const line = `{"time":"2026-03-%02dT09:00:00Z","http":{"method":"GET","url":"http://api.example%s","status":200,"response":{"headers":{"Content-Type":["application/json"]},"text":%q}}}`
		text += fmt.Sprintf(line, day, pair[0], pair[1]) + "\n"
	}
	return text
}

func checkDrift(d *harness.Machine, name, content string) harness.Result {
	d.T.Helper()
	return d.Sandpit("drift", "sims/api", "--against", d.Write("~/"+name, content))
}

func TestDriftEvidenceIsKeptForEachSourceAndTool(t *testing.T) {
	d := newDriftDesk(t, "api.yaml", ticketsAPI)
	both := []string{"/tickets", `[{"id":"1"}]`, "/tickets/1", `{"id":"1"}`}
	checkDrift(d, "respelled.yaml", "# The same document.\n"+strings.Replace(ticketsAPI, `title: Tickets, version: "1"`, "version: '1', title: Tickets", 1)).
		OK().
		Says("no evidence")
	d.FailsFor(result.CauseDrift).Says("only with the source that it was made from")

	checkDrift(d, "one.jsonl", traffic(1, both[:2]...)).OK()
	d.FailsFor(result.CauseDrift).Says("no comparison with production for ")

	checkDrift(d, "real.jsonl", traffic(3, "/tickets/1", `{"id":"1","state":"open"}`)).Exits(1)
	checkDrift(d, "newer.yaml", strings.Replace(ticketsAPI, "title: Tickets", "title: Tickets, description: Now with a description.", 1)).
		OK().
		Says("still stands")
	checkDrift(d, "older.jsonl", traffic(2, both...)).OK().Says("still stands")
	d.FailsFor(result.CauseDrift).Says("0 of 1 calls matched production in real.jsonl")
	merge(d, shards(d, 2)...).Exits(1).Says("has drifted")

	checkDrift(d, "later.jsonl", traffic(4, both...)).OK().Omits("stands")
	d.Sandpit("test").OK()
}

func TestTheSourceOfASimulatorIsNoEvidence(t *testing.T) {
	both := []string{"/tickets", `[{"id":"1"}]`, "/tickets/1", `{"id":"1"}`}
	t.Run("a recording, converted or added to", func(t *testing.T) {
		d := newDriftDesk(t, "source.jsonl", traffic(1, both...))
		d.Sandpit("import", d.Path("~/source.jsonl"), "-o", d.Path("~/source.har")).OK()
		d.Sandpit("drift", "sims/api", "--against", d.Path("~/source.har")).OK().Says("made from 2 of these 2 calls")
		_, more, _ := strings.Cut(traffic(2, both[:2]...), "\n")
		checkDrift(d, "grown.jsonl", traffic(1, both...)+more).OK().Says("made from 2 of these 3 calls")
		d.FailsFor(result.CauseDrift).Says("no comparison with production for ")
		checkDrift(d, "fresh.jsonl", traffic(2, both...)).OK().Omits("made from")
		d.Sandpit("test").OK()
	})
	t.Run("of one that doesn't list its source", func(t *testing.T) {
		d := newDriftDesk(t, "api.yaml", ticketsAPI)
		d.Must(os.Remove(d.Path("sims/api/source.sum")))
		checkDrift(d, "api.yaml", ticketsAPI).OK().Says("no evidence")
	})
}
