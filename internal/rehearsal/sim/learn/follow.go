package learn

import (
	"cmp"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// followCreate takes the new record from the answer or, if that is only a receipt, from the arguments.
func (w *world) followCreate(c *call, t *table) {
	var record jv.Value
	by := written
	if len(c.shown) == 1 {
		record = c.shown[0]
	} else if id := receiptID(c, t); !id.IsNull() {
		record, by = over(over(c.own(), c.scope()), object(t.IDField(), id)), assumed
	} else {
		return
	}
	c.id = record.Get(t.IDField()).Text()
	life := t.in(c.episode)
	if t.start[c.id].IsNull() && !slices.Contains(life.added, c.id) {
		life.added = append(life.added, c.id)
	}
	c.before = t.version(c.id, c.episode, c.at).record // null, unless the service started afresh
	life.versions[c.id] = append(life.versions[c.id], version{c.at, record, by})
	w.seeEmbedded(c, t, record)
}

func receiptID(c *call, t *table) (id jv.Value) {
	walk(c.tool.Reply.Value, "", func(path string, value jv.Value) bool {
		if value.Text() == "{result."+t.IDField()+"}" {
			id = query.Dig(c.answer, path)
		}
		return true
	})
	if location := c.replyHeader().Get("Location"); id.IsNull() && location != "" {
		id, _ = template.Convert("number", jv.NewString(path.Base(location)))
	}
	if id.IsNull() {
		return c.given.Get(t.IDField())
	}
	return id
}

func (w *world) followUpdate(c *call, name, field string) {
	t := w.tables[name]
	if len(c.shown) == 1 {
		if c.id == "" && c.status == http.StatusCreated && c.tool.HTTP.Method == http.MethodPut {
			w.followCreate(c, t)
			return
		}
		c.id = c.shown[0].Get(t.IDField()).Text()
		w.see(c, name, c.shown[0], written)
		return
	}
	if c.id == "" {
		w.missed(c, t)
		return
	}
	record := over(over(c.before, pick(c.own(), naming.Keys(c.before))), w.picked(c, t))
	for _, removed := range c.tool.Remove.Members() {
		argument := strings.TrimPrefix(template.Mentioned(removed.Value)[0], "args.")
		sent := each(c.given.Get(argument).AsList(), jv.Value.Text)
		left := keep(c.before.Get(removed.Key).Items(), func(item jv.Value) bool {
			return !slices.Contains(sent, item.Text()) && !slices.Contains(sent, item.Get("id").Text()) &&
				!slices.Contains(sent, item.Get("name").Text())
		})
		record = c.before.With(removed.Key, jv.NewArray(left...))
	}
	for _, cleared := range keep(c.tool.Set.Members(), func(m jv.Member) bool { return m.Value.Kind() == jv.Array }) {
		record = record.With(cleared.Key, cleared.Value)
	}
	if field != "" && c.answer.Kind() == jv.Array {
		record = c.before.With(field, c.answer)
	}
	life := t.in(c.episode)
	life.versions[c.id] = append(life.versions[c.id], version{c.at, record, assumed})
	w.seeEmbedded(c, t, record)
}

// picked returns the embedded records that a write names by arguments such as status_id.
func (w *world) picked(c *call, t *table) (fields jv.Value) {
	for _, field := range slices.Sorted(maps.Keys(t.References)) {
		reference := t.References[field]
		sent := c.own().Get(naming.Among(naming.Keys(c.own()), field+"id"))
		if row, found := w.named(c, reference, sent, c.before); found && reference.Embed && reference.Fields != nil {
			fields.Set(field, pick(row.Record, reference.Fields))
		} else if found && reference.Embed {
			fields.Set(field, row.Record)
		}
	}
	return fields
}

// missed notes a write to a record that no answer had shown.
func (w *world) missed(c *call, t *table) {
	id := t.key(c).Get(t.IDField()).Text()
	if id != "" && t.in(c.episode).versions[id] == nil && t.start[id].IsNull() && c.tool.Delete == "" {
		t.unsure[id] = t.key(c)
		t.in(c.episode).versions[id] = []version{{c.at, jv.Value{}, assumed}}
	}
}

// naming lists the records whose reference names another, before the nth call.
func (w *world) naming(c *call, n int, collection, field string, named jv.Value) []query.Row {
	reference := w.tables[collection].References[field]
	id := w.tables[reference.To].IDField()
	conditions := []query.Condition{query.Is(field+"."+id, named.Get(id))}
	if !reference.Embed {
		conditions = []query.Condition{query.Is(field, named.Get(cmp.Or(reference.By, id)))}
		for ours, theirs := range reference.With {
			conditions = append(conditions, query.Is(ours, named.Get(theirs)))
		}
	}
	return keep(w.tables[collection].rows(c.episode, n), func(row query.Row) bool {
		meets, _ := query.Meets(row, conditions) // equality can't fail
		return meets
	})
}

// named finds the record that a value names, as it was before a call.
func (w *world) named(c *call, reference sim.Reference, value, from jv.Value) (query.Row, bool) {
	t := w.tables[reference.To]
	if t == nil || value.Text() == "" {
		return query.Row{}, false
	}
	fields := object(cmp.Or(reference.By, t.IDField()), value)
	for ours, theirs := range reference.With {
		if from.Has(ours) {
			fields.Set(theirs, from.Get(ours))
		}
	}
	return t.find(c, fields)
}

// stored is a record as a simulator keeps it, with ids in the place of embedded records.
func (w *world) stored(collection string, record jv.Value) jv.Value {
	for field, reference := range w.definition.Collections[collection].References {
		value, has := record.Lookup(field)
		if !has || !reference.Embed || w.tables[reference.To] == nil {
			continue
		}
		ids := each(value.AsList(), func(item jv.Value) jv.Value {
			if id := item.Get(w.tables[reference.To].IDField()); !id.IsNull() {
				return id
			}
			return item
		})
		if record = record.With(field, jv.NewArray(ids...)); value.Kind() != jv.Array {
			record.Set(field, record.Get(field).Index(0))
		}
	}
	return record
}

// records lists every version of a collection's records that an answer showed.
func (w *world) records(collection string) (found []jv.Value) {
	t := w.tables[collection]
	for _, id := range t.order {
		found = append(found, t.start[id])
	}
	for _, c := range w.calls {
		if c.tool != nil && c.tool.Collection() == collection {
			found = append(found, c.shown...)
		}
	}
	return spread(found, 5*maxSamples)
}
