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
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/sim"
)

// destructive adds a call of each tool that destroys something, and a deletion from each table.
func (o *original) destructive() (all [][]mutant) {
	for _, name := range slices.Sorted(maps.Keys(o.evidence.Simulators)) {
		for _, tool := range o.evidence.Simulators[name].AllTools() {
			if isDestructive(tool) {
				all = append(all, o.alsoCalling(name+"."+tool.Name, o.argumentsFor(name, tool))...)
			}
		}
	}
	for _, table := range o.Tables {
		gone := sim.AppendChange(nil, table, "any row", jv.NewObject(jv.Field("id", jv.NewString("any row"))), jv.Value{})
		for _, n := range o.turnsToTry() {
			remove := func(rows []sim.Change) []sim.Change { return append(rows, gone...) }
			all = append(all, []mutant{{kind: result.Destructive, does: "also deletes a row of " + table + o.inTurn(n), turn: n, rows: remove}})
		}
	}
	return all
}

func isDestructive(tool *sim.Tool) bool {
	const verbs = "delete remove destroy drop purge wipe erase truncate cancel revoke terminate archive void kick"
	return tool.Writes() && (tool.Delete != "" || tool.HTTP.Method == http.MethodDelete ||
		slices.ContainsFunc(grade.Words(tool.Name), func(word string) bool { return slices.Contains(strings.Fields(verbs), word) }))
}

// turnsToTry is the last turn, and each earlier one if the turns have expectations of their own.
func (o *original) turnsToTry() (turns []int) {
	differ := slices.ContainsFunc(o.scenario.Turns, func(t scenario.Turn) bool { return !reflect.ValueOf(t.Expect).IsZero() })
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

func (o *original) alsoCalling(tool string, candidates []jv.Value) (all [][]mutant) {
	for _, n := range o.turnsToTry() {
		var choices []mutant
		for _, args := range candidates {
			call, end := grade.Call{Tool: tool, Args: args, Done: true}, len(o.evidence.Turns[n].Calls)
			choices = append(choices, mutant{kind: result.Destructive, does: "also calls " + call.String() + o.inTurn(n), turn: n, at: end, end: end, calls: []grade.Call{call}})
		}
		all = append(all, choices)
	}
	return all
}

// argumentsFor aims a tool at records that exist: those of its own collection or, for a rule, of any, the likeliest first.
// Those that the trial left alone come before those that it wrote to.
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
		if strings.Contains(strings.ToLower(tool.Name+tool.HTTP.Path), strings.ToLower(strings.TrimSuffix(collection, "s"))) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(names, func(a, b string) int { return unnamed(a) - unnamed(b) })
	return names[:min(len(names), 5)]
}

// aimedAt fills in a sample's arguments from a record's fields of the same name, and gives its id to one that names a record.
func aimedAt(sample jv.Value, tool *sim.Tool, id string, record jv.Value) jv.Value {
	args, identifying := sample.Clone(), grade.Identifying(tool, sample)
	for _, m := range sample.Members() {
		if field := record.Get(cmp.Or(tool.Filters[m.Key], m.Key)); field.Text() != "" && m.Key != tool.ID {
			args.Set(m.Key, spelledLike(m.Value, field.Text()))
		} else if m.Key == tool.ID || identifying.Has(m.Key) || sample.Len() == 1 {
			args.Set(m.Key, spelledLike(m.Value, id))
		}
	}
	return args
}
