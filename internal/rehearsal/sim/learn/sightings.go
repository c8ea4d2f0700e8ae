package learn

import (
	"maps"
	"net/http"
	"slices"
	"sort"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

// unexpanded takes out of a record what the call asked to have added to it.
func (w *world) unexpanded(c *call, record jv.Value) jv.Value {
	for _, member := range keep(c.own().Members(), func(m jv.Member) bool { return isExpansion(m.Key) }) {
		for _, asked := range expansions(member.Value) {
			field := asked[strings.LastIndexByte(asked, '.')+1:]
			if id := record.Get(field).Get("id"); !id.IsNull() && naming.Among(naming.Keys(record), field+"id") == "" {
				record = record.With(field, id)
			} else if record.Get(field).Text() == "" {
				record.Delete(field)
			}
		}
	}
	return record
}

// see notes a record in an answer. One that no call has made or changed was there at the start.
func (w *world) see(c *call, name string, record jv.Value, by source) {
	t := w.tables[name]
	id := record.Get(t.IDField()).Text()
	life, last := t.in(c.episode), t.version(id, c.episode, c.at+1)
	untouched := all(life.versions[id], func(v version) bool { return v.by == shown || v.by == nested })
	switch {
	case slices.Contains(life.added, id):
	case t.start[id].IsNull() && w.isLatecomer(c, t, record):
		life.added = append(life.added, id)
	case t.start[id].IsNull():
		t.order, t.start[id] = append(t.order, id), record
		if by == written {
			t.unsure[id] = w.untouchedBy(c, record)
		}
	case !t.unsure[id].IsNull() && untouched && by != written:
		t.start[id] = record
		delete(t.unsure, id)
	case untouched && by != written:
		t.start[id] = over(t.start[id], without(record, naming.Keys(t.start[id])...))
	}
	if by == nested && !last.record.IsNull() {
		return
	}
	if by != written || c.tool.HTTP.Method != http.MethodPut {
		record = over(last.record, record)
	} else {
		record = over(record, pick(last.record, t.Hidden))
	}
	life.versions[id] = append(life.versions[id], version{c.at, record, by})
	w.seeEmbedded(c, t, record)
}

func (w *world) seeEmbedded(c *call, t *table, record jv.Value) {
	for _, field := range slices.Sorted(maps.Keys(t.References)) {
		reference := t.References[field]
		for _, item := range record.Get(field).AsList() {
			other := w.tables[reference.To]
			if reference.Embed && other != nil && item.Get(other.IDField()).Text() != "" {
				for _, ours := range slices.Sorted(maps.Keys(reference.With)) {
					item = item.With(reference.With[ours], record.Get(ours))
				}
				last := other.version(item.Get(other.IDField()).Text(), c.episode, c.at+1)
				if last.at < 0 && last.record.IsNull() {
					w.see(c, reference.To, item, nested)
				}
			}
		}
	}
}

// isLatecomer reports whether something other than a known tool made a record during the recording.
func (w *world) isLatecomer(c *call, t *table, record jv.Value) bool {
	if added := t.in(c.episode).added; len(added) > 0 {
		first, numbered := whole(jv.NewString(added[0]))
		if id, ok := whole(record.Get(t.IDField())); ok && numbered && id > first && id-first < 1000 {
			return true
		}
	}
	began := w.calls[sort.Search(c.at, func(i int) bool { return w.calls[i].episode >= c.episode })].time
	return !began.IsZero() && slices.ContainsFunc(record.Members(), func(m jv.Member) bool {
		born, _, ok := timestamp.Read(m.Value)
		return ok && draft.IsBirth(m.Key) && born.After(began.Add(time.Second)) && born.Before(c.time.Add(time.Second))
	})
}

// untouchedBy returns the fields of an updated record that are surely as they were.
func (w *world) untouchedBy(c *call, record jv.Value) jv.Value {
	t := w.tables[c.tool.Collection()]
	if c.own().Len() == 0 || c.tool.HTTP.Method == http.MethodPut {
		return over(pick(record, []string{t.IDField()}), t.key(c))
	}
	return jv.NewObject(keep(record.Members(), func(m jv.Member) bool {
		return naming.Among(naming.Keys(c.own()), m.Key) == "" && !isTime(m.Value) && m.Value.Text() != ""
	})...)
}

// settle finds what a write left: its own answer, with what the next read adds if no other write came first.
func (w *world) settle(c *call) {
	if c.id == "" || c.failed || !c.tool.Writes() || c.tool.Delete != "" {
		return
	}
	versions := w.tables[c.tool.Collection()].in(c.episode).versions[c.id]
	i := slices.IndexFunc(versions, func(v version) bool { return v.at == c.at })
	if i < 0 {
		return
	}
	var next jv.Value
	if i+1 < len(versions) && versions[i+1].by == shown {
		next = versions[i+1].record
	}
	if versions[i].by == written {
		c.after = over(versions[i].record, without(next, naming.Keys(versions[i].record)...))
	} else {
		c.after = next
	}
}

// sure reports whether a write's record is known from answers, both as it was and as it became.
func (w *world) sure(c *call) bool {
	return !c.after.IsNull() &&
		(c.before.IsNull() || w.tables[c.tool.Collection()].version(c.id, c.episode, c.at).by != assumed)
}
