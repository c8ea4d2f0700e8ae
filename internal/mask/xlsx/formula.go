package xlsx

import (
	"html"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

var (
	// spelledOut finds the values in a formula: its strings, and numbers long enough to be someone's.
	spelledOut = lazy.Regexp(`"(?:[^"]|"")*"|\d[\d+\-() ]{5,}\d`)
	// quotedInFormat finds the text that a number format shows beside the number.
	quotedInFormat = lazy.Regexp(`&quot;[^"<]*?&quot;`)
	// hasWord tells text from a unit or the mark in a date, such as kWh or 年.
	hasWord  = lazy.Regexp(`[\p{Lu}\p{Ll}]{4}|\d{5}`)
	pointsAt = lazy.Regexp(`[A-Za-z]\$?\d|[A-Z]:\$?[A-Z]`)
)

// MaskRest masks the names of the sheets and the text in number formats, and drops each formula that would give
// something away or no longer work. Its cell keeps the value.
// name and text return the pseudonym for a name and for text.
func (w *Workbook) MaskRest(name, text func(string) string) {
	var stale []string
	for _, sheet := range w.Sheets {
		if masked := name(sheet.Name); masked != sheet.Name {
			runes := []rune(masked)
			stale, sheet.Name = append(stale, strings.ReplaceAll(sheet.Name, "'", "''")),
				string(runes[:min(len(runes), 31)])
		}
	}
	unfit := func(formula string) bool {
		changed := strings.Contains(formula, "[") ||
			slices.ContainsFunc(stale, func(old string) bool { return strings.Contains(formula, old) })
		for _, value := range spelledOut().FindAllString(formula, -1) {
			changed = changed || text(value) != value
		}
		return changed
	}
	w.names = slices.DeleteFunc(w.names, func(n definedName) bool {
		dropped := unfit(n.Formula) || name(n.Name) != n.Name || n.Name == "_xlnm._FilterDatabase"
		if dropped {
			stale = append(stale, n.Name)
		}
		return dropped
	})
	for _, sheet := range w.Sheets {
		sheet.dropFormulas(unfit)
	}
	w.styles = quotedInFormat().ReplaceAllFunc(w.styles, func(quoted []byte) []byte {
		const mark = "&quot;"
		shown := html.UnescapeString(string(quoted[len(mark) : len(quoted)-len(mark)]))
		masked := name(shown)
		if hasWord().MatchString(shown) {
			masked = text(shown)
		}
		if masked != shown {
			return []byte(mark + escape(masked) + mark)
		}
		return quoted
	})
}

func (s *Sheet) dropFormulas(unfit func(string) bool) {
	broken := map[string]bool{} // formulas that several cells share, whose first cell has lost it
	for _, r := range s.rows {
		for i := range r.cells {
			c := &r.cells[i]
			if c.formula == nil {
				continue
			}
			shared, text := attribute(c.formula.Attributes, "si"), c.formula.Text
			if c.changed || broken[shared] || unfit(text) ||
				c.text == "" && text != "" && !pointsAt().MatchString(text) && !strings.Contains(text, "()") {
				s.book.leaveOut("formulas that hold or give masked values")
				c.formula, broken[shared] = nil, shared != "" && (broken[shared] || text != "")
			}
		}
	}
}
