// Package config reads the YAML and JSON files that people write, strictly:
// every mistake is an Error with its line and column. Start at Load.
//
// Keys come from `json` struct tags. A field may be a struct, pointer, map,
// slice, scalar, encoding.TextUnmarshaler, Unmarshaler, json.RawMessage (free
// data, whose numbers keep their digits) or, untagged, a Position.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Limits on one file. Values and text are counted after aliases are expanded.
const (
	MaxSize   = 8 << 20
	maxDepth  = 100
	maxValues = 1_000_000
	maxText   = 4 * MaxSize
)

// Position is a place in a file. A struct field of this type receives its struct's place.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Errorf returns an Error at this place.
func (p Position) Errorf(format string, args ...any) error {
	return &Error{p, fmt.Errorf(format, args...)}
}

// Error is a mistake at a place in a file.
type Error struct {
	Position
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Position, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Validator is checked as soon as it is decoded, so that its error has a place.
type Validator interface{ Validate() error }

// Unmarshaler is a type with several spellings, such as a word or a mapping.
type Unmarshaler interface{ UnmarshalConfig(Value) error }

// Load decodes the file at path into target.
func Load[T any](path string, target *T) error {
	raw, err := textfile.ReadRaw(path, MaxSize)
	if err != nil {
		return err
	}
	return Parse(path, raw, target)
}

// Parse decodes raw into target, and calls it name in errors.
func Parse[T any](name string, raw []byte, target *T) error {
	text := textfile.Decode(raw)
	if problem, ok := errors.AsType[*textfile.NotTextError](textfile.Check(text)); ok {
		return Position{File: name, Line: problem.Line}.Errorf("%s; save the file as UTF-8", problem.Cause())
	}
	text = asYAML(text)
	documents, err := documentsOf(bytes.NewReader(text))
	switch {
	case err != nil:
		return syntaxError(name, text, err)
	case len(documents) == 0:
		return Position{File: name}.Errorf("the file is empty; start it with `version: 1`")
	case len(documents) > 1 && !isNull(documents[1].Content[0]):
		at := Position{name, documents[1].Line, 1}
		return at.Errorf("a second document starts here; remove the `---` or split the file")
	}
	root := Value{node: documents[0].Content[0], file: &file{name: name}}
	return root.decode(reflect.ValueOf(target).Elem())
}

// Suggest ends an error about an unknown word: the nearest known one, or else all of them.
func Suggest(word string, known []string) string {
	nearest, least := "", utf8.RuneCountInString(word)/3+2
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance < least {
			nearest, least = candidate, distance
		}
	}
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of: " + strings.Join(known, ", ")
}

// OneOf returns the choice that text spells, in any letter case.
func OneOf[T ~string](text []byte, choices ...T) (T, error) {
	known := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(string(choice), string(text)) {
			return choice, nil
		}
		known[i] = string(choice)
	}
	return "", fmt.Errorf("unknown value %q; %s", text, Suggest(string(text), known))
}

// Version is the `version:` key of a format that is at version 1.
type Version int

// Validate refuses a file from a later release.
func (v Version) Validate() error {
	switch v {
	case 1:
		return nil
	case 0:
		return errors.New("the version is missing; add the line `version: 1`")
	}
	return fmt.Errorf("version %d is unknown to this release; use `version: 1`, or upgrade Sandpit", int(v))
}
