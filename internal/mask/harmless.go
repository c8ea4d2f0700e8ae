package mask

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/sqldump"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// settle gives a surveyed field its rule.
func (f *field) settle(rule Rule, why string) {
	if f.rule, f.why = rule, why; rule == Code && f.codes == nil {
		f.codes = codesOf(f)
	}
}

// sensitiveRule is the rule of a field whose heading, or one above it, marks it as sensitive, or "".
func sensitiveRule(f *field) (Rule, string) {
	topic := f.topic
	// The parts of a diagnosis or of a position are as sensitive as the whole, but for those that only file it.
	if above := f.parent; !topic.Sensitive() && topic != detect.RowID && topic != detect.Event && (topic != detect.Category || f.key == "type") {
		for above.key == anyKey {
			above = above.parent
		}
		if above.topic == detect.Private && above.parent != nil || above.topic == detect.Position && f.mostly(degrees) {
			topic = above.topic
		}
	}
	switch {
	case !topic.Sensitive() && !isCondition(f), f.values > 0 && f.share(isFlag) == 1:
		return "", ""
	case topic == detect.Birthday:
		return birthDateRule(f), byName
	case topic == detect.Position && f.mostly(degrees, shortNumber):
		return Rule(detect.Coordinate), byName
	case topic == detect.Identifier && f.mostly(shortNumber) && refersToTable(f):
		return RowID, "the number of a row"
	case topic == detect.Identifier && f.numeric():
		return Rule(detect.ID), byName
	}
	return Replace, byName
}

// isCondition tells a patient's condition from that of a used bicycle.
func isCondition(f *field) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(f.key), "s"), "condition") && f.share(screen.IsStandardCode) < 0.5
}

func birthDateRule(f *field) Rule {
	if f.dayFirst {
		return BirthDateDayFirst
	}
	return Rule(detect.BirthDate)
}

// refersToTable reports whether a field such as device_id has a table such as devices beside it.
func refersToTable(f *field) bool {
	name := strings.TrimRight(strings.TrimSuffix(strings.ToLower(f.key), "id"), "_- ")
	for _, group := range f.all.groups {
		if strings.TrimSuffix(strings.ToLower(group.owner()), "s") == name {
			return true
		}
	}
	return f.refers != nil
}

// harmlessRule is the rule of a field that may stay, wholly or as text, or "".
func harmlessRule(f *field) (Rule, string) {
	text := f.label == detect.FreeText || f.topic == detect.Writing
	switch {
	case isMachinery(f):
		return Scan, "part of a protocol or a schema"
	case f.column != nil && (f.column.Type == sqldump.Opaque || f.column.Members != nil):
		return Scan, "by its type"
	case f.binaries > 0 && f.values == 0 && (f.topic == detect.RowID || f.topic == detect.Pointer):
		return RowID, byName
	case f.values == 0:
		return emptyRule(f)
	case f.topic == detect.RowID && f.share(screen.IsPlainID) >= 0.6, isPointer(f):
		return RowID, byName
	case f.mostly(moment, oldDate):
		return dateRule(f)
	case f.mostly(shortNumber, longNumber, degrees) && !text:
		return numberRule(f)
	case namesProducts(f), isInListOfPlaces(f):
		return Product, byName
	case isCodes(f):
		return Code, "a small set of codes"
	case text || f.topic == detect.Category && f.various && f.share(isOrdinary) >= 0.8:
		return Text, byName
	case f.share(isWriting) >= 0.2 && f.share(detect.LooksLikeAddress) < 0.2:
		return Text, byValues
	}
	return "", ""
}

// emptyRule goes by the heading alone, for the values that a later input may have.
func emptyRule(f *field) (Rule, string) {
	rules := map[detect.Topic]Rule{
		detect.Amount: Plain, detect.Event: Plain, detect.RowID: RowID, detect.Category: Code, detect.Town: Code,
		detect.Thing: Product, detect.Writing: Text,
	}
	if f.binaries > 0 {
		return Replace, "binary"
	} else if f.label == detect.FreeText {
		return Text, byName
	}
	return cmp.Or(rules[f.topic], Replace), "it has no text or numbers yet"
}

func isWriting(value string) bool {
	return screen.IsSentence(value) || strings.Contains(value, "://") || strings.Contains(value, "</") || strings.HasPrefix(value, "BEGIN:V")
}

func isOrdinary(value string) bool { return len(screen.Text(value, nil, screen.NoTables{}).Spans) == 0 }

var (
	isExchange = words.NewSet("request response headers log entries")
	isProtocol = words.NewSet(`content-type mimetype accept accept-encoding accept-language accept-ranges accept-charset cache-control
		content-encoding content-language content-length transfer-encoding connection vary server user-agent pragma allow upgrade
		host :authority :method :scheme :status httpversion statustext method encoding date expires last-modified age
		strict-transport-security x-content-type-options x-frame-options referrer-policy sec-fetch-mode sec-fetch-site
		sec-fetch-dest access-control-allow-headers access-control-allow-methods access-control-expose-headers`)
)

