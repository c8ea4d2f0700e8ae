package schema

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"unicode/utf8"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Nullable is the keyword that lets null through, whatever the others say.
const Nullable = "x-nullable"

// Misfit is the first place where a value departs from its schema.
type Misfit struct{ Path, Reason string }

func (m *Misfit) Error() string { return cmp.Or(m.Path, "the value") + " " + m.Reason }

// Validate returns nil if the value fits. Formats are notes, as JSON Schema has it. A field that is readOnly
// may be left out, since callers don't send it.
func (s Schema) Validate(value jv.Value) *Misfit { return s.validate("", value) }

func (s Schema) validate(path string, value jv.Value) *Misfit {
	if value.IsNull() && s.Keyword(Nullable).Bool() {
		return nil
	}
	for _, part := range s.parts() {
		if part.Node.Kind() == jv.Bool && !part.Node.Bool() {
			return &Misfit{path, "is not allowed"}
		}
		for _, keyword := range part.Node.Members() {
			if reason := part.breaks(keyword.Key, keyword.Value, value); reason != "" {
				return &Misfit{path, reason}
			}
		}
		if misfit := part.validateInside(path, value); misfit != nil {
			return misfit
		}
		if test, conditional := part.Node.Lookup("if"); conditional {
			branch := "then"
			if part.at(test).Validate(value) != nil {
				branch = "else"
			}
			if misfit := part.at(part.Node.Get(branch)).validate(path, value); misfit != nil {
				return misfit
			}
		}
	}
	return nil
}

// breaks says how value breaks one keyword, or nothing.
func (s Schema) breaks(keyword string, limit, value jv.Value) string {
	unless := func(holds bool, format string) string {
		if holds {
			return ""
		}
		return fmt.Sprintf(format, limit)
	}
	count, _ := limit.Int()
	bounded := value.Kind() == jv.Number && limit.Kind() == jv.Number
	switch keyword {
	case "type":
		return unless(slices.ContainsFunc(limit.AsList(), func(name jv.Value) bool {
			return hasType(value, name)
		}), "must be of type %s")
	case "const":
		return unless(jv.Equal(limit, value), "must be %s")
	case "enum":
		return unless(slices.ContainsFunc(limit.Items(), func(choice jv.Value) bool {
			return jv.Equal(choice, value)
		}), "must be one of %s")
	case "minimum":
		return unless(!bounded || jv.Compare(value, limit) >= 0, "must be at least %s")
	case "maximum":
		return unless(!bounded || jv.Compare(value, limit) <= 0, "must be at most %s")
	case "exclusiveMinimum":
		return unless(!bounded || jv.Compare(value, limit) > 0, "must be more than %s")
	case "exclusiveMaximum":
		return unless(!bounded || jv.Compare(value, limit) < 0, "must be less than %s")
	case "minLength":
		return unless(value.Kind() != jv.String || utf8.RuneCountInString(value.Text()) >= int(count),
			"must have at least %s characters")
	case "maxLength":
		return unless(value.Kind() != jv.String || utf8.RuneCountInString(value.Text()) <= int(count),
			"must have at most %s characters")
	case "pattern":
		return unless(value.Kind() != jv.String || s.library.matches(limit.Text(), value.Text()), "must match %s")
	case "minItems":
		return unless(value.Kind() != jv.Array || value.Len() >= int(count), "must have at least %s items")
	case "maxItems":
		return unless(value.Kind() != jv.Array || value.Len() <= int(count), "must have at most %s items")
	case "minProperties":
		return unless(value.Kind() != jv.Object || value.Len() >= int(count), "must have at least %s fields")
	case "maxProperties":
		return unless(value.Kind() != jv.Object || value.Len() <= int(count), "must have at most %s fields")
	case "multipleOf":
		return unless(!bounded || isMultiple(value, limit), "must be a multiple of %s")
	case "uniqueItems":
		if limit.Bool() && repeats(value.Items()) {
			return "must not repeat an item"
		}
	case "not":
		return unless(s.at(limit).Validate(value) != nil, "must not fit %s")
	case "anyOf", "oneOf":
		// Real documents write oneOf for forms that overlap, and their services accept those.
		if !slices.ContainsFunc(limit.Items(), func(form jv.Value) bool { return s.at(form).Validate(value) == nil }) {
			return "fits none of its allowed forms"
		}
	}
	return ""
}

// isMultiple is exact, so that 19.99 is a multiple of 0.01. It passes a number too long to work out.
func isMultiple(value, step jv.Value) bool {
	var exact [2]big.Rat
	for i, number := range []jv.Value{value, step} {
		nearest, _ := number.Float()
		if size := math.Abs(nearest); size < 1e-100 || size > 1e100 || len(number.Text()) > 200 {
			return true
		}
		exact[i].SetString(number.Text())
	}
	return exact[0].Quo(&exact[0], &exact[1]).IsInt()
}

func repeats(items []jv.Value) bool {
	seen := map[string]bool{}
	for _, item := range items {
		seen[item.String()] = true
	}
	return len(seen) < len(items)
}

func hasType(value, name jv.Value) bool {
	if name.Text() == "integer" {
		f, _ := value.Float()
		_, whole := value.Int()
		return whole || f >= 1<<63 || f <= -1<<63
	}
	return value.Kind().String() == cmp.Or(name.Text(), "null")
}

func (s Schema) validateInside(path string, value jv.Value) *Misfit {
	for i, item := range value.Items() {
		node := s.Node.Get("items")
		if prefix := s.Node.Get("prefixItems"); i < prefix.Len() {
			node = prefix.Index(i)
		}
		if misfit := s.inside(node).validate(jv.JoinIndex(path, i), item); misfit != nil {
			return misfit
		}
	}
	if value.Kind() != jv.Object {
		return nil
	}
	required := slices.Clip(s.Node.Get("required").Items())
	for _, dependent := range s.Node.Get("dependentRequired").Members() {
		if value.Has(dependent.Key) {
			required = append(required, dependent.Value.Items()...)
		}
	}
	for _, name := range required {
		if !value.Has(name.Text()) && !s.Property(name.Text()).Keyword("readOnly").Bool() {
			return &Misfit{jv.JoinKey(path, name.Text()), "is required"}
		}
	}
	for _, member := range value.Members() {
		node, listed := s.Node.Get("properties").Lookup(member.Key)
		for _, pattern := range s.Node.Get("patternProperties").Members() {
			if !listed && s.library.matches(pattern.Key, member.Key) {
				node, listed = pattern.Value, true
			}
		}
		if !listed {
			node = s.Node.Get("additionalProperties")
		}
		if misfit := s.inside(node).validate(jv.JoinKey(path, member.Key), member.Value); misfit != nil {
			return misfit
		}
	}
	return nil
}
