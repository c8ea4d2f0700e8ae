package sim

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Simulator is a loaded folder. Nothing in it may be changed.
type Simulator struct {
	Definition
	Dir string
	// Hash names the definition, the rules and the folder's own seed.
	Hash string
	// OverrideHash names the seed files that were given to Load, and is empty if there were none.
	OverrideHash string

	ordered []*Tool
	seed    map[string]*table
	indexes map[string]*query.Index
	// dependants holds, by collection, the references to see to when one of its records is deleted.
	dependants map[string][]dependant
	rules      starlark.StringDict
	// storing names the rules that can change records.
	storing map[string]bool
	// ruleTime stands in for MaxRuleTime in tests.
	ruleTime time.Duration
}

// Load reads the simulator in dir. Each override is a seed folder or file, whose collections
// replace those of the same name.
func Load(dir string, overrides ...string) (*Simulator, error) {
	path := FileOf(dir)
	dir = filepath.Dir(path)
	s := &Simulator{Dir: dir, seed: map[string]*table{}}
	own, given := digest{sha256.New()}, digest{sha256.New()}
	text, err := own.read(path, config.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is no simulator: it has no %s; make one with `sandpit sim new`", dir, FileName)
	}
	if err == nil {
		err = config.Parse(path, text, &s.Definition)
	}
	if err == nil && s.Version > 1 {
		err = s.loadSchemas(own)
	}
	if err == nil && s.Seed != "" {
		err = s.loadSeed(s.within(s.Seed), own)
	}
	if err == nil && s.Rules != "" {
		err = s.loadRules(s.within(s.Rules), own)
	}
	if err != nil {
		return nil, err
	}
	s.Hash = own.String()
	for _, override := range overrides {
		if err := s.overrideSeed(override, given); err != nil {
			return nil, err
		}
		s.OverrideHash = given.String()
	}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	return s, nil
}

// loadSchemas adds those that are too many to keep in the definition. A link is refused, as tools show their schemas.
func (s *Simulator) loadSchemas(content digest) error {
	path := filepath.Join(s.Dir, SchemasFileName)
	if info, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s isn't a plain file; put the schemas themselves there", path)
	}
	text, err := content.read(path, MaxSchemasSize)
	if err != nil {
		return err
	}
	named, err := parseAt(path, 0, string(text))
	if err == nil && named.Kind() != jv.Object {
		err = fmt.Errorf("%s must be an object of schemas by name", path)
	}
	all := map[string]Data{}
	for _, member := range named.Members() {
		all[member.Key] = Data{member.Value}
	}
	maps.Copy(all, s.Schemas)
	s.Schemas = all
	return err
}

// Seeds holds records by collection and id, in order.
type Seeds map[string][]jv.Member

// Seeds returns the records that every state starts from.
func (s *Simulator) Seeds() Seeds {
	seeds := Seeds{}
	for name, seed := range s.seed {
		for _, id := range seed.ids {
			seeds[name] = append(seeds[name], jv.Field(id, seed.records[id]))
		}
	}
	return seeds
}

// Variant returns a simulator with the rules of s, which may be nil, and another definition and seed.
// It copies the tools.
func (s *Simulator) Variant(definition Definition, seeds Seeds) (*Simulator, error) {
	made := &Simulator{Definition: definition, seed: map[string]*table{}}
	if s != nil {
		made.rules, made.storing = s.rules, s.storing
	}
	made.Tools = map[string]*Tool{}
	for name, tool := range definition.Tools {
		made.Tools[name] = new(*tool)
	}
	for name, records := range seeds {
		made.seed[name] = &table{records: map[string]jv.Value{}}
		for _, record := range records {
			if err := made.seed[name].add(record.Key, record.Value); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return made, made.prepare()
}

// FileOf returns the definition's file, given that or its folder.
func FileOf(path string) string {
	if filepath.Base(path) == FileName {
		return path
	}
	return filepath.Join(path, FileName)
}

// AllTools lists the tools in the order of the file.
func (s *Simulator) AllTools() []*Tool { return s.ordered }

// ToolNames lists the tools' names, sorted.
func (s *Simulator) ToolNames() []string { return slices.Sorted(maps.Keys(s.Tools)) }

// CollectionNames lists the collections, sorted.
func (s *Simulator) CollectionNames() []string { return slices.Sorted(maps.Keys(s.seed)) }

func (s *Simulator) within(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

func (s *Simulator) idField(collection string) string {
	return s.Collections[collection].IDField()
}

func (s *Simulator) checkCollection(name string) error {
	switch {
	case s.seed[name] != nil:
		return nil
	case len(s.seed) == 0:
		return fmt.Errorf("there is no collection %q; give it a seed file, or list it under `collections`", name)
	}
	return fmt.Errorf("there is no collection %q; %s", name, config.Suggest(name, s.CollectionNames()))
}

// digest hashes files as they are read, so that a hash can't name other bytes than those in use.
type digest struct{ hash hash.Hash }

func (d digest) read(path string, limit int64) ([]byte, error) {
	text, err := textfile.Read(path, limit)
	fmt.Fprintf(d.hash, "%q %d\n", filepath.Base(path), len(text))
	d.hash.Write(text)
	return text, err
}

func (d digest) String() string { return "sha256:" + hex.EncodeToString(d.hash.Sum(nil)) }
