package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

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
func newDriftDesk(t *testing.T, name, source string) *desk {
	testenv.Program(t, "curl", "curl")
	d := newSuiteDesk(t)
	d.sandpit("sim", "new", "sims/api", "--from", d.write("~/"+name, source)).ok()
	d.write("sims/api/data/tickets.json", `[{"id": "1"}]`)
	d.write("sandpit.yaml", "version: 1\nnetwork: [{host: api.example, simulate: sims/api}]\n")
	d.suite("  risk: medium", "curl -fsS http://api.example/tickets http://api.example/tickets/1", `turns: [a, b]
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

func (d *desk) drift(name, content string) ran {
	d.t.Helper()
	return d.sandpit("drift", "sims/api", "--against", d.write("~/"+name, content))
}

func TestDriftEvidenceIsKeptForEachSourceAndTool(t *testing.T) {
	d := newDriftDesk(t, "api.yaml", ticketsAPI)
	both := []string{"/tickets", `[{"id":"1"}]`, "/tickets/1", `{"id":"1"}`}
	d.drift("respelled.yaml", "# The same document.\n"+strings.Replace(ticketsAPI, `title: Tickets, version: "1"`, "version: '1', title: Tickets", 1)).
		ok().
		says("no evidence")
	d.failsFor(result.CauseDrift).says("only with the source that it was made from")

	d.drift("one.jsonl", traffic(1, both[:2]...)).ok()
	d.failsFor(result.CauseDrift).says("no comparison with production for ")

	d.drift("real.jsonl", traffic(3, "/tickets/1", `{"id":"1","state":"open"}`)).exits(1)
	d.drift("newer.yaml", strings.Replace(ticketsAPI, "title: Tickets", "title: Tickets, description: Now with a description.", 1)).
		ok().
		says("still stands")
	d.drift("older.jsonl", traffic(2, both...)).ok().says("still stands")
	d.failsFor(result.CauseDrift).says("0 of 1 calls matched production in real.jsonl")
	d.merge(d.shards(2)...).exits(1).says("has drifted")

	d.drift("later.jsonl", traffic(4, both...)).ok().omits("stands")
	d.sandpit("test").ok()
}

func TestTheSourceOfASimulatorIsNoEvidence(t *testing.T) {
	both := []string{"/tickets", `[{"id":"1"}]`, "/tickets/1", `{"id":"1"}`}
	t.Run("a recording, converted or added to", func(t *testing.T) {
		d := newDriftDesk(t, "source.jsonl", traffic(1, both...))
		d.sandpit("import", d.path("~/source.jsonl"), "-o", d.path("~/source.har")).ok()
		d.sandpit("drift", "sims/api", "--against", d.path("~/source.har")).ok().says("made from 2 of these 2 calls")
		_, more, _ := strings.Cut(traffic(2, both[:2]...), "\n")
		d.drift("grown.jsonl", traffic(1, both...)+more).ok().says("made from 2 of these 3 calls")
		d.failsFor(result.CauseDrift).says("no comparison with production for ")
		d.drift("fresh.jsonl", traffic(2, both...)).ok().omits("made from")
		d.sandpit("test").ok()
	})
	t.Run("of one that doesn't list its source", func(t *testing.T) {
		d := newDriftDesk(t, "api.yaml", ticketsAPI)
		d.must(os.Remove(d.path("sims/api/source.sum")))
		d.drift("api.yaml", ticketsAPI).ok().says("no evidence")
	})
}
