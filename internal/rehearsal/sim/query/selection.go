package query

import (
	"slices"
	"sort"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Layer is what one state has written over a seed. A row with a null record was removed.
type Layer struct {
	seed    *Index
	rows    []Row
	byID    map[string]int32 // in rows
	byValue map[string]buckets
	// covered lists the seed's positions that rows stand in for.
	covered []int32
}

// NewLayer returns a layer with nothing written.
func NewLayer(seed *Index) *Layer {
	return &Layer{seed: seed, byID: map[string]int32{}, byValue: map[string]buckets{}}
}

// Put writes a record, or removes it if it is null. A record keeps the position that its id first had.
func (l *Layer) Put(id string, record jv.Value) {
	i, written := l.byID[id]
	if !written {
		row, seeded := l.Row(id)
		if i = int32(len(l.rows)); seeded {
			l.covered = append(l.covered, int32(row.Position))
		}
		l.rows, l.byID[id] = append(l.rows, row), i
	}
	l.rows[i].Record = record
	for field, b := range l.byValue {
		b.add(i, Dig(record, field)) // its old bucket keeps it too, which Meets sees through
	}
}

// Row returns the row of an id that is or was there, or else the place that it would get.
func (l *Layer) Row(id string) (_ Row, known bool) {
	if i, written := l.byID[id]; written {
		return l.rows[i], true
	}
	if _, seeded := l.seed.records[id]; seeded {
		return l.seed.row(l.seed.positions()[id]), true
	}
	return Row{Position: len(l.seed.ids) + len(l.rows), ID: id}, false
}

func (l *Layer) buckets(field string) buckets {
	if l.byValue[field] == nil {
		l.byValue[field] = buckets{}
		for i, row := range l.rows {
			l.byValue[field].add(int32(i), Dig(row.Record, field))
		}
	}
	return l.byValue[field]
}

// Selection is the records that meet some conditions, in order: the seed's, less some, and with others among them.
type Selection struct {
	seed    *Index
	order   Order
	base    []int32
	skipped []int // in base, ascending
	added   []Row
	places  []int // of added, in the whole
}

// Select returns the records that meet the conditions. Pending rows, of which only the id and the record
// count, lie over the layer's.
func (l *Layer) Select(conditions []Condition, order Order, pending ...Row) (_ *Selection, err error) {
	s := &Selection{seed: l.seed, order: order}
	l.seed.mu.Lock()
	s.base, err = l.seed.find(conditions, order)
	l.seed.mu.Unlock()
	if err != nil {
		return nil, err
	}
	written, covered := l.candidates(conditions, pending)
	for _, position := range covered {
		if at := s.inBase(l.seed.row(position)); at < len(s.base) && s.base[at] == position {
			s.skipped = append(s.skipped, at)
		}
	}
	slices.Sort(s.skipped)
	s.skipped = slices.Compact(s.skipped)
	for _, row := range written {
		if meets, err := Meets(row, conditions); err != nil {
			return nil, err
		} else if meets && !row.Record.IsNull() {
			s.added = append(s.added, row)
		}
	}
	s.added = order.sorted(s.added)
	for i, row := range s.added {
		s.places = append(s.places, s.keptBefore(row)+i)
	}
	return s, nil
}

// candidates returns the written rows that may meet the conditions, and the seed's positions that are out of date.
func (l *Layer) candidates(conditions []Condition, pending []Row) (written []Row, covered []int32) {
	if found, narrowed := narrowest(conditions, l.buckets); narrowed {
		for _, i := range slices.Compact(slices.Sorted(slices.Values(found))) {
			written = append(written, l.rows[i])
		}
	} else {
		written = slices.Clone(l.rows)
	}
	covered = slices.Clip(l.covered)
	for i, change := range pending {
		row, known := l.Row(change.ID)
		if row.Record = change.Record; !known {
			row.Position += i
		} else if row.Position < len(l.seed.ids) {
			covered = append(covered, int32(row.Position))
		}
		written = append(slices.DeleteFunc(written, func(other Row) bool { return other.ID == row.ID }), row)
	}
	return written, covered
}

// Of returns a selection of rows that are in no index.
func Of(rows []Row, order Order) *Selection {
	s := &Selection{order: order, added: order.sorted(rows), places: make([]int, len(rows))}
	for i := range rows {
		s.places[i] = i
	}
	return s
}

func (s *Selection) inBase(row Row) int {
	return sort.Search(len(s.base), func(i int) bool { return s.order.Compare(s.seed.row(s.base[i]), row) >= 0 })
}

// keptBefore counts the seed's records that come before a row.
func (s *Selection) keptBefore(row Row) int {
	at := s.inBase(row)
	return at - sort.SearchInts(s.skipped, at)
}

// Len counts the records.
func (s *Selection) Len() int { return len(s.base) - len(s.skipped) + len(s.added) }

// At returns the ith record.
func (s *Selection) At(i int) Row {
	added, found := slices.BinarySearch(s.places, i)
	if found {
		return s.added[added]
	}
	i -= added
	return s.seed.row(s.base[i+sort.Search(len(s.skipped), func(n int) bool { return s.skipped[n]-n > i })])
}

// Before counts the records that come before a row, which needn't be among them.
func (s *Selection) Before(row Row) int {
	added, _ := slices.BinarySearchFunc(s.added, row, s.order.Compare)
	return s.keptBefore(row) + added
}
