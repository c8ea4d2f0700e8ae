package drift

import (
	"cmp"
	"fmt"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// compareDescription pairs tools by route or, in a tool list, by name.
func (r *Report) compareDescription(simulator *sim.Simulator, described *api.Description) {
	r.checkVersion(simulator, described.Version)
	unpaired, routed := slices.Clone(simulator.AllTools()), false
	for _, operation := range described.Operations {
		theirs := operation.Tool
		routed = theirs.HTTP.Method != ""
		i := slices.IndexFunc(unpaired, func(ours *sim.Tool) bool {
			return routed && shape(simulator.Base, ours) == shape(described.Base, theirs) ||
				!routed && ours.Name == theirs.Name
		})
		if i < 0 && routed {
			r.count(theirs.HTTP.String(), "", Difference{Kind: "tool", Detail: onlyTheirs})
		} else if i < 0 {
			r.count(theirs.Name, "", Difference{Kind: "tool", Detail: onlyTheirs})
		} else {
			r.count(unpaired[i].Name, "", compareTools(unpaired[i], theirs, described.Library)...)
			unpaired = slices.Delete(unpaired, i, i+1)
		}
	}
	for _, ours := range unpaired {
		if !routed || ours.HTTP.Method != "" {
			r.count(ours.Name, "", Difference{Kind: "tool", Detail: onlyOurs})
		}
	}
}

func shape(base string, tool *sim.Tool) string {
	return sim.Route{Method: tool.HTTP.Method, Path: base + tool.HTTP.Path}.Shape()
}

func compareTools(ours, theirs *sim.Tool, library *schema.Library) []Difference {
	walk := schemaWalk{seen: map[[2]string]bool{}}
	// A path parameter's name never reaches the wire.
	for _, name := range slices.Concat(ours.HTTP.Parameters(), theirs.HTTP.Parameters()) {
		if theirs.HTTP.Method != "" {
			walk.skipped = append(walk.skipped, jv.JoinKey("input", name))
		}
	}
	walk.compare("input", ours.InputSchema(), library.Schema(theirs.Input.Value))
	if !ours.Output.IsNull() {
		walk.compare("output", ours.OutputSchema(), library.Schema(theirs.Output.Value))
	}
	if a, b := cmp.Or(ours.Status, 200), cmp.Or(theirs.Status, 200); a != b && theirs.HTTP.Method != "" {
		walk.found = append(walk.found, versus("value", "(status)", fmt.Sprint(a), fmt.Sprint(b)))
	}
	return walk.found
}

type schemaWalk struct {
	found   []Difference
	skipped []string
	seen    map[[2]string]bool // pairs of references, so that a schema may refer to itself
}

func (w *schemaWalk) compare(path string, ours, theirs schema.Schema) {
	pair := [2]string{ours.Node.String(), theirs.Node.String()}
	if ours.Node.IsNull() && theirs.Node.IsNull() || w.seen[pair] {
		return
	}
	if a, b := ours.Type(), theirs.Type(); a != b && !ours.Node.IsNull() {
		w.found = append(w.found, versus("shape", path, cmp.Or(a, "any type"), cmp.Or(b, "any type")))
		return
	}
	if a, b := ours.Keyword("enum"), theirs.Keyword("enum"); !slices.EqualFunc(sorted(a), sorted(b), jv.Equal) {
		w.found = append(w.found, versus("value", path, choices(a), choices(b)))
	}
	ourNames, theirNames := ours.Properties(), theirs.Properties()
	w.seen[pair] = len(ourNames) > 0 || ours.Type() == "array"
	w.compare(path+"[]", ours.Items(), theirs.Items())
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(ourNames, theirNames)))) {
		at := jv.JoinKey(path, name)
		switch a, b := slices.Contains(ours.Required(), name), slices.Contains(theirs.Required(), name); {
		case slices.Contains(w.skipped, at):
		case !slices.Contains(theirNames, name):
			w.found = append(w.found, Difference{Kind: "shape", Path: at, Detail: onlyOurs})
		case !slices.Contains(ourNames, name):
			w.found = append(w.found, Difference{Kind: "shape", Path: at, Detail: onlyTheirs})
		case a && !b:
			w.found = append(w.found, versus("shape", at, "required", "optional"))
		case b && !a:
			w.found = append(w.found, versus("shape", at, "optional", "required"))
		default:
			w.compare(at, ours.Property(name), theirs.Property(name))
		}
	}
}

func sorted(list jv.Value) []jv.Value {
	return slices.SortedFunc(slices.Values(list.Items()), jv.Compare)
}

func choices(enum jv.Value) string {
	if enum.IsNull() {
		return "any value"
	}
	return "one of " + brief(enum)
}
