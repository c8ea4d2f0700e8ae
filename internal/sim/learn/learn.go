// Package learn makes a simulator from recordings, or improves one with them. It follows what the
// recordings show of each record, tries guesses about every tool against that, plays the recordings
// on the result, and makes loud whatever comes out wrong. Start at Learn.
package learn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/recording"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/sim/serve"
)

// Start is what is known before the recordings. Its zero value is nothing.
type Start struct {
	Simulator *sim.Simulator
	// Fixed names the tools that must stay as they are.
	Fixed map[string]bool
	// Edit, unless nil, has the last word on a definition, before it is scored.
	Edit func(sim.Definition) (sim.Definition, error)
}

// Result is a simulator that has yet to be written, but for its name.
type Result struct {
	sim.Definition
	// Seeds holds the records that the recordings show to have been there at their start.
	Seeds sim.Seeds
	// HeldOut scores each tool on calls that came after those it was learned from.
	HeldOut map[string]Score
	// Replayed scores the result on all of the calls that it was learned from.
	Replayed Score
}

// Score counts calls by how a simulator's answer compares with production's.
type Score struct {
	Right int `json:"right"`
	// Incomplete answers lack fields, and say so.
	Incomplete int `json:"incomplete"`
	Loud       int `json:"loud"`
	Wrong      int `json:"wrong"`
}

// Calls counts them all.
func (s Score) Calls() int { return s.Right + s.Incomplete + s.Loud + s.Wrong }

// Plus adds two scores.
func (s Score) Plus(other Score) Score {
	return Score{s.Right + other.Right, s.Incomplete + other.Incomplete, s.Loud + other.Loud, s.Wrong + other.Wrong}
}

func (o outcome) score() Score {
	return [...]Score{{Right: 1}, {Incomplete: 1}, {Loud: 1}, {Wrong: 1}}[o]
}

