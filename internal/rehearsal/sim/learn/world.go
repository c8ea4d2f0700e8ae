package learn

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sort"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// world is what a recording shows of the service's records over time, as its answers have them.
type world struct {
	definition *sim.Definition
	calls      []*call
	tables     map[string]*table
}

// table is one collection's records.
type table struct {
	sim.Collection
	// order lists the ids that were there at the start, and lives those of each episode.
	order []string
	start map[string]jv.Value
	// unsure holds the starting records that were first seen after a write, with the fields that it left alone.
	unsure map[string]jv.Value
	lives  map[int]*lives
}

// lives holds each record's versions in one episode.
type lives struct {
	added    []string
	versions map[string][]version
}

// version is a record from a call on. A null record is one that was deleted.
type version struct {
	at     int
	record jv.Value
	// by is how it came to be known.
	by source
}

type source int

const (
	shown   source = iota // by a read
	written               // in a write's answer
	assumed               // from a write's arguments
	nested                // within another record
)

// newWorld goes through the calls twice: to find what was there at the start, and then with that known.
func newWorld(definition *sim.Definition, calls []*call) *world {
	w := &world{definition: definition, calls: calls, tables: map[string]*table{}}
	for name, c := range definition.Collections {
		w.tables[name] = &table{Collection: c, start: map[string]jv.Value{}, unsure: map[string]jv.Value{}}
	}
	for _, tool := range definition.Tools {
		if name := tool.Collection(); name != "" && w.tables[name] == nil {
			w.tables[name] = &table{start: map[string]jv.Value{}, unsure: map[string]jv.Value{}}
		}
	}
	for range 2 {
		for _, t := range w.tables {
			t.lives = map[int]*lives{}
		}
		for _, c := range calls {
			if c.tool != nil && c.tool.Collection() != "" {
				w.follow(c)
			}
		}
	}
	for name, t := range w.tables {
		t.sortStart(keep(calls, func(c *call) bool { return c.tool != nil && c.tool.List == name }))
	}
	for _, c := range calls {
		w.settle(c)
	}
	return w
}

func (t *table) in(episode int) *lives {
	if t.lives[episode] == nil {
		t.lives[episode] = &lives{versions: map[string][]version{}}
	}
	return t.lives[episode]
}

// version returns a record as it was once the calls before the nth of the recording had been made.
func (t *table) version(id string, episode, n int) version {
	versions := t.in(episode).versions[id]
	if i := sort.Search(len(versions), func(i int) bool { return versions[i].at >= n }); i > 0 {
		return versions[i-1]
	}
	if !t.unsure[id].IsNull() {
		return version{at: -1, record: t.start[id], by: assumed}
	}
	return version{at: -1, record: t.start[id], by: shown}
}

// rows lists the records before the nth call, in the order in which they were made.
func (t *table) rows(episode, n int) (rows []query.Row) {
	for i, id := range slices.Concat(t.order, t.in(episode).added) {
		if record := t.version(id, episode, n).record; !record.IsNull() {
			rows = append(rows, query.Row{Position: i, ID: id, Record: record})
		}
	}
	return rows
}

// find returns the first record that has some fields, before a call.
func (t *table) find(c *call, fields jv.Value) (query.Row, bool) {
	if id := fields.Get(t.IDField()).Text(); id != "" {
		row := query.Row{ID: id, Record: t.version(id, c.episode, c.at).record}
		return row, !row.Record.IsNull() && agrees(row.Record, fields)
	}
	for _, row := range t.rows(c.episode, c.at) {
		if agrees(row.Record, fields) {
			return row, true
		}
	}
	return query.Row{}, false
}

// agrees takes a hidden field that a record lacks to be unknown.
func agrees(record, fields jv.Value) bool {
	return all(fields.Members(), func(m jv.Member) bool {
		return record.Get(m.Key).Text() == m.Value.Text() || strings.HasPrefix(m.Key, "_") && !record.Has(m.Key)
	})
}

// key returns the fields by which a call names its record.
func (t *table) key(c *call) jv.Value {
	return c.scope().With(cmp.Or(c.tool.By, t.IDField()), c.given.Get(c.tool.ID))
}

// identify gives a record that has no id one of its own, which its key or its content decides.
func (w *world) identify(name string, record jv.Value) jv.Value {
	t := w.tables[name]
	if record.Get(t.IDField()).Text() != "" {
		return record
	}
	identity := record
	for _, tool := range w.definition.Tools {
		if tool.Collection() == name && tool.By != "" {
			identity = jv.NewArray(append(each(t.Hidden, record.Get), record.Get(tool.By))...)
		}
	}
	return record.With(t.IDField(), jv.NewString(fmt.Sprintf("%.6x", sha256.Sum256(identity.Bytes()))))
}

// follow notes what one call shows and does.
func (w *world) follow(c *call) {
	name := c.tool.Collection()
	t := w.tables[name]
	c.shown, c.id, c.before, c.after = nil, "", jv.Value{}, jv.Value{}
	if c.tool.List == "" && c.tool.Create == "" {
		if row, found := t.find(c, t.key(c)); found {
			c.id, c.before = row.ID, row.Record
		}
	}
	if c.failed {
		return
	}
	at, field, whole := resultIn(c.tool.Reply.Value)
	for _, record := range query.Dig(c.answer, at).AsList() {
		if whole && field == "" && record.Kind() == jv.Object && record.Len() > 0 {
			record = over(record, without(c.scope(), naming.Keys(record)...))
			if c.tool.List == "" && c.tool.Create == "" {
				record = over(record, without(t.key(c), naming.Keys(record)...))
			}
			c.shown = append(c.shown, w.identify(name, w.unexpanded(c, record)))
		}
	}
	switch {
	case c.tool.Create != "":
		w.followCreate(c, t)
	case c.tool.Delete != "":
		w.followDelete(c, name)
	case c.tool.Update != "":
		w.followUpdate(c, name, field)
	case field != "" && c.id != "":
		w.see(c, name, c.before.With(field, c.answer), shown)
	default:
		for _, record := range c.shown {
			w.see(c, name, record, shown)
		}
	}
}

// sortStart puts the first records in the order in which they were made: by number, by time, or as listed.
func (t *table) sortStart(lists []*call) {
	born := append(keep(keysOf(each(t.order, func(id string) jv.Value { return t.start[id] })), draft.IsBirth), "")[0]
	switch {
	case all(t.order, func(id string) bool { _, ok := whole(jv.NewString(id)); return ok }):
		slices.SortFunc(t.order, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
		return
	case len(lists) > 0:
		longest := slices.MaxFunc(lists, func(a, b *call) int {
			return len(a.shown) - a.own().Len() - len(b.shown) + b.own().Len()
		})
		ids := each(longest.shown, func(record jv.Value) string { return record.Get(t.IDField()).Text() })
		first := keep(ids, func(id string) bool { return !t.start[id].IsNull() })
		t.order = append(first, keep(t.order, func(id string) bool { return !slices.Contains(first, id) })...)
		if slices.ContainsFunc(lists, func(c *call) bool {
			return len(c.shown) > 1 && c.own().Len() == 0 && t.start[c.shown[0].Get(t.IDField()).Text()].IsNull()
		}) {
			slices.Reverse(t.order) // new records come first there
		}
	}
	if order := (query.Order{Keys: []query.Key{{Field: born}}}); born != "" {
		slices.SortStableFunc(t.order, func(a, b string) int {
			return order.Compare(query.Row{Record: t.start[a]}, query.Row{Record: t.start[b]})
		})
	}
}
