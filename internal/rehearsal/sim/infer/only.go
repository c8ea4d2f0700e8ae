package infer

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// keepOnly keeps the tools that a pattern picks and those of the simulator that is being improved, and
// drops the collections and the schemas that none needs.
func (d *Draft) keepOnly(patterns []string) error {
	kept := map[string]*sim.Tool{}
	for _, pattern := range patterns {
		picks, picked := picker(pattern), false
		for name, tool := range d.Tools {
			if picks(name, tool.HTTP, d.Base) {
				kept[name], picked = tool, true
			}
		}
		if !picked {
			return fmt.Errorf("--only %q picks nothing; give a path such as /orders, "+
				"a route such as \"GET /orders/*\", or a tool's name", pattern)
		}
	}
	needed := map[string]bool{}
	if d.earlier != nil {
		for name := range d.earlier.Tools {
			kept[name] = d.Tools[name]
		}
		for name := range d.earlier.Collections {
			needed[name] = true
		}
	}
	if len(patterns) > 0 {
		d.Tools = kept
	}
	d.dropCollections(needed)
	if d.earlier == nil {
		d.dropSchemas()
	}
	return nil
}

// picker reads a tool's name, or a path with or without a method. A path picks those below it too, * stands
// for anything, and parameters' names don't count.
func picker(pattern string) func(name string, route sim.Route, base string) bool {
	method, path, routed := strings.Cut(strings.TrimSpace(pattern), " ")
	if !routed {
		method, path = "", method
	}
	shape := func(path string) string { return strings.TrimSpace(sim.Route{Path: strings.TrimSpace(path)}.Shape()) }
	wild := strings.ReplaceAll(regexp.QuoteMeta(shape(path)), `\*`, ".*")
	asName, asPath := regexp.MustCompile("^"+wild+"$"), regexp.MustCompile("^"+wild+`($|[/.:])`)
	return func(name string, route sim.Route, base string) bool {
		return !routed && (asName.MatchString(name) || name == naming.Identifier(path)) ||
			route.Method != "" && (!routed || strings.EqualFold(method, route.Method)) &&
				(asPath.MatchString(shape(route.Path)) || asPath.MatchString(shape(base+route.Path)))
	}
}

func (d *Draft) dropCollections(needed map[string]bool) {
	made := map[string]bool{}
	var need func(name string)
	need = func(name string) {
		if name != "" && !needed[name] {
			needed[name] = true
			for _, reference := range d.Collections[name].References {
				need(reference.To)
			}
			for _, count := range d.Collections[name].Counts {
				need(count.Of)
			}
		}
	}
	before := maps.Clone(needed)
	for _, tool := range d.Tools {
		need(tool.Collection())
		if tool.Create != "" || tool.Upsert != 0 {
			made[tool.Collection()] = true
		}
		for _, sources := range tool.Expand {
			for _, source := range sources {
				if other, _, elsewhere := strings.Cut(source, "."); elsewhere {
					need(other)
				}
			}
		}
	}
	d.Collections = maps.Clone(d.Collections)
	for name, c := range d.Collections {
		if _, recorded := d.seeds[name]; !needed[name] {
			delete(d.Collections, name)
			delete(d.seeds, name)
		} else if !made[name] && !before[name] && !recorded {
			c.NeedsSeed, c.Defaults = true, sim.Data{}
			d.Collections[name] = c
		}
	}
}

func (d *Draft) dropSchemas() {
	library, needed := &schema.Library{Named: map[string]jv.Value{}}, map[string]bool{}
	for name, node := range d.Schemas {
		library.Named[name] = node.Value
	}
	for _, tool := range d.Tools {
		library.Schema(jv.NewArray(tool.Input.Value, tool.Output.Value)).Reach(needed, func(string, jv.Value) {})
	}
	maps.DeleteFunc(d.Schemas, func(name string, _ sim.Data) bool { return !needed[name] })
}
