package learn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// learnCreate finds where each field of a new record comes from. The collection's first such tool gives its defaults.
func (l *learner) learnCreate(tool *sim.Tool, first bool) {
	w := l.newWriter(tool)
	if len(w.samples) == 0 {
		l.giveUp(tool, "no recorded answer shows the record that it makes")
		return
	}
	sources, copied := w.copyFields()
	c := l.Collections[w.collection]
	defaults := pick(c.Defaults.Value, c.Hidden)
	for _, field := range w.fields() {
		argument, isCopy := sources[field]
		late := l.isShownLate(w.collection, field)
		rest := keep(w.samples, func(s sample) bool {
			return (!isCopy || !s.given.Has(argument)) && (!late || s.value.Has(field))
		})
		rest = each(rest, func(s sample) sample { return s.at(s.value.Get(field)) })
		switch value, has := c.Defaults.Lookup(field); {
		case field == c.IDField(), l.restless[[2]string{w.collection, field}] && !isCopy, w.learnSerial(field, rest):
		case len(rest) == 0 && has:
			defaults.Set(field, value)
		case all(rest, func(s sample) bool { return !s.known.Get("record").Has(field) }):
		default:
			if value, ok := w.firstValue(field, rest, w.names(field, copied)); ok {
				defaults.Set(field, value)
			}
		}
	}
	if first {
		l.change(w.collection, func(c *sim.Collection) {
			if c.Defaults.Value, c.NeedsSeed = defaults, false; defaults.Len() == 0 {
				c.Defaults = sim.Data{}
			}
		})
	}
	for _, member := range defaults.Members() {
		if jv.Equal(l.Collections[w.collection].Defaults.Get(member.Key), member.Value) {
			continue
		} else if strings.Contains(member.Value.String(), "{record.") ||
			strings.Contains(member.Value.String(), "{linked.") {
			tool.Set.Value = tool.Set.With(member.Key, member.Value)
		} else {
			tool.Defaults.Value = tool.Defaults.With(member.Key, member.Value)
		}
	}
	w.settleArguments()
	w.typeParents()
}

// isShownLate reports whether every record has a field, and the answer to a create leaves it out. Until a read shows
// it, its value is unknown.
func (l *learner) isShownLate(collection, field string) bool {
	var made, read []jv.Value
	for _, c := range l.calls {
		if c.tool != nil && c.tool.Create == collection {
			made = append(made, c.shown...)
		} else if c.tool != nil && c.tool.Get == collection {
			read = append(read, c.shown...)
		}
	}
	has := func(record jv.Value) bool { return record.Has(field) }
	return len(made) > 0 && len(read) > 0 && !slices.ContainsFunc(made, has) && all(read, has)
}

func (w *writer) firstValue(field string, samples []sample, names []string) (_ jv.Value, ok bool) {
	value, ok := derive(field, samples, names)
	// One sight of a number doesn't show whether it was worked out from the arguments.
	alone := len(distinct(each(samples, func(s sample) jv.Value {
		return s.own()
	}), 2)) == 1 && samples[0].own().Len() > 0
	others := keep(w.records(w.collection), func(record jv.Value) bool { return record.Has(field) })
	ids := distinct(each(others, func(record jv.Value) jv.Value {
		return record.Get(w.Collections[w.collection].IDField())
	}), 2)
	alone = alone && (len(ids) < 2 || !all(others, func(record jv.Value) bool {
		return jv.Equal(record.Get(field), value)
	}))
	if number, isNumber := value.Float(); ok && (!alone || !isNumber || number == 0 || number == 1) {
		return value, true
	}
	if rest, ok := w.conditional(field, samples, names); ok && len(rest) > 0 {
		return derive(field, rest, names)
	} else if ok {
		return jv.Value{}, true
	}
	if looksRandom(samples) {
		w.random[[2]string{w.collection, field}] = true
		return jv.NewString(naming.Snake(field) + "_{record." + w.Collections[w.collection].IDField() + "}"), true
	}
	derivable := func(rest []sample) bool { _, ok := derive(field, rest, names); return ok }
	if rest := w.lose(field, derivable, samples); rest != nil {
		return derive(field, rest, names)
	}
	return jv.Value{}, false
}

// learnSerial reports whether a field counts the records that are made under the same parents.
func (w *writer) learnSerial(field string, samples []sample) bool {
	isKey := slices.ContainsFunc(w.toolsOf(w.collection), func(tool *sim.Tool) bool { return tool.By == field })
	among := slices.Sorted(maps.Values(w.tool.Within))
	for _, shared := range [][]string{among, {}} {
		last, steps := map[string]int64{}, 0
		counts := all(samples, func(s sample) bool {
			n, ok := s.value.Int()
			key := fmt.Sprint(s.episode, pick(s.known.Get("record"), shared))
			before, seen := last[key]
			if last[key] = n; seen {
				steps++
			}
			return ok && (!seen || n == before+1 || isKey && n > before)
		})
		if counts && len(samples) == len(w.samples) && (isKey || steps > 1) {
			w.change(w.collection, func(c *sim.Collection) { put(&c.Serials, field, append([]string{}, shared...)) })
			return true
		}
	}
	return false
}

// typeParents has a path's number stay one, where the record holds it so.
func (w *writer) typeParents() {
	for argument, field := range w.tool.Within {
		if w.undescribed[w.tool.Name] && w.samples[0].value.Get(field).Kind() == jv.Number {
			w.tool.Input.Value = withKeyword(w.tool.Input.Value, argument, "type", texts([]string{"integer", "string"}))
		}
	}
}
