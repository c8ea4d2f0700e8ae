package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// prepare checks what one part of the definition says of another.
func (s *Simulator) prepare() error {
	if s.Clock.IsZero() {
		s.Clock.Time = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	}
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
	s.indexes = map[string]*query.Index{}
	for _, name := range s.CollectionNames() {
		s.indexes[name] = query.NewIndex(s.seed[name].ids, s.seed[name].records)
		if err := s.checkLinks(name); err != nil {
			return s.At.Errorf("collections: %s: %w", name, err)
		}
	}
	s.findDependants()
	routes, checked := map[string]string{}, map[string]bool{}
	for _, tool := range s.ordered {
		if err := s.prepareTool(tool, library, checked); err != nil {
			return tool.At.Errorf("%s: %w", tool.Name, err)
		}
		if other, taken := routes[tool.HTTP.Shape()]; taken && tool.HTTP.Method != "" {
			return tool.At.Errorf("%s: %s is already the route of %s; change one of them", tool.Name, tool.HTTP, other)
		}
		routes[tool.HTTP.Shape()] = tool.Name
	}
	return cmp.Or(s.checkFaults(s.Faults), s.checkWebhooks())
}

func (s *Simulator) prepareTool(tool *Tool, library *schema.Library, checked map[string]bool) error {
	if !isName(tool.Name) {
		return errors.New("a tool's name may have letters, digits, -, _, . and / only")
	}
	tool.input, tool.output = library.Schema(tool.Input.Value), library.Schema(tool.Output.Value)
	// An MCP client looks for the properties in the input itself.
	named, ok := library.Named[tool.input.Name()]
	if ok && tool.Input.Len() == 1 && tool.Input.Has("$ref") && s.Version > 1 {
		tool.input = library.Schema(named)
	}
	required := slices.DeleteFunc(slices.Clone(tool.input.Node.Get("required").Items()), func(name jv.Value) bool {
		return slices.Contains(tool.OptionalBody, name.Text())
	})
	tool.bodiless = library.Schema(tool.input.Node.With("required", jv.NewArray(required...)))
	tool.covers = library.Schema(tool.Covers.Value)
	for i, described := range []schema.Schema{tool.input, tool.output, tool.covers} {
		if err := described.Check(checked); err != nil {
			return fmt.Errorf("%s: %w", [...]string{"input", "output", "covers"}[i], err)
		}
	}
	if !tool.Input.IsNull() && (tool.Input.Kind() != jv.Object || cmp.Or(tool.input.Type(), "object") != "object") {
		return errors.New("input must be the schema of an object, such as {type: object, " +
			"properties: {id: {type: string}}}")
	}
	defer s.noteUses(tool)
	switch action, subject := tool.Action(); action {
	case "example", "todo":
		return nil
	case "rule":
		tool.ruleStores = s.storing[subject]
		return s.checkRule(subject)
	default:
		tool.ID = tool.idArgument(s.idField(subject))
		return cmp.Or(s.checkCollection(subject), s.checkFollowed(tool, subject))
	}
}

// checkFollowed checks the references that a tool's `expand` and `updates` follow.
func (s *Simulator) checkFollowed(tool *Tool, collection string) error {
	sources := slices.Collect(maps.Keys(tool.Updates))
	for _, values := range tool.Expand {
		for _, source := range values {
			if other, field := cutLast(source); s.Collections[other].References[field].To != collection {
				sources = append(sources, source)
			}
		}
	}
	for _, source := range sources {
		if s.Collections[collection].References[source].To == "" {
			return fmt.Errorf("%q is no reference; add it to the `references` of %s", source, collection)
		}
	}
	return nil
}
