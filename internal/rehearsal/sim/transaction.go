package sim

import (
	"iter"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// transaction gathers one call's writes, which the state takes all or none of.
type transaction struct {
	state *State
	step
	positions map[[2]string]int // in Writes, by collection and id
}

func (t *transaction) get(collection, id string) jv.Value {
	if i, ok := t.positions[[2]string{collection, id}]; ok {
		return t.Writes[i].Record
	}
	return t.state.record(collection, id)
}

// put writes a record, or removes it if it is null.
func (t *transaction) put(collection, id string, record jv.Value) {
	key := [2]string{collection, id}
	if i, ok := t.positions[key]; ok {
		t.Writes[i].Record = record
		return
	}
	if t.positions == nil {
		t.positions = map[[2]string]int{}
	}
	t.positions[key], t.Writes = len(t.Writes), append(t.Writes, write{collection, id, record})
}

// all visits the seed's records in order, then those added.
func (t *transaction) all(collection string) iter.Seq2[string, jv.Value] {
	return func(yield func(string, jv.Value) bool) {
		seed, over := t.state.sim.seed[collection], t.state.layers[collection]
		if seed == nil {
			return
		}
		if over == nil {
			over = &layer{}
		}
		visit := func(id string) bool {
			record := t.get(collection, id)
			return record.IsNull() || yield(id, record)
		}
		for _, id := range seed.ids {
			if !visit(id) {
				return
			}
		}
		for _, id := range over.written {
			if seed.records[id].IsNull() && !visit(id) {
				return
			}
		}
		for _, w := range t.Writes {
			_, earlier := over.entries[w.ID]
			if w.Collection == collection && !earlier && seed.records[w.ID].IsNull() && !visit(w.ID) {
				return
			}
		}
	}
}

func (t *transaction) changes() (changes []Change) {
	for _, w := range t.Writes {
		if w.Collection != keptReplies {
			changes = AppendChange(changes, w.Collection, w.ID, t.state.record(w.Collection, w.ID), w.Record)
		}
	}
	return changes
}

// merge returns base with patch's fields laid over it, object within object.
func merge(base, patch jv.Value) jv.Value {
	if base.Kind() != jv.Object || patch.Kind() != jv.Object {
		return patch
	}
	members := append([]jv.Member(nil), base.Members()...)
	positions := make(map[string]int, len(members))
	for i, member := range members {
		positions[member.Key] = i
	}
	for _, member := range patch.Members() {
		if i, ok := positions[member.Key]; ok {
			members[i].Value = merge(members[i].Value, member.Value)
		} else {
			members = append(members, member)
		}
	}
	return jv.NewObject(members...)
}
