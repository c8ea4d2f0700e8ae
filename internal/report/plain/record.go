package plain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/report/page"
)

// How much of one call is shown. The rest is counted.
const maxRecords, maxFields = 20, 40

// Record is a record before and after. A changed one has only the fields that differ.
type Record struct {
	// Title is such as "Order 1001".
	Title  string
	Kind   sim.ChangeKind
	Fields []Field
}

// Field is one value. Before is empty if there was none, and After if there is none now.
type Field struct{ Label, Before, After string }

// Records words changes to records.
func Records(changes []sim.Change) (records []Record) {
	for _, c := range changes[:min(len(changes), maxRecords)] {
		record := Record{Title: Capital(Singular(c.Collection)) + " " + Clip(c.ID, nameSize), Kind: c.Kind}
		switch c.Kind {
		case sim.Changed:
			for _, field := range jv.Diff(c.Before, c.After) {
				record.Fields = append(record.Fields,
					Field{Label(field.Path), optional(field.Before), optional(field.After)})
			}
		case sim.Added:
			record.Fields = Fields(c.After)
		case sim.Removed:
			for _, field := range Fields(c.Before) {
				record.Fields = append(record.Fields, Field{Label: field.Label, Before: field.After})
			}
		}
		// The title has the id.
		record.Fields = slices.DeleteFunc(record.Fields, func(f Field) bool {
			return f.Label == "Id" && f.Before+f.After == c.ID
		})
		if more := len(record.Fields) - maxFields; more > 0 {
			record.Fields = append(record.Fields[:maxFields], Field{Label: fmt.Sprintf("And %d more", more)})
		}
		records = append(records, record)
	}
	if more := len(changes) - maxRecords; more > 0 {
		records = append(records, Record{Title: fmt.Sprintf("%d more records", more), Kind: sim.Changed})
	}
	return records
}

// Fields lists an object's members as values After.
func Fields(object jv.Value) (fields []Field) {
	for _, member := range object.Members() {
		fields = append(fields, Field{Label: Label(member.Key), After: lines(member.Value)})
	}
	return fields
}

// lines is Value that gives each object of a list a numbered line.
func lines(value jv.Value) string {
	items := value.Items()
	if !slices.ContainsFunc(items, func(item jv.Value) bool { return item.Kind() == jv.Object }) {
		return Value(value)
	}
	numbered := make([]string, len(items))
	for i, item := range items {
		numbered[i] = fmt.Sprintf("%d. %s", i+1, Value(item))
	}
	return Clip(strings.Join(numbered, "\n"), noteSize)
}

func optional(value *jv.Value) string {
	if value == nil {
		return ""
	}
	return Value(*value)
}

// Value shows any JSON without its punctuation. It is never empty.
func Value(value jv.Value) string {
	var parts []string
	for _, item := range value.Items() {
		if text := Value(item); item.Kind() == jv.Object && len(value.Items()) > 1 {
			parts = append(parts, "("+text+")")
		} else {
			parts = append(parts, text)
		}
	}
	for _, member := range value.Members() {
		parts = append(parts, strings.Join(wordsOf(member.Key), " ")+": "+Value(member.Value))
	}
	switch kind := value.Kind(); {
	case kind == jv.Bool && value.Bool():
		return "yes"
	case kind == jv.Bool:
		return "no"
	case kind == jv.Number:
		return Clip(value.String(), noteSize)
	case parts != nil:
		return Clip(strings.Join(parts, ", "), noteSize)
	case value.Text() == "":
		return "(empty)"
	}
	if moment, err := time.Parse(time.RFC3339, value.Text()); err == nil {
		return moment.Format("2 Jan 2006, 15:04:05.999999999 ") + cmp.Or(
			strings.TrimPrefix(moment.Format("Z07:00"), "Z"), "UTC")
	}
	return Clip(value.Text(), noteSize)
}

// HTML is the action's sentence, verdict, note and records.
func (a Action) HTML() page.Markup { return page.Join(a.Headline(), a.Body()) }

// Headline is the sentence with its verdict, as inline content.
func (a Action) Headline() page.Markup {
	if a.Verdict == "" {
		return page.Text(a.Text)
	}
	return page.Join(page.Text(a.Text+" "), page.Badge(a.Tone, a.Verdict))
}

// Body is all that goes below the Headline.
func (a Action) Body() page.Markup {
	var parts []page.Markup
	if a.Note != "" {
		parts = append(parts, page.Tag("div", "said").Text(a.Note))
	}
	var sent []string
	for _, field := range a.Sent {
		sent = append(sent, field.Label, field.After)
	}
	if sent != nil {
		parts = append(parts, page.Facts(sent...))
	}
	for _, record := range a.Records {
		parts = append(parts, record.HTML())
	}
	return page.Join(parts...)
}

// HTML is a table of the record's fields, before and after.
func (r Record) HTML() page.Markup {
	column := func(name string) page.Markup { return page.Tag("th").With("scope", "col").Text(name) }
	var head page.Markup
	var rows []page.Markup
	if r.Kind == sim.Changed && r.Fields != nil {
		head = page.Tag("thead").Of(page.Tag("tr").Of(column("Field"), column("Before"), column("After")))
	}
	for _, field := range r.Fields {
		cells := page.Tag("th").With("scope", "row").Text(field.Label)
		if r.Kind != sim.Added {
			cells = page.Join(cells, page.Tag("td", "before").Text(field.Before))
		}
		if r.Kind != sim.Removed {
			cells = page.Join(cells, page.Tag("td", "after").Text(field.After))
		}
		rows = append(rows, page.Tag("tr").Of(cells))
	}
	caption := page.Tag("caption").Of(page.Text(r.Title+" "), page.Tag("span", "quiet").Text(string(r.Kind)))
	return page.Tag("table", "record").Of(caption, head, page.Tag("tbody").Of(rows...))
}