const (
	// MaxCalls limits what is learned from at once.
	MaxCalls = 20_000
	// folds is how often the second half of the calls is cut, to score each part on what came before it.
	// Past manyCalls, the last part alone is enough.
	folds, manyCalls = 5, 1000
	// maxDemotions bounds the rounds of playing and making loud.
	maxDemotions = 6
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

// Learn returns the simulator that reproduces the recordings, which must be of one service.
func Learn(start Start, recordings []*recording.Recording) (*Result, error) {
	exchanges := exchangesOf(recordings)
	if len(exchanges) == 0 {
		return nil, errors.New("there is no answered call to learn from; check that it is the right file")
	} else if len(exchanges) > MaxCalls {
		return nil, fmt.Errorf("there are %d calls, and the limit is %d; learn from a part, and add the rest with a further --from", len(exchanges), MaxCalls)
	}
	best, exchanges, err := learnWithResets(start, exchanges)
	if err != nil {
		return nil, err
	}
	result := &Result{Definition: best.Definition, Seeds: best.seeds(), HeldOut: map[string]Score{}}
	if result.Replayed, err = best.scoreOn(exchanges, 0, func(int, outcome) {}); err != nil {
		return nil, err
	}
	for fold := range folds {
		from, to := len(exchanges)*(folds+fold)/(2*folds), len(exchanges)*(folds+fold+1)/(2*folds)
		if from == 0 || from == to || len(exchanges) > manyCalls && to < len(exchanges) {
			continue
		}
		earlier, err := learn(start, exchanges[:from])
		if err == nil {
			_, err = earlier.scoreOn(exchanges[:to], from, func(i int, o outcome) {
				result.HeldOut[best.calls[i].Tool] = result.HeldOut[best.calls[i].Tool].Plus(o.score())
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

// learnWithResets tries whether the service started afresh for each conversation, never, or where an id came twice.
func learnWithResets(start Start, exchanges []exchange) (best *learner, _ []exchange, err error) {
	most := math.MinInt
	try := func(resets func(int) bool) {
		divided := withEpisodes(exchanges, resets)
		if err != nil || best != nil && slices.EqualFunc(divided, best.exchanges, func(a, b exchange) bool { return a.episode == b.episode }) {
			return
		}
		var l *learner
		var score Score
		if l, err = learn(start, divided); err == nil {
			score, err = l.scoreOn(divided, 0, func(int, outcome) {})
		}
		if worth := score.Right + score.Incomplete - score.Wrong; err == nil && worth > most {
			best, most = l, worth
		}
	}
	try(func(i int) bool { return exchanges[i].boundary })
	try(func(int) bool { return false })
	if err != nil {
		return nil, nil, err
	}
	if pauses := best.restarts(); len(pauses) > 0 {
		marked := best.exchanges
		try(func(i int) bool { return pauses[i] || marked[i].episode != marked[i-1].episode })
	}
	return best, best.exchanges, err
}

// restarts finds the longest pause before each create that gave out the id of a record which was still there.
func (l *learner) restarts() map[int]bool {
	pauses, since := map[int]bool{}, 0
	for _, c := range l.callsOf(func(c *call) bool { return c.tool.Create != "" && !c.before.IsNull() && c.tool.Idempotency == "" }) {
		versions := keep(l.tables[c.tool.Create].in(c.episode).versions[c.id], func(v version) bool { return v.at < c.at })
		if len(versions) == 0 || versions[len(versions)-1].at < since {
			continue
		}
		pause := func(i int) time.Duration { return l.calls[i].time.Sub(l.calls[i-1].time) }
		since = c.at
		for i := c.at; i > versions[len(versions)-1].at; i-- {
			if pause(i) > pause(since) {
				since = i
			}
		}
		pauses[since] = true
	}
	return pauses
}

func learn(start Start, exchanges []exchange) (*learner, error) {
	l, err := newLearner(start, exchanges)
	if err != nil {
		return nil, err
	}
	// Each step changes what the next sees of the records.
	for _, step := range []func(){l.learnReferences, l.learnDeletes} {
		if err := l.look(); err != nil {
			return nil, err
		}
		step()
	}
	if err := l.look(); err != nil {
		return nil, err
	}
	l.learnCounts()
	l.learnIDs()
	if err := l.keepWhatWorks(); err != nil {
		return nil, err
	}
	l.learnSideEffects()
	l.learnTools()
	for _, name := range l.collectionNames() {
		l.learnEmbeddedOrders(name)
	}
	l.markUnseen()
	l.shareRefusals()
	if err := cmp.Or(l.look(), l.learnEnvelopes()); err != nil {
		return nil, err
	}
	for round := 0; ; round++ {
		results, err := l.play(l.world, l.Definition, l.seeds())
		if err != nil {
			return nil, err
		}
		if round == maxDemotions || !l.demote(results) {
			l.keepAnswers(each(keep(results, func(p played) bool { return p.outcome == loud }), func(p played) *call { return p.call }))
			break
		}
	}
	if start.Edit != nil {
		l.Definition, err = start.Edit(l.Definition)
	}
	return l, err
}

func newLearner(start Start, exchanges []exchange) (*learner, error) {
	l := &learner{
		Definition: sim.Definition{Version: sim.CurrentVersion, Tick: sim.Duration(time.Second)},
		exchanges:  exchanges, base: start.Simulator, fixed: map[string]bool{}, undescribed: map[string]bool{}, works: map[string]bool{},
		embeddedOnly: map[string]bool{}, unpredictable: map[string]bool{}, random: map[[2]string]bool{}, restless: map[[2]string]bool{},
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
		own.Errors, own.Headers, own.Updates, own.Expand = maps.Clone(own.Errors), maps.Clone(own.Headers), maps.Clone(own.Updates), nil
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
		l.Tools[name].ID = cmp.Or(l.Tools[name].ID, map[bool]string{true: tool.ID}[tool.List+tool.Create == ""])
	}
	return newWorld(&l.Definition, read(exchanges, simulator, l.Tools)), nil
}

// keepWhatWorks leaves alone each tool from before that gives all of its recorded answers.
func (l *learner) keepWhatWorks() error {
	if l.base == nil {
		return nil
	}
	results, err := l.play(l.world, l.Definition, l.seeds())
	for _, tool := range l.learnable() {
		l.works[tool.Name] = !l.undescribed[tool.Name] && all(results, func(p played) bool { return p.tool != tool || p.outcome == right })
	}
	return err
}

func (l *learner) learnTools() {
	tools, made := l.learnable(), map[string]bool{}
	count := func(tool *sim.Tool) int {
		return len(l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed }))
	}
	slices.SortStableFunc(tools, func(a, b *sim.Tool) int { return count(b) - count(a) })
	for _, tool := range tools {
		l.learnLeniency(tool, l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed }))
	}
	for _, tool := range tools {
		covered := tool.Covers.Value
		switch {
		case count(tool) == 0 && !l.undescribed[tool.Name]:
		case count(tool) == 0:
			l.giveUp(tool, "no recorded call of it succeeded")
		case tool.Create != "":
			l.learnCreate(tool, !made[tool.Create])
			made[tool.Create] = true
		case tool.Update != "":
			l.learnUpdate(tool)
		case tool.List != "":
			l.learnList(tool)
		default:
			l.learnExpand(tool)
		}
		l.learnFraming(tool)
		if l.learnRefusals(tool); l.undescribed[tool.Name] && tool.Create+tool.Update != "" {
			l.cover(tool)
		} else if !covered.IsNull() {
			l.widen(tool)
		}
	}
}

// widen lets a tool from before take the arguments that these calls show to work.
func (l *learner) widen(tool *sim.Tool) {
	covers := tool.Covers.Value
	for _, c := range l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed }) {
		if required := covers.Get("required"); required.Len() > 0 {
			covers = covers.With("required", jv.NewArray(keep(required.Items(), func(name jv.Value) bool { return c.given.Has(name.Text()) })...))
		}
		for _, member := range c.given.Members() {
			property := covers.Get("properties").Get(member.Key)
			for _, keyword := range property.Members() {
				if new(schema.Library).Schema(jv.NewObject(keyword)).Validate(member.Value) == nil {
					continue
				} else if property = without(property, keyword.Key); keyword.Key == "enum" {
					property = property.With("enum", jv.NewArray(append(slices.Clip(keyword.Value.Items()), member.Value)...))
				}
				covers = covers.With("properties", covers.Get("properties").With(member.Key, property))
			}
		}
	}
	tool.Covers.Value = covers
}

// scoreOn plays exchanges that begin with the learner's own, and scores those from one on.
func (l *learner) scoreOn(exchanges []exchange, from int, visit func(int, outcome)) (score Score, _ error) {
	w, err := l.worldOf(exchanges)
	if err != nil {
		return score, err
	}
	results, err := l.play(w, l.Definition, l.seeds())
	for i := from; i < len(results); i++ {
		score = score.Plus(results[i].outcome.score())
		visit(i, results[i].outcome)
	}
	return score, err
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
