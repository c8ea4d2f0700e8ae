package learn

import (
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// dangling lists the references for which a call names a record that wasn't there.
func (l *learner) dangling(c *call) (fields []string, values []jv.Value) {
	references, sent := l.Collections[c.tool.Collection()].References, c.scope()
	if c.tool.Writes() {
		sent = over(c.own(), sent)
		for _, member := range slices.Concat(c.tool.Set.Members(), c.tool.Add.Members(), c.tool.Remove.Members()) {
			if name, _ := template.Sole(member.Value.Text()); strings.HasPrefix(name, "args.") {
				sent.Set(member.Key, c.given.Get(strings.TrimPrefix(name, "args.")))
			}
		}
	}
	for _, member := range keep(sent.Members(), func(m jv.Member) bool { return references[m.Key].To != "" }) {
		for _, value := range keep(member.Value.AsList(), func(v jv.Value) bool { return v.Text() != "" }) {
			if _, found := l.named(c, references[member.Key], value, over(c.before, sent)); !found {
				fields, values = append(fields, member.Key), append(values, value)
			}
		}
	}
	return fields, values
}

// learnLeniency notes the references that took a value which named no record.
func (l *learner) learnLeniency(tool *sim.Tool, passed []*call) {
	for _, c := range passed {
		fields, _ := l.dangling(c)
		for _, field := range fields {
			reference := l.Collections[tool.Collection()].References[field]
			reference.Missing = sim.AllowMissing
			if reference.Embed {
				reference.Missing = sim.DropMissing
			}
			l.setReference(tool.Collection(), field, reference)
		}
	}
}

func (l *learner) findMissing(c *call, _ []*call) (refusal, bool) {
	fields, values := l.dangling(c)
	for argument, field := range c.tool.Within {
		if i := slices.Index(fields, field); i >= 0 && l.refuseMissing(c, field) {
			return refusal{sim.KindNotFound + " " + argument, values[i]}, true
		}
	}
	if c.tool.List == "" && c.tool.Create == "" && c.id == "" {
		return refusal{sim.KindNotFound, c.given.Get(c.tool.ID)}, c.status != http.StatusBadRequest &&
			c.status != http.StatusUnprocessableEntity || c.own().Len() == 0
	}
	for i, field := range fields {
		if l.refuseMissing(c, field) {
			return refusal{sim.KindInvalid + " " + field, values[i]}, true
		}
	}
	return refusal{}, false
}

// refuseMissing has a reference refuse a value that names no record, unless some call got away with one.
func (l *learner) refuseMissing(c *call, field string) bool {
	collection := c.tool.Collection()
	if len(l.callsOf(func(other *call) bool {
		if other.tool.Collection() != collection || other.failed {
			return false
		}
		fields, _ := l.dangling(other)
		return slices.Contains(fields, field)
	})) > 0 {
		return false
	}
	reference := l.Collections[collection].References[field]
	reference.Missing = ""
	l.setReference(collection, field, reference)
	return true
}
