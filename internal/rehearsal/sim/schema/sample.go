package schema

import (
	"regexp/syntax"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// A sample leaves out what is optional past optionalDepth, so that schemas which refer to
// themselves stay small, and stops at maxSampleValues.
const (
	optionalDepth   = 5
	maxSampleDepth  = 20
	maxSampleValues = 5000
	maxSampleLength = 1000
)

// Sample makes up a value that fits, the same each time. It prefers the schema's own examples.
func (s Schema) Sample() jv.Value { return s.sample(0, new(maxSampleValues)) }

func (s Schema) sample(depth int, budget *int) jv.Value {
	if *budget--; *budget < 0 || depth > maxSampleDepth {
		return jv.Value{}
	}
	offered := slices.Concat([]jv.Value{s.Keyword("const"), s.Keyword("example")}, s.Keyword("examples").Items(),
		[]jv.Value{s.Keyword("default")}, s.Keyword("enum").Items())
	for _, value := range offered {
		if !value.IsNull() && s.Validate(value) == nil {
			return value
		}
	}
	choices := s.Choices()
	if s.Type() == "object" {
		object := s.sampleObject(depth, budget)
		if len(choices) > 0 {
			for _, member := range choices[0].sample(depth+1, budget).Members() {
				object.Set(member.Key, member.Value)
			}
		}
		return object
	}
	for _, choice := range choices {
		if value := choice.sample(depth+1, budget); !value.IsNull() && s.Validate(value) == nil {
			return value
		}
	}
	switch s.Type() {
	case "array":
		array, count := jv.NewArray(), s.count("minItems")
		if count == 0 && depth < optionalDepth {
			count = 1
		}
		for range count {
			array.Append(s.Items().sample(depth+1, budget))
		}
		return array
	case "integer", "number":
		return s.sampleNumber()
	case "boolean":
		return jv.NewBool(false)
	case "string":
		return jv.NewString(s.sampleText())
	}
	return jv.Value{}
}

func (s Schema) count(keyword string) int {
	n, _ := s.Keyword(keyword).Int()
	return int(min(max(n, 0), maxSampleLength))
}

func (s Schema) sampleObject(depth int, budget *int) jv.Value {
	object, required := jv.NewObject(), s.Required()
	for _, name := range slices.Concat(s.Properties(), required) {
		wanted := depth < optionalDepth && *budget > maxSampleValues/2 && !s.Property(name).Keyword("writeOnly").Bool()
		if !object.Has(name) && (wanted || slices.Contains(required, name)) {
			object.Set(name, s.Property(name).sample(depth+1, budget))
		}
	}
	return object
}

func (s Schema) sampleNumber() jv.Value {
	above, _ := s.Keyword("exclusiveMinimum").Float()
	below, _ := s.Keyword("exclusiveMaximum").Float()
	for _, value := range []jv.Value{
		jv.NewInt(1), s.Keyword("minimum"), s.Keyword("maximum"), jv.NewFloat(above + 1), jv.NewFloat(below - 1),
	} {
		if !value.IsNull() && s.Validate(value) == nil {
			return value
		}
	}
	return jv.NewFloat((above + below) / 2)
}

func (s Schema) sampleText() string {
	if pattern := s.Keyword("pattern").Text(); pattern != "" {
		if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil {
			return spell(tree)
		}
	}
	switch s.Keyword("format").Text() {
	case "date-time":
		return "2026-01-01T00:00:00Z"
	case "date":
		return "2026-01-01"
	case "time":
		return "00:00:00Z"
	case "email":
		return "user@example.com"
	case "uri", "url":
		return "https://example.com/"
	case "hostname":
		return "example.com"
	case "ipv4":
		return "192.0.2.1"
	case "uuid":
		return "00000000-0000-4000-8000-000000000000"
	case "byte":
		return "c2FtcGxl"
	}
	text := "string" + strings.Repeat("x", max(s.count("minLength")-len("string"), 0))
	if s.Keyword("maxLength").IsNull() {
		return text
	}
	return text[:min(len(text), s.count("maxLength"))]
}

// spell returns a short text that a regular expression matches.
func spell(tree *syntax.Regexp) string {
	switch tree.Op {
	case syntax.OpLiteral:
		return string(tree.Rune)
	case syntax.OpCharClass:
		for _, r := range "0aA" {
			for bounds := range slices.Chunk(tree.Rune, 2) {
				if bounds[0] <= r && r <= bounds[1] {
					return string(r)
				}
			}
		}
		return string(tree.Rune[:min(1, len(tree.Rune))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return spell(tree.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(spell(tree.Sub[0]), tree.Min)
	case syntax.OpConcat:
		var text strings.Builder
		for _, part := range tree.Sub {
			text.WriteString(spell(part))
		}
		return text.String()
	}
	return ""
}
