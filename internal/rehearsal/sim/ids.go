package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// add stores a record under its own id or, if it has none, the next one. It fails if the id is taken.
func (t *transaction) add(collection string, record jv.Value) (stored jv.Value, ok bool) {
	record, id := t.identify(collection, record, jv.Value{})
	if !t.get(collection, id).IsNull() {
		return record, false
	}
	t.put(collection, id, record)
	return record, true
}

// identify gives a record with no id the one offered, or else the next.
func (t *transaction) identify(collection string, record, offered jv.Value) (jv.Value, string) {
	field := t.state.sim.idField(collection)
	if record.Get(field).Text() == "" {
		if offered.IsNull() {
			offered = t.nextID(collection)
		}
		record = merge(jv.NewObject(jv.Field(field, jv.Value{})), record).With(field, offered)
	}
	return record, record.Get(field).Text()
}

// nextID depends on nothing but the calls made so far. Unless it is `highest`, it never reuses a removed record's.
func (t *transaction) nextID(collection string) jv.Value {
	pattern := t.state.sim.Collections[collection]
	if pattern.NewID == "highest" {
		return jv.NewInt(t.highest(collection, pattern.IDField(), nil) + 1)
	}
	if pattern.NewID == "" && t.state.sim.numbered(collection) {
		pattern.NewID = "number"
	}
	for serial := t.lastSerial(collection) + 1; ; serial++ {
		id := pattern.newID(serial)
		if t.get(collection, id.Text()).IsNull() && t.state.sim.seed[collection].records[id.Text()].IsNull() {
			t.setSerial(collection, serial)
			return id
		}
	}
}

func (t *transaction) lastSerial(collection string) int64 {
	pattern := t.state.sim.Collections[collection]
	serial := max(t.Serials[collection], t.state.serials[collection])
	if serial == 0 && (pattern.NewID == "" || pattern.NewID == "number") {
		for _, id := range t.state.sim.seed[collection].ids {
			n, _ := strconv.ParseInt(id, 10, 62)
			serial = max(serial, n)
		}
	}
	return max(serial, pattern.LastID)
}

func (t *transaction) setSerial(key string, serial int64) {
	if t.Serials == nil {
		t.Serials = map[string]int64{}
	}
	t.Serials[key] = serial
}

func (t *transaction) highest(collection, field string, among []query.Condition) int64 {
	return highestIn(t.stored(collection, among, query.Order{Keys: []query.Key{{Field: field, Descending: true}}}),
		field)
}

func highestIn(descending *query.Selection, field string) int64 {
	if descending.Len() == 0 {
		return 0
	}
	n, _ := strconv.ParseInt(descending.At(0).Record.Get(field).Text(), 10, 62)
	return n
}

// number fills in a new record's serials.
func (t *transaction) number(collection string, record jv.Value) jv.Value {
	serials := t.state.sim.Collections[collection].Serials
	for _, field := range slices.Sorted(maps.Keys(serials)) {
		key, among := collection+" "+field, []query.Condition(nil)
		for _, shared := range serials[field] {
			key = key + " " + strconv.Quote(record.Get(shared).Text())
			among = append(among, query.Is(shared, record.Get(shared)))
		}
		last := max(t.Serials[key], t.state.serials[key])
		if last == 0 { // the seed counts too, for what was removed since
			order := query.Order{Keys: []query.Key{{Field: field, Descending: true}}}
			last = max(t.highest(collection, field, among),
				highestIn(t.state.sim.seeded(collection, among, order), field))
		}
		t.setSerial(key, last+1)
		record = record.With(field, jv.NewInt(last+1))
	}
	return record
}

// IDsTaken counts the numbers that a write uses up by one entry of `ids_taken_by`. "orders.status" takes
// one for each change of that field, or of an item in it. "new orders.tags" does so when the record is
// made, and "new orders" takes one for the record itself.
func IDsTaken(entry, collection string, before, after jv.Value) (taken int64) {
	subject, onCreate := strings.CutPrefix(entry, "new ")
	field, ok := strings.CutPrefix(subject, collection+".")
	if onCreate != before.IsNull() || after.IsNull() || !ok && subject != collection {
		return 0
	}
	was, is := before.Get(field), after.Get(field)
	if !ok || is.Kind() != jv.Array && template.Plain(was) != template.Plain(is) {
		return 1
	}
	for _, pair := range [][2]jv.Value{{was, is}, {is, was}} {
		for _, item := range pair[0].Items() {
			if !holds(pair[1].Items(), item) {
				taken++
			}
		}
	}
	return taken
}

func holds(items []jv.Value, item jv.Value) bool {
	return slices.ContainsFunc(items, func(other jv.Value) bool { return jv.Equal(other, item) })
}

func (t *transaction) takeIDs(collection string, before, after jv.Value) {
	for name, other := range t.state.sim.Collections {
		for _, entry := range other.IDsTakenBy {
			if taken := IDsTaken(entry, collection, before, after); taken > 0 {
				t.setSerial(name, t.lastSerial(name)+taken)
			}
		}
	}
}

func (c Collection) newID(serial int64) jv.Value {
	switch c.NewID {
	case "":
		return jv.NewString(strconv.FormatInt(serial, 10))
	case "number", "highest":
		return jv.NewInt(serial)
	case "uuid":
		return jv.NewString(fmt.Sprintf("00000000-0000-4000-8000-%012x", serial))
	}
	before, rest, _ := strings.Cut(c.NewID, "{n")
	padding, after, found := strings.Cut(rest, "}")
	if !found {
		return jv.NewString(c.NewID)
	}
	width, _ := strconv.ParseUint(strings.TrimPrefix(padding, ":"), 10, 7)
	return jv.NewString(fmt.Sprintf("%s%0*d%s", before, int(width), serial, after))
}

// numbered reports whether a collection's ids are JSON numbers.
func (s *Simulator) numbered(collection string) bool {
	seed := s.seed[collection]
	return s.Collections[collection].newID(1).Kind() == jv.Number ||
		len(seed.ids) > 0 && seed.records[seed.ids[0]].Get(s.idField(collection)).Kind() == jv.Number
}

func (s *Simulator) typedID(collection, id string) jv.Value {
	if number, ok := jv.NewNumber(id); ok && s.numbered(collection) {
		return number
	}
	return jv.NewString(id)
}
