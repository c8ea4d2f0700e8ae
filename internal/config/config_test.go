package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type mode string

func (m *mode) UnmarshalText(text []byte) (err error) {
	*m, err = OneOf[mode](text, "allow", "deny")
	return err
}

type rule struct {
	At   Position
	Host string `json:"host"`
	Mode mode   `json:"mode"`
}

func (r *rule) UnmarshalConfig(v Value) error {
	if v.IsScalar() {
		return Decode(v, &r.Host)
	}
	type plain rule
	return Decode(v, (*plain)(r))
}

type sample struct {
	Version Version           `json:"version"`
	Name    string            `json:"name"`
	On      *bool             `json:"on"`
	Small   int8              `json:"small"`
	Share   float64           `json:"share"`
	Tags    []string          `json:"tags"`
	Rules   []rule            `json:"rules"`
	Env     map[string]string `json:"env"`
	Free    json.RawMessage   `json:"free"`
}

func parse(text string) (sample, error) {
	var s sample
	err := Parse("f", []byte(text), &s)
	return s, err
}

func TestEverySpellingGivesTheSameValue(t *testing.T) {
	const clean = "version: 1\nname: a/é😀\non: true\ntags: [x]\nenv: {N: \"007\"}\n"
	const asJSON = "{\n\t\"$schema\": " +
		"\"s\",\n\t\"version\":1,\n\t\"name\":\"a\\/\\u00e9\\ud83d\\ude00\",\n\t\"on\":true,\"tags\":[\"x\"],\"env\":{\"N\":\"007\"}\n}"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := sample{Version: 1, Name: "a/é😀", On: new(true), Tags: []string{"x"}, Env: map[string]string{"N": "007"}}
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\xef\xbb\xbf" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
		"markers": "---\n" + clean + "---\n", "JSON": asJSON, "indented JSON": "\t" + asJSON + "\n\t\n",
		"casual": "version: 1 # first\nname: 'a/é😀'\non: Yes\ntags: x\nshare:\nenv:\n  N: 007",
	} {
		if got, err := parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestValuesKeepWhatWasTyped(t *testing.T) {
	got, err := parse(
		"name: ~\ntags: []\nrules:\n  - a\n  - {host: b, mode: DENY}\nfree: {z: 12345678901234567890123, a: [1.10, " +
			"007, True, null, {}, []]}",
	)
	want := sample{
		Name: "~", Tags: []string{}, Rules: []rule{{Host: "a"}, {Position{"f", 5, 5}, "b", "deny"}},
		Free: json.RawMessage(`{"z":12345678901234567890123,"a":[1.10,"007",true,null,{},[]]}`),
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %s, %v", got, got.Free, err)
	}
	if got, err := parse(`{"name": "\\ud83d\\ude00 \\/"}`); err != nil || got.Name != `\ud83d\ude00 \/` {
		t.Errorf("escaped backslashes: got %q, %v", got.Name, err)
	}
}

func TestMistakesHaveAPlaceAndANextStep(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                    "f: the file is empty",
		"namr: a":                      `f:1:1: unknown key "namr"; did you mean "name"?`,
		"zzzzzzzz: a":                  "use one of: version, name,",
		"name: a\nname: b":             `f:2:1: "name" is already set on line 1`,
		"version: 2":                   "f:1:10: version: version 2 is unknown",
		"```yaml\nname: a\n```":        "remove the ``` lines",
		"// note\n{\"name\": 1}":       "start a comment with #",
		"version:\u00a01\nname: a":     "no-break spaces",
		"name:a":                       "a space after each colon",
		"name: [a]":                    "f:1:7: name: want a single value",
		"rules: [{mode: }]":            "`mode:` has no value",
		"on: maybe":                    "want true or false",
		"small: 300":                   `want a whole number, not "300"`,
		"share: NaN":                   "want a number",
		"rules: [{mode: dney}]":        `f:1:16: mode: unknown value "dney"; did you mean "deny"?`,
		"tags:\n  - a\n  -\n":          "f:3:4: tags: this list entry is empty",
		`{"tags": [null]}`:             "f:1:11: tags: this list entry is empty",
		"tags:\n  - *.example.com":     "put quotes around",
		"env:\n\tA: b":                 "f:2: found character that cannot start any token; indent with spaces",
		"env: {<<: {A: b}}":            "f:1:7: `<<` doesn't merge here",
		"name: a\n---\nname: b":        "f:2:1: a second document",
		"name: caf\xe9\nsmall: 1\n":    "save the file as UTF-8",
		"free: &loop [*loop]":          "100 levels",
		"free: " + aliasBomb("x", 9):   "more than 1000000 values",
		"free: " + aliasBomb(large, 4): "aliases expand to more than 32 MiB",
	} {
		_, err := parse(text)
		if _, placed := errors.AsType[*Error](err); !placed || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

var large = strings.Repeat("x", 10_000)

func aliasBomb(leaf string, levels int) string {
	text := "[&a0 " + leaf
	for i := range levels {
		text += fmt.Sprintf(", &a%d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	return text + "]"
}

func TestLoadSaysThatAFileIsMissing(t *testing.T) {
	if err := Load(filepath.Join(t.TempDir(), "none"), &sample{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("free: {a: [1, &x b, *x]}\nrules: [a]")
	f.Add(`{"free": "\ud83d\ude00"}`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parse(text)
		if at, placed := errors.AsType[*Error](err); err != nil && (!placed || at.Line < 0 || at.Line > len(text)+1) {
			t.Errorf("no place: %v", err)
		}
		if err == nil && got.Free != nil && !json.Valid(got.Free) {
			t.Errorf("not JSON: %s", got.Free)
		}
	})
}

func TestNothingIsSuggestedForAWordInAnotherScript(t *testing.T) {
	if got := Suggest("顧客氏名", []string{"keep", "name"}); got != "use one of: keep, name" {
		t.Error(got)
	}
}
