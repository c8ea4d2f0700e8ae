package rehearsal

import (
	"cmp"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// NamedRecord is a simulated record that a call's arguments name.
type NamedRecord struct {
	Collection, ID string
	Value          jv.Value
}

// RecordsNamed finds what a call to a simulator's tool would act on, as it is now. It is for showing to a person, and
// gives nothing where it can't tell.
func RecordsNamed(s *sandbox.Sandbox, tool string, args jv.Value) (records []NamedRecord) {
	for _, from := range sourcesOf(s.Policy) {
		if from.simulate == "" {
			continue
		}
		simulator, err := sim.Load(string(from.simulate), s.Seeds[from.simulate]...)
		if err != nil || simulator.Tools[tool] == nil {
			continue
		}
		if state, err := simulator.ReadState(statePath(s, simulator)); err == nil {
			records = append(records, namedIn(state, simulator.Tools[tool], args)...)
		}
	}
	return records
}

// namedIn takes "order_id" for an order's, and "id" for one of the things that the tool is about.
func namedIn(state *sim.State, tool *sim.Tool, args jv.Value) (records []NamedRecord) {
	for _, collection := range state.Simulator().CollectionNames() {
		thing := naming.Singular(collection)
		id := args.Get(thing + "_id")
		if id.IsNull() && (collection == cmp.Or(tool.Update, tool.Delete) || strings.Contains(tool.Name, thing)) {
			id = args.Get("id")
		}
		text := cmp.Or(id.Text(), id.String())
		if record := state.Record(collection, text); !id.IsNull() && !record.IsNull() {
			records = append(records, NamedRecord{collection, text, record})
		}
	}
	return records
}
