package query

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

// Row is a record and its place in the order in which records were added.
type Row struct {
	Position int
	ID       string
	Record   jv.Value
}

// Key is one field to sort by.
type Key struct {
	Field      string
	Descending bool
}

// Order sorts by its keys, and then by position.
type Order struct {
	Keys        []Key
	NewestFirst bool
}

// ParseKeys reads "a,-b", and "b desc" or "b:desc" for -b.
func ParseKeys(text string) (keys []Key) {
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		key := Key{Field: strings.TrimLeft(part, "+-"), Descending: strings.HasPrefix(part, "-")}
		if at := strings.LastIndexAny(key.Field, " :."); at > 0 {
			if descending, ok := Direction(key.Field[at+1:]); ok {
				key = Key{key.Field[:at], descending}
			}
		}
		if key.Field != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// Direction reads a word such as asc or DESCENDING.
func Direction(word string) (descending, ok bool) {
	word = strings.ToLower(word)
	descending = word == "desc" || word == "descending"
	return descending, descending || word == "asc" || word == "ascending"
}

// valueIn spells a time so that its text sorts, whatever its zone and layout.
func (k Key) valueIn(record jv.Value) jv.Value {
	value := Dig(record, k.Field)
	at, layout, ok := timestamp.Parse(value.Text())
	if !ok || layout == time.DateOnly {
		return value
	}
	return jv.NewString(at.UTC().Format("2006-01-02T15:04:05.000000000"))
}

func (k Key) compare(a, b jv.Value) int {
	if k.Descending {
		return jv.Compare(b, a)
	}
	return jv.Compare(a, b)
}

func (o Order) byPosition(a, b int) int {
	if o.NewestFirst {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

// Compare orders two rows, and ties only for the same position.
func (o Order) Compare(a, b Row) int {
	for _, key := range o.Keys {
		if order := key.compare(key.valueIn(a.Record), key.valueIn(b.Record)); order != 0 {
			return order
		}
	}
	return o.byPosition(a.Position, b.Position)
}

// arrange returns the numbers of count rows in order. It reads each record once, which Compare wouldn't.
func (o Order) arrange(count int, row func(i int) Row) []int32 {
	width := len(o.Keys)
	values, positions, numbers := make([]jv.Value, 0, count*width), make([]int, count), make([]int32, count)
	// Exact comparison of numbers is slow, and is needed only where their nearest floats are equal.
	nearest := make([]float64, 0, count*width)
	for i := range count {
		r := row(i)
		positions[i], numbers[i] = r.Position, int32(i)
		for _, key := range o.Keys {
			value := key.valueIn(r.Record)
			float, ok := value.Float()
			if !ok || value.Kind() != jv.Number {
				float = math.NaN()
			} else if key.Descending {
				float = -float
			}
			values, nearest = append(values, value), append(nearest, float)
		}
	}
	slices.SortFunc(numbers, func(a, b int32) int {
		for i, key := range o.Keys {
			x, y := int(a)*width+i, int(b)*width+i
			if nearest[x] < nearest[y] || nearest[x] > nearest[y] {
				return cmp.Compare(nearest[x], nearest[y])
			} else if order := key.compare(values[x], values[y]); order != 0 {
				return order
			}
		}
		return o.byPosition(positions[a], positions[b])
	})
	return numbers
}

func (o Order) sorted(rows []Row) []Row {
	sorted := make([]Row, len(rows))
	for i, at := range o.arrange(len(rows), func(i int) Row { return rows[i] }) {
		sorted[i] = rows[at]
	}
	return sorted
}
