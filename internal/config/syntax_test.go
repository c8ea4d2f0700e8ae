package config

import (
	"errors"
	"strings"
	"testing"
)

func TestASyntaxErrorIsOnTheLineToMend(t *testing.T) {
	for _, c := range []struct {
		name, text, wrong, right string
		line                     int
	}{
		{"open list", "version: 1\ntags: @\nname: a\n", "[a, b", "[a, b]", 2},
		{"open list at the end", "version: 1\ntags: @\n\n\n", "[a, b", "[a, b]", 2},
		{"open list after a comma", "version: 1\ntags: @\n", "[a,", "[a]", 2},
		{"open list in a list", "version: 1\nrules:\n  - @\n  - b\n", "{host: a", "{host: a}", 3},
		{"wrong bracket", "version: 1\nenv: @\nname: a\n", "{A: b]", "{A: b}", 2},
		{"open quote", "version: 1\nname: @\ntags: []\n", "'a", "'a'", 2},
		{"open double quote", "version: 1\nname: @\ntags: []\n", `"a`, `"a"`, 2},
		{"open quote before another", "version: 1\nname: @\ntags: [\"b\"]\n", `"a`, `"a"`, 2},
		{"open quote before a line of text", "version: 1\nname: @\nenv:\n  A: \"b c\"\n", `"a`, `"a"`, 2},
		{"bad escape", "version: 1\nname: \"a\n  @\"\n", `\q`, `\n`, 3},
		{"text after a quote", "version: 1\nname: @\ntags: []\n", `"x" y`, `"x y"`, 2},
		{"entry among keys", "version: 1\n@\nname: a\n", "- a", "", 2},
		{"no colon", "version: 1\n@\ntags: []\n", "name a", "name: a", 2},
		{"colon in a value", "version: 1\nname: @\n", "a: b", "'a: b'", 2},
		{"indented too far", "version: 1\n@name: a\n", " ", "", 2},
		{"indented too little", "version: 1\nenv:\n  A: b\n  B: c\n@C: d\n", " ", "  ", 5},
		{"tab", "version: 1\nenv:\n@A: b\n", "\t", "  ", 3},
		{"unknown anchor", "version: 1\n\nname: @\n", "*a", "'*a'", 3},
		{"control character", "version: 1\n# é\nname: a@\n", "\x1b", "", 3},
		{"open list on the first line", "tags: @\n\n\nname: a\nversion: 1\n", "[a, b", "[a, b]", 1},
		{"after a block of text", "name: |\n  'a\n  [b\nenv:\n  A: b\n@B: c\ntags: []\n", " ", "  ", 6},
		{"second document", "name: a\n---\n\n@\n", "[", "", 4},
		{"first line", "name: @\nversion: 1\n", "a: b", "a", 1},
		{"comma missing in JSON", "{\n  \"version\": 1,\n  \"name\": \"a\"@\n  \"tags\": []\n}\n", "", ",", 3},
		{"wrong bracket in JSON", "{\n  \"tags\": [\n    \"a\",\n    \"b\"\n  @\n}\n", "}", "]", 4},
	} {
		for _, end := range []string{"\n", "\r\n"} {
			text := strings.ReplaceAll(c.text, "\n", end)
			_, err := parse(strings.Replace(text, "@", c.wrong, 1))
			if placed, ok := errors.AsType[*Error](err); !ok || placed.Line != c.line {
				t.Errorf("%s, %q: got %v, want line %d", c.name, end, err, c.line)
			}
			if _, err := parse(strings.Replace(text, "@", c.right, 1)); err != nil {
				t.Errorf("%s, mended: %v", c.name, err)
			}
		}
	}
}

// Later YAML parsers refuse these, or read them otherwise.
func TestADashOrAColonEndsAnEntry(t *testing.T) {
	if got, err := parse("tags: [cat, -, Error:]"); err != nil || strings.Join(got.Tags, " ") != "cat - Error:" {
		t.Errorf("got %q, %v", got.Tags, err)
	}
}
