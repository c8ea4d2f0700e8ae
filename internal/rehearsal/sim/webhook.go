package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// Webhooks are the events that a simulator announces, and how production words and signs them.
type Webhooks struct {
	At     config.Position      `json:"-"`
	Events map[string]EventType `json:"events,omitempty"`
	Body   Data                 `json:"body,omitzero"`
	// Without a Signature, a delivery is signed as the Standard Webhooks specification says.
	Signature Signature         `json:"signature,omitzero"`
	Headers   map[string]string `json:"headers,omitempty"`
}

// EventType is a change to a record of the collection that one of Added, Changed and Removed names.
type EventType struct {
	Added   string `json:"added,omitempty"`
	Changed string `json:"changed,omitempty"`
	Removed string `json:"removed,omitempty"`
	// To holds fields that the record must have, and that a changed one didn't have before.
	To Data `json:"to,omitzero"`
	// Body takes the place of the common one, and Headers are added to the common ones.
	Body    Data              `json:"body,omitzero"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Validate implements config.Validator.
func (t EventType) Validate() error {
	if _, collection := t.Subject(); collection == "" || collection != t.Added+t.Changed+t.Removed {
		return errors.New("name a collection under one of added, changed and removed, as in {added: orders}")
	}
	if !t.To.IsNull() && t.To.Kind() != jv.Object {
		return errors.New("`to` lists fields, as in {status: paid}")
	}
	return nil
}

// Subject returns the kind of change and the collection.
func (t EventType) Subject() (ChangeKind, string) {
	switch {
	case t.Added != "":
		return Added, t.Added
	case t.Changed != "":
		return Changed, t.Changed
	}
	return Removed, t.Removed
}

func (t EventType) holdsFor(record jv.Value) bool {
	meets, _ := query.Meets(query.Row{Record: record}, query.Matching(t.To.Value)) // equality can't fail
	return meets
}

func (t EventType) covers(change Change) bool {
	switch kind, collection := t.Subject(); {
	case kind != change.Kind || collection != change.Collection:
		return false
	case kind == Removed:
		return t.holdsFor(change.Before)
	case kind == Changed && t.To.Len() > 0:
		return t.holdsFor(change.After) && !t.holdsFor(change.Before)
	}
	return t.holdsFor(change.After)
}

// EventNames lists the events, sorted.
func (w Webhooks) EventNames() []string { return slices.Sorted(maps.Keys(w.Events)) }

// The names that a webhook's body may hold. Its headers and what is signed may hold those of the delivery too.
const (
	eventNames    = "event event_id record old now today unix unix_ms"
	deliveryNames = eventNames + " sent sent_ms"
)

func (s *Simulator) checkWebhooks() error {
	w := s.Webhooks
	for _, name := range w.EventNames() {
		t := w.Events[name]
		_, collection := t.Subject()
		err := cmp.Or(s.checkCollection(collection), checkNames(w.bodyOf(t), eventNames), w.checkHeaders(t))
		if !isName(name) {
			err = errors.New("an event's name may have letters, digits, -, _, . and / only")
		}
		if err != nil {
			return placed(w.At, fmt.Errorf("webhooks: %s: %w", name, err))
		}
	}
	return nil
}

// checkNames refuses a placeholder that would be sent as it stands.
func checkNames(text jv.Value, known string) error {
	for _, name := range template.Mentioned(text) {
		if first, _, _ := strings.Cut(name, "."); !slices.Contains(strings.Fields(known), first) {
			return fmt.Errorf("{%s} means nothing there; %s", name, config.Suggest(first, strings.Fields(known)))
		}
	}
	return nil
}

func (w Webhooks) bodyOf(t EventType) jv.Value {
	for _, body := range []Data{t.Body, w.Body} {
		if !body.IsNull() {
			return body.Value
		}
	}
	return jv.NewObject(jv.Field("type", jv.NewString("{event}")), jv.Field("timestamp", jv.NewString("{now}")),
		jv.Field("data", jv.NewString("{record}")))
}

// Event is one webhook, yet to be signed.
type Event struct {
	Name string
	// ID is that of the record.
	ID   string
	Body jv.Value

	webhooks *Webhooks
	values   jv.Value
}

// Subscribe has each event from now on passed to notify, which runs with the state locked and so must not use it.
// What Arrange does is no event.
func (s *State) Subscribe(notify func(Event)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notify = notify
}

// announce comes once the changes have taken effect, so that the receiver can read them.
func (s *State) announce(changes []Change) {
	for _, change := range changes {
		for _, name := range s.sim.Webhooks.EventNames() {
			if s.sim.Webhooks.Events[name].covers(change) {
				s.notify(s.event(name, change))
			}
		}
	}
}

// Event makes one about a record as it now is, whose {old} is the seed's. That of a removal is about the seed's.
func (s *State) Event(name, id string) (Event, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, known := s.sim.Webhooks.Events[name]
	if len(s.sim.Webhooks.Events) == 0 {
		return Event{}, fmt.Errorf("%s has no events; list them under `webhooks` in its %s", s.sim.Name, FileName)
	} else if !known {
		return Event{}, fmt.Errorf("%s has no event %q; %s", s.sim.Name, name,
			config.Suggest(name, s.sim.Webhooks.EventNames()))
	}
	kind, collection := t.Subject()
	change := Change{Kind: kind, Collection: collection, ID: id, After: s.record(collection, id)}
	if kind != Added {
		change.Before = s.sim.seed[collection].records[id]
	}
	switch about := change.record(); {
	case kind == Removed && (about.IsNull() || !change.After.IsNull()):
		return Event{}, fmt.Errorf("%s is about a record of the seed that is gone; make %s %q null under `records`",
			name, collection, id)
	case about.IsNull():
		return Event{}, fmt.Errorf("%s has no record %q; add it under `records`", collection, id)
	case !t.holdsFor(about):
		return Event{}, fmt.Errorf("%s is about a record with %s; give %s %q that under `records`",
			name, t.To, collection, id)
	}
	return s.event(name, change), nil
}

// record is the one that an event is about.
func (c Change) record() jv.Value {
	if c.Kind == Removed {
		return c.Before
	}
	return c.After
}

func (s *State) event(name string, change Change) Event {
	shown := func(record jv.Value) jv.Value {
		if record.IsNull() {
			return record
		}
		return (&transaction{state: s}).view(change.Collection, record, 0)
	}
	s.events++
	e := Event{Name: name, ID: change.ID, webhooks: &s.sim.Webhooks, values: jv.NewObject(
		jv.Field("event", jv.NewString(name)), jv.Field("event_id", jv.NewInt(s.events)),
		jv.Field("record", shown(change.record())), jv.Field("old", shown(change.Before)),
		jv.Field("now", jv.NewString(s.clock.Format(time.RFC3339))),
		jv.Field("today", jv.NewString(s.clock.Format(time.DateOnly))),
		jv.Field("unix", jv.NewInt(s.clock.Unix())), jv.Field("unix_ms", jv.NewInt(s.clock.UnixMilli())),
	)}
	e.Body = namesIn(e.values).Fill(e.webhooks.bodyOf(e.webhooks.Events[name]))
	return e
}

func namesIn(values jv.Value) template.Names {
	return func(name string) (jv.Value, bool) {
		first, rest, _ := strings.Cut(name, ".")
		value, ok := values.Lookup(first)
		return query.Dig(value, rest), ok
	}
}
