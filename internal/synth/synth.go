// Package synth makes up records from a JSON Schema, a simulator or a sample. Start at Load.
//
// A record depends only on the seed and its position, and so does an id. That lets references hold
// across any number of records without any being kept.
package synth

import (
	"fmt"
	"hash/fnv"
	"iter"
	"math/rand/v2"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// MaxCount limits the records of one collection.
const MaxCount = 1_000_000_000

// Options say how much to make.
type Options struct {
	Count int
	Seed  uint64
	// Awkward is the share of records that have gaps, long or non-Latin text, or a near duplicate.
	Awkward float64
}

// Collection is one kind of record.
type Collection struct {
	Name string
	// Keyed collections are stored as an object keyed by id.
	Keyed bool

	options Options
	idField string
	id      func(i int) jv.Value
	build   func(d *draw) (jv.Value, error)
}

// Record is one made-up record.
type Record struct {
	ID    string
	Value jv.Value
}

type quirk int

const (
	ordinary quirk = iota
	gaps
	longText
	nonLatin
	nearDuplicate
)

// draw is the making of one record.
type draw struct {
	*rand.Rand
	index  int
	quirk  quirk
	person person
}

func (c *Collection) random(purpose string, i int) *rand.Rand {
	sum := fnv.New64a()
	fmt.Fprint(sum, c.Name, "/", purpose, "/", i)
	return rand.New(rand.NewPCG(c.options.Seed, sum.Sum64()))
}

// Records yields the collection's records, and stops after an error.
func (c *Collection) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for i := range c.options.Count {
			d, like := &draw{index: i}, i
			if r := c.random("quirk", i); r.Float64() < c.options.Awkward {
				d.quirk = gaps + quirk(r.IntN(4))
				if d.quirk == nearDuplicate && i > 0 {
					like = r.IntN(i)
				}
			}
			d.Rand = c.random("record", like)
			d.person = d.newPerson()
			value, err := c.build(d)
			if !yield(Record{c.id(i).Text(), value}, err) || err != nil {
				return
			}
		}
	}
}

// Each record refers to one of the few near its own position, so that the other side can list
// who refers to it by looking at those few.
const neighbours = 4

func (c *Collection) owner(path string, i int) int {
	first := i - i%neighbours
	return first + c.random(path, i).IntN(min(neighbours, c.options.Count-first))
}

func (c *Collection) ownedBy(path string, owner int) (ids []jv.Value) {
	for i := owner - owner%neighbours; i < min(owner-owner%neighbours+neighbours, c.options.Count); i++ {
		if c.owner(path, i) == owner {
			ids = append(ids, c.id(i))
		}
	}
	return ids
}

func singular(name string) string {
	if stem, ok := strings.CutSuffix(name, "ies"); ok {
		return stem + "y"
	}
	return strings.TrimSuffix(name, "s")
}

// namesID reports whether a key such as customer_id or customerIds names this collection's id.
func (c *Collection) namesID(key string) bool {
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(plain.Replace(key)), "s"),
		strings.ToLower(plain.Replace(singular(c.Name)))+"id")
}

func pick[T any](d *draw, choices []T) T { return choices[d.IntN(len(choices))] }

func uuid(r *rand.Rand) string {
	a, b := r.Uint64(), r.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>52, b&(1<<48-1))
}
