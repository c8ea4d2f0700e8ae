package learn

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
)

// learner holds a definition while it is being learned, and what the calls show under it.
type learner struct {
	sim.Definition
	*world
	exchanges []exchange
	base      *sim.Simulator
	baseSeeds sim.Seeds
	router    *serve.Server
	// fixed tools aren't learned. Of undescribed ones, only the recording says what they take.
	fixed, undescribed map[string]bool
	// works holds the tools from before that need no change.
	works map[string]bool
	// embeddedOnly collections have no tool, and unpredictable ones get ids that can't be told beforehand.
	embeddedOnly, unpredictable map[string]bool
	// These hold collections' fields: random tokens, and values that change with no call.
	random, restless map[[2]string]bool
	// probing marks a play whose answers aren't meant to be production's.
	probing bool
}

func newLearner(start Start, exchanges []exchange) (*learner, error) {
	l := &learner{
		Definition: sim.Definition{Version: sim.CurrentVersion, Tick: sim.Duration(time.Second)},
		exchanges:  exchanges, base: start.Simulator, fixed: map[string]bool{},
		undescribed: map[string]bool{}, works: map[string]bool{},
		embeddedOnly: map[string]bool{}, unpredictable: map[string]bool{},
		random: map[[2]string]bool{}, restless: map[[2]string]bool{},
	}
	if l.base != nil {
		l.Definition, l.baseSeeds, l.router = l.base.Definition, l.base.Seeds(), serve.New(l.base.NewState(sim.Hooks{}))
	} else if last := exchanges[len(exchanges)-1].time; !last.IsZero() {
		l.Clock.Time = last.UTC().Truncate(time.Second).Add(time.Second) // later than any recorded record
	}
	tools, collections := l.Tools, l.Collections
	l.Tools, l.Collections, l.Errors = map[string]*sim.Tool{}, map[string]sim.Collection{}, maps.Clone(l.Errors)
	for name, tool := range tools {
		own := *tool
		own.Errors, own.Headers = maps.Clone(own.Errors), maps.Clone(own.Headers)
		own.Updates, own.Expand = maps.Clone(own.Updates), nil
		for argument, values := range tool.Expand {
			put(&own.Expand, argument, maps.Clone(values))
		}
		l.Tools[name], l.fixed[name] = &own, start.Fixed[name] || tool.Rule != "" || tool.Example != nil
	}
	for name := range l.baseSeeds {
		l.Collections[name] = sim.Collection{}
	}
	for name, c := range collections {
		c.References, c.Counts, c.Serials = maps.Clone(c.References), maps.Clone(c.Counts), maps.Clone(c.Serials)
		l.Collections[name] = c
	}
	return l, l.outline(exchanges)
}

// look reads the calls, and follows the records, under the definition as it now is.
func (l *learner) look() (err error) {
	l.world, err = l.worldOf(l.exchanges)
	return err
}

func (l *learner) worldOf(exchanges []exchange) (*world, error) {
	simulator, err := l.base.Variant(l.Definition, nil)
	if err != nil {
		return nil, err
	}
	for name, tool := range simulator.Tools {
		if tool.List+tool.Create == "" {
			l.Tools[name].ID = cmp.Or(l.Tools[name].ID, tool.ID)
		}
	}
	return newWorld(&l.Definition, read(exchanges, simulator, l.Tools)), nil
}

// giveUp makes a tool loud. What was found of it stays, for a person to finish.
func (l *learner) giveUp(tool *sim.Tool, reason string) {
	if !l.fixed[tool.Name] && tool.Todo == "" {
		tool.Todo = reason
	}
}

func (l *learner) tools() []*sim.Tool {
	return each(slices.Sorted(maps.Keys(l.Tools)), func(name string) *sim.Tool { return l.Tools[name] })
}

// learnable lists the tools that work on a collection, were called, and may be changed.
func (l *learner) learnable() []*sim.Tool {
	called := map[*sim.Tool]bool{}
	for _, c := range l.calls {
		called[c.tool] = true
	}
	return keep(l.tools(), func(tool *sim.Tool) bool {
		return called[tool] && tool.Collection() != "" && !l.fixed[tool.Name] && !l.works[tool.Name]
	})
}

func (l *learner) toolsOf(collection string) []*sim.Tool {
	return keep(l.tools(), func(tool *sim.Tool) bool { return tool.Collection() == collection })
}

// collectionNames lists those that the calls bear on.
func (l *learner) collectionNames() (names []string) {
	for name, t := range l.tables {
		if len(t.lives) > 0 || len(t.order) > 0 || l.isNew(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (l *learner) isNew(collection string) bool {
	return l.base == nil || !slices.Contains(l.base.CollectionNames(), collection)
}

func (l *learner) change(collection string, change func(*sim.Collection)) {
	c := l.Collections[collection]
	change(&c)
	l.Collections[collection] = c
}

// callsOf lists the calls that a tool takes and that are wanted.
func (l *learner) callsOf(wanted func(*call) bool) (found []*call) {
	for _, c := range l.calls {
		if c.tool != nil && wanted(c) {
			found = append(found, c)
		}
	}
	return found
}
