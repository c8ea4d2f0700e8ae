package mask

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
)

// An object with more members than this is a collection, and its keys are data.
const maxRecordKeys = 200

// withEmbedded gives visit the plain cells of a record, each under its own name, and walks those that hold JSON.
func withEmbedded(visit visitor) visitor {
	var walker jsonWalker
	expand := func(record []cell) {
		if at, named := namedValue(record); named != nil {
			defer func(column *field) { record[at].field = column }(record[at].field)
			record[at].field = named
		}
		var done map[int]string
		for i, c := range record {
			if c.binary {
				continue
			} else if text, ok := walker.embedded(c.field, c.value); ok {
				if done == nil {
					done = map[int]string{}
				}
				done[i], record[i].value = text, ""
			}
		}
		visit(record)
		for i, text := range done {
			record[i].value = text
		}
	}
	walker = jsonWalker{expand}
	return expand
}

type jsonWalker struct {
	visit visitor
}

// embedded walks a string that is itself JSON, or a stream of JSON events.
func (w jsonWalker) embedded(f *field, text string) (string, bool) {
	if text == "" || text[0] > ' ' && text[0] != '{' && text[0] != '[' && text[0] != 'd' && text[0] != 'e' {
		return "", false
	}
	if strings.HasPrefix(text, "data:") && strings.Contains(text, "\n") ||
		strings.HasPrefix(text, "event:") && strings.Contains(text, "\ndata:") {
		var out strings.Builder
		for line := range strings.Lines(text) {
			name, rest, _ := strings.Cut(line, ":")
			if record := []cell{{field: f, value: rest}}; name == "data" {
				w.visit(record)
				line = "data:" + record[0].value
			}
			out.WriteString(line)
		}
		return out.String(), true
	}
	if start := strings.TrimLeft(text, " \r\n\t"); start == "" || start[0] != '{' && start[0] != '[' || f.rule == Keep {
		return "", false
	}
	rewritten, err := w.document(f, text)
	return rewritten, err == nil
}

// document walks JSON text, and returns it with the changes and its own layout.
func (w jsonWalker) document(f *field, text string) (string, error) {
	value, err := jsonvalue.ParseString(text)
	if err != nil {
		return "", err
	}
	value = w.value(f, value)
	return splice(text, value), nil
}

// value changes v in place where it can, and returns it.
func (w jsonWalker) value(f *field, v jsonvalue.Value) jsonvalue.Value {
	switch v.Kind() {
	case jsonvalue.Object:
		w.object(f, v)
	case jsonvalue.Array:
		if isGrid(v) {
			w.grid(f, v.Items(), nil)
			break
		}
		for i, item := range v.Items() {
			v.Items()[i] = w.value(f, item)
		}
	case jsonvalue.String, jsonvalue.Number:
		if f.parent == nil {
			f = f.child("value")
		}
		record := []cell{{field: f, value: v.Text()}}
		w.visit(record)
		return v.WithText(record[0].value)
	}
	return v
}

func (w jsonWalker) object(f *field, object jsonvalue.Value) {
	members := object.Members()
	pair := pairOf(f, object)
	encoded := object.Get("encoding").Text() == "base64"
	record, keys := make([]cell, len(members)), make([]cell, len(members))
	for i, member := range members {
		keys[i] = cell{field: f.part("keys", heading), value: member.Key}
		switch {
		case pair.field != nil && member.Key == pair.nameKey:
			record[i].field = f.part("names", heading)
		case pair.field != nil && member.Key == pair.valueKey:
			record[i].field = pair.field
		case len(members) > maxRecordKeys || isDataKey(f, member):
			record[i].field = f.child(anyKey)
			keys[i].field = keyField(f, member)
		case isPersonKey(f, member, members):
			record[i].field, keys[i].field = f.novelChild(anyKey), f.novelChild(keyName)
		case pair.field == nil && (member.Key == "name" || member.Key == "value") && object.Has("name") &&
			object.Has("value"):
			record[i].field = f.novelChild(member.Key)
		default:
			record[i].field = f.child(member.Key)
		}
		switch kind := member.Value.Kind(); {
		case kind == jsonvalue.String && (member.Key == "base64" || encoded && member.Key == "text"):
			members[i].Value = jsonvalue.NewString(w.base64(record[i].field, member.Value.Text()))
		case kind == jsonvalue.String || kind == jsonvalue.Number:
			record[i].value = member.Value.Text()
		case isGrid(member.Value):
			w.grid(record[i].field, member.Value.Items(), object.Get("columns").Items())
		default:
			members[i].Value = w.value(record[i].field, member.Value)
		}
	}
	w.visit(record)
	for i := range members {
		w.visit(keys[i : i+1])
		if members[i].Key = keys[i].value; record[i].value != "" {
			members[i].Value = members[i].Value.WithText(record[i].value)
		}
	}
}

// isGrid reports whether v is a table spelled as a list of rows, as data frames and sheets export it.
func isGrid(v jsonvalue.Value) bool {
	rows := v.Items()
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(row jsonvalue.Value) bool {
		return row.Kind() != jsonvalue.Array || row.Len() > maxRecordKeys
	}) && rows[0].Len() > 1
}

// grid gives each column a field, named by the headings, by the first row, or else by its position.
func (w jsonWalker) grid(f *field, rows, headings []jsonvalue.Value) {
	rated := func(sign int) bool {
		return slices.ContainsFunc(rows[0].Items(), func(v jsonvalue.Value) bool {
			return rateHeading(v.Text()) == sign
		})
	}
	// Two values under one heading are more likely a pair such as ["Cookie", "a=1"].
	if headings == nil && len(rows) > 1 && rated(1) && !rated(-1) &&
		(rows[0].Len() > 2 || rateHeading(rows[0].Items()[1].Text()) > 0) {
		w.value(f.part("headings", heading), rows[0])
		headings, rows = rows[0].Items(), rows[1:]
	}
	for _, row := range rows {
		items := row.Items()
		record := make([]cell, len(items))
		for i, item := range items {
			name := "#" + strconv.Itoa(i+1)
			if i < len(headings) {
				name = cmp.Or(headings[i].Text(), headings[i].Get("name").Text(), name)
			} else if len(items) == 2 && i == 1 && len(items[0].Text()) < 40 &&
				detect.Label(items[0].Text()).Personal() {
				name = strings.ToLower(items[0].Text())
			} else if label := items[0].Text(); len(items) == 2 &&
				(strings.EqualFold(f.key, "headers") || detect.About(label, "").Sensitive()) {
				name = [...]string{f.part("names", heading).key, f.novelChild(strings.ToLower(label)).key}[i]
			}
			if record[i].field = f.child(name); (f.label.Personal() || f.topic == detect.Position) && headings == nil {
				record[i].field = f
			}
			if item.Kind() == jsonvalue.String || item.Kind() == jsonvalue.Number {
				record[i].value = item.Text()
			} else {
				items[i] = w.value(record[i].field, item)
			}
		}
		w.visit(record)
		for i := range items {
			if record[i].value != "" {
				items[i] = items[i].WithText(record[i].value)
			}
		}
	}
}

func (w jsonWalker) base64(f *field, text string) string {
	body, err := base64.StdEncoding.DecodeString(text)
	record := []cell{{field: f, value: text}}
	if err != nil {
		w.visit(record)
		return record[0].value
	}
	record[0].value, record[0].binary = string(body), !utf8.Valid(body)
	w.visit(record)
	return base64.StdEncoding.EncodeToString([]byte(record[0].value))
}
