package confine

import (
	"fmt"
	"iter"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// inspection holds one file's values to the table of keys.
type inspection struct {
	known map[reflect.Type]keys
	// root is the archive's folder, and dir where the file's paths start.
	root, dir string
}

// keysOf yields the fields of a struct that a file can set, as package config finds them.
func keysOf(of reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for _, field := range reflect.VisibleFields(of) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && !yield(name, field) {
				return
			}
		}
	}
}

// leaves visits the structs and texts in a value, through pointers, lists and the values of maps.
func leaves(value reflect.Value, visit func(reflect.Value) error) (err error) {
	switch value.Kind() {
	case reflect.Struct, reflect.String:
		return visit(value)
	case reflect.Pointer, reflect.Interface:
		return leaves(value.Elem(), visit)
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, item := range value.Seq2() {
			if err = leaves(item, visit); err != nil {
				break
			}
		}
	}
	return err
}

// walk checks each key that is set. above is the keys that lead to the value, each with a dot after it.
func (in inspection) walk(value reflect.Value, above string) error {
	return leaves(value, func(mapping reflect.Value) error {
		if mapping.Kind() != reflect.Struct {
			return nil
		}
		for name, field := range keysOf(mapping.Type()) {
			if set := mapping.FieldByIndex(field.Index); !set.IsZero() {
				if err := in.apply(in.known[mapping.Type()].treatmentOf(name), set, above+name); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (in inspection) apply(how treatment, value reflect.Value, key string) error {
	switch how {
	case plain:
		return in.walk(value, key+".")
	case hostCall:
		return fmt.Errorf("`%s` has the server call an address, with a variable of its own; take it out, or ask the "+
			"operator to register the suite", key)
	case path, command:
		first := true
		return leaves(value, func(leaf reflect.Value) error {
			text, isProgram := leaf.String(), first && how == command
			switch first = false; {
			case leaf.Kind() != reflect.String, how == path && !in.holds(text),
				!filepath.IsAbs(text) && !in.within(text):
				return fmt.Errorf("`%s` names %q, which is outside the archive; put it there, and give a relative path",
					key, text)
			case isProgram && filepath.IsAbs(text) && !isSystemProgram(text):
				return fmt.Errorf(
					"`%s` names %q, a program of the server's; give its bare name, or put it in the archive", key, text)
			}
			return nil
		})
	}
	return fmt.Errorf("`%s` can't be used in a suite that is sent to a server; take it out", key)
}

func (in inspection) holds(path string) bool {
	return !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") && in.within(path)
}

// within goes by the text alone, as those who open a path clean it first, and no link leads out.
// It starts at the archive's top, so a path can't leave and come back by a guessed name.
func (in inspection) within(path string) bool {
	below, err := filepath.Rel(in.root, in.dir)
	return err == nil && filepath.IsLocal(filepath.Join(below, path))
}

// isSystemProgram is one that every sandbox sees anyway.
func isSystemProgram(path string) bool {
	dir, name := filepath.Split(path)
	return name != ".." && slices.Contains([]string{"/bin/", "/usr/bin/", "/usr/local/bin/"}, dir)
}
