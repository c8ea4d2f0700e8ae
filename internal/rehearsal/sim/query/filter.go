package query

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Filter says which records an argument keeps. In a file it is a mapping, or its field alone.
type Filter struct {
	// Field is "FIELD" or "FIELD OPERATOR". Fields joined by commas mean any of them.
	Field string `json:"field,omitempty"`
	// Maybe is a wider Field that may be the true one. A call whose answer depends on which is fails.
	Maybe string `json:"maybe,omitempty"`
	// Default applies when the argument isn't sent.
	Default string `json:"default,omitempty"`
	// Cases holds, for values with a meaning of their own, the fields that a record must have.
	Cases map[string]json.RawMessage `json:"cases,omitempty"`
	// Unmodelled lists values whose meaning is unknown.
	Unmodelled []string `json:"unmodelled,omitempty"`
	// Split divides the argument's text into several values.
	Split string `json:"split,omitempty"`
}

// filterKeys is a Filter without its methods.
type filterKeys Filter

// UnmarshalConfig implements config.Unmarshaler.
func (f *Filter) UnmarshalConfig(value config.Value) error {
	if value.IsScalar() {
		return config.Decode(value, &f.Field)
	}
	return config.Decode(value, (*filterKeys)(f))
}

// MarshalJSON writes the short form where that says it all.
func (f Filter) MarshalJSON() ([]byte, error) {
	if f.Default == "" && f.Cases == nil && f.Split == "" && f.Unmodelled == nil && f.Maybe == "" {
		return json.Marshal(f.Field)
	}
	return json.Marshal(filterKeys(f))
}

// Validate implements config.Validator.
func (f Filter) Validate() error {
	if f.Field == "" && len(f.Cases) == 0 {
		return errors.New("name the field to compare, or give `cases`")
	}
	for value, raw := range f.Cases {
		if fields, _ := jv.Parse(raw); fields.Kind() != jv.Object {
			return errors.New("the case " + value + " must list a record's fields, as in {archived: false}, or be {}")
		}
	}
	_, err := f.condition()
	_, wider := Filter{Field: f.Maybe}.condition()
	return errors.Join(err, wider)
}

func (f Filter) condition() (c Condition, err error) {
	fields := strings.TrimSpace(f.Field)
	if c.Operator = "="; strings.Contains(fields, " ") {
		at := strings.LastIndexByte(fields, ' ')
		c.Operator, err = config.OneOf([]byte(fields[at+1:]),
			"=", "!=", "<", "<=", ">", ">=", "contains", "starts_with", "has_all", "any_case")
		fields = fields[:at]
	}
	for field := range strings.SplitSeq(fields, ",") {
		c.Fields = append(c.Fields, strings.TrimSpace(field))
	}
	return c, err
}

// WithCase returns the filter with a meaning for one more value.
func (f Filter) WithCase(value string, fields ...jv.Member) Filter {
	cases := map[string]json.RawMessage{value: jv.NewObject(fields...).Bytes()}
	for other, raw := range f.Cases {
		if other != value {
			cases[other] = raw
		}
	}
	f.Cases = cases
	return f
}

// Conditions returns what an argument's value asks for; null is an argument that wasn't sent. It is
// not ok for a value whose meaning the filter doesn't give.
func (f Filter) Conditions(value jv.Value) (_ []Condition, ok bool) {
	if value.IsNull() && f.Default == "" {
		return nil, true
	} else if value.IsNull() {
		value = jv.NewString(f.Default)
	}
	if f.Split != "" && value.Kind() == jv.String {
		var items []jv.Value
		for item := range strings.SplitSeq(value.Text(), f.Split) {
			items = append(items, jv.NewString(strings.TrimSpace(item)))
		}
		value = jv.NewArray(items...)
	}
	if value.Kind() == jv.Array && value.Len() == 1 {
		value = value.Index(0)
	}
	if raw, special := f.Cases[value.Text()]; special && value.Len() == 0 {
		fields, _ := jv.Parse(raw) // Validate has read it
		return Matching(fields), true
	}
	for _, item := range append([]jv.Value{value}, value.Items()...) {
		if _, special := f.Cases[item.Text()]; special && item.Len() == 0 ||
			slices.Contains(f.Unmodelled, item.Text()) {
			return nil, false
		}
	}
	c, _ := f.condition() // Validate has read it
	c.Value = value
	return []Condition{c}, f.Field != ""
}
