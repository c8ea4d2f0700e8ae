package mask

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// namesProducts reports whether a field holds the names of things. Its values can overrule its heading.
func namesProducts(f *field) bool {
	catalogued := f.label == detect.MaybeName &&
		f.hasSiblingAbout("sku", "price", "unit_price", "unitprice", "stock", "inputschema", "input_schema",
			"arguments", "parameters")
	if f.topic != detect.Thing && !catalogued ||
		f.hasSibling(detect.BirthDate, detect.NationalID) && f.label == detect.MaybeName {
		return false
	}
	// A heading such as "service" or "part" may as well be over something else.
	sure := f.isTitle() || strongProduct().MatchString(f.key)
	return f.share(func(value string) bool {
		if !sure && (screen.NamesSomeone(value) || strings.Contains(value, " ") && !hasPlainWord(value) ||
			digitsIn(value) > 6 || strings.ContainsAny(value, ",:") || strings.ContainsFunc(value, isNonLatin)) {
			return true
		}
		return isFullName(value) || detect.LooksLikeAddress(value) ||
			digitsIn(value) >= 9 && strings.Contains(value, " ")
	}) < 0.3
}

// isTitle reports whether a field names the rows of a catalogue, rather than what someone ordered.
func (f *field) isTitle() bool {
	return f.label == detect.MaybeName || strings.HasSuffix(f.key, "itle")
}

// dedications finds the people and addresses in a product's name, as in "Gift card for Maria Gonzalez".
// A name at the start is a brand's. In a catalogue, one after a dash or in brackets is an author's.
func (f *field) dedications(product string) []detect.Span {
	_, rest, _ := strings.Cut(product, " ")
	if !strings.Contains(rest, " ") {
		return nil
	}
	return slices.DeleteFunc(detect.Prose(product, nil), func(span detect.Span) bool {
		before := strings.TrimSpace(product[:span.Start])
		last, _ := utf8.DecodeLastRuneInString(before)
		dedicated := isDedication(words.Fold(before[strings.LastIndexByte(before, ' ')+1:]))
		found := product[span.Start:span.End]
		switch {
		case span.Kind != detect.Address && span.Kind != detect.Name:
			return true
		case f.isTitle():
			return !dedicated || !isFullName(found) && (span.Kind == detect.Name || digitsIn(found) == 0)
		}
		return !dedicated && !strings.ContainsRune(`-–—:(,/|"`, last)
	})
}

var isDedication = words.NewSet("for to from with attn fur an pour para per voor dla для till cho untuk")

var strongProduct = lazy.Regexp(`(?i)produ|prodotto|item|sku|upc|ean|isbn|gtin|catalog|artikel|s[aả]n.?ph|h[aà]ng|` +
	`[^\x00-\x{24f}]`)

// hasPlainWord reports whether a value has a number, or a word that is no one's name.
func hasPlainWord(value string) bool {
	return digitsIn(value) > 0 || slices.ContainsFunc(strings.Fields(words.Fold(value)), func(word string) bool {
		usage := words.UsageOf(word)
		return usage.Is(words.InAnyLanguage|words.Term) && !usage.Is(words.Proper)
	})
}

func isNonLatin(r rune) bool { return unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) }

func isFullName(value string) bool {
	parts := strings.Fields(words.Fold(value))
	ordinary := func(word string) bool {
		usage := words.UsageOf(word)
		return usage.Is(words.InEnglish|words.Term) && !usage.Is(words.FamilyName) && !words.Of(word).Is(words.Family)
	}
	given := len(parts) > 1 && (words.Of(parts[0]).Is(words.Given) || words.UsageOf(parts[0]).Is(words.GivenName))
	return len(parts) <= 3 && given && digitsIn(value) == 0 && !slices.ContainsFunc(parts[1:], ordinary)
}

func (f *field) hasSiblingAbout(keys ...string) (found bool) {
	f.parent.children.Range(func(_, sibling any) bool {
		found = slices.Contains(keys, strings.ToLower(sibling.(*field).key))
		return !found
	})
	return found
}
