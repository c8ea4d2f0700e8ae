package learn

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// refusal is why a call failed, in the terms of a tool's `errors`.
type refusal struct {
	key   string
	value jv.Value
}

// learnRefusals finds a cause for each of a tool's failures, makes the tool check for it, and words it as
// production did.
func (l *learner) learnRefusals(tool *sim.Tool) {
	passed := l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed })
	byKey := map[string][]sample{}
	for _, c := range l.callsOf(func(c *call) bool { return c.tool == tool && (c.failed || isIdle(c)) }) {
		for _, find := range []func(*call, []*call) (refusal, bool){
			l.findMissing, l.findOmitted, l.findTaken, l.findWrongState, l.findBadValue,
		} {
			if found, ok := find(c, passed); ok {
				known := object("args", c.given).With("value", found.value)
				byKey[found.key] = append(byKey[found.key], sample{c, c.answer, known})
				break
			}
		}
	}
	for key, samples := range byKey {
		names := append([]string{"value"}, each(tool.HTTP.Parameters(), func(name string) string {
			return "args." + name
		})...)
		body := deriveError(samples, names)
		if body.IsNull() {
			body = jv.NewString("")
		}
		put(&tool.Errors, key, sim.ErrorShape{Status: sim.Status(samples[0].status), Body: data(body)})
		if samples[0].http == nil {
			tool.Errors[key] = sim.ErrorShape{Body: data(body)}
		}
	}
}

// isIdle reports whether a call deleted a record that wasn't there, and was told nothing.
func isIdle(c *call) bool {
	return c.tool.Delete != "" && c.id == "" && c.status == http.StatusNoContent
}

// deriveError keeps the first sample's words where no template gives them all.
func deriveError(samples []sample, names []string) jv.Value {
	first := samples[0].value
	if first.Kind() == jv.String {
		text, ok := deriveText(keep(samples, func(s sample) bool { return s.value.Kind() == jv.String }), names)
		if ok {
			return jv.NewString(text)
		}
	}
	derived := first.Clone()
	for i := range derived.Items() {
		derived.Items()[i] = deriveError(each(samples, func(s sample) sample { return s.at(s.value.Index(i)) }), names)
	}
	for i, member := range derived.Members() {
		derived.Members()[i].Value = deriveError(each(samples, func(s sample) sample {
			return s.at(s.value.Get(member.Key))
		}), names)
	}
	return derived
}

// findOmitted finds an argument that every successful call had, and that this one lacks or leaves empty.
func (l *learner) findOmitted(c *call, passed []*call) (refusal, bool) {
	needed := keep(keysOf(each(passed, (*call).own)), func(argument string) bool {
		return all(passed, func(other *call) bool {
			return !other.given.Get(argument).IsNull() && !isBlank(other.given.Get(argument))
		}) &&
			(!c.given.Has(argument) || isBlank(c.given.Get(argument)))
	})
	if named := keep(needed, func(argument string) bool {
		return strings.Contains(naming.Bare(c.answer.String()), naming.Bare(argument))
	}); len(named) > 0 {
		needed = named
	} else if len(needed) != 1 {
		return refusal{}, false
	}
	if c.given.Has(needed[0]) {
		constrain(c.tool, needed[0], "minLength", jv.NewInt(1))
	} else {
		changeInput(c.tool, func(node jv.Value) jv.Value { return withRequired(node, needed[0]) })
	}
	return refusal{key: sim.KindInvalid + " " + c.path(needed[0])}, true
}

// path is an argument's place in the call as it was sent.
func (c *call) path(argument string) string {
	return strings.TrimPrefix(c.tool.Fields+"."+argument, ".")
}

// findTaken finds an argument whose value another record had, as none had in a successful call.
func (l *learner) findTaken(c *call, passed []*call) (refusal, bool) {
	name := c.tool.Collection()
	taken := func(c *call, field string) bool {
		row, found := l.tables[name].find(c, c.scope().With(field, c.given.Get(field)))
		return found && (c.tool.Create != "" || row.ID != c.id) && c.given.Get(field).Text() != ""
	}
	for _, field := range naming.Keys(c.own()) {
		isKey := field == l.Collections[name].IDField() ||
			naming.Is(field, "name email username login slug key code sku") ||
			strings.Contains(naming.Bare(c.answer.String()), naming.Bare(field))
		if c.tool.Writes() && isKey && taken(c, field) && !slices.ContainsFunc(passed, func(other *call) bool {
			return taken(other, field)
		}) {
			l.makeUnique(c.tool, field)
			return refusal{sim.KindConflict + " " + field, c.given.Get(field)}, true
		}
	}
	return refusal{}, false
}

func (l *learner) makeUnique(tool *sim.Tool, field string) {
	l.change(tool.Collection(), func(c *sim.Collection) {
		if field != c.IDField() && !slices.ContainsFunc(c.Unique, func(group []string) bool {
			return group[0] == field
		}) {
			c.Unique = append(slices.Clip(c.Unique),
				append([]string{field}, slices.Sorted(maps.Values(tool.Within))...))
		}
	})
}

