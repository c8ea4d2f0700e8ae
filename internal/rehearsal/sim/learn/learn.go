// Package learn makes a simulator from recordings, or improves one with them. It follows what the
// recordings show of each record, tries guesses about every tool against that, plays the recordings
// on the result, and makes loud whatever comes out wrong. Start at Learn.
package learn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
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

const (
	// MaxCalls limits what is learned from at once.
	MaxCalls = 20_000
	// folds is how often the second half of the calls is cut, to score each part on what came before it.
	// Past manyCalls, the last part alone is enough.
	folds, manyCalls = 5, 1000
	// maxDemotions bounds the rounds of playing and making loud.
	maxDemotions = 6
)

// Learn returns the simulator that reproduces the recordings, which must be of one service.
func Learn(start Start, recordings []*recording.Recording) (*Result, error) {
	exchanges := exchangesOf(recordings)
	if len(exchanges) == 0 {
		return nil, errors.New("there is no answered call to learn from; check that it is the right file")
	} else if len(exchanges) > MaxCalls {
		return nil, fmt.Errorf("there are %d calls, and the limit is %d; learn from a part of the recording",
			len(exchanges), MaxCalls)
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
			l.keepAnswers(each(keep(results, func(p played) bool { return p.outcome == loud }), func(p played) *call {
				return p.call
			}))
			break
		}
	}
	if start.Edit != nil {
		l.Definition, err = start.Edit(l.Definition)
	}
	return l, err
}

// keepWhatWorks leaves alone each tool from before that gives all of its recorded answers.
func (l *learner) keepWhatWorks() error {
	if l.base == nil {
		return nil
	}
	results, err := l.play(l.world, l.Definition, l.seeds())
	for _, tool := range l.learnable() {
		l.works[tool.Name] = !l.undescribed[tool.Name] && all(results, func(p played) bool {
			return p.tool != tool || p.outcome == right
		})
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
