package serve

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// maxFields limits the fields of a query, a form or a body's top level, and maxNesting the brackets in a name.
const maxFields, maxNesting = 2000, 20

// field is one name and value of a query or a form. Their order counts.
type field struct{ name, value string }

func parseFields(encoded string) (fields []field, _ error) {
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		name, badName := url.QueryUnescape(name)
		value, badValue := url.QueryUnescape(value)
		if fields = append(fields, field{name, value}); len(fields) > maxFields {
			return nil, fmt.Errorf("more than %d fields", maxFields)
		} else if err := cmp.Or(badName, badValue); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// FromForm makes an object of a query or a form.
func FromForm(form url.Values) (jv.Value, error) { return parseQuery(form.Encode(), nil) }

func parseQuery(encoded string, declared []string) (jv.Value, error) {
	fields, err := parseFields(encoded)
	if err != nil {
		return jv.Value{}, err
	}
	return nest(fields, declared)
}

// ParseBody reads JSON, which is typed, or a form, which holds only strings. JSON that is labelled
// as a form, as `curl -d` sends it, is JSON.
func ParseBody(contentType string, raw []byte, declared ...string) (body jv.Value, typed bool, err error) {
	media, parameters, _ := mime.ParseMediaType(contentType) // without one, try JSON
	var fields []field
	switch raw = textfile.Decode(raw); {
	case len(raw) == 0:
		return jv.Value{}, true, nil
	case media == "multipart/form-data":
		fields, err = readParts(multipart.NewReader(bytes.NewReader(raw), parameters["boundary"]))
	case media == "application/x-www-form-urlencoded" && raw[0] != '{' && raw[0] != '[':
		fields, err = parseFields(string(raw))
	default:
		body, err = jv.Parse(raw)
		return body, true, err
	}
	if err == nil {
		body, err = nest(fields, declared)
	}
	return body, false, err
}

func readParts(parts *multipart.Reader) (fields []field, _ error) {
	for range maxFields {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means a form that was cut short
			return fields, nil
		}
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field{part.FormName(), string(content)})
	}
	return nil, fmt.Errorf("more than %d parts", maxFields)
}

// nest makes an object of fields. A repeated name, a[] and a[0] make lists, and a[b] an object, unless
// the name is declared as it stands.
func nest(fields []field, declared []string) (object jv.Value, err error) {
	object = jv.NewObject()
	for _, f := range fields {
		steps := stepsOf(f.name)
		if slices.Contains(declared, f.name) {
			steps = []string{f.name}
		} else if slices.Contains(declared, steps[0]+"[]") && !slices.Contains(declared, steps[0]) {
			steps[0] += "[]"
		}
		if len(steps) > maxNesting {
			return object, fmt.Errorf("%.40s... has more than %d levels", f.name, maxNesting)
		}
		placed, ok := place(object.Get(steps[0]), steps[1:], jv.NewString(f.value))
		if !ok {
			return object, fmt.Errorf("%.80s is sent in two forms that don't go together", steps[0])
		}
		object.Set(steps[0], placed)
	}
	return object, nil
}

// stepsOf divides a[b][0]. A name with stray brackets is one step.
func stepsOf(name string) []string {
	first, rest, nested := strings.Cut(name, "[")
	if !nested || first == "" || !strings.HasSuffix(rest, "]") {
		return []string{name}
	}
	return append([]string{first}, strings.Split(rest[:len(rest)-1], "][")...)
}

// place returns what stands at a name once a further value is put below it.
func place(old jv.Value, steps []string, value jv.Value) (_ jv.Value, ok bool) {
	if len(steps) == 0 {
		if old.Kind() == jv.String {
			return jv.NewArray(old, value), true
		} else if old.IsNull() {
			return value, true
		}
		ok = old.Kind() == jv.Array
		old.Append(value)
		return old, ok
	}
	index, err := strconv.Atoi(steps[0])
	numbered := err == nil && index >= 0 && index <= old.Len() && strconv.Itoa(index) == steps[0]
	switch {
	case old.Kind() == jv.String, steps[0] == "" && old.Kind() == jv.Object:
		return old, false
	case steps[0] == "":
		// In a[][b]=1&a[][c]=2, a field goes in the last item unless that has it already.
		if index = old.Len(); len(steps) > 1 && index > 0 && !old.Index(index-1).Has(steps[1]) {
			index--
		}
	case !numbered || old.Kind() == jv.Object:
		object := jv.NewObject(old.Members()...)
		for i, item := range old.Items() {
			object.Set(strconv.Itoa(i), item)
		}
		inner, ok := place(object.Get(steps[0]), steps[1:], value)
		object.Set(steps[0], inner)
		return object, ok
	}
	item, ok := place(old.Index(index), steps[1:], value)
	return jv.NewArray(slices.Concat(old.Items()[:index],
		[]jv.Value{item}, old.Items()[min(index+1, old.Len()):])...), ok
}

// unstyle divides an argument's text into the items or the members that its style joins.
func unstyle(style sim.Style, name string, value jv.Value, described schema.Schema) jv.Value {
	if value.Kind() == jv.Array {
		var items []jv.Value
		for _, item := range value.Items() {
			divided := unstyle(style, name, item, described)
			if items = append(items, divided.Items()...); divided.Kind() != jv.Array {
				items = append(items, divided)
			}
		}
		return jv.NewArray(items...)
	}
	text := value.Text()
	separators := map[sim.Style]string{
		sim.Spaces: " ", sim.Pipes: "|", sim.Tabs: "\t", sim.Label: ".,", sim.Matrix: ";,",
	}
	switch style {
	case sim.Label:
		text = strings.TrimPrefix(text, ".")
	case sim.Matrix:
		text = strings.TrimPrefix(strings.ReplaceAll(text, ";"+name+"=", ";"), ";")
	}
	if value.Kind() != jv.String {
		return value
	} else if !described.Allows("array", "object") {
		return jv.NewString(text)
	}
	between, isObject := cmp.Or(separators[style], ","), described.Type() == "object"
	if isObject {
		between += "="
	}
	divided := jv.NewArray()
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(between, r) })
	for i, part := range parts {
		if !isObject {
			divided.Append(jv.NewString(part))
		} else if i%2 == 1 {
			divided.Set(parts[i-1], jv.NewString(part))
		}
	}
	return divided
}
