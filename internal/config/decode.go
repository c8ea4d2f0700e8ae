package config

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

type file struct {
	name   string
	values int
	text   int
}

// Value is one value of a file, not yet decoded.
type Value struct {
	node  *yaml.Node
	file  *file
	key   string
	depth int
}

// IsScalar reports whether the value is a single word or number.
func (v Value) IsScalar() bool { return v.node.Kind == yaml.ScalarNode }

// IsList reports whether the value is a list.
func (v Value) IsList() bool { return v.node.Kind == yaml.SequenceNode }

// Position is where the value starts.
func (v Value) Position() Position { return Position{v.file.name, v.node.Line, v.node.Column} }

// Decode fills target from v, for an Unmarshaler.
func Decode[T any](v Value, target *T) error { return v.decode(reflect.ValueOf(target).Elem()) }

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// place gives err this value's position, unless it has one.
func (v Value) place(err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	if v.key != "" {
		err = fmt.Errorf("%s: %w", v.key, err)
	}
	return &Error{v.Position(), err}
}

func (v Value) child(node *yaml.Node, key string) (Value, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if v.file.values++; v.file.values > maxValues || v.depth >= maxDepth {
		return v, v.Position().Errorf("more than %d values or %d levels; simplify the file", maxValues, maxDepth)
	}
	if v.file.text += len(node.Value); v.file.text > maxText {
		return v, v.Position().Errorf("aliases expand to more than %d MiB; simplify the file", maxText>>20)
	}
	return Value{node, v.file, key, v.depth + 1}, nil
}

func (v Value) decode(target reflect.Value) error {
	if err := v.fill(target); err != nil {
		return v.place(err)
	}
	if validator, ok := target.Addr().Interface().(Validator); ok {
		return v.place(validator.Validate())
	}
	return nil
}

func (v Value) fill(target reflect.Value) error {
	if raw, ok := target.Addr().Interface().(*json.RawMessage); ok {
		var err error
		*raw, err = v.appendJSON(nil)
		return err
	}
	if isNull(v.node) && v.node.Value != "~" {
		// A choice or a limit that is left blank would fall back to its default, which is mostly the weakest.
		if _, worded := target.Addr().Interface().(encoding.TextUnmarshaler); worded && v.node.Value == "" &&
			v.key != "" {
			return v.Position().Errorf("`%s:` has no value; fill it in or remove it", v.key)
		}
		if target.Kind() == reflect.Slice { // a key left blank lists nothing, which may not mean the same as no key
			target.Set(reflect.MakeSlice(target.Type(), 0, 0))
		}
		return nil
	}
	switch custom := target.Addr().Interface().(type) {
	case Unmarshaler:
		return custom.UnmarshalConfig(v)
	case encoding.TextUnmarshaler:
		if !v.IsScalar() {
			return errors.New("want a single value here")
		}
		return custom.UnmarshalText([]byte(v.node.Value))
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return v.decode(target.Elem())
	case reflect.Struct:
		return v.fillStruct(target)
	case reflect.Map:
		return v.fillMap(target)
	case reflect.Slice:
		return v.fillSlice(target)
	}
	return v.fillScalar(target)
}

// pairs visits a mapping's entries in order.
func (v Value) pairs(visit func(key, value Value) error) error {
	if v.node.Kind != yaml.MappingNode {
		return errors.New("want `key: value` entries here, with a space after each colon")
	}
	firstLine := map[string]int{}
	for i := 0; i < len(v.node.Content); i += 2 {
		key, err := v.child(v.node.Content[i], "")
		if err != nil {
			return err
		}
		if !key.IsScalar() {
			return key.Position().Errorf("a key must be a single word; put quotes around text that holds { or [")
		}
		if key.node.ShortTag() == "!!merge" {
			return key.Position().Errorf("`<<` doesn't merge here; write the entries out, or alias the whole value")
		}
		if line, twice := firstLine[key.node.Value]; twice {
			return key.Position().Errorf("%q is already set on line %d; keep one of the two", key.node.Value, line)
		}
		firstLine[key.node.Value] = key.node.Line
		value, err := v.child(v.node.Content[i+1], key.node.Value)
		if err == nil {
			err = visit(key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v Value) fillStruct(target reflect.Value) error {
	fields, known := map[string]reflect.Value{}, []string(nil)
	for _, field := range reflect.VisibleFields(target.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Type == reflect.TypeFor[Position]() && field.IsExported() {
			target.FieldByIndex(field.Index).Set(reflect.ValueOf(v.Position()))
		} else if name != "" && name != "-" {
			fields[name], known = target.FieldByIndex(field.Index), append(known, name)
		}
	}
	return v.pairs(func(key, value Value) error {
		name := key.node.Value
		if field, ok := fields[name]; ok {
			return value.decode(field)
		}
		if v.depth == 0 && name == "$schema" { // editors find a JSON file's schema by this key
			return nil
		}
		return key.Position().Errorf("unknown key %q; %s", name, Suggest(name, known))
	})
}

func (v Value) fillMap(target reflect.Value) error {
	target.Set(reflect.MakeMap(target.Type()))
	return v.pairs(func(key, value Value) error {
		name, element := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		if err := key.decode(name); err != nil {
			return err
		}
		if err := value.decode(element); err != nil {
			return err
		}
		target.SetMapIndex(name, element)
		return nil
	})
}

// fillSlice takes a lone value as a list of one. An empty list stays apart from a missing one.
func (v Value) fillSlice(target reflect.Value) error {
	items := v.node.Content
	if !v.IsList() {
		items = []*yaml.Node{v.node}
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, node := range items {
		item, err := v.child(node, v.key)
		if err != nil {
			return err
		}
		if isNull(item.node) && item.node.Value != "~" && target.Type().Elem() != reflect.TypeFor[json.RawMessage]() {
			return item.place(errors.New("this list entry is empty; fill it in or remove it"))
		}
		if err := item.decode(target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (v Value) fillScalar(target reflect.Value) error {
	if !v.IsScalar() {
		return errors.New("want a single value here; put quotes around text that holds {, [ or a colon")
	}
	text := v.node.Value
	switch {
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Kind() == reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			target.SetBool(true)
		case "false", "no", "off":
			target.SetBool(false)
		default:
			return fmt.Errorf("want true or false, not %q", text)
		}
	case target.CanInt():
		number, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil {
			return fmt.Errorf("want a whole number, not %q", text)
		}
		target.SetInt(number)
	case target.CanFloat():
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return fmt.Errorf("want a number such as 1.5, not %q", text)
		}
		target.SetFloat(number)
	default:
		return fmt.Errorf("config can't decode into %s", target.Type())
	}
	return nil
}
