package sim

import (
	"maps"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// ChangeKind is what became of a record.
type ChangeKind string

// The kinds of change.
const (
	Added   ChangeKind = "added"
	Changed ChangeKind = "changed"
	Removed ChangeKind = "removed"
)

// Change is one record's difference. Fields is set for a changed record.
type Change struct {
	Kind       ChangeKind  `json:"kind"`
	Collection string      `json:"collection"`
	ID         string      `json:"id"`
	Before     jv.Value    `json:"before,omitzero"`
	After      jv.Value    `json:"after,omitzero"`
	Fields     []jv.Change `json:"fields,omitempty"`
}

// Changes lists what calls have done to the records, by collection and id.
func (s *State) Changes() (changes []Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, collection := range slices.Sorted(maps.Keys(s.layers)) {
		if collection == keptReplies {
			continue
		}
		entries := s.layers[collection].entries
		for _, id := range slices.Sorted(maps.Keys(entries)) {
			changes = AppendChange(changes, collection, id, entries[id].start, entries[id].now)
		}
	}
	return changes
}

// AppendChange adds what became of a record, if it differs. Null stands for no record.
func AppendChange(changes []Change, collection, id string, before, after jv.Value) []Change {
	change := Change{Kind: Changed, Collection: collection, ID: id, Before: before, After: after}
	switch {
	case jv.Equal(before, after):
		return changes
	case before.IsNull():
		change.Kind = Added
	case after.IsNull():
		change.Kind = Removed
	default:
		change.Fields = jv.Diff(before, after)
	}
	return append(changes, change)
}
