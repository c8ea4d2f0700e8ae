// Package draft works out an API's resources from its description, and writes the tools that serve them.
// What it can't work out becomes a todo, or an unmodelled argument. Start at Simulator.
package draft

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// drafter holds one description's resources.
type drafter struct {
	*api.Description
	operations []*operation
	resources  []*resource
	byPlace    map[string]*resource
	byNoun     map[string][]*resource
	// relations are the operations on a list within a record.
	relations map[*operation]*resource
	// newestFirst is the order of a list that states none.
	newestFirst bool
	// unknownConflicts and unknownOrders name the tools whose description says more than was understood.
	unknownConflicts, unknownOrders []string
}

// Simulator returns the definition that a description suggests, but for its name and its schemas. It
// changes the description's tools.
func Simulator(described *api.Description) sim.Definition {
	d := newDrafter(described)
	d.newestFirst = d.mostlyNewestFirst()
	aliases := d.findAliases()
	for _, r := range d.resources {
		if aliases[r] == nil {
			d.guessAll(r)
		}
	}
	for _, r := range slices.Clone(d.resources) {
		if aliases[r] != nil && d.dissolve(r, aliases[r]) {
			d.resources = slices.DeleteFunc(d.resources, func(other *resource) bool { return other == r })
		} else if aliases[r] != nil {
			d.guessAll(r)
		}
	}
	for _, o := range d.operations {
		if r := d.relations[o]; r != nil {
			d.guessRelation(r, o)
		}
	}
	for _, r := range d.resources {
		d.addCounts(r)
		d.guessOnDelete(r)
		r.Defaults.Value = d.firstValues(r)
	}
	d.note("these declare a conflict whose cause isn't modelled, so they may succeed where production wouldn't",
		d.unknownConflicts)
	d.note("these state an order that isn't modelled; give them a `sort`", d.unknownOrders)
	definition := d.definition()
	definition.Errors = d.shapeErrors()
	return definition
}

// note tells people of something that holds for some tools.
func (d *drafter) note(text string, tools []string) {
	const most = 10
	slices.Sort(tools)
	if tools = slices.Compact(tools); len(tools) > most {
		tools = append(tools[:most], fmt.Sprintf("and %d more", len(tools)-most))
	}
	if len(tools) > 0 {
		d.Notes = append(d.Notes, strings.Join(tools, ", ")+": "+text)
	}
}

func (d *drafter) guessAll(r *resource) {
	r.NewID, r.NeedsSeed = r.idFormat(), !r.isMade()
	// Lists come last, as their filters follow the references that writes show.
	for _, listing := range []bool{false, true} {
		for _, o := range r.operations {
			if listing == (o.role == listRole) {
				d.guess(r, o)
			}
		}
	}
	r.showParent()
	for _, field := range r.record.fields() {
		if r.record.field(field).Keyword("writeOnly").Bool() && !slices.Contains(r.Hidden, field) {
			r.Hidden = append(r.Hidden, field)
		}
	}
}

// Outline is Simulator with only what routes and the form of answers show: each tool's collection, key,
// parents and envelope.
func Outline(described *api.Description) sim.Definition { return newDrafter(described).definition() }

func newDrafter(described *api.Description) *drafter {
	d := &drafter{
		Description: described, byPlace: map[string]*resource{},
		byNoun: map[string][]*resource{}, relations: map[*operation]*resource{},
	}
	for _, stated := range described.Operations {
		d.operations = append(d.operations, &operation{
			Operation: stated, input: shape{Schema: d.Library.Schema(stated.Input.Value)},
			answer: shapeOf(d.Library.Schema(stated.Output.Value), stated.Example),
		})
	}
	assignRoles(d.operations)
	d.findRelations()
	taken := map[string]int{}
	joined := join(group(d.operations))
	// the nearest get the plain names
	slices.SortStableFunc(joined, func(a, b *resource) int { return a.depth() - b.depth() })
	for _, r := range joined {
		if !r.identify() {
			continue
		}
		r.name = freeName(r, taken)
		d.resources, d.byNoun[r.noun] = append(d.resources, r), append(d.byNoun[r.noun], r)
		for _, place := range r.places {
			d.byPlace[place] = r
		}
	}
	d.joinActions()
	for _, r := range d.resources {
		d.scopeByArguments(r)
		d.linkParents(r)
	}
	for _, r := range d.resources {
		for _, o := range r.operations {
			d.bind(r, o)
		}
	}
	d.bindRelations()
	return d
}

