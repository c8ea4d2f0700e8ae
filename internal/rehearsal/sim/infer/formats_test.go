package infer_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

// If this fails, mend the reader: a sample never changes.
func TestStoredSimulatorsStillAnswer(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(testenv.Repo(t, "e2e/testdata/formats/0.2/simulator"))))
	desk := filepath.Join(dir, "desk")
	loaded, err := sim.Load(desk)
	check(t, err)
	state, err := loaded.ReadState(filepath.Join(dir, "state.jsonl"))
	check(t, err)
	if note := state.Record("notes", "note_00000001"); note.Get("text").Text() != "first" {
		t.Errorf("the state holds %s", note)
	}
	improved, _ := makeAt(t, desk, infer.Options{}, desk, recorded(t, `GET /ping => 200 {"up":true}`))
	for _, simulator := range []*sim.Simulator{loaded, improved} {
		converse(t, simulator, `
			GET /tickets?_sort=id&_order=desc&_page=2&_limit=1 => 200 X-Total-Count:[14]*"id":13
			POST /tickets/1/notes @Idempotency-Key:k text=a => 201 "id":"note_00000001"
			POST /tickets/1/notes @Idempotency-Key:k text=a => 201 "id":"note_00000001"
			GET /tickets/2/notes => 200 []
			GET /tickets/99 => 404 {}`)
	}
}

func TestAFirstVersionIsLoudWhereItIgnoredAnArgument(t *testing.T) {
	simulator, err := sim.Load(save(t, sim.FileName, `
version: 1
name: old
tools:
  add: {http: POST /pets, create: pets, input: {properties: {kind: {}}}}
  all: {http: GET /pets, list: pets, filters: {kind: kind}, input: {properties: {kind: {}, born: {}}}}
  ping: {http: GET /ping, example: {up: true}}`))
	check(t, err)
	converse(t, simulator, `
		POST /pets {"kind":"cat"} => 200 cat
		GET /pets?kind=cat => 200 cat
		GET /pets?born=2020 => 501 the effect of born
		GET /ping => 200 {"up":true}`)
}
