package learn

import (
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/sim/schema"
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
