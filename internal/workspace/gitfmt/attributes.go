package gitfmt

import (
	"strconv"
	"strings"
)

// The values of an attribute that has none of its own.
const (
	Set   = "set"
	Unset = "unset"
)

// Attributes is the rules of one .gitattributes.
type Attributes []attributeRule

type attributeRule struct {
	pattern Pattern
	// macro is set in a rule that defines one.
	macro string
	words []string
}

// ParseAttributes reads a .gitattributes.
func ParseAttributes(text string) (rules Attributes) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSpace(line)
		words := strings.Fields(line)
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			pattern, _ := strconv.Unquote(quoted)
			words = append([]string{pattern}, strings.Fields(line[len(quoted):])...)
		}
		if len(words) < 2 || line[0] == '#' {
			continue
		}
		if macro, ok := strings.CutPrefix(words[0], "[attr]"); ok {
			rules = append(rules, attributeRule{macro: macro, words: words[1:]})
		} else if patterns := ParseIgnore(words[0]); len(patterns) == 1 && !patterns[0].negated {
			rules = append(rules, attributeRule{pattern: patterns[0], words: words[1:]})
		}
	}
	return rules
}

// Values is the attributes of one path.
type Values map[string]string

// Apply sets in values what the rules say of a path, which is relative to their folder. Later calls override earlier
// ones.
func (rules Attributes) Apply(path string, values Values) {
	const macroPrefix = "[attr]"
	for _, rule := range rules {
		if rule.macro != "" {
			values[macroPrefix+rule.macro] = strings.Join(rule.words, " ")
		}
	}
	values[macroPrefix+"binary"] = "-diff -merge -text"
	var set func(words []string, depth int)
	set = func(words []string, depth int) {
		for _, word := range words {
			switch name, value, valued := strings.Cut(word, "="); {
			case valued:
				values[name] = value
			case word[0] == '-':
				values[word[1:]] = Unset
			case word[0] == '!':
				delete(values, word[1:])
			default:
				if values[word] = Set; depth < 2 {
					set(strings.Fields(values[macroPrefix+word]), depth+1)
				}
			}
		}
	}
	for _, rule := range rules {
		if rule.macro == "" && rule.pattern.Matches(path, false) {
			set(rule.words, 0)
		}
	}
}
