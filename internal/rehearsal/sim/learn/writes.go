package learn

import (
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

// writer learns what one create or update does, field by field.
type writer struct {
	*learner
	tool       *sim.Tool
	collection string
	// samples have the stored record after each call as their value.
	samples   []sample
	arguments []string
	// explained holds the arguments whose effect has been found.
	explained map[string]bool
}

func (l *learner) newWriter(tool *sim.Tool) *writer {
	w := &writer{learner: l, tool: tool, collection: tool.Collection(), explained: map[string]bool{}}
	calls := spread(l.callsOf(func(c *call) bool {
		return c.tool == tool && !c.failed && !c.after.IsNull()
	}), maxSamples)
	for _, c := range calls {
		after, known := l.stored(w.collection, c.after), object("args", c.given)
		known.Set("record", after)
		if tool.Update != "" && (c.before.IsNull() || !l.sure(c)) {
			known.Set("old", jv.Value{})
		} else if tool.Update != "" {
			known.Set("old", l.stored(w.collection, c.before))
		}
		for _, member := range c.scope().Members() {
			parent, found := l.named(c, l.Collections[w.collection].References[member.Key], member.Value, c.scope())
			if found {
				known.Set("parent", parent.Record)
			}
		}
		known.Set("linked", l.linked(c, c.after))
		w.samples = append(w.samples, sample{c, after, known})
	}
	w.arguments = keysOf(each(w.samples, func(s sample) jv.Value { return s.own() }))
	return w
}

// linked holds the records that a written record's references named before the call, by field.
func (l *learner) linked(c *call, record jv.Value) (linked jv.Value) {
	references := l.Collections[c.tool.Collection()].References
	for _, field := range slices.Sorted(maps.Keys(references)) {
		if row, found := l.named(c, references[field], record.Get(field), record); found {
			linked.Set(field, row.Record)
		}
	}
	return linked
}

// linkedNames lists the plain fields of those records.
func linkedNames(samples []sample) (names []string) {
	for _, link := range samples[0].known.Get("linked").Members() {
		members := keep(link.Value.Members(), func(m jv.Member) bool {
			return m.Value.Text() != "" && link.Key[0] != '_'
		})
		for _, member := range members {
			names = append(names, "linked."+link.Key+"."+member.Key)
		}
	}
	return names
}

// fields lists those that the tool may have to account for.
func (w *writer) fields() []string {
	c := w.Collections[w.collection]
	return keep(keysOf(each(w.samples, func(s sample) jv.Value { return s.value })), func(field string) bool {
		_, counted := c.Counts[field]
		return !counted && !slices.Contains(c.Hidden, field) &&
			!slices.Contains(slices.Collect(maps.Values(w.tool.Within)), field)
	})
}

// names lists what a derived field may be made of: keys first, then fields that arguments gave.
func (w *writer) names(field string, copied []string) (names []string) {
	c := w.Collections[w.collection]
	for _, tool := range w.toolsOf(w.collection) {
		if tool.By != "" {
			add(&names, tool.By)
		}
	}
	for _, other := range slices.Concat([]string{c.IDField()},
		c.Hidden, slices.Sorted(maps.Values(w.tool.Within)), copied) {
		add(&names, other)
	}
	names = each(keep(names, func(name string) bool { return name != field }), func(name string) string {
		return "record." + name
	})
	if list := naming.Plural(field); list != field && slices.Contains(copied, list) {
		names = append(names, "record."+list+".0")
	}
	if names = append(names, linkedNames(w.samples)...); w.tool.Update == "" {
		return append(names, "parent.id", "parent.name")
	}
	numbers := keep(w.samples[0].value.Members(), func(m jv.Member) bool {
		return m.Value.Kind() == jv.Number && m.Key != field
	})
	names = append(names, each(numbers, func(m jv.Member) string { return "record." + m.Key })...)
	return slices.Concat([]string{"old." + field}, names, each(w.arguments, func(name string) string {
		return "args." + name
	}))
}

// source finds the argument that a field takes its value from whenever it is sent, and the step between them.
func (w *writer) source(field string) (argument, step string, ok bool) {
	named := naming.Among(w.arguments, field, "new"+field, field+"id",
		naming.Singular(field)+"ids", strings.TrimPrefix(naming.Bare(field), "is"))
	for _, argument := range append([]string{named}, w.arguments...) {
		sent := keep(w.samples, func(s sample) bool { return s.given.Has(argument) && !isBlank(s.given.Get(argument)) })
		values := distinct(each(sent, func(s sample) jv.Value { return s.given.Get(argument) }), 3)
		if argument == "" || argument != named &&
			(w.explained[argument] || len(values) < 2 || values[0].Kind() == jv.Bool) {
			continue
		}
		if len(sent) == 0 {
			sent = keep(w.samples, func(s sample) bool { return s.given.Has(argument) })
		}
		steps := []string{
			"", "|text", "|number", "|json", "|list", "|trim #", "|lower", "|upper", "|trim #|lower", "|slug",
		}
		if _, layout, ok := timestamp.Parse(sent[0].value.Get(field).Text()); ok {
			steps = append(steps, "|as "+layout)
		}
		for _, step := range steps {
			if all(sent, func(s sample) bool { return w.took(s, field, s.fill("{args."+argument+step+"}")) }) {
				return argument, step, true
			}
		}
	}
	return "", "", false
}

func isBlank(value jv.Value) bool { return value.Kind() == jv.String && value.Text() == "" }

// took reports whether a field holds what was sent.
func (w *writer) took(s sample, field string, sent jv.Value) bool {
	held, reference := s.value.Get(field), w.Collections[w.collection].References[field]
	if !reference.Embed || reference.To == "" {
		return includes(held, sent)
	}
	var ids []jv.Value
	for _, value := range sent.AsList() {
		if row, found := w.named(s.call, reference, value, s.value); found {
			ids = append(ids, row.Record.Get(w.Collections[reference.To].IDField()))
		}
	}
	return all(ids, func(id jv.Value) bool {
		return holds(held.AsList(), id)
	}) && all(held.AsList(), func(id jv.Value) bool { return holds(ids, id) })
}

// includes is equality, but that an object may have further members.
func includes(held, sent jv.Value) bool {
	if sent.Kind() != jv.Object || held.Kind() != jv.Object {
		return jv.Equal(held, sent) || sent.Text() == recording.Redacted && held.Kind() == jv.String
	}
	return all(sent.Members(), func(m jv.Member) bool { return includes(held.Get(m.Key), m.Value) })
}

// copyFields has the tool store the arguments that fields take. It returns those fields' arguments.
func (w *writer) copyFields() (sources map[string]string, copied []string) {
	sources = map[string]string{}
	// A field that is named like an argument has the first claim to it.
	named := keep(w.fields(), func(field string) bool { return naming.Among(w.arguments, field) != "" })
	fields := append(named, keep(w.fields(), func(field string) bool { return !slices.Contains(named, field) })...)
	for _, field := range fields {
		argument, step, ok := w.source(field)
		if !ok {
			continue
		}
		sources[field], copied, w.explained[argument] = argument, append(copied, field), true
		if w.tool.Set.Value = without(w.tool.Set.Value, field); argument != field || step != "" {
			w.tool.Set.Value = w.tool.Set.With(field, jv.NewString("{args."+argument+step+"}"))
		}
		if !all(w.samples, func(s sample) bool {
			return !isBlank(s.given.Get(argument)) || w.took(s, field, s.given.Get(argument))
		}) {
			w.tool.Covers.Value = withKeyword(w.tool.Covers.Value, argument, "minLength", jv.NewInt(1))
		}
	}
	return sources, copied
}

// hide stores an argument that is no field where answers don't show it, and grading does.
func (w *writer) hide(argument string) {
	if !slices.Contains(keysOf(w.records(w.collection)), argument) {
		w.change(w.collection, func(c *sim.Collection) { add(&c.Hidden, argument) })
	}
}

// lose handles a field that no rule gives. If it only goes wrong when some argument is sent, that is made loud,
// and otherwise the tool is. Only a field that is the service's own bookkeeping is left out.
func (w *writer) lose(field string, plain func([]sample) bool, samples []sample) (rest []sample) {
	for _, argument := range w.arguments {
		rest = keep(samples, func(s sample) bool { return !s.given.Has(argument) })
		if len(rest) > 0 && len(rest) < len(samples) && !w.explained[argument] && plain(rest) {
			add(&w.tool.Unmodelled, argument)
			return rest
		}
	}
	if w.restless[[2]string{w.collection, field}] ||
		naming.Is(field, "size etag hash sha checksum fingerprint nodeid") {
		w.markRestless(w.collection, field)
	} else {
		w.giveUp(w.tool, "no rule was found for the "+field+" that it leaves")
	}
	return nil
}

// settleArguments declares what was sent, and decides about the arguments that no field takes.
func (w *writer) settleArguments() {
	fields := w.fields()
	for _, argument := range w.arguments {
		if w.tool.Body == "" {
			constrain(w.tool, argument, "", jv.Value{})
		}
		switch field := naming.Among(fields, argument); {
		case w.explained[argument]:
			w.tool.Unmodelled = keep(w.tool.Unmodelled, func(name string) bool { return name != argument })
		case slices.Contains(w.tool.Unmodelled, argument) && w.undescribed[w.tool.Name]:
		case field != "" && w.tool.Update != "" && all(w.samples, func(s sample) bool {
			return !s.changed(field) || isTime(s.value.Get(field))
		}):
			add(&w.tool.Ignore, argument)
		case field != "":
			add(&w.tool.Unmodelled, argument)
		case w.undescribed[w.tool.Name]:
			w.hide(argument)
		}
	}
}

// changed is false where the record's earlier state is unknown.
func (s sample) changed(field string) bool {
	return !s.known.Get("old").IsNull() && !jv.Equal(s.known.Get("old").Get(field), s.value.Get(field))
}
