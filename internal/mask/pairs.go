package mask

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// pairRole marks the columns of a table whose rows name their own values, as meta_key and meta_value do.
type pairRole uint8

const (
	namesValue pairRole = iota + 1
	isNamedValue
)

var (
	namingWord = words.NewSet("key attribute field property question setting")
	valueWord  = words.NewSet("value val answer")
)

func roleOf(heading string) pairRole {
	heading = strings.TrimSuffix(strings.ToLower(heading), "name")
	switch last := strings.Trim(heading, "_ "); {
	case namingWord(last[strings.LastIndexAny(last, "_ ")+1:]):
		return namesValue
	case valueWord(last[strings.LastIndexAny(last, "_ ")+1:]):
		return isNamedValue
	}
	return 0
}

// namedValue finds the value of a row that another of its cells calls personal, and the field for that name.
func namedValue(record []cell) (at int, named *field) {
	for at, value := range record {
		for i := 0; value.field.role == isNamedValue && value.field.rule != Keep && i < len(record); i++ {
			name := record[i].value
			if record[i].field.role != namesValue || len(name) > 80 || record[i].binary {
				continue
			}
			if (detect.Label(name).Personal() || detect.About(name, "").Sensitive()) && !screen.NamesSomeone(name) {
				return at, value.field.novelChild(name)
			}
		}
	}
	return 0, nil
}

func isFieldName(value string) bool {
	known := detect.Label(value) != "" || detect.About(value, "") != detect.NoTopic
	return known && len(value) < 40 && digitsIn(value) < 3 && !strings.ContainsAny(value, "/@") &&
		!screen.NamesSomeone(value) && !screen.IsSentence(value)
}