// findWrongState finds a field of the record whose value no successful call met.
func (l *learner) findWrongState(c *call, passed []*call) (refusal, bool) {
	passed = keep(passed, func(other *call) bool { return !other.before.IsNull() })
	if c.before.IsNull() || len(passed) == 0 || !c.tool.Writes() {
		return refusal{}, false
	}
	for _, member := range c.before.Members() {
		met := distinct(each(passed, func(other *call) jv.Value { return other.before.Get(member.Key) }), maxChoices)
		told := strings.Contains(naming.Bare(c.answer.String()), naming.Bare(member.Value.Text())) &&
			member.Value.Kind() == jv.String
		isState := c.tool.Requires.Has(member.Key) ||
			naming.Is(member.Key, "state status") && (told || c.own().Len() == 0 || c.status == http.StatusConflict)
		if isState && !holds(met, member.Value) {
			c.tool.Requires.Value = c.tool.Requires.With(member.Key, jv.NewArray(met...))
			put(&c.tool.Errors, sim.KindWrongState,
				sim.ErrorShape{Todo: "the recording doesn't show what production does then"})
			return refusal{sim.KindWrongState + " " + member.Key + "=" + member.Value.Text(), member.Value}, true
		}
	}
	return refusal{}, false
}

// findBadValue finds the one argument whose value differs in kind from all that were taken.
func (l *learner) findBadValue(c *call, passed []*call) (refusal, bool) {
	var found []jv.Member // each argument's keyword
	for _, member := range c.own().Members() {
		taken := each(keep(passed, func(other *call) bool {
			return other.given.Has(member.Key)
		}), func(other *call) jv.Value { return other.given.Get(member.Key) })
		if c.tool.Writes() && len(taken) > 0 {
			taken = append(taken, keep(each(l.records(c.tool.Collection()), func(r jv.Value) jv.Value {
				return r.Get(member.Key)
			}), func(v jv.Value) bool { return v.Kind() == taken[0].Kind() })...)
		}
		if rule := separate(member, taken,
			strings.Contains(naming.Bare(c.answer.String()), naming.Bare(member.Key))); !rule.IsNull() {
			found = append(found, jv.Field(member.Key, rule))
		}
	}
	if len(found) != 1 {
		return refusal{}, false
	}
	argument, rule := found[0].Key, found[0].Value.Members()[0]
	constrain(c.tool, argument, rule.Key, rule.Value)
	return refusal{sim.KindInvalid + " " + c.path(argument), c.given.Get(argument)}, true
}

// separate returns a schema's keyword that the taken values fit and the refused one doesn't, or null.
func separate(refused jv.Member, taken []jv.Value, named bool) jv.Value {
	if len(taken) == 0 || holds(taken, refused.Value) {
		return jv.Value{}
	}
	rules := []jv.Value{object("type", schema.Infer(taken...).Get("type")), object("minLength", jv.NewInt(1)),
		object("minimum", jv.NewInt(0)), object("exclusiveMinimum", jv.NewInt(0))}
	for _, pattern := range []string{
		`^#?([0-9a-fA-F]{3}){1,2}$`, `^[^@\s]+@[^@\s]+$`, `^\d{4}-\d\d-\d\d`, `^https?://`, `^-?\d+$`,
	} {
		rules = append(rules, object("pattern", jv.NewString(pattern)))
	}
	if choices := distinct(taken, maxChoices+1); len(choices) <= maxChoices && refused.Value.Kind() == jv.String &&
		(naming.Is(refused.Key, "state status") ||
			named && len(taken) >= 3*len(choices) && !naming.Is(refused.Key, "name title")) {
		rules = append(rules, object("enum", jv.NewArray(choices...)))
	}
	for _, rule := range rules {
		s := new(schema.Library).Schema(rule)
		if s.Validate(refused.Value) != nil && all(taken, func(v jv.Value) bool { return s.Validate(v) == nil }) {
			return rule
		}
	}
	return jv.Value{}
}

// shareRefusals words a missing record for the tools that never met one.
// That is loud where production is known to vary.
func (l *learner) shareRefusals() {
	var shapes []sim.ErrorShape
	for _, tool := range l.tools() {
		for _, key := range slices.Sorted(maps.Keys(tool.Errors)) {
			if strings.HasPrefix(key, sim.KindNotFound) && l.undescribed[tool.Name] {
				shapes = append(shapes, tool.Errors[key])
			}
		}
	}
	usual := keep(shapes, func(shape sim.ErrorShape) bool {
		return shape.Status == http.StatusNotFound || len(shapes) == 1
	})
	if _, has := l.Errors[sim.KindNotFound]; !has && len(usual) > 0 {
		put(&l.Errors, sim.KindNotFound, slices.MinFunc(usual, func(a, b sim.ErrorShape) int {
			return len(template.Mentioned(a.Body.Value)) - len(template.Mentioned(b.Body.Value))
		}))
	}
	varies := slices.ContainsFunc(shapes, func(shape sim.ErrorShape) bool { return shape.Status != shapes[0].Status })
	const unknown = "the recording doesn't show what production says then"
	tools := keep(l.tools(), func(tool *sim.Tool) bool {
		return l.undescribed[tool.Name] && tool.Collection() != ""
	})
	for _, tool := range tools {
		if shape, has := tool.Errors[sim.KindNotFound]; has &&
			fmt.Sprint(shape) == fmt.Sprint(l.Errors[sim.KindNotFound]) {
			delete(tool.Errors, sim.KindNotFound)
		} else if !has && (varies && tool.Get == "" || len(shapes) == 0 && tool.HTTP.Method == "") {
			put(&tool.Errors, sim.KindNotFound, sim.ErrorShape{Todo: unknown})
		}
	}
	if l.base == nil {
		put(&l.Errors, sim.KindInvalid, sim.ErrorShape{Todo: unknown})
		put(&l.Errors, sim.KindConflict, sim.ErrorShape{Todo: unknown})
	}
}
