package learn

import (
	"slices"
	"unicode/utf8"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// widen lets a tool from before take the arguments that these calls show to work.
func (l *learner) widen(tool *sim.Tool) {
	covers := tool.Covers.Value
	for _, c := range l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed }) {
		if required := covers.Get("required"); required.Len() > 0 {
			covers = covers.With("required", jv.NewArray(keep(required.Items(), func(name jv.Value) bool {
				return c.given.Has(name.Text())
			})...))
		}
		for _, member := range c.given.Members() {
			property := covers.Get("properties").Get(member.Key)
			for _, keyword := range property.Members() {
				if new(schema.Library).Schema(jv.NewObject(keyword)).Validate(member.Value) == nil {
					continue
				} else if property = without(property, keyword.Key); keyword.Key == "enum" {
					property = property.With("enum",
						jv.NewArray(append(slices.Clip(keyword.Value.Items()), member.Value)...))
				}
				covers = covers.With("properties", covers.Get("properties").With(member.Key, property))
			}
		}
	}
	tool.Covers.Value = covers
}

// cover limits a write that no document describes to arguments like those that were seen to work.
func (l *learner) cover(tool *sim.Tool) {
	passed := l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed })
	input, records := tool.Input.Value, l.records(tool.Collection())
	if tool.Fields != "" {
		input = input.Get("properties").Get(tool.Fields)
	}
	for _, argument := range keysOf(each(passed, (*call).own)) {
		values := each(keep(passed, func(c *call) bool { return c.given.Has(argument) }), func(c *call) jv.Value {
			return c.given.Get(argument)
		})
		checked := input.Get("properties").Get(argument)
		if len(values) == len(passed) && tool.Create != "" &&
			!holds(input.Get("required").Items(), jv.NewString(argument)) {
			tool.Covers.Value = withRequired(tool.Covers.Value, argument)
		}
		kinds := schema.Infer(values...).Get("type")
		if !kinds.IsNull() && !checked.Has("type") {
			tool.Covers.Value = withKeyword(tool.Covers.Value, argument, "type", kinds)
		}
		if kinds.Text() == "string" && !slices.ContainsFunc(values, isBlank) && !checked.Has("minLength") {
			tool.Covers.Value = withKeyword(tool.Covers.Value, argument, "minLength", jv.NewInt(1))
		}
		if naming.Is(argument, "state status") && !checked.Has("enum") &&
			!tool.Covers.Get("properties").Get(argument).Has("enum") {
			states := keep(append(values, each(records, func(r jv.Value) jv.Value {
				return r.Get(argument)
			})...), func(v jv.Value) bool { return !v.IsNull() })
			tool.Covers.Value = withKeyword(tool.Covers.Value,
				argument, "enum", jv.NewArray(distinct(states, maxFields)...))
		}
		if slices.ContainsFunc(l.toolsOf(tool.Collection()), func(other *sim.Tool) bool {
			return other.By == argument
		}) && tool.Create != "" {
			l.makeUnique(tool, argument)
		}
	}
}

// narrow makes loud the calls that production refused and the tool doesn't, where a value is unlike all that worked.
// It reports whether it changed anything.
func (l *learner) narrow(tool *sim.Tool, wrongs []played) (changed bool) {
	passed := l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed })
	for _, p := range keep(wrongs, func(p played) bool { return p.failed }) {
		for _, member := range p.own().Members() {
			taken := keep(each(passed, func(c *call) jv.Value { return c.given.Get(member.Key) }),
				func(v jv.Value) bool { return v.Kind() == member.Value.Kind() })
			if len(taken) == 0 || naming.Has(member.Key, "id ids") {
				continue
			}
			if keyword, limit := limitAgainst(member.Value, taken); keyword != "" {
				tool.Covers.Value, changed = withKeyword(tool.Covers.Value, member.Key, keyword, limit), true
			}
		}
	}
	return changed
}

// limitAgainst returns the schema's keyword that just takes some values, if it plainly sets another apart.
func limitAgainst(refused jv.Value, taken []jv.Value) (keyword string, limit jv.Value) {
	size := func(v jv.Value) int { return v.Len() + utf8.RuneCountInString(v.Text()) }
	longest, choices := slices.Max(each(taken, size)), distinct(taken, maxChoices+1)
	switch kind := refused.Kind(); {
	case kind == jv.Number && jv.Compare(refused, slices.MaxFunc(taken, jv.Compare)) > 0:
		return "maximum", slices.MaxFunc(taken, jv.Compare)
	case kind == jv.Number && jv.Compare(refused, slices.MinFunc(taken, jv.Compare)) < 0:
		return "minimum", slices.MinFunc(taken, jv.Compare)
	case kind == jv.Array && size(refused) > 2*longest:
		return "maxItems", jv.NewInt(int64(longest))
	case kind == jv.String && size(refused) > 2*longest:
		return "maxLength", jv.NewInt(int64(longest))
	case (kind == jv.String || kind == jv.Bool) && !holds(taken, refused) && len(choices) <= maxChoices &&
		len(taken) >= 3*len(choices):
		return "enum", jv.NewArray(choices...)
	}
	return "", jv.Value{}
}
