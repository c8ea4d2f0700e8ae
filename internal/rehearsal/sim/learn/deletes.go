package learn

import (
	"math"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// learnDeletes sees what became of the records that named one which was deleted.
func (l *learner) learnDeletes() {
	for _, name := range l.collectionNames() {
		for field, reference := range l.Collections[name].References {
			if reference.Embed || reference.OnDelete == sim.DeleteToo ||
				reference.OnDelete == sim.Sweep || l.tables[reference.To] == nil {
				continue
			}
			if l.isNew(name) {
				reference.OnDelete = sim.DeleteTodo
			}
			calls := l.callsOf(func(c *call) bool {
				return c.tool.Delete == reference.To && !c.failed && c.id != ""
			})
			for _, c := range calls {
				for _, row := range l.naming(c, c.at, name, field, c.before) {
					again := l.tables[name].version(row.ID, c.episode, math.MaxInt)
					if again.at > c.at && !again.record.IsNull() && l.wasShownAgain(c, name, row) {
						reference.OnDelete = ""
					} else if reference.OnDelete == sim.DeleteTodo && l.wasMissed(c, name, row) {
						reference.OnDelete = sim.DeleteToo
					}
				}
			}
			if reference.OnDelete != "" && l.areOrphansSwept(name, field) {
				reference.OnDelete = sim.Sweep
			}
			l.setReference(name, field, reference)
		}
	}
}

// areOrphansSwept reports whether records that name none went with the next delete, whatever that was of.
func (l *learner) areOrphansSwept(name, field string) (swept bool) {
	for _, c := range spread(l.callsOf(func(c *call) bool { return c.tool.Delete != "" && !c.failed }), maxSamples) {
		for _, row := range l.orphans(c, name, field) {
			switch {
			case c.tool.Delete == name && c.id == row.ID, l.wasShownAgain(c, name, row):
				return false
			case l.wasMissed(c, name, row):
				swept = true
			}
		}
	}
	return swept
}

// wasShownAgain tells a record that stayed from a new one with its id.
func (l *learner) wasShownAgain(c *call, name string, row query.Row) bool {
	later := l.callsOf(func(other *call) bool {
		return other.at > c.at && other.episode == c.episode && other.tool.Collection() == name &&
			holdsText(jv.NewArray(other.shown...), l.Collections[name].IDField(), row.ID)
	})
	return len(later) > 0 && later[0].tool.Create == ""
}

// wasMissed reports whether a later call would have shown a record, had it stayed.
func (l *learner) wasMissed(c *call, name string, row query.Row) bool {
	return len(l.callsOf(func(other *call) bool {
		within := other.tool.List != "" && !other.failed &&
			agrees(row.Record, other.scope()) && agrees(row.Record, other.own())
		return other.at > c.at && other.episode == c.episode &&
			other.tool.Collection() == name && (within || other.failed && other.id == row.ID)
	})) > 0
}

func (w *world) followDelete(c *call, name string) {
	t := w.tables[name]
	if c.id == "" && len(c.shown) == 1 {
		c.id = c.shown[0].Get(t.IDField()).Text()
		w.see(c, name, c.shown[0], shown)
		c.before = c.shown[0]
	}
	if c.id != "" {
		w.remove(c, name, c.id, c.before)
	} else if id := t.key(c).Get(t.IDField()).Text(); id != "" {
		w.remove(c, name, id, t.key(c))
	}
	for other, t := range w.tables {
		for field, reference := range t.References {
			if reference.OnDelete == sim.Sweep {
				for _, row := range w.orphans(c, other, field) {
					w.remove(c, other, row.ID, row.Record)
				}
			}
		}
	}
}

// orphans lists the records before a call that were last seen naming one which wasn't there.
func (w *world) orphans(c *call, collection, field string) []query.Row {
	t := w.tables[collection]
	return keep(t.rows(c.episode, c.at), func(row query.Row) bool {
		value, seen := row.Record.Get(field), max(t.version(row.ID, c.episode, c.at).at, 0)
		_, found := w.named(c, t.References[field], value, row.Record)
		_, foundThen := w.named(w.calls[seen], t.References[field], value, row.Record)
		return !found && !foundThen && value.Text() != "" && t.start[row.ID].Get(field).Text() != value.Text()
	})
}

func (w *world) remove(c *call, name, id string, record jv.Value) {
	life := w.tables[name].in(c.episode)
	life.versions[id] = append(life.versions[id], version{c.at, jv.Value{}, written})
	for other, t := range w.tables {
		for field, reference := range t.References {
			if reference.To != name || reference.OnDelete != sim.DeleteToo &&
				reference.OnDelete != sim.Sweep && !reference.Embed {
				continue
			}
			for _, row := range w.naming(c, c.at+1, other, field, record) {
				if !reference.Embed {
					w.remove(c, other, row.ID, row.Record)
					continue
				}
				left := jv.Value{}
				if held := row.Record.Get(field); held.Kind() == jv.Array {
					left = jv.NewArray(keep(held.Items(), func(item jv.Value) bool {
						return item.Get(w.tables[name].IDField()).Text() != id
					})...)
				}
				versions := t.in(c.episode).versions
				versions[row.ID] = append(versions[row.ID], version{c.at, row.Record.With(field, left), assumed})
			}
		}
	}
}
