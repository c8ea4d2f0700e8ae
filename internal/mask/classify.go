package mask

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/pseudonym"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

const (
	byName   = "by its name"
	byValues = "by its values"
	byPlan   = "by the plan"
)

// classify proposes a rule for a surveyed field, and says why. What isn't shown to be harmless is replaced.
func classify(f *field) (Rule, string) {
	switch kind, why := personalKind(f); {
	case kind == detect.BirthDate && f.dayFirst:
		return BirthDateDayFirst, why
	case kind != "":
		return Rule(kind), why
	}
	if rule, why := sensitiveRule(f); rule != "" {
		return rule, why
	}
	if rule, why := harmlessRule(f); rule != "" {
		return rule, why
	}
	return Replace, "not shown to be harmless"
}

// personalKind recognises the kinds that have pseudonyms of their own. A field that it gave one kind in
// a release must get the same in the next, or its pseudonyms would change.
func personalKind(f *field) (detect.Kind, string) {
	shapes := map[detect.Kind]int{}
	for _, value := range f.samples {
		shapes[detect.Value(value)]++
	}
	dates := f.share(isDate) > 0.9
	flags := f.share(isFlag) == 1
	for _, kind := range []detect.Kind{detect.Email, detect.IBAN, detect.IP, detect.Card, detect.NationalID,
		detect.Phone, detect.Secret} {
		overrules := kind == detect.Email || kind == detect.IP || !f.label.Personal()
		// One number in ten passes the card check by chance, so a column of numbers needs more.
		if share := float64(shapes[kind]) / float64(max(len(f.samples), 1)); share >= 0.7 && overrules &&
			f.label != detect.FreeText && f.label != kind {
			return kind, byValues
		}
	}
	if kind := inheritedKind(f); kind != "" {
		return kind, byName
	} else if kind = hintedKind(f); kind != "" && !flags {
		return kind, byName
	}
	names := f.share(detect.LooksLikeName)
	ofPerson := f.parent.label == detect.Person || f.parent.label == detect.Name || f.parent.label == detect.MaybeName
	switch {
	case flags || dates && f.label != detect.BirthDate && !strings.HasPrefix(f.key, "#") &&
		f.label != detect.NationalID && f.label != detect.Phone:
		return "", ""
	case f.label == detect.Phone && f.share(func(v string) bool { return len(v) < 4 }) == 1:
		return "", ""
	case f.label.Personal():
		return f.label, byName
	case dates:
		return detect.BirthDate, "dates without a heading"
	case f.parent.label == detect.Secret && f.parent.parent != nil && f.parent.key != anyKey &&
		f.share(func(v string) bool { return len(v) >= 8 }) > 0 &&
		!slices.Contains([]string{"domain", "path", "expires"}, f.key):
		return detect.Secret, byName
	case f.parent.label == detect.Phone && f.parent.parent != nil && f.share(isDialable) >= 0.7:
		return detect.Phone, byName
	case f.numeric() || f.label == detect.FreeText:
		return "", ""
	case f.parent.label == detect.Address && strings.HasPrefix(strings.ToLower(f.key), "line"):
		return detect.Address, byName
	case f.label == detect.MaybeName && (ofPerson ||
		f.hasSibling(detect.Email, detect.Phone, detect.BirthDate, detect.NationalID)):
		return detect.Name, byName
	case namesProducts(f):
		return "", ""
	case f.label == detect.Person && (names >= 0.2 || f.share(isProperName) >= 0.6),
		names >= 0.5 && (f.values > 2 || f.label == detect.MaybeName || f.share(isProperName) == 1):
		return detect.Name, byValues
	case (f.label == detect.MaybeName || names >= 0.2) && f.share(isUnusualName) >= 0.8:
		return detect.Name, byValues
	case f.share(detect.LooksLikeAddress) >= 0.5 && f.share(screen.IsSentence) < 0.2:
		return detect.Address, byValues
	case f.share(isNamedID) >= 0.4:
		return detect.Username, byValues
	}
	return "", ""
}

func isDate(value string) bool {
	_, ok := pseudonym.ParseDate(value, false)
	return ok && len(value) < 36 && strings.ContainsAny(value, "-/. ")
}

func isFlag(value string) bool {
	return slices.Contains([]string{"0", "1", "t", "f", "y", "n", "yes", "no"}, strings.ToLower(value))
}

func isNamedID(value string) bool {
	spans := detect.NamesInIDs(value, nil)
	return len(spans) == 1 && spans[0].End-spans[0].Start == len(value)
}

// isProperName reports whether value is a few words without digits, none in lower case.
func isProperName(value string) bool {
	parts := strings.Fields(value)
	first, _ := utf8.DecodeRuneInString(value)
	return (len(parts) > 1 || words.Unspaced(first)) && len(parts) <= 4 && !strings.ContainsAny(value, "0123456789") &&
		!slices.ContainsFunc(parts, startsLower)
}

// isUnusualName is a proper name that isn't a place, a company or all ordinary words, as a product's is.
func isUnusualName(value string) bool {
	ordinary := true
	for word := range strings.FieldsSeq(words.Fold(value)) {
		class := words.Of(strings.Trim(word, ".,"))
		if class.Is(words.Company) {
			return false
		}
		ordinary = ordinary && class.Is(words.English)
	}
	return isProperName(value) && !ordinary && !words.Of(words.Fold(value)).Is(words.Place)
}

func isDialable(value string) bool {
	return len(value) >= 7 && !strings.ContainsFunc(value, func(r rune) bool {
		return !unicode.IsDigit(r) && !strings.ContainsRune("+-(). '", r)
	})
}

func startsLower(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsLower(first)
}
