package names

import (
	"reflect"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/scenario/match"
)

// shape is what is known of an object's fields. Nil is for one of which nothing is.
type shape struct {
	names []string
	// open is set if it may well have other fields than names.
	open bool
	// takes, if set, reports whether it has a further field.
	takes func(name string) bool
	// schema, or else sample, says what lies in a field.
	schema schema.Schema
	sample jv.Value
}

// member is what an error calls a shape's parts.
type member string

const argument, field member = "argument", "field"

func shapeOf(of schema.Schema) *shape {
	more := of.Keyword("additionalProperties")
	hasChoices := slices.ContainsFunc([]string{"oneOf", "anyOf", "patternProperties", "if"}, func(key string) bool {
		return !of.Keyword(key).IsNull()
	})
	isClosed := more.Kind() == jv.Bool && !more.Bool()
	s := &shape{names: of.Properties(), schema: of}
	s.open = hasChoices || !isClosed && (len(s.names) == 0 || !more.IsNull())
	return s
}

// lacks goes by a near miss where there may be other fields, as only that is sure to be a slip.
func (s *shape) lacks(what member, name string) bool {
	switch {
	case slices.Contains(s.names, name), s.takes != nil && s.takes(name):
		return false
	case s.open && what == argument:
		return near(name, s.names) != ""
	}
	return !s.open || misspelling(name, s.names) != ""
}

// pattern checks the fields that a scenario gives for a call or a record.
func (k *check) pattern(subject string, what member, s *shape, want jv.Value) {
	k.variables(want.String())
	for _, m := range want.Members() {
		k.unfilled(subject+": "+m.Key, m.Value)
		switch {
		case s == nil, k.isVariable(m.Key):
		case s.lacks(what, m.Key):
			k.fail("%s has no %s %q; %s", subject, what, m.Key, suggest(m.Key, s.names))
		default:
			k.value(subject+": "+m.Key, s.schema.Property(m.Key), s.sample.Get(m.Key), m.Value)
		}
	}
}

// value finds one that could never match, by its field's schema or else by what a record holds there.
func (k *check) value(subject string, of schema.Schema, sample, want jv.Value) {
	kind := of.Type()
	if of.Node.IsNull() && sample.Text() != "" {
		kind = sample.Kind().String()
	}
	isNumeric := kind == "number" || kind == "integer"
	isScalar := isNumeric || kind == "string" || kind == "boolean"
	_, isNumber := jv.NewNumber(want.Text())
	switch choices := of.Keyword("enum"); {
	case want.IsNull(), k.isVariable(want.Text()), hasSeveralTypes(of):
	case match.IsComparison(want):
		for _, operand := range append(slices.Clone(want.Get(match.In).Items()), want.Get(match.Ne)) {
			k.value(subject, of, sample, operand)
		}
	case want.Kind() == jv.Array && (isScalar || choices.Len() > 0):
		k.fail("%s is one value, not a list; for any one of several, write {%s: %s}", subject, match.In, want)
	case want.Kind() == jv.Array:
		for _, item := range want.Items() {
			k.value(subject, of.Items(), jv.Value{}, item)
		}
	case kind == "array":
		k.value(subject, of.Items(), jv.Value{}, want)
	case want.Len() > 0 && (isScalar || choices.Len() > 0):
		key := want.Members()[0].Key
		k.fail("%s is one value, which has no field %q; to compare it, %s", subject, key, match.Spelling(key))
	case want.Kind() == jv.Object:
		k.pattern(subject, field, shapeOf(of), want)
	case isNumeric && !isNumber && (!of.Node.IsNull() || strings.ContainsAny(want.Text(), "<>=")):
		k.fail("%s is a number, and %s is none; to compare it, write it like {$lte: 5000}", subject, want)
	case choices.Len() > 0 && !slices.ContainsFunc(choices.Items(), func(choice jv.Value) bool {
		return match.Compare(want, choice) == match.Yes
	}):
		var known []string
		for _, choice := range choices.Items() {
			known = append(known, choice.Text())
		}
		k.fail("%s is never %s; %s", subject, want, suggest(want.Text(), known))
	}
}

func hasSeveralTypes(of schema.Schema) bool {
	isNull := func(name jv.Value) bool { return name.Text() == "null" }
	return len(slices.DeleteFunc(slices.Clone(of.Keyword("type").Items()), isNull)) > 1
}

// mailShape is that of a captured message.
func mailShape() *shape {
	s := &shape{}
	for field := range reflect.TypeFor[mail.Message]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			s.names = append(s.names, name)
		}
	}
	return s
}
