package mask

import (
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/sqldump"
)

// schemaPart names the field of all in a database that isn't a row.
const schemaPart = "schema"

// maskSchema masks the strings of a definition. The rest can't change, and is only searched.
func maskSchema(root *field, dialect sqldump.Dialect, definition string, visit visitor) string {
	definition = sqldump.RewriteStrings(dialect, definition, func(text string, isComment bool) string {
		record := []cell{{field: root.part("strings in the schema", definitionString), value: text}}
		if isComment {
			record[0].field = root.part("comments", Text)
		}
		visit(record)
		return record[0].value
	})
	visit([]cell{{field: root.part(schemaPart, Keep), value: definition}})
	return definition
}

// peopleIn finds the full names, addresses and contact details in a string of a schema. Whatever else it
// has may be the name of an object or a setting, without which the dump wouldn't load.
func (m *Masker) peopleIn(text string) []detect.Span {
	return slices.DeleteFunc(m.recognise(text, true), func(span detect.Span) bool {
		switch found := text[span.Start:span.End]; span.Kind {
		case detect.Name:
			sum, _, _ := fingerprintOf(found)
			return !isFullName(found) && m.known.kindOf(sum) == ""
		case detect.Address:
			return !strings.Contains(found, " ")
		case detect.Email, detect.Phone, detect.Card, detect.IBAN, detect.NationalID:
			return isPlaceholder(found) || strings.ContainsAny(found, "%[")
		}
		return true
	})
}
