package mask

import (
	"strings"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
)

// Short numbers can't be hunted through text, but a whole column of them can be traced to its source.
const (
	replacedNumber detect.Kind = "replaced number"
	primaryKey     detect.Kind = "primary key"
)

func isShortNumber(value string) bool {
	return len(value) >= 3 && len(value) <= 6 && digitsIn(value) == len(value)
}

// learnNumbers remembers the short numbers that identify someone, and those that only number a row.
func (k *known) learnNumbers(record []cell) {
	for _, c := range record {
		if f := c.field; !isShortNumber(c.value) {
			continue
		} else if kind := f.rule.kind(); kind == detect.ID || kind == detect.NationalID {
			k.add(noText.add(c.value), replacedNumber)
		} else if f.rule == RowID && f.isPrimaryKey() {
			k.add(noText.add(c.value), primaryKey)
		}
	}
}

// isPrimaryKey reports whether a field is called id, or customer_id in customers.
func (f *field) isPrimaryKey() bool {
	name := strings.TrimRight(strings.TrimSuffix(strings.ToLower(f.key), "id"), "_- ")
	return name == "" || name == strings.TrimSuffix(strings.ToLower(f.parent.owner()), "s")
}

// repeatsNumbers reports whether a field holds numbers that are replaced elsewhere, as a payer may hold
// an account's. Left as it is, it would give them away, and join to nothing.
func (k *known) repeatsNumbers(f *field) bool {
	among := func(tag detect.Kind) bool {
		return f.share(func(value string) bool { return k.has(noText.add(value), tag) }) >= 0.9
	}
	return f.numeric() && f.topic != detect.Amount && f.topic != detect.Event && among(replacedNumber) &&
		!among(primaryKey)
}
