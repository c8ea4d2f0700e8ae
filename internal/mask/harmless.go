package mask

import (
	"cmp"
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
	if above := f.parent; !topic.Sensitive() && topic != detect.RowID && topic != detect.Event &&
		(topic != detect.Category || f.key == "type") {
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
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(f.key), "s"), "condition") &&
		f.share(screen.IsStandardCode) < 0.5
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
	return screen.IsSentence(value) || strings.Contains(value, "://") || strings.Contains(value, "</") ||
		strings.HasPrefix(value, "BEGIN:V")
}

func isOrdinary(value string) bool { return len(screen.Text(value, nil, screen.NoTables{}).Spans) == 0 }

var (
	isExchange = words.NewSet("request response headers log entries")
	isProtocol = words.NewSet(`content-type mimetype accept accept-encoding accept-language accept-ranges accept-charset
		cache-control content-encoding content-language content-length transfer-encoding connection vary server
		user-agent pragma allow upgrade host :authority :method :scheme :status httpversion statustext method encoding
		date expires last-modified age strict-transport-security x-content-type-options x-frame-options referrer-policy
		sec-fetch-mode sec-fetch-site sec-fetch-dest access-control-allow-headers access-control-allow-methods
		access-control-expose-headers`)
)

// isMachinery reports whether a field is a standard part of an HTTP exchange, or a database's own record of its schema.
func isMachinery(f *field) bool {
	table := strings.ToLower(f.group[strings.LastIndexAny(f.group, "/.")+1:])
	if f.key == "server" && f.parent.key == "call" {
		return true
	}
	return isProtocol(strings.ToLower(f.key)) && inExchange(f) || table == "sqlite_sequence" ||
		table == "alembic_version" ||
		strings.HasSuffix(table, "migrations") && !strings.HasSuffix(table, "immigrations") ||
		table == "flyway_schema_history"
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
	return (f.topic == detect.Pointer || f.key == keyName && !f.mostly(moment, oldDate)) &&
		f.share(func(value string) bool {
			digits := digitsIn(value)
			if f.label == detect.Person && (digits < len(value) || digits > 6) && !strings.Contains(value, "_") &&
				!hasPrefix(value) {
				return false
			}
			return screen.IsPlainID(value) && (digits > 0 || f.key == keyName) &&
				(digits <= 8 || strings.ContainsFunc(value, words.IsLetter))
		}) >= 0.6
}

// hasPrefix reports whether an id starts as CUS-12 does.
func hasPrefix(id string) bool {
	prefix, _, ok := strings.Cut(id, "-")
	return ok && digitsIn(prefix) == 0 || len(id) == 36
}

func dateRule(f *field) (Rule, string) {
	recent := f.shapes[oldDate]*20 <= f.values &&
		f.share(func(v string) bool { return shapeOf(v) == oldDate }) <= 0.05
	timed := f.share(func(v string) bool { return strings.Contains(v, ":") && !strings.Contains(v, "00:00:00") }) > 0.5
	// Children were born recently too, so beside a name the heading must be understood.
	unexplained := f.topic != detect.Event && !screen.IsUnderstood(f.key) && f.hasSibling(detect.Name, detect.MaybeName)
	if recent && timed || !detect.AbbreviatesBirth(f.key) &&
		(recent && !unexplained || f.topic == detect.Event && (timed || screen.IsUnderstood(f.key))) {
		return Plain, "dates"
	}
	return birthDateRule(f), "dates that may be births"
}

func numberRule(f *field) (Rule, string) {
	whole := f.share(func(value string) bool { return strings.Trim(value, "0123456789") == "" }) == 1
	width := len(f.samples[0])
	// Four digits are a PIN's, or a year's, unless the heading is understood.
	uniform := whole && (width >= 5 || width == 4 && f.topic == detect.NoTopic && !screen.IsUnderstood(f.key) &&
		f.key != anyKey) && f.share(func(value string) bool {
		return len(value) == width &&
			!strings.HasSuffix(value, "00")
	}) > 0.7
	switch {
	case f.topic == detect.Event && f.shapes[longNumber] > 0 && f.share(isClockCount) >= 0.6:
		return Plain, "dates"
	case f.topic == detect.Amount, f.key == anyKey && f.parent.parent != nil && f.parent.topic == detect.Amount:
		return Plain, "amounts"
	case namesProducts(f):
		return Product, byName
	case f.shapes[longNumber] > 0 && f.parent.topic != detect.Amount:
		return "", ""
	case f.mostly(degrees) && f.parent.topic != detect.Amount &&
		f.share(func(v string) bool { return len(v)-strings.IndexByte(v, '.') > 4 }) > 0.5:
		return Rule(detect.Coordinate), "numbers that may be places"
	case width == 4 && whole && detect.AbbreviatesBirth(f.key):
		return birthDateRule(f), "years that may be births"
	case uniform && f.falls == 0 && f.values > 2 && isConsecutive(f):
		return RowID, "rising numbers"
	case uniform && f.parent.topic != detect.Amount:
		return "", "" // as postcodes are
	}
	return Plain, "amounts or flags"
}

// isClockCount reports whether a number is a time since 1970 in seconds or their thousandths, or a date such as
// 20250301.
func isClockCount(value string) bool {
	whole, _, _ := strings.Cut(value, ".")
	return len(whole) >= 10 && len(whole)%3 == 1 && whole[0] == '1' ||
		(len(whole) == 8 || len(whole) == 14) && strings.HasPrefix(whole, "20")
}

func isConsecutive(f *field) bool {
	first, last := f.samples[0], f.samples[min(len(f.samples)-1, 9)]
	return first[:len(first)-2] == last[:len(last)-2] || f.values > sampleValues
}