func (r *resource) depth() int {
	depth := math.MaxInt
	for _, place := range r.places {
		depth = min(depth, strings.Count(place, "/")-strings.Count(place, "{}"))
	}
	if !r.isMade() {
		depth += 100
	}
	return depth
}

// freeName is the plural noun, with the word before it if that is taken.
func freeName(r *resource, taken map[string]int) string {
	name := naming.Identifier(naming.Plural(r.noun))
	if above := nounOf(dropLast(strings.TrimRight(r.places[0], "/{}"))); taken[name] > 0 && above != "" {
		name = naming.Identifier(above) + "_" + name
	}
	if taken[name]++; taken[name] > 1 {
		name = fmt.Sprintf("%s_%d", name, taken[name])
	}
	return name
}

// bind says which records a tool works on, and where they stand in its answer.
func (d *drafter) bind(r *resource, o *operation) {
	if !r.covers(o) {
		o.Todo = "which " + r.name + " it means is unknown"
		return
	}
	*map[role]*string{
		getRole: &o.Get, listRole: &o.List, createRole: &o.Create,
		updateRole: &o.Update, actionRole: &o.Update, deleteRole: &o.Delete,
	}[o.role] = r.name
	o.Fields = o.holder(r)
	r.bindKey(o)
	if o.Reply.Value = r.reply(o); jv.Equal(o.Reply.Value, jv.NewString("")) {
		o.ContentType = "text/plain" // so that there is no body at all
	}
}

func (r *resource) bindKey(o *operation) {
	if o.ID = o.key; o.key != "" && r.keyField(o) != r.IDField() {
		o.By = r.keyField(o)
	}
	for _, p := range o.parents {
		if field := r.scopeAt(p.place); field != nil {
			put(&o.Within, p.argument, field.name)
		}
	}
}

// covers reports false for a list that lacks a parent, unless it lies where single records are found.
func (r *resource) covers(o *operation) bool {
	lacks := slices.ContainsFunc(r.scope, func(f scopeField) bool {
		return f.hidden && !slices.ContainsFunc(o.parents, func(p parent) bool {
			return slices.Contains(f.places, p.place)
		})
	})
	return o.role != listRole || !lacks ||
		slices.ContainsFunc(r.operations, func(other *operation) bool {
			return other.key != "" && other.place == o.place
		})
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func (d *drafter) definition() sim.Definition {
	definition := sim.Definition{
		Version: sim.CurrentVersion, Description: d.Title, Base: d.Base, Tick: sim.Duration(time.Second),
		Mirrors: sim.Mirrors{Version: d.Version},
		Tools:   map[string]*sim.Tool{}, Collections: map[string]sim.Collection{},
	}
	for _, o := range d.operations {
		if o.named && o.HTTP.Method == http.MethodGet && len(o.HTTP.Parameters()) == 0 &&
			strings.Contains(path.Base(o.HTTP.Path), ".") {
			o.Methods = []string{http.MethodPost} // as clients of such APIs send every call
		}
		if o.Collection() == "" {
			*o.Tool = sim.Tool{
				Name: o.Name, Description: o.Description,
				HTTP: o.HTTP, Methods: o.Methods, Body: o.Body, Status: o.Status,
				ContentType: o.ContentType, ReadOnly: o.ReadOnly, Styles: o.Styles, Input: o.Input, Output: o.Output,
				Todo: cmp.Or(o.Todo, "what it does is unknown"),
			}
		}
		definition.Tools[o.Name] = o.Tool
	}
	for _, r := range d.resources {
		for _, field := range r.scope {
			if field.hidden && !slices.Contains(r.Hidden, field.name) {
				r.Hidden = append(r.Hidden, field.name)
			}
		}
		definition.Collections[r.name] = r.Collection
	}
	return definition
}
