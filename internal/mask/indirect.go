package mask

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/pseudonym"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// hintedKind is what a field's name mentions, if its values bear that out.
func hintedKind(f *field) detect.Kind {
	if f.label != "" && f.label != detect.Person {
		return ""
	}
	kind := detect.Hint(f.key)
	var fits func(string) bool
	switch kind {
	case detect.Name:
		fits = func(v string) bool { return digitsIn(v) == 0 }
	case detect.MaybeName:
		kind, fits = detect.Name, isUnusualName
	case detect.Phone:
		fits = func(v string) bool {
			return digitsIn(v) >= 8 && isDialable(v) && !isDate(v) && strings.Count(v, ".") != 1
		}
	case detect.Card, detect.NationalID, detect.ID, detect.IBAN:
		fits = func(v string) bool {
			return digitsIn(v) >= 6 && !isDate(v) && (kind != detect.Card || digitsIn(v) >= 12)
		}
	case detect.BirthDate:
		fits = func(v string) bool {
			_, ok := pseudonym.ParseDate(v, false)
			return ok || len(v) == 4 && "1900" <= v && v < "2030"
		}
	case detect.Address:
		fits = func(v string) bool {
			return strings.ContainsFunc(v, words.Unspaced) || strings.Contains(v, " ") && !isDate(v)
		}
	case detect.Secret:
		fits = func(v string) bool {
			return len(v) >= 8 && digitsIn(v) > 0 && !detect.Quantity(v) && !strings.ContainsAny(v, " /")
		}
	default:
		return ""
	}
	if f.share(fits) < 0.6 {
		return ""
	}
	return kind
}

// inheritedKind is the kind of a part of a personal value, such as name.given or dob.year.
func inheritedKind(f *field) detect.Kind {
	if f.parent.parent == nil || f.parent.key == anyKey || f.label.Personal() {
		return ""
	}
	among := func(keys string) bool { return slices.Contains(strings.Fields(keys), strings.ToLower(f.key)) }
	switch kind := f.parent.label; {
	case (kind == detect.Name || kind == detect.MaybeName) && among("given family middle full"):
		return detect.Name
	case kind == detect.BirthDate && among("year month day date"),
		kind == detect.Address && among("road house building"),
		kind.Personal() && among("value number text full formatted plain"):
		return kind
	}
	return ""
}

func digitsIn(value string) (count int) {
	for _, r := range value {
		if unicode.IsDigit(r) {
			count++
		}
	}
	return count
}
