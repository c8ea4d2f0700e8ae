package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// MaxState limits what a state command prints.
const MaxState = 64 << 20

// records holds them by collection and id.
type records map[string]map[string]jv.Value

// parseRecords reads an object of collections. Each is a list of records with an id, or an object keyed by id.
func parseRecords(text []byte) (records, error) {
	const example = `{"orders": [{"id": 1}]}`
	all, err := jv.Parse(textfile.Decode(text))
	if err != nil {
		return nil, fmt.Errorf("it must print JSON such as %s, and nothing else: %w", example, err)
	} else if all.Kind() != jv.Object {
		return nil, fmt.Errorf("it must print an object of collections, such as %s", example)
	}
	found := records{}
	for _, collection := range all.Members() {
		if collection.Key == "" || strings.Contains(collection.Key, ".") {
			return nil, fmt.Errorf("a scenario couldn't name the collection %.100q; leave out its dots", collection.Key)
		}
		if found[collection.Key], err = byID(collection.Value); err != nil {
			return nil, fmt.Errorf("%.100s: %w", collection.Key, err)
		}
	}
	return found, nil
}

func byID(collection jv.Value) (map[string]jv.Value, error) {
	if collection.Kind() != jv.Array && collection.Kind() != jv.Object {
		return nil, errors.New("a collection is a list of records, or an object of them by id")
	}
	found := map[string]jv.Value{}
	for _, member := range collection.Members() {
		if found[member.Key] = member.Value; member.Value.Kind() != jv.Object {
			found[member.Key] = jv.NewObject(jv.Field("value", member.Value))
		}
	}
	for i, record := range collection.Items() {
		id := record.Get("id").Text()
		if _, taken := found[id]; taken {
			return nil, fmt.Errorf("two records have the id %.100q", id)
		} else if id == "" {
			return nil, fmt.Errorf("record %d has no `id`; give it one, or print an object of the records by id", i+1)
		}
		found[id] = record
	}
	return found, nil
}

func bothKeys[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (before records) changesTo(after records) (changes []sim.Change) {
	for _, name := range bothKeys(before, after) {
		for _, id := range bothKeys(before[name], after[name]) {
			changes = sim.AppendChange(changes, name, id, before[name][id], after[name][id])
		}
	}
	return changes
}

// saved is a service's file in a sandbox's state.
type saved struct {
	Version config.Version `json:"version"`
	Changes []sim.Change   `json:"changes,omitempty"`
	// Final is set if the changes were read after the agent had ended.
	Final bool `json:"final,omitempty"`
}

func (s saved) write(path string) error {
	s.Version = 1
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, text, 0o600)
}

// Changes returns what was last saved at path. Unless the sandbox is live, it also fails if there may have been more.
func Changes(path string, live bool) ([]sim.Change, error) {
	const bothSidesEscaped = 16
	text, err := textfile.ReadRaw(path, bothSidesEscaped*MaxState)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var s saved
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err = s.Version.Validate(); err == nil && !s.Final && !live {
		err = errors.New("its records weren't read when it ended, so changes may be missing")
	}
	return s.Changes, err
}
