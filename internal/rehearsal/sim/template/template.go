// Package template fills the {placeholders} in a JSON value's strings. Start at Names.Fill.
package template

import (
	"math/big"
	"strings"
	"time"
	"unicode"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

// If is the key of a condition without which an object is null.
const If = "$if"

// Names finds a dotted name's value. It is not ok for a name that means nothing, whose placeholder stays as text.
type Names func(name string) (value jv.Value, ok bool)

// Sole returns what is between the braces of a text that is one placeholder and nothing else.
func Sole(text string) (string, bool) {
	if len(text) > 2 && text[0] == '{' && strings.IndexAny(text[1:], "{}") == len(text)-2 {
		return text[1 : len(text)-1], true
	}
	return "", false
}

// Fill replaces each {name} in a template's strings. A string that is one placeholder and nothing
// else becomes that value, of whatever type. What is put in is never searched for placeholders.
func (names Names) Fill(template jv.Value) jv.Value {
	switch template.Kind() {
	case jv.String:
		if placeholder, sole := Sole(template.Text()); sole {
			if value, ok := names.evaluate(placeholder); ok {
				return value
			}
		}
		return jv.NewString(names.Text(template.Text()))
	case jv.Array:
		filled := make([]jv.Value, template.Len())
		for i, item := range template.Items() {
			filled[i] = names.Fill(item)
		}
		return jv.NewArray(filled...)
	case jv.Object:
		if condition, conditional := template.Lookup(If); conditional {
			if holds := names.Fill(condition); holds.IsNull() || holds.Text() == "false" {
				return jv.Value{}
			}
			template.Delete(If)
		}
		filled := make([]jv.Member, template.Len())
		for i, member := range template.Members() {
			filled[i] = jv.Field(member.Key, names.Fill(member.Value))
		}
		return jv.NewObject(filled...)
	}
	return template
}

// Text is Fill for a template that stays text.
func (names Names) Text(template string) string {
	var text strings.Builder
	for {
		before, rest, _ := strings.Cut(template, "{")
		placeholder, after, closed := strings.Cut(rest, "}")
		if !closed {
			return text.String() + template
		}
		if value, ok := names.evaluate(placeholder); ok {
			text.WriteString(before + Plain(value))
			template = after
		} else {
			text.WriteString(before + "{")
			template = rest
		}
	}
}

// Mentioned lists the names in a template's placeholders.
func Mentioned(template jv.Value) (mentioned []string) {
	Names(func(name string) (jv.Value, bool) {
		mentioned = append(mentioned, name)
		return jv.NewBool(true), true
	}).Fill(template)
	return mentioned
}

// Plain spells a string bare, null as nothing, and anything else as JSON.
func Plain(value jv.Value) string {
	if value.Kind() == jv.String || value.IsNull() {
		return value.Text()
	}
	return value.String()
}

// evaluate reads NAME|STEP|STEP.
func (names Names) evaluate(placeholder string) (jv.Value, bool) {
	steps := strings.Split(placeholder, "|")
	value, ok := names(steps[0])
	for i := 1; i < len(steps) && ok; i++ {
		operation, operand, _ := strings.Cut(steps[i], " ")
		if operation == "plus" || operation == "minus" || operation == "times" {
			other, isNumber := jv.NewNumber(operand)
			if !isNumber {
				other, _ = names(operand)
			}
			value = calculate(operation, value, other)
		} else {
			value, ok = Convert(steps[i], value)
		}
	}
	return value, ok
}

// maxDigits bounds the numbers that are calculated with.
const maxDigits = 40

// calculate is exact in decimals, and adds seconds to a time. It gives null for anything else.
func calculate(operation string, a, b jv.Value) jv.Value {
	if at, layout, ok := timestamp.Parse(a.Text()); ok && operation == "plus" {
		seconds, _ := b.Int()
		return jv.NewString(at.Add(time.Duration(seconds) * time.Second).Format(layout))
	}
	var x, y big.Rat
	for _, operand := range []jv.Value{a, b} {
		if operand.Kind() != jv.Number || len(operand.Text()) > maxDigits || strings.ContainsAny(operand.Text(), "eE") {
			return jv.Value{}
		}
	}
	x.SetString(a.Text())
	y.SetString(b.Text())
	map[string]func(a, b *big.Rat) *big.Rat{"plus": x.Add, "minus": x.Sub, "times": x.Mul}[operation](&x, &y)
	places, _ := x.FloatPrec()
	result, _ := jv.NewNumber(x.FloatString(places))
	return result
}

// Convert applies one of a placeholder's steps. Null stays null, except as text.
func Convert(step string, value jv.Value) (_ jv.Value, known bool) {
	name, argument, _ := strings.Cut(step, " ")
	text, converted := Plain(value), value
	switch name {
	case "text":
		return jv.NewString(text), true
	case "number":
		if number, ok := jv.NewNumber(text); ok {
			converted = number
		}
	case "list":
		if value.Kind() != jv.Array {
			converted = jv.NewArray(value)
		}
	case "json":
		if parsed, err := jv.ParseString(text); err == nil {
			converted = parsed
		}
	case "lower":
		converted = jv.NewString(strings.ToLower(text))
	case "upper":
		converted = jv.NewString(strings.ToUpper(text))
	case "slug":
		apart := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		converted = jv.NewString(strings.Join(strings.FieldsFunc(strings.ToLower(text), apart), "-"))
	case "trim":
		converted = jv.NewString(strings.Trim(text, argument+" "))
	case "as":
		if at, _, ok := timestamp.Parse(text); ok {
			converted = jv.NewString(at.UTC().Format(argument))
		}
	default:
		return value, false
	}
	if value.IsNull() {
		return value, true
	}
	return converted, true
}
