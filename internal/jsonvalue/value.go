// Package jsonvalue is a typed JSON tree that keeps the order of keys and the digits of numbers.
// Start at Parse, or build a Value with the New functions.
//
// The zero Value is null, and reading what isn't there gives null, so look-ups chain:
// v.Get("user").Get("name").Text(). Copies of a Value share their contents: Set, Delete and
// Append change them in place, while With and Clone leave the original alone.
package jsonvalue

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of JSON value.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// String is the kind's name in JSON Schema.
func (k Kind) String() string {
	return [...]string{"null", "boolean", "number", "string", "array", "object"}[k]
}

// Value is one JSON value.
type Value struct {
	kind    Kind
	text    string // a scalar: the string's contents, the number's digits, or true or false
	items   []Value
	members []Member
}

// Member is one entry of an object.
type Member struct {
	Key   string
	Value Value
}

// Field is shorthand for a Member.
func Field(key string, value Value) Member { return Member{key, value} }

// NewBool returns true or false.
func NewBool(b bool) Value { return Value{kind: Bool, text: strconv.FormatBool(b)} }

// NewString returns a string.
func NewString(text string) Value { return Value{kind: String, text: text} }

// NewInt returns a whole number.
func NewInt(n int64) Value { return Value{kind: Number, text: strconv.FormatInt(n, 10)} }

// NewFloat returns a number, or null for NaN and the infinities, which JSON lacks.
func NewFloat(f float64) Value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Value{}
	}
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		format = 'e'
	}
	return Value{kind: Number, text: strconv.FormatFloat(f, format, -1, 64)}
}

// NewNumber returns the number with exactly these digits, if they spell a JSON number.
func NewNumber(digits string) (Value, bool) {
	if end, ok := scanNumber(digits, 0); !ok || end != len(digits) {
		return Value{}, false
	}
	return Value{kind: Number, text: digits}, true
}

// NewArray returns an array that owns items.
func NewArray(items ...Value) Value { return Value{kind: Array, items: items} }

// NewStrings returns an array of strings.
func NewStrings(texts ...string) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = NewString(text)
	}
	return NewArray(items...)
}

// NewObject returns an object that owns members, whose keys must differ.
func NewObject(members ...Member) Value { return Value{kind: Object, members: members} }

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is null, or was not there.
func (v Value) IsNull() bool { return v.kind == Null }

// IsZero makes the `omitzero` struct tag leave out null.
func (v Value) IsZero() bool { return v.kind == Null }

// Bool reports whether the value is true.
func (v Value) Bool() bool { return v.kind == Bool && v.text == "true" }

// Text spells a scalar without quotes: a string's contents, a number's digits, true or false.
// It is empty for null, arrays and objects.
func (v Value) Text() string { return v.text }

// Int returns a number that is whole and fits, however it is written: 12, 12.0 or 1.2e1.
func (v Value) Int() (int64, bool) {
	if v.kind != Number {
		return 0, false
	}
	if n, err := strconv.ParseInt(v.text, 10, 64); err == nil {
		return n, true
	}
	return parseDecimal(v.text).int64()
}

// Float returns the nearest float64 to a number.
func (v Value) Float() (float64, bool) {
	if v.kind != Number {
		return 0, false
	}
	f, err := strconv.ParseFloat(v.text, 64)
	return f, err == nil
}

// Len counts an array's items or an object's members.
func (v Value) Len() int { return len(v.items) + len(v.members) }

// Items returns an array's own items, not a copy, and nil for other kinds.
func (v Value) Items() []Value { return v.items }

// AsList is Items where a lone value counts as a list of one. Null is an empty list.
func (v Value) AsList() []Value {
	if v.kind == Array || v.kind == Null {
		return v.items
	}
	return []Value{v}
}

// Members returns an object's own members in order, not a copy, and nil for other kinds.
func (v Value) Members() []Member { return v.members }

// Index returns an array's item, or null.
func (v Value) Index(i int) Value {
	if i < 0 || i >= len(v.items) {
		return Value{}
	}
	return v.items[i]
}

// Get returns an object's member, or null. It takes time in proportion to the object's size.
func (v Value) Get(key string) Value {
	member, _ := v.Lookup(key)
	return member
}

// Lookup is Get that tells a null member from a missing one.
func (v Value) Lookup(key string) (Value, bool) {
	if i := find(v.members, key); i >= 0 {
		return v.members[i].Value, true
	}
	return Value{}, false
}

// Has reports whether an object has this key.
func (v Value) Has(key string) bool { return find(v.members, key) >= 0 }

// Set replaces a member where it stands, or adds it last. What is not an object becomes one.
func (v *Value) Set(key string, value Value) {
	if i := find(v.members, key); i >= 0 {
		v.members[i].Value = value
		return
	}
	*v = NewObject(append(v.members, Member{key, value})...)
}

// With is Set on a shallow copy.
func (v Value) With(key string, value Value) Value {
	v.members = slices.Clone(v.members)
	v.Set(key, value)
	return v
}

// WithText returns a scalar with another text: a number if v is one and the text spells one, and else a string.
func (v Value) WithText(text string) Value {
	if number, ok := NewNumber(text); ok && v.kind == Number {
		return number
	}
	return NewString(text)
}

// Delete removes a member, and reports whether it was there.
func (v *Value) Delete(key string) bool {
	i := find(v.members, key)
	if i >= 0 {
		v.members = slices.Concat(v.members[:i], v.members[i+1:])
	}
	return i >= 0
}

// Append adds items to an array. What is not an array becomes one.
func (v *Value) Append(items ...Value) { *v = NewArray(append(v.items, items...)...) }

// Clone returns a copy that shares nothing that can change.
func (v Value) Clone() Value {
	v.items, v.members = slices.Clone(v.items), slices.Clone(v.members)
	for i := range v.items {
		v.items[i] = v.items[i].Clone()
	}
	for i := range v.members {
		v.members[i].Value = v.members[i].Value.Clone()
	}
	return v
}

func find(members []Member, key string) int {
	for i := range members {
		if members[i].Key == key {
			return i
		}
	}
	return -1
}

// smallObject is the size up to which a scan for a key beats a map.
const smallObject = 32

// finder returns a look-up of positions by key that stays quick on large objects.
func finder(members []Member) func(key string) int {
	if len(members) <= smallObject {
		return func(key string) int { return find(members, key) }
	}
	positions := make(map[string]int, len(members))
	for i := range members {
		positions[members[i].Key] = i + 1
	}
	return func(key string) int { return positions[key] - 1 }
}

// Fill puts values in place of the $ signs of a constant JSON template.
func Fill(template string, values ...Value) Value {
	var text []byte
	for i, piece := range strings.Split(template, "$") {
		if i > 0 {
			text = values[i-1].AppendJSON(text)
		}
		text = append(text, piece...)
	}
	Filled, _ := Parse(text) // only a value nested to the very limit fails, and gives null
	return Filled
}
