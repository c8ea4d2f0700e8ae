package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sim/schema"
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
	rules   starlark.StringDict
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
	if s.Clock.IsZero() {
		s.Clock.Time = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	return s, nil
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
	return cmp.Or(s.Collections[collection].ID, "id")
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

// prepare checks what one part of the definition says of another.
func (s *Simulator) prepare() error {
	library := &schema.Library{Named: map[string]jv.Value{}}
	for name, node := range s.Schemas {
		library.Named[name] = node.Value
	}
	for name := range s.Collections {
		s.seed[name] = cmp.Or(s.seed[name], &table{})
	}
	for name, tool := range s.Tools {
		if tool == nil {
			return s.At.Errorf("the tool %q is empty; say what it does, or remove it", name)
		}
		if tool.Name = name; tool.Create != "" {
			s.seed[tool.Create] = cmp.Or(s.seed[tool.Create], &table{})
		}
	}
	s.ordered = slices.SortedFunc(maps.Values(s.Tools), func(a, b *Tool) int {
		return cmp.Or(a.At.Line-b.At.Line, a.At.Column-b.At.Column, cmp.Compare(a.Name, b.Name))
	})
	routes := map[string]string{}
	for _, tool := range s.ordered {
		if err := s.prepareTool(tool, library); err != nil {
			return tool.At.Errorf("%s: %w", tool.Name, err)
		}
		if other, taken := routes[tool.HTTP.Shape()]; taken && tool.HTTP.Method != "" {
			return tool.At.Errorf("%s: %s is already the route of %s; change one of them", tool.Name, tool.HTTP, other)
		}
		routes[tool.HTTP.Shape()] = tool.Name
	}
	return s.checkFaults(s.Faults)
}

func (s *Simulator) prepareTool(tool *Tool, library *schema.Library) (err error) {
	if !isName(tool.Name) {
		return errors.New("a tool's name may have letters, digits, -, _, . and / only")
	}
	tool.input, tool.output = library.Schema(tool.Input.Value), library.Schema(tool.Output.Value)
	if _, err := tool.input.Bundle(); err != nil {
		return fmt.Errorf("input: %w", err)
	}
	if _, err := tool.output.Bundle(); err != nil {
		return fmt.Errorf("output: %w", err)
	}
	if !tool.Input.IsNull() && (tool.Input.Kind() != jv.Object || cmp.Or(tool.input.Type(), "object") != "object") {
		return errors.New("input must be the schema of an object, such as {type: object, properties: {id: {type: string}}}")
	}
	if tool.filters, err = parseFilters(tool.Filters); err != nil {
		return err
	}
	switch action, subject := tool.Action(); action {
	case "example":
		return nil
	case "rule":
		tool.ruleStores = s.storing[subject]
		return s.checkRule(subject)
	default:
		tool.ID = tool.idArgument(s.idField(subject))
		return s.checkCollection(subject)
	}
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
