package sim

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// MaxStateSize limits all that one state has had written to it.
const MaxStateSize = 256 << 20

// State is one sandbox's world: the shared seed, and what was written over it. It is safe for
// concurrent use. The values that it returns are shared, so Clone one before changing it.
type State struct {
	sim   *Simulator
	hooks Hooks

	mu      sync.Mutex
	layers  map[string]*layer
	serials map[string]int64 // the last number used in each collection's new ids
	clock   time.Time
	faults  []Fault
	seen    []int // for each fault, the calls that it has applied to
	size    int64
	file    *stateFile
	notify  func(Event)
	events  int64 // how many have been made
}

// layer is what was written over one collection's seed.
type layer struct {
	written []string
	entries map[string]entry
	rows    *query.Layer
}

// entry is a record as it was before any call, and as it is. Null stands for no record.
type entry struct{ start, now jv.Value }

// step is what one call or one Arrange did, and one line of a state's file.
type step struct {
	Setup   bool             `json:"setup,omitempty"`
	Writes  []write          `json:"writes,omitempty"`
	Serials map[string]int64 `json:"serials,omitempty"`
	Clock   Time             `json:"clock,omitzero"`
	Faults  *[]Fault         `json:"faults,omitempty"`
	Seen    []int            `json:"seen,omitempty"`
}

type write struct {
	Collection string   `json:"collection"`
	ID         string   `json:"id"`
	Record     jv.Value `json:"record"`
}

// NewState returns a fresh state, kept in memory.
func (s *Simulator) NewState(hooks Hooks) *State {
	return &State{sim: s, hooks: hooks, clock: s.Clock.Time, faults: s.Faults}
}

// Simulator returns the simulator whose state this is.
func (s *State) Simulator() *Simulator { return s.sim }

// Setup is how a scenario arranges a state.
type Setup struct {
	At config.Position `json:"-"`
	// Records holds records by collection and id. Fields are merged into a record that exists, and
	// null removes it. None of this counts as a change.
	Records map[string]map[string]Data `json:"records,omitempty"`
	Clock   Time                       `json:"clock,omitzero"`
	// Faults, unless nil, replace those in force.
	Faults []Fault `json:"faults,omitempty"`
}

// Arrange applies all of a setup, or none of it.
func (s *State) Arrange(setup Setup) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.sim.checkFaults(setup.Faults); err != nil {
		return err
	}
	tx := &transaction{state: s, step: step{Setup: true, Clock: setup.Clock}}
	if setup.Faults != nil {
		tx.Faults = &setup.Faults
	}
	for _, collection := range slices.Sorted(maps.Keys(setup.Records)) {
		if err := s.sim.checkCollection(collection); err != nil {
			return placed(setup.At, err)
		}
		for _, id := range slices.Sorted(maps.Keys(setup.Records[collection])) {
			record, old := setup.Records[collection][id].Clone(), tx.get(collection, id)
			if !record.IsNull() && record.Kind() != jv.Object {
				return placed(setup.At,
					fmt.Errorf("%s %s: want the record's fields, or null to remove it", collection, id))
			}
			if old.IsNull() {
				old.Set(s.sim.idField(collection), s.sim.typedID(collection, id))
			}
			tx.put(collection, id, merge(old, record))
		}
	}
	return s.commit(tx.step)
}

func placed(at config.Position, err error) error {
	if at.File == "" {
		return err
	}
	return at.Errorf("%w", err)
}

// Record returns one record as it is now, or null.
func (s *State) Record(collection, id string) jv.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record(collection, id)
}

// IDs lists a collection's records: the seed's in order, then those added.
func (s *State) IDs(collection string) (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range (&transaction{state: s}).all(collection) {
		ids = append(ids, id)
	}
	return ids
}

func (s *State) record(collection, id string) jv.Value {
	if layer := s.layers[collection]; layer != nil {
		if entry, ok := layer.entries[id]; ok {
			return entry.now
		}
	}
	if seed := s.sim.seed[collection]; seed != nil {
		return seed.records[id]
	}
	return jv.Value{}
}

// rows is a collection as queries see it.
func (s *State) rows(collection string) *query.Layer {
	if layer := s.layers[collection]; layer != nil {
		return layer.rows
	}
	if index := s.sim.indexes[collection]; index != nil {
		return query.NewLayer(index)
	}
	return query.NewLayer(query.NewIndex(nil, nil))
}

func (s *State) apply(done step) {
	if s.layers == nil {
		s.layers, s.serials = map[string]*layer{}, map[string]int64{}
	}
	for _, w := range done.Writes {
		if s.layers[w.Collection] == nil {
			s.layers[w.Collection] = &layer{entries: map[string]entry{}, rows: s.rows(w.Collection)}
		}
		layer := s.layers[w.Collection]
		entry, known := layer.entries[w.ID]
		if !known {
			entry.start, layer.written = s.record(w.Collection, w.ID), append(layer.written, w.ID)
		}
		if entry.now = w.Record; done.Setup {
			entry.start = w.Record
		}
		layer.entries[w.ID] = entry
		layer.rows.Put(w.ID, w.Record)
	}
	maps.Copy(s.serials, done.Serials)
	if !done.Clock.IsZero() {
		s.clock = done.Clock.Time
	}
	if done.Faults != nil {
		s.faults, s.seen = *done.Faults, nil
	}
	if done.Seen != nil {
		s.seen = done.Seen
	}
}
