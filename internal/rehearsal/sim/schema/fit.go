package schema

import (
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Fit shows value as the schema would have it. Fields that an object's schema doesn't list are
// left out, and what is required but missing, or can't be converted, is made up.
func (s Schema) Fit(value jv.Value) jv.Value {
	switch listed := s.Properties(); {
	case value.Kind() == jv.Object && len(listed) > 0:
		value = s.fitObject(value, listed)
	case s.Type() == "array" && !value.IsNull():
		fitted, items := jv.NewArray(), s.Items()
		for _, item := range value.AsList() {
			fitted.Append(items.Fit(item))
		}
		value = fitted
	}
	if s.Validate(value) == nil {
		return value
	}
	converted := s.FromText(jv.NewString(value.Text()))
	if value.Text() != "" && s.Validate(converted) == nil {
		return converted
	}
	return s.Sample()
}

func (s Schema) fitObject(value jv.Value, listed []string) jv.Value {
	extra := s.Keyword("additionalProperties")
	open := extra.Bool() || extra.Kind() == jv.Object || len(s.Choices()) > 0
	fitted := jv.NewObject()
	for _, member := range value.Members() {
		property := s.Property(member.Key)
		if (open || slices.Contains(listed, member.Key)) && !property.Keyword("writeOnly").Bool() {
			fitted.Set(member.Key, property.Fit(member.Value))
		}
	}
	for _, name := range s.Required() {
		if !fitted.Has(name) {
			fitted.Set(name, s.Property(name).Sample())
		}
	}
	return fitted
}

// FromText converts what a URL, a form or a command line could only spell as strings, to the types
// that the schema asks for. What won't convert is left for Validate to name.
func (s Schema) FromText(value jv.Value) jv.Value {
	if choices := s.Choices(); len(choices) > 0 && len(s.Properties()) == 0 && s.Validate(value) != nil {
		for _, choice := range choices {
			if converted := choice.FromText(value); choice.Validate(converted) == nil {
				return converted
			}
		}
	}
	switch kind := s.Type(); {
	case value.Kind() == jv.Object && kind == "array":
		return s.FromText(listOf(value))
	case value.Kind() == jv.Object:
		converted := make([]jv.Member, value.Len())
		for i, member := range value.Members() {
			property := s.Property(member.Key)
			if property.Node.IsNull() {
				property = s.Values()
			}
			converted[i] = jv.Field(member.Key, property.FromText(member.Value))
		}
		return jv.NewObject(converted...)
	case value.Kind() == jv.Array && kind == "object":
		return s.FromText(objectOf(value))
	case value.Kind() == jv.Array:
		converted := jv.NewArray()
		for _, item := range value.Items() {
			converted.Append(s.Items().FromText(item))
		}
		return converted
	case kind == "boolean" && (value.Text() == "1" || value.Text() == "0"):
		return jv.NewBool(value.Text() == "1")
	case value.Kind() != jv.String || kind == "string" || kind == "" && s.Validate(value) == nil:
		return value
	case kind == "boolean" && (strings.EqualFold(value.Text(), "true") || strings.EqualFold(value.Text(), "false")):
		return jv.NewBool(strings.EqualFold(value.Text(), "true"))
	case kind == "array" && !strings.HasPrefix(value.Text(), "["):
		return jv.NewArray(s.Items().FromText(value))
	}
	if parsed, err := jv.ParseString(value.Text()); err == nil {
		return parsed
	}
	return value
}

// listOf reads a form's a[3]=x&a[7]=y, whose indexes have gaps, as a list. Any other object is a list's one item.
func listOf(object jv.Value) jv.Value {
	var items []jv.Value
	for _, member := range object.Members() {
		if strings.Trim(member.Key, "0123456789") != "" {
			return jv.NewArray(object)
		}
		items = append(items, member.Value)
	}
	return jv.NewArray(items...)
}

// objectOf reads a form's a[0]=x as the object that the schema asks for.
func objectOf(list jv.Value) jv.Value {
	members := make([]jv.Member, list.Len())
	for i, item := range list.Items() {
		members[i] = jv.Field(strconv.Itoa(i), item)
	}
	return jv.NewObject(members...)
}

// Infer returns a schema that all the values fit. A field is required if every object has it.
func Infer(values ...jv.Value) jv.Value {
	var node, types, properties, required jv.Value
	var items []jv.Value
	var names []string
	fields, objects := map[string][]jv.Value{}, 0
	for _, value := range values {
		if name := jv.NewString(value.Kind().String()); !slices.ContainsFunc(types.Items(), func(seen jv.Value) bool {
			return jv.Equal(seen, name)
		}) {
			types.Append(name)
		}
		if items = append(items, value.Items()...); value.Kind() == jv.Object {
			objects++
		}
		for _, member := range value.Members() {
			if fields[member.Key] == nil {
				names = append(names, member.Key)
			}
			fields[member.Key] = append(fields[member.Key], member.Value)
		}
	}
	if types.Len() == 1 {
		types = types.Index(0)
	}
	if types.IsNull() || types.Text() == "null" {
		return jv.NewObject()
	}
	for _, name := range names {
		if properties.Set(name, Infer(fields[name]...)); len(fields[name]) == objects {
			required.Append(jv.NewString(name))
		}
	}
	if node.Set("type", types); len(items) > 0 {
		node.Set("items", Infer(items...))
	}
	if !properties.IsNull() {
		node.Set("properties", properties)
	}
	if !required.IsNull() {
		node.Set("required", required)
	}
	return node
}
