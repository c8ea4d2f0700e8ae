package match

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Validate finds what would keep a pattern for Fields from meaning what it seems to.
func Validate(fields jv.Value) error {
	for _, field := range fields.Members() {
		if slices.Contains(operators(), field.Key) {
			return fmt.Errorf("%s compares one field; write it like {amount: {%[1]s: %s}}", field.Key, field.Value)
		}
		if err := validate(field.Value); err != nil {
			return fmt.Errorf("%s: %w", field.Key, err)
		}
	}
	return nil
}

func validate(want jv.Value) error {
	for _, item := range want.Items() {
		if err := validate(item); err != nil {
			return err
		}
	}
	for _, member := range want.Members() {
		var err error
		switch key := member.Key; {
		case slices.Contains(operators(), key):
			err = checkOperand(key, member.Value)
		case IsComparison(want), isMisspelt(key):
			err = fmt.Errorf("%q is no operator; %s; to mean the text itself, put it all under %s", key,
				Spelling(key), Eq)
		default:
			err = validate(member.Value)
		}
		if err != nil {
			return err
		}
	}
	return checkRange(want)
}

// checkRange refuses bounds that no value lies between, which are likely meant as "either".
func checkRange(want jv.Value) error {
	for _, above := range []string{Gt, Gte} {
		for _, below := range []string{Lt, Lte} {
			low, high := want.Get(above), want.Get(below)
			order, comparable := compareInOrder(low, high)
			if comparable && (order > 0 || jv.Equal(low, high) && (above == Gt || below == Lt)) {
				const problem = "no value is both %s %s and %s %s; for either, write two entries"
				return fmt.Errorf(problem, above, low, below, high)
			}
		}
	}
	return nil
}

// isMisspelt leaves alone the keys of JSON Schema, and bare words such as lte, which some APIs take.
func isMisspelt(key string) bool {
	if strings.HasPrefix(key, "$") {
		return !slices.Contains([]string{"$ref", "$id", "$schema", "$defs"}, key)
	}
	return key != "" && strings.Trim(key, "<>=!~≤≥≠ ") == ""
}

// Spelling names the operator that was likely meant by a key such as "<=", or by a text that starts with one.
func Spelling(key string) string {
	word := strings.ToLower(strings.TrimSpace(strings.TrimPrefix(key, "$")))
	for _, spellings := range [][]string{
		{Lte, "<=", "=<", "≤", "le", "max"}, {Gte, ">=", "=>", "≥", "ge", "min"}, {Ne, "!=", "<>", "≠", "neq", "not"},
		{Matches, "=~", "~", "regex", "match"}, {Lt, "<"}, {Gt, ">"}, {Eq, "="},
		{Contains, "like", "includes", "has"}, {In},
	} {
		for _, spelling := range spellings {
			isSymbol := spelling[0] != '$' && !unicode.IsLetter(rune(spelling[0])) || spelling[0] >= utf8.RuneSelf
			if word == strings.TrimPrefix(spelling, "$") || isSymbol && strings.HasPrefix(word, spelling) {
				return fmt.Sprintf("did you mean %q?", spellings[0])
			}
		}
	}
	return config.Suggest(key, operators())
}

func checkOperand(operator string, operand jv.Value) error {
	if text := operand.Text(); strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		return nil // a matrix's variable, which is checked once it is filled in
	}
	switch operator {
	case Eq:
	case Ne:
		return validate(operand)
	case In:
		if operand.Kind() != jv.Array || operand.Len() == 0 {
			return fmt.Errorf("%s takes a list of values, as in {%[1]s: [paid, shipped]}", operator)
		}
		return validate(operand)
	case Contains:
		if operand.Kind() != jv.Object && operand.Text() == "" {
			return fmt.Errorf("%s takes a text, or one item of a list", operator)
		}
		return validate(operand)
	case Matches:
		if _, err := regexp.Compile(operand.Text()); err != nil {
			return fmt.Errorf("%s: %w", operator, err)
		} else if operand.Text() == "" {
			return fmt.Errorf("%s takes a regular expression", operator)
		}
	default:
		if _, comparable := compareInOrder(operand, operand); !comparable {
			return fmt.Errorf("%s takes a number, or a date such as 2026-11-16, not %s", operator, operand)
		}
	}
	return nil
}

// HasComparison reports whether there is an operator anywhere below a pattern's fields.
func HasComparison(want jv.Value) bool {
	return IsComparison(want) || slices.ContainsFunc(want.Items(), HasComparison) ||
		slices.ContainsFunc(want.Members(), func(m jv.Member) bool { return HasComparison(m.Value) })
}
