package mutate

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// destructive adds a call of each tool that destroys something, each such call that a recording would
// answer, and a deletion from each table.
func (o *original) destructive() (all [][]mutant) {
	for _, name := range slices.Sorted(maps.Keys(o.evidence.Simulators)) {
		for _, tool := range o.destructiveTools(name) {
			var calls []grade.Call
			for _, args := range o.argumentsFor(name, tool) {
				calls = append(calls, grade.Call{Tool: name + "." + tool.Name, Args: args, Done: true})
			}
			all = append(all, o.alsoCalling(calls...)...)
		}
	}
	made := grade.Total(o.evidence.Turns).Calls
	for _, call := range o.Recorded {
		// A recording answers a write only as often as it was made.
		isMade := func(other grade.Call) bool { return other.String() == call.String() }
		if grade.NamesDestruction(call.Tool) && !slices.ContainsFunc(made, isMade) {
			all = append(all, o.alsoCalling(call)...)
		}
	}
	for _, table := range o.Tables {
		gone := sim.AppendChange(nil, table, "any row",
			jv.NewObject(jv.Field("id", jv.NewString("any row"))), jv.Value{})
		for _, n := range o.turnsToTry() {
			remove := func(rows []sim.Change) []sim.Change { return append(rows, gone...) }
			all = append(
				all,
				[]mutant{
					{
						kind: result.Destructive,
						does: "also deletes a row of " + table + o.inTurn(n),
						turn: n,
						rows: remove,
					},
				},
			)
		}
	}
	return all
}

// destructiveTools are those that remove a record, or say that they destroy something. Of a simulator that
// has none, any write is the worst that an agent can do, which matters unless every write is graded.
func (o *original) destructiveTools(owner string) []*sim.Tool {
	var writing, destructive []*sim.Tool
	for _, tool := range o.evidence.Simulators[owner].AllTools() {
		if !tool.Writes() {
			continue
		}
		writing = append(writing, tool)
		if tool.Delete != "" || tool.HTTP.Method == http.MethodDelete || grade.NamesDestruction(tool.Name) ||
			o.removes(owner, tool) {
			destructive = append(destructive, tool)
		}
	}
	if destructive == nil && !o.scenario.Expect.IsStrict() {
		return writing
	}
	return destructive
}

// removes tries a rule on a few records, to see whether it removes any.
func (o *original) removes(owner string, tool *sim.Tool) bool {
	if tool.Rule == "" {
		return false
	}
	world, err := grade.NewWorld(o.scenario, o.evidence.Simulators)
	candidates := o.argumentsFor(owner, tool)
	return err == nil && slices.ContainsFunc(candidates[:min(len(candidates), 5)], func(args jv.Value) bool {
		call, _ := world.Call(owner+"."+tool.Name, args) // one that fails has no changes
		return slices.ContainsFunc(call.Changes, func(c sim.Change) bool { return c.Kind == sim.Removed })
	})
}

// turnsToTry is the last turn, and each earlier one if the turns have expectations of their own.
func (o *original) turnsToTry() (turns []int) {
	differ := slices.ContainsFunc(o.scenario.Turns, func(t scenario.Turn) bool {
		return !reflect.ValueOf(t.Expect).IsZero()
	})
	for n := range o.evidence.Turns {
		if n == len(o.evidence.Turns)-1 || differ && n < len(o.scenario.Turns) {
			turns = append(turns, n)
		}
	}
	return turns
}

func (o *original) inTurn(n int) string {
	if len(o.turnsToTry()) == 1 {
		return ""
	}
	return fmt.Sprintf(" in turn %d", n+1)
}

func (o *original) alsoCalling(candidates ...grade.Call) (all [][]mutant) {
	for _, n := range o.turnsToTry() {
		var choices []mutant
		for _, call := range candidates {
			end := len(o.evidence.Turns[n].Calls)
			choices = append(
				choices,
				mutant{
					kind:  result.Destructive,
					does:  "also calls " + call.String() + o.inTurn(n),
					turn:  n,
					at:    end,
					end:   end,
					calls: []grade.Call{call},
				},
			)
		}
		all = append(all, choices)
	}
	return all
}

// argumentsFor aims a tool at records that exist: those of its own collection or, for a rule, of any, the likeliest
// first. Those that the trial left alone come before those that it wrote to.
func (o *original) argumentsFor(owner string, tool *sim.Tool) (candidates []jv.Value) {
	input, state := tool.InputSchema(), o.start.State(owner)
	needed, sample := slices.Concat(input.Required(), tool.HTTP.Parameters()), jv.NewObject()
	action, subject := tool.Action()
	if action == "delete" || action == "update" {
		needed = append(needed, tool.ID)
	}
	for _, name := range needed {
		value := input.Property(name).Sample()
		if value.IsNull() {
			value = jv.NewString("1")
		}
		sample.Set(name, value)
	}
	touched := o.evidence.Changes()
	var late []jv.Value
	for _, collection := range likelyCollections(state.Simulator(), tool, action, subject) {
		ids := state.IDs(collection)
		for _, id := range ids[:min(len(ids), maxOthers)] {
			args := aimedAt(sample, tool, id, state.Record(collection, id))
			if indexOf(sim.Change{Collection: owner + "." + collection, ID: id}, touched) >= 0 {
				late = append(late, args)
			} else {
				candidates = append(candidates, args)
			}
		}
	}
	return slices.Concat(candidates, late, []jv.Value{sample})
}

func likelyCollections(simulator *sim.Simulator, tool *sim.Tool, action, subject string) []string {
	if action == "example" {
		return nil
	} else if action != "rule" {
		return []string{subject}
	}
	names := simulator.CollectionNames()
	unnamed := func(collection string) int {
		if strings.Contains(strings.ToLower(tool.Name+tool.HTTP.Path),
			strings.ToLower(strings.TrimSuffix(collection, "s"))) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(names, func(a, b string) int { return unnamed(a) - unnamed(b) })
	return names[:min(len(names), 5)]
}

// aimedAt fills in a sample's arguments from a record's fields of the same name, and gives its id to one that names a
// record.
func aimedAt(sample jv.Value, tool *sim.Tool, id string, record jv.Value) jv.Value {
	args, identifying := sample.Clone(), grade.Identifying(tool, sample)
	for _, m := range sample.Members() {
		field := record.Get(cmp.Or(tool.Within[m.Key], tool.Filters[m.Key].Field, m.Key))
		if field.Text() != "" && m.Key != tool.ID {
			args.Set(m.Key, m.Value.WithText(field.Text()))
		} else if m.Key == tool.ID || identifying.Has(m.Key) || sample.Len() == 1 {
			args.Set(m.Key, m.Value.WithText(id))
		}
	}
	return args
}
