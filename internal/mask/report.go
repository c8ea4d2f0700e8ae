package mask

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// Field is what became of one column or place in JSON. It holds no values.
type Field struct {
	ID     string `json:"id"`
	Source string `json:"source"` // the file or table
	Name   string `json:"field"`
	Rule   Rule   `json:"rule"`
	Why    string `json:"why"`
	// Found counts the personal values in it.
	Found int64 `json:"found"`

	implicit bool
}

// Report lists the fields, and what else the user should know.
type Report struct {
	Fields []Field
	Notes  []string
}

// Personal returns the fields in which something was found.
func (r *Report) Personal() []Field {
	return slices.DeleteFunc(slices.Clone(r.Fields), func(f Field) bool { return f.Found == 0 })
}

func (f *field) String() string { return f.group + ": " + f.path }

// listed reports whether the field holds values of its own, rather than only other fields.
func (f *field) listed() bool {
	leaf := true
	for range f.children.Range {
		leaf = false
	}
	return !f.implicit && (leaf || f.values > 0)
}

func (r *run) report() *Report {
	report := &Report{}
	for _, f := range r.fields.list {
		if found := f.found.Load(); f.listed() || found > 0 {
			report.Fields = append(report.Fields,
				Field{f.group + ":" + f.path, f.group, f.path, f.rule, f.why, found, f.implicit})
		}
		if f.rule == "birth-date" && f.why != byPlan && !f.monthFirst && f.share(isAmbiguousDate) > 0 {
			r.notes.Store(f.String()+" is read as month/day/year; if the day comes first, make it birth-date-dmy in "+
				"the plan", true)
		}
	}
	if r.unlisted.Load() {
		r.note("some text is in a language that has no word list, so most of its words count as names; the lists " +
			"are for " + words.Languages)
	}
	for note := range r.notes.Range {
		report.Notes = append(report.Notes, note.(string))
	}
	slices.Sort(report.Notes)
	return report
}

func isAmbiguousDate(value string) bool {
	separator := strings.IndexAny(value, "/-")
	return isDate(value) && separator > 0 && separator <= 2 && strings.Trim(value, "0123456789/-: ") == ""
}

func describe(list []*field) (lines []string) {
	for _, f := range list {
		lines = append(lines, fmt.Sprintf("%s (would be %s)", f, f.rule))
	}
	return lines
}

func indented(lines []string) string {
	const shown = 20
	text := "\n  " + strings.Join(lines[:min(len(lines), shown)], "\n  ") + "\n"
	if len(lines) > shown {
		text += fmt.Sprintf("  and %d more\n", len(lines)-shown)
	}
	return text
}

// NewFieldsError stops a job whose input has fields that its plan doesn't know.
type NewFieldsError struct {
	Plan   string
	Fields []string
}

func (e *NewFieldsError) Error() string {
	return "nothing was written, because the plan " + e.Plan + " doesn't know:" + indented(e.Fields) +
		"Add each to the plan, or run again with --update-plan and review it."
}

// LeakError stops a job whose output still held an original.
type LeakError struct {
	Plan   string
	Places []string
}

func (e *LeakError) Error() string {
	advice := "Give those fields a rule that replaces them in " + e.Plan + ", such as text."
	if strings.Contains(strings.Join(e.Places, ""), "("+schemaPart+")") {
		advice = "No rule reaches the names and the functions of a schema, so take the originals out of those in a " +
			"copy of the input. Other fields get their rules in " + e.Plan + "."
	}
	return "nothing was written, because originals were left in:" + indented(e.Places) + advice
}
