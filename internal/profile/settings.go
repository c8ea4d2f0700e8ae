package profile

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// ParseSettings reads an agent's settings: a JSON object, in which comments are allowed.
func ParseSettings(text []byte) (jsonvalue.Value, error) {
	value, err := jsonvalue.Parse(blankComments(bytes.Clone(text)))
	if err == nil && value.Kind() != jsonvalue.Object {
		return jsonvalue.Value{}, errors.New("want a JSON object")
	}
	return value, err
}

// blankComments turns comments into spaces, so that an error keeps its line and column.
func blankComments(text []byte) []byte {
	for at, quoted := 0, false; at < len(text); at++ {
		var closer string
		switch rest := text[at:]; {
		case quoted && rest[0] == '\\':
			at++
		case rest[0] == '"':
			quoted = !quoted
		case !quoted && bytes.HasPrefix(rest, []byte("//")):
			closer = "\n"
		case !quoted && bytes.HasPrefix(rest, []byte("/*")):
			closer = "*/"
		}
		if closer == "" {
			continue
		}
		_, after, _ := bytes.Cut(text[at+2:], []byte(closer))
		for i := at; i < len(text)-len(after); i++ {
			if text[i] != '\n' {
				text[i] = ' '
			}
		}
	}
	return text
}

func valueAt(v jsonvalue.Value, key string) jsonvalue.Value {
	for step := range strings.SplitSeq(key, ".") {
		v = v.Get(step)
	}
	return v
}

// parseDotenv reads the lines of a .env file that are assignments, and passes over the rest as the agents do.
// expand, unless nil, supplies the variables that a value refers to.
func parseDotenv(text []byte, expand func(string) string) map[string]string {
	line := regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*` +
		`(?:'([^']*)'|"((?:\\.|[^"\\])*)"|` + "`([^`]*)`" + `|([^#\n]*))[ \t]*(?:#.*)?$`)
	values := map[string]string{}
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for _, m := range line.FindAllStringSubmatch(lines, -1) {
		value := strings.ReplaceAll(m[3], `\n`, "\n") + strings.TrimSpace(m[5])
		if expand != nil {
			value = os.Expand(value, func(name string) string { return cmp.Or(values[name], expand(name)) })
		}
		values[m[1]] = m[2] + m[4] + value
	}
	return values
}

// settings is a JSON object whose keys are set by dotted path.
type settings struct{ jsonvalue.Value }

func (s *settings) set(key string, value jsonvalue.Value) {
	first, rest, nested := strings.Cut(key, ".")
	if nested {
		inner := settings{s.Get(first)}
		if inner.Kind() != jsonvalue.Object {
			inner.Value = jsonvalue.NewObject()
		}
		inner.set(rest, value)
		value = inner.Value
	}
	s.Set(first, value)
}

func (s *settings) turn(on bool, keys ...string) {
	for _, key := range keys {
		s.set(key, jsonvalue.NewBool(on))
	}
}
