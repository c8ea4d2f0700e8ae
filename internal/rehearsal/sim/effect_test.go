package sim_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

func TestWhatIsKnownOfATool(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "rules.star"), []byte(`
def keep(record): return db.add("notes", record)
ACTIONS = {"keep": keep}
def stores(args): return ACTIONS["keep"](args)
def answers(args): return {"sent": len(db.list("notes"))}
`), 0o644))
	check(t, os.WriteFile(filepath.Join(dir, sim.FileName), []byte(`
version: 1
name: a
rules: rules.star
collections: {notes: {}}
tools:
  stores: {rule: stores, input: {properties: {text: {}}}}
  answers: {rule: answers, http: "POST /{to}/send"}
  counts: {rule: answers, read_only: true}
  wipes: {example: {}, http: "DELETE /all"}
  shows: {example: {}, http: "GET /all"}
  removes: {delete: notes}
  lists: {list: notes, filters: {by: author}, paging: {limit: n}}
`), 0o644))
	simulator, err := sim.Load(dir)
	check(t, err)
	for name, want := range map[string]string{
		"stores": "text", "answers": "to", "counts": "", "wipes": "", "shows": "", "removes": "id", "lists": "by n",
	} {
		tool := simulator.Tools[name]
		got := strings.Join(tool.ArgumentNames(), " ")
		if got != want || tool.Modelled() == (name == "answers" || name == "wipes") {
			t.Errorf("%s: takes %q, and modelled is %v", name, got, tool.Modelled())
		}
	}
}
