package query

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

const (
	// minRemembered is the number of records from which a selection is worth keeping.
	minRemembered = 256
	// maxRemembered bounds the selections that an index keeps, and maxIndexedFields its maps by value.
	maxRemembered, maxIndexedFields = 32, 16
)

// Index finds records in a seed, which never changes. It is made as it is used, and is safe for concurrent use.
type Index struct {
	ids       []string
	records   map[string]jv.Value
	positions func() map[string]int32

	mu         sync.Mutex
	byValue    map[string]buckets
	selections []remembered // the latest last
}

type remembered struct {
	query     string
	positions []int32
}

// buckets lists, for the values of one field, the positions of the records that may have them.
type buckets map[string][]int32

// NewIndex returns the index of the records with these ids, in this order.
func NewIndex(ids []string, records map[string]jv.Value) *Index {
	return &Index{ids: ids, records: records, positions: sync.OnceValue(func() map[string]int32 {
		positions := make(map[string]int32, len(ids))
		for i, id := range ids {
			positions[id] = int32(i)
		}
		return positions
	})}
}

func (x *Index) record(position int32) jv.Value { return x.records[x.ids[position]] }

func (x *Index) row(position int32) Row {
	return Row{int(position), x.ids[position], x.record(position)}
}

// bucketOf is the same for values that a condition may find equal.
func bucketOf(value jv.Value) string {
	if number, ok := asNumber(value); ok {
		nearest, _ := number.Float()
		return strconv.FormatFloat(nearest, 'g', -1, 64)
	}
	return value.Text()
}

func (b buckets) add(position int32, value jv.Value) {
	if value.Kind() == jv.Array {
		for _, item := range value.Items() {
			b.add(position, item)
		}
	} else if key := bucketOf(value); len(b[key]) == 0 || b[key][len(b[key])-1] != position {
		b[key] = append(b[key], position)
	}
}

// narrowest returns the fewest positions that one condition leaves, if any condition can use buckets.
func narrowest(conditions []Condition, of func(field string) buckets) (positions []int32, narrowed bool) {
	for _, c := range conditions {
		_, _, dated := timestamp.Parse(c.Value.Text())
		if c.Operator != "=" || len(c.Fields) > 1 || c.Fields[0] == AnyField || c.Value.Text() == "" || dated {
			continue
		}
		if found := of(c.Fields[0])[bucketOf(c.Value)]; !narrowed || len(found) < len(positions) {
			positions, narrowed = found, true
		}
	}
	return positions, narrowed
}

func (x *Index) buckets(field string) buckets {
	if x.byValue[field] == nil {
		if x.byValue == nil || len(x.byValue) >= maxIndexedFields {
			x.byValue = map[string]buckets{}
		}
		made := buckets{}
		for position := range int32(len(x.ids)) {
			made.add(position, Dig(x.record(position), field))
		}
		x.byValue[field] = made
	}
	return x.byValue[field]
}

// find returns the positions of the records that meet the conditions, in order. x.mu is held.
func (x *Index) find(conditions []Condition, order Order) (positions []int32, err error) {
	if len(x.ids) == 0 {
		return nil, nil
	}
	query := fmt.Sprintf("%q %v", conditions, order)
	if i := slices.IndexFunc(x.selections, func(r remembered) bool { return r.query == query }); i >= 0 {
		known := x.selections[i]
		x.selections = append(slices.Delete(x.selections, i, i+1), known)
		return known.positions, nil
	}
	candidates, narrowed := narrowest(conditions, x.buckets)
	switch {
	case conditions == nil:
		candidates = make([]int32, len(x.ids))
		for i := range candidates {
			candidates[i] = int32(i)
		}
	case !narrowed:
		candidates, _ = x.find(nil, order) // with no condition, nothing can fail
	}
	for _, position := range candidates {
		if meets, err := Meets(x.row(position), conditions); err != nil {
			return nil, err
		} else if meets {
			positions = append(positions, position)
		}
	}
	if narrowed || conditions == nil {
		unsorted := positions
		positions = order.arrange(len(unsorted), func(i int) Row { return x.row(unsorted[i]) })
		for i, at := range positions {
			positions[i] = unsorted[at]
		}
	}
	if len(candidates) >= minRemembered {
		x.selections = append(x.selections[max(0, len(x.selections)+1-maxRemembered):], remembered{query, positions})
	}
	return positions, nil
}