// isMachinery reports whether a field is a standard part of an HTTP exchange, or a database's own record of its schema.
func isMachinery(f *field) bool {
	table := strings.ToLower(f.group[strings.LastIndexAny(f.group, "/.")+1:])
	return isProtocol(strings.ToLower(f.key)) && inExchange(f) || table == "sqlite_sequence" || table == "alembic_version" ||
		strings.HasSuffix(table, "migrations") && !strings.HasSuffix(table, "immigrations") || table == "flyway_schema_history"
}

func inExchange(f *field) bool {
	for f = f.parent; f != nil; f = f.parent {
		if isExchange(f.key) || f.key == "http" {
			return true
		}
	}
	return false
}

// isPointer reports whether a field holds the ids of something unknown, or is the keys of a collection.
// A long number could as well be a phone's.
func isPointer(f *field) bool {
	return (f.topic == detect.Pointer || f.key == keyName && !f.mostly(moment, oldDate)) && f.share(func(value string) bool {
		digits := digitsIn(value)
		if f.label == detect.Person && digits < len(value) && !strings.ContainsAny(value, "_-") {
			return false
		}
		return screen.IsPlainID(value) && (digits > 0 || f.key == keyName) && (digits <= 8 || strings.ContainsFunc(value, words.IsLetter))
	}) >= 0.6
}

func dateRule(f *field) (Rule, string) {
	if f.topic == detect.Event || f.shapes[oldDate]*20 <= f.values && f.share(func(v string) bool { return shapeOf(v) == oldDate }) <= 0.05 {
		return Plain, "dates"
	}
	return birthDateRule(f), "dates that may be births"
}

func numberRule(f *field) (Rule, string) {
	whole := f.share(func(value string) bool { return strings.Trim(value, "0123456789") == "" }) == 1
	width := len(f.samples[0])
	uniform := whole && width >= 5 && f.share(func(value string) bool { return len(value) == width && !strings.HasSuffix(value, "00") }) > 0.7
	switch {
	case f.topic == detect.Amount, f.topic == detect.Event, f.key == anyKey && f.parent.parent != nil && f.parent.topic == detect.Amount:
		return Plain, "amounts"
	case f.topic == detect.Thing:
		return Product, byName
	case f.shapes[longNumber] > 0 && f.parent.topic != detect.Amount:
		return "", ""
	case f.mostly(degrees) && f.parent.topic != detect.Amount && f.share(func(v string) bool { return len(v)-strings.IndexByte(v, '.') > 4 }) > 0.5:
		return Rule(detect.Coordinate), "numbers that may be places"
	case uniform && f.falls == 0 && f.values > 2 && isConsecutive(f):
		return RowID, "rising numbers"
	case uniform && f.parent.topic != detect.Amount:
		return "", "" // as postcodes are
	}
	return Plain, "amounts or flags"
}

func isConsecutive(f *field) bool {
	first, last := f.samples[0], f.samples[min(len(f.samples)-1, 9)]
	return first[:len(first)-2] == last[:len(last)-2] || f.values > sampleValues
}

// namesProducts reports whether a field holds the names of things. Its values can overrule its heading.
func namesProducts(f *field) bool {
	catalogued := f.label == detect.MaybeName && f.hasSiblingAbout("sku", "price", "unit_price", "unitprice", "stock", "inputschema")
	if f.topic != detect.Thing && !catalogued || f.hasSibling(detect.BirthDate, detect.NationalID) && f.label == detect.MaybeName {
		return false
	}
	return f.share(func(value string) bool {
		return isFullName(value) || detect.LooksLikeAddress(value) || digitsIn(value) >= 9 && strings.Contains(value, " ")
	}) < 0.3
}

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

// isInListOfPlaces reports whether a field is one line of a table such as {"SFO": "San Francisco", ...}.
func isInListOfPlaces(f *field) bool {
	isEntry := func(f *field) bool { return len(f.key) <= 3 && f.key == strings.ToUpper(f.key) && len(f.counts) == 1 }
	if !isEntry(f) {
		return false
	}
	entries, places := 0, 0
	for _, sibling := range f.parent.children.Range {
		if sibling := sibling.(*field); isEntry(sibling) {
			if entries++; sibling.share(screen.IsPlace) == 1 {
				places++
			}
		}
	}
	return places >= 5 && places*4 >= entries*3
}

// isCodes reports whether a field has few values, of which nearly all are codes.
func isCodes(f *field) bool {
	if f.topic == detect.Town {
		return true
	}
	codes, covered := codesOf(f), 0
	for value := range codes {
		covered += f.counts[value]
	}
	return !f.various && (covered*10 >= f.values*8 || f.topic == detect.Category && covered > 0)
}

// codesOf picks the codes from a field's values. A town is one only if it is well known.
func codesOf(f *field) map[string]bool {
	codes := map[string]bool{}
	headed, repeated := f.topic == detect.Category, f.values >= 2*len(f.counts)
	for value, count := range f.counts {
		switch {
		case f.role == namesValue && isFieldName(value):
			codes[value] = true
		case f.label == detect.Person || f.label == detect.MaybeName && f.topic != detect.Category:
			if screen.IsStandardCode(value) && !screen.NamesSomeone(value) && !screen.IsPlace(value) {
				codes[value] = true
			}
		case screen.IsStandardCode(value), f.topic != detect.Town && (headed || repeated) && screen.IsCode(value, headed && count > 1):
			codes[value] = true
		}
	}
	return codes
}
