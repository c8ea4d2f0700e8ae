package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// addDescription adds the tools that a description suggests, where the draft has none for their route or has one to do.
func (d *Draft) addDescription(described *api.Description) {
	d.addSchemas(described)
	added := draft.Simulator(described)
	d.Notes = append(d.Notes, described.Notes...)
	if d.Tools == nil {
		added.Schemas = d.Schemas
		d.Definition = added
		return
	}
	d.Tools, d.Collections = maps.Clone(d.Tools), maps.Clone(d.Collections)
	if d.Collections == nil {
		d.Collections = map[string]sim.Collection{}
	}
	byRoute := d.shareBase(&added)
	for _, name := range slices.Sorted(maps.Keys(added.Tools)) {
		tool := added.Tools[name]
		taken := byRoute[tool.HTTP.Shape()]
		if taken == "" && tool.HTTP.Method == "" {
			taken = name
		}
		if d.Tools[taken] != nil && d.Tools[taken].Todo == "" {
			continue
		}
		if ours, has := d.Collections[tool.Collection()]; has && !isAlike(ours, added.Collections[tool.Collection()]) {
			tool = &sim.Tool{
				Description: tool.Description, HTTP: tool.HTTP,
				Input: tool.Input, Output: tool.Output, Status: tool.Status,
				Todo: "the simulator keeps " + tool.Collection() + " in another form than the document suggests",
			}
		}
		for kind, shape := range added.Errors {
			if _, own := tool.Errors[kind]; !own && tool.Todo == "" && fmt.Sprint(shape) != fmt.Sprint(d.Errors[kind]) {
				tool.Errors = with(tool.Errors, kind, shape)
			}
		}
		for n, stem := 2, name; taken == "" && d.Tools[name] != nil; n++ {
			name = fmt.Sprintf("%s_%d", stem, n)
		}
		tool.Name = cmp.Or(taken, name)
		d.Tools[tool.Name] = tool
	}
	for name, c := range added.Collections {
		if _, has := d.Collections[name]; !has {
			d.Collections[name] = c
		}
	}
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m = maps.Clone(m); m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

// isAlike reports whether tools that were made for one collection find their way in the other's records.
func isAlike(ours, theirs sim.Collection) bool {
	parents := func(c sim.Collection) []string {
		return slices.DeleteFunc(slices.Sorted(slices.Values(c.Hidden)), func(field string) bool {
			return !strings.HasPrefix(field, "_")
		})
	}
	for field, reference := range theirs.References {
		if own := ours.References[field]; own.To != reference.To || own.Embed != reference.Embed {
			return false
		}
	}
	return ours.IDField() == theirs.IDField() && slices.Equal(parents(ours), parents(theirs))
}

// shareBase moves into the routes what the two bases don't share, and returns the draft's tools by their routes'
// shapes.
func (d *Draft) shareBase(added *sim.Definition) map[string]string {
	shared := d.Base
	for !strings.HasPrefix(added.Base+"/", shared+"/") {
		shared = shared[:max(strings.LastIndexByte(shared, '/'), 0)]
	}
	for _, definition := range []*sim.Definition{&d.Definition, added} {
		for name, tool := range definition.Tools {
			if moved := *tool; tool.HTTP.Method != "" {
				moved.HTTP.Path = strings.TrimPrefix(definition.Base, shared) + tool.HTTP.Path
				definition.Tools[name] = &moved
			}
		}
		definition.Base = shared
	}
	byRoute := map[string]string{}
	for name, tool := range d.Tools {
		if tool.HTTP.Method != "" {
			byRoute[tool.HTTP.Shape()] = name
		}
	}
	return byRoute
}

// addSchemas takes a description's library, after renaming there each schema whose name the draft has for another.
func (d *Draft) addSchemas(described *api.Description) {
	named, renamed := described.Library.Named, map[string]string{}
	for name, node := range named {
		if ours, taken := d.Schemas[name]; taken && !jv.Equal(ours.Value, node) {
			renamed[name] = name + "_" + digestOf(node)[:6]
		}
	}
	rename := func(root jv.Value) jv.Value {
		if len(renamed) == 0 {
			return root
		}
		return schema.Rewrite(root, func(node jv.Value) jv.Value {
			if name := renamed[strings.TrimPrefix(node.Get("$ref").Text(), schema.DefsPrefix)]; name != "" {
				return node.With("$ref", jv.NewString(schema.DefsPrefix+name))
			}
			return node
		})
	}
	d.Schemas, described.Library.Named = maps.Clone(d.Schemas), map[string]jv.Value{}
	if d.Schemas == nil {
		d.Schemas = map[string]sim.Data{}
	}
	for name, node := range named {
		name, node = cmp.Or(renamed[name], name), rename(node)
		if _, taken := d.Schemas[name]; !taken {
			d.Schemas[name] = sim.Data{Value: node}
		}
		described.Library.Named[name] = node
	}
	for _, o := range described.Operations {
		o.Input.Value, o.Output.Value = rename(o.Input.Value), rename(o.Output.Value)
		for i := range o.Failures {
			o.Failures[i].Schema = rename(o.Failures[i].Schema)
		}
	}
}
