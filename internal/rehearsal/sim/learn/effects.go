package learn

import (
	"fmt"
	"maps"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// learnSideEffects accounts for the fields that changed between two reads, with no write to their record.
func (l *learner) learnSideEffects() {
	for _, name := range l.collectionNames() {
		changes := map[string][]interval{}
		intervals := l.intervals(name)
		for _, between := range intervals {
			for _, member := range between.before.Members() {
				_, counted := l.Collections[name].Counts[member.Key]
				now, has := between.after.Lookup(member.Key)
				if has && !counted && !l.same(name, member.Key, member.Value, now) {
					changes[member.Key] = append(changes[member.Key], between)
				}
			}
		}
		for _, field := range slices.Sorted(maps.Keys(changes)) {
			unexplained := keep(changes[field], func(between interval) bool {
				return !slices.ContainsFunc(between.writes, func(c *call) bool {
					return c.tool.Todo != "" || c.tool.Collection() == ""
				})
			})
			if len(unexplained) > 0 && !l.blame(name, field, unexplained) &&
				!l.Collections[name].References[field].Embed {
				l.markRestless(name, field)
			}
		}
	}
}

// markRestless leaves a field out of all records, since it changes with no call that could say how.
func (l *learner) markRestless(collection, field string) {
	l.change(collection, func(c *sim.Collection) { add(&c.Unmodelled, field) })
	l.restless[[2]string{collection, field}] = true
}

// interval is a record at two sights, with the successful writes between them.
type interval struct {
	before, after jv.Value
	writes        []*call
}

func (l *learner) intervals(name string) (found []interval) {
	t := l.tables[name]
	for _, episode := range slices.Sorted(maps.Keys(t.lives)) {
		for _, id := range slices.Concat(t.order, t.lives[episode].added) {
			versions := t.lives[episode].versions[id]
			for i := 1; i < len(versions); i++ {
				was, is := versions[i-1], versions[i]
				if is.by == shown && (was.by == shown || was.by == written) &&
					!was.record.IsNull() && !jv.Equal(was.record, is.record) {
					writes := keep(l.calls[was.at+1:max(is.at, was.at+1)], func(c *call) bool {
						return c.tool != nil && !c.failed && !isRead(c.tool)
					})
					found = append(found, interval{was.record, is.record, writes})
				}
			}
		}
	}
	return found
}

// blame finds the tools whose records name the changed one. Each gets the effect if one rule gives it, or else is
// given up.
func (l *learner) blame(name, field string, changes []interval) bool {
	id, effects, order := l.Collections[name].IDField(), map[link][]sample{}, []link(nil)
	for _, between := range changes {
		var suspects []sample
		var by link
		for _, c := range between.writes {
			record := over(c.before, c.after)
			for _, linked := range l.linked(c, record).Members() {
				if l.Collections[c.tool.Collection()].References[linked.Key].To == name &&
					jv.Equal(linked.Value.Get(id), between.after.Get(id)) {
					known := object("record", record).With("linked", object(linked.Key, between.before))
					by = link{c.tool, linked.Key}
					suspects = append(suspects, sample{c, between.after.Get(field), known})
					if !slices.Contains(order, by) {
						order = append(order, by)
					}
				}
			}
		}
		if len(suspects) == 0 {
			return false
		} else if len(suspects) == 1 { // with several, what each did is hidden
			effects[by] = append(effects[by], suspects[0])
		}
	}
	for _, by := range order {
		if samples := effects[by]; len(samples) > 0 && by.tool.Delete == "" {
			names := append([]string{"linked." + by.field + "." + field},
				each(naming.Keys(samples[0].known.Get("record")), func(key string) string {
					return "record." + key
				})...)
			if value, ok := derive(field, samples, names); ok && value.Kind() != jv.Number {
				put(&by.tool.Updates, by.field, data(by.tool.Updates[by.field].With(field, value)))
				continue
			}
		}
		if slices.Contains(l.Collections[by.tool.Collection()].Hidden, by.field) && naming.Is(field, "size empty") {
			return false
		} else if len(effects[by]) > 0 || len(effects) == 0 {
			l.giveUp(by.tool, fmt.Sprintf("it also changes the %s of %s, by a rule that wasn't found", field, name))
		}
	}
	return true
}

// link is a reference of the records that a tool writes.
type link struct {
	tool  *sim.Tool
	field string
}
