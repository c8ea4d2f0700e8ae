package mask

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/pseudonym"
	"github.com/sandpit-project/sandpit/internal/mask/sqldump"
)

// narrowValues are those whose usual pseudonym doesn't fit a column. One pass finds them, and the next uses them.
type narrowValues struct {
	mu    sync.Mutex
	seed  maphash.Seed
	found map[uint64]uint64 // the largest number that fits, or 0 for text that must be no longer
	// settled is found as it was before this pass, and needs no lock.
	settled map[uint64]uint64
	// err is about a value that has no pseudonym of its column's type.
	err error
}

func (n *narrowValues) add(value string, largest uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.found == nil {
		n.found, n.seed = map[uint64]uint64{}, maphash.MakeSeed()
	}
	key := n.key(value)
	if before, ok := n.found[key]; n.settled == nil && (!ok || largest < before) {
		n.found[key] = largest
	}
}

// key is the same for values that a database may take as equal.
func (n *narrowValues) key(value string) uint64 {
	return maphash.String(n.seed, strings.ToLower(strings.TrimRight(value, " ")))
}

// settle reports whether there are any.
func (n *narrowValues) settle() bool {
	n.settled = n.found
	return n.found != nil && n.err == nil
}

func (n *narrowValues) lookUp(value string) (largest uint64, ok bool) {
	if n.settled != nil {
		largest, ok = n.settled[n.key(value)]
	}
	return largest, ok
}

func (n *narrowValues) fail(f *field) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.err = fmt.Errorf("%s: there is no pseudonym of its type; leave the column out of the dump, or make it keep in "+
		"the plan", f)
}

// fitted is value for a field that may be a database's column, whose type and length the pseudonym must suit.
func (r *replacer) fitted(f *field, value string) string {
	largest, narrow := r.narrow.lookUp(value)
	if narrow && largest == 0 || inLimitedColumn(f) {
		r.maker = r.tight
	}
	made := r.value(f, value)
	r.maker = r.usual
	// Each step is a permutation, so the walk ends, and different numbers stay different.
	for tries := 0; largest > 0 && exceeds(made, largest) && tries < 10_000; tries++ {
		made = r.value(&field{rule: f.rule, survey: survey{values: 1, quantities: 1}}, made)
	}
	if c := f.column; c != nil && made != value {
		made = r.suit(f, c, value, made)
	}
	if c := f.column; c != nil && c.Members != nil { // they are spelled as the masked schema has them
		return r.value(&field{rule: definitionString}, made)
	}
	return made
}

// inLimitedColumn reports whether a field is part of JSON in a column of a fixed length.
func inLimitedColumn(f *field) bool {
	for f = f.parent; f != nil; f = f.parent {
		if f.column != nil {
			return f.column.Length > 0
		}
	}
	return false
}

func exceeds(number string, largest uint64) bool {
	size, err := strconv.ParseUint(strings.TrimPrefix(number, "-"), 10, 64)
	return size > largest || err != nil && digitsIn(number) == len(number)
}

func (r *replacer) suit(f *field, c *sqldump.Column, value, made string) string {
	switch {
	case c.Members != nil:
		return r.otherMembers(c.Members, value)
	case c.Type == sqldump.Opaque:
		return value
	case c.Type == sqldump.SearchIndex:
		return ""
	case c.Type == sqldump.Time:
		if _, ok := pseudonym.ParseDate(value, false); !ok && len(value) != len("1990") {
			return value // infinity, or MySQL's date of zeros
		} else if _, ok := pseudonym.ParseDate(made, false); !ok {
			return r.usual.For(detect.BirthDate, value)
		}
	case c.Largest > 0 && exceeds(made, c.Largest) && !exceeds(value, c.Largest):
		r.narrow.add(value, c.Largest)
	}
	if room := max(c.Length, utf8.RuneCountInString(value)); c.Length > 0 && utf8.RuneCountInString(made) > room {
		if utf8.RuneCountInString(strings.TrimRight(made, " ")) > room { // and not only the padding
			r.narrow.add(value, 0)
		}
		return string([]rune(made)[:room])
	}
	return made
}

// otherMembers replaces each member of an enumeration or a set by another.
func (r *replacer) otherMembers(members []string, value string) string {
	parts := []string{value}
	if !slices.Contains(members, value) {
		parts = strings.Split(value, ",")
	}
	for i, part := range parts {
		if at := slices.Index(members, part); at >= 0 && len(members) > 1 {
			parts[i] = members[r.usual.Another(at, len(members))]
		}
	}
	return strings.Join(parts, ",")
}

func replacesBytes(f *field) bool {
	return f.rule != Keep && f.rule != Scan && f.rule != RowID && f.rule != Product &&
		(f.column == nil || f.column.Type != sqldump.Opaque)
}

// bytes replaces a binary value by noise, since nothing can show it to be harmless.
func (r *replacer) bytes(f *field, value string) string {
	if !replacesBytes(f) {
		return value
	}
	f.found.Add(1)
	noise := r.usual.Bytes(value)
	if f.column == nil || f.column.Type != sqldump.Geometry {
		return noise
	}
	// A point ends in two little-endian floats. Their low bytes are the place within a degree or so.
	const fine = 6
	if len(value) != 21 && len(value) != 25 {
		r.narrow.fail(f)
		return value
	}
	point := []byte(value)
	for _, at := range []int{len(point) - 16, len(point) - 8} {
		copy(point[at:at+fine-1], noise[at:])
		point[at+fine-1] ^= noise[at+fine-1] & 0x1f
	}
	return string(point)
}
