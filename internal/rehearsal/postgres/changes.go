package postgres

import (
	"cmp"
	"maps"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// edit is a record's JSON in the seed and now. It is empty where there is no such record.
type edit struct {
	Collection string `json:"collection"`
	ID         string `json:"id"`
	Before     string `json:"before,omitempty"`
	After      string `json:"after,omitempty"`
}

// editsAfter adds to those of earlier starts what has happened between two surveys.
func editsAfter(earlier []edit, start, now *survey) []edit {
	type key struct{ collection, id string }
	all := map[key]edit{}
	for _, e := range earlier {
		all[key{e.Collection, e.ID}] = e
	}
	note := func(collection, id string) {
		before, after := start.records[collection][id], now.records[collection][id]
		if before == after {
			return
		}
		if first, ok := all[key{collection, id}]; ok {
			before = first.Before
		}
		all[key{collection, id}] = edit{collection, id, before, after}
	}
	for _, side := range []*survey{start, now} {
		for collection, rows := range side.records {
			if start.catalog == now.catalog && start.stamps[collection] == now.stamps[collection] {
				continue
			}
			for id := range rows {
				note(collection, id)
			}
		}
	}
	// Shorter ids go first, which puts numbers in order.
	return slices.SortedFunc(maps.Values(all), func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.Collection, b.Collection), cmp.Compare(len(a.ID), len(b.ID)),
			cmp.Compare(a.ID, b.ID))
	})
}

// changesOf shows a dropped table as one record, with a count in the place of its rows.
func changesOf(edits []edit) (changes []sim.Change) {
	dropped, counts := map[string]bool{}, map[string]int64{}
	for _, e := range edits {
		if e.Collection == tablesCollection && e.After == "" {
			dropped[e.ID] = true
		} else if e.Before != "" {
			counts[e.Collection]++
		}
	}
	for _, e := range edits {
		if dropped[e.Collection] && e.After == "" {
			continue
		}
		c := sim.Change{
			Kind: sim.Changed, Collection: e.Collection, ID: e.ID, Before: parseRecord(e.Before),
			After: parseRecord(e.After),
		}
		switch {
		case jv.Equal(c.Before, c.After):
			continue
		case e.Before == "":
			c.Kind = sim.Added
		case e.After == "":
			if c.Kind = sim.Removed; e.Collection == tablesCollection {
				c.Before.Set("rows", jv.NewInt(counts[e.ID]))
			}
		default:
			c.Fields = jv.Diff(c.Before, c.After)
		}
		changes = append(changes, c)
	}
	return changes
}
