package learn

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// outcome is how a simulator's answer to a recorded call compares with production's.
type outcome int

const (
	right outcome = iota
	// incomplete is right, but for fields that the answer says it lacks.
	incomplete
	loud
	wrong
)

// played is one call made again.
type played struct {
	*call
	outcome outcome
	result  sim.Result
}

// play makes the world's calls again on a definition. After a write that goes otherwise than it did,
// it puts the records right, so that one mistake counts once.
func (l *learner) play(w *world, definition sim.Definition, seeds sim.Seeds) ([]played, error) {
	definition.Faults, definition.Webhooks = nil, sim.Webhooks{}
	simulator, err := l.base.Variant(definition, seeds)
	if err != nil {
		return nil, err
	}
	var state *sim.State
	var astray map[string]bool   // the collections whose counters are no longer production's
	var supplied map[string]bool // those that got an unseen record, which is then out of its place
	results := make([]played, len(w.calls))
	for i, c := range w.calls {
		if i == 0 || c.episode != w.calls[i-1].episode {
			state, astray, supplied = simulator.NewState(sim.Hooks{}), map[string]bool{}, map[string]bool{}
		}
		sent := c.Call
		if c.tool != nil && c.tool.Create != "" && c.id != "" {
			made := definition.Collections[c.tool.Create]
			record := w.tables[c.tool.Create].version(c.id, c.episode, c.at+1).record
			if astray[c.tool.Create] || astray[""] && made.IDsTakenBy != nil {
				sent.Assigned = pick(record, append(slices.Collect(maps.Keys(made.Serials)), made.IDField()))
			} else if l.unpredictable[c.tool.Create] {
				sent.Assigned = pick(record, []string{made.IDField()})
			}
		}
		results[i] = played{call: c, result: state.Do(context.Background(), sent)}
		results[i].outcome = l.judge(c, results[i].result)
		if results[i].outcome >= loud && c.tool != nil && c.tool.Writes() {
			astray[c.tool.Create], astray[""] = true, true
			w.restore(state, c, results[i].result.Changes)
			if t := w.tables[c.tool.Collection()]; t != nil && !t.unsure[c.id].IsNull() {
				supplied[c.tool.Collection()] = true
			}
		} else if results[i].outcome == wrong && c.tool != nil && supplied[c.tool.List] {
			results[i].outcome = loud // as it is without that record
		}
	}
	return results, nil
}

// restore undoes a call's changes, and leaves the records as production did.
func (w *world) restore(state *sim.State, c *call, changes []sim.Change) {
	set := func(collection, id string, record jv.Value) {
		for _, step := range []jv.Value{{}, record} {
			// The collection exists, and the record is an object or null.
			_ = state.Arrange(sim.Setup{Records: map[string]map[string]sim.Data{collection: {id: data(step)}}})
		}
	}
	for _, change := range changes {
		set(change.Collection, change.ID, change.Before)
	}
	if name := c.tool.Collection(); c.id != "" && !c.failed {
		set(name, c.id, w.stored(name, w.tables[name].version(c.id, c.episode, c.at+1).record))
	}
	if c.tool.Delete == "" {
		return
	}
	for name, t := range w.tables {
		for id := range t.in(c.episode).versions {
			if v := t.version(id, c.episode, c.at+1); v.at == c.at && v.record.IsNull() {
				set(name, id, v.record)
			}
		}
	}
}

// judge compares the status and, of a success, the answer. An error's words may differ.
func (l *learner) judge(c *call, result sim.Result) outcome {
	switch {
	case result.Outcome != sim.OK && result.Outcome != sim.APIError:
		return loud
	case c.http != nil && result.Status != c.status, c.failed != (result.Outcome == sim.APIError):
		return wrong
	case c.failed || l.probing:
		return right
	}
	collection := c.tool.Collection()
	if total := totalOf(c); total >= 0 && c.tool.List != "" {
		for name, value := range c.tool.Headers {
			if stated := result.Header.Get(name); value == "{total}" && stated != "" && stated != strconv.Itoa(total) {
				return wrong
			}
		}
	}
	if l.sameAnswer(collection, "", c.answer, result.Body, nil) {
		return right
	} else if l.sameAnswer(collection, "", c.answer, result.Body, l.Collections[collection].Unmodelled) {
		return incomplete
	}
	return wrong
}

// sameAnswer goes down to the records. On the way, cursors and links only have to be there.
func (l *learner) sameAnswer(collection, key string, theirs, ours jv.Value, lacking []string) bool {
	switch {
	case theirs.Kind() == jv.Array && ours.Kind() == jv.Array:
		return slices.EqualFunc(theirs.Items(), ours.Items(), func(a, b jv.Value) bool {
			return l.sameAnswer(collection, key, a, b, lacking)
		})
	case theirs.Kind() != jv.Object || ours.Kind() != jv.Object:
		pointer := naming.Has(key, "next prev previous first last cursor after token url uri href self") &&
			theirs.Kind() != jv.Number
		return theirs.Kind() != jv.Bool && pointer && (theirs.Text() == "") == (ours.Text() == "") ||
			template.Plain(theirs) == template.Plain(ours) || isTime(theirs) && isTime(ours)
	}
	isRecord := theirs.Has(l.Collections[collection].IDField()) || draft.IDAmong(naming.Keys(theirs), "") != ""
	return all(keysOf([]jv.Value{theirs, ours}), func(field string) bool {
		if !ours.Has(field) && (slices.Contains(lacking, field) || naming.Has(field, "request trace took elapsed")) {
			return true
		} else if isRecord {
			return l.same(collection, field, theirs.Get(field), ours.Get(field))
		}
		return l.sameAnswer(collection, field, theirs.Get(field), ours.Get(field), lacking)
	})
}

// same compares a record's field. Times and random tokens may differ, and another record within it need only be the
// same one.
func (l *learner) same(collection, field string, theirs, ours jv.Value) bool {
	id := draft.IDAmong(naming.Keys(theirs), "")
	switch {
	case jv.Equal(theirs, ours), isNear(theirs, ours), theirs.IsNull() && ours.Kind() == jv.Array && ours.Len() == 0,
		ours.IsNull() && theirs.Kind() == jv.Array && theirs.Len() == 0:
		return true
	case theirs.Kind() != ours.Kind():
		return false
	case theirs.Kind() == jv.Array:
		unordered := draft.IDAmong(naming.Keys(theirs.Index(0)), "") != ""
		alike := func(a, b jv.Value) bool { return l.same(collection, field, a, b) }
		return slices.EqualFunc(theirs.Items(), ours.Items(), alike) || unordered && theirs.Len() == ours.Len() &&
			all(theirs.Items(), func(a jv.Value) bool {
				return slices.ContainsFunc(ours.Items(), func(b jv.Value) bool { return alike(a, b) })
			})
	case id != "":
		return jv.Equal(theirs.Get(id), ours.Get(id))
	case theirs.Kind() == jv.Object:
		return all(keysOf([]jv.Value{theirs, ours}), func(key string) bool {
			return l.same(collection, key, theirs.Get(key), ours.Get(key))
		})
	}
	isDay := len(theirs.Text()) == len(time.DateOnly)
	clocked := isTime(theirs) && isTime(ours) && (naming.Has(field, "at time timestamp ts expires expiry") ||
		naming.Has(field, "on") && !isDay || draft.IsBirth(field) || draft.IsTouched(field))
	return clocked || theirs.Text() == recording.Redacted || l.random[[2]string{collection, field}]
}

// demote makes loud what the recording shows to be wrong: some values or one argument if that accounts for it, or
// else the tool. It reports whether it changed anything.
func (l *learner) demote(results []played) (changed bool) {
	tools := keep(l.tools(), func(tool *sim.Tool) bool {
		return !l.fixed[tool.Name] && tool.Collection() != "" && tool.Todo == ""
	})
	for _, tool := range tools {
		answered := keep(results, func(p played) bool { return p.tool == tool && p.outcome != loud })
		wrongs := keep(answered, func(p played) bool { return p.outcome == wrong })
		if len(wrongs) == 0 {
			continue
		}
		if l.narrow(tool, wrongs) {
			changed = true
			continue
		}
		worst, most := "", 0
		for _, argument := range keysOf(each(wrongs, func(p played) jv.Value { return p.own() })) {
			sent := func(p played) bool { return p.given.Has(argument) }
			bad, with := len(keep(wrongs, sent)), len(keep(answered, sent))
			if bad*4 > with && with < len(answered) && bad*1000/with > most {
				worst, most = argument, bad*1000/with
			}
		}
		switch {
		case worst != "":
			forget(tool, worst)
			add(&tool.Unmodelled, worst)
			changed = true
		case len(wrongs)*10 > len(answered):
			l.giveUp(tool,
				fmt.Sprintf("no rule was found that gives %d of its %d recorded answers", len(wrongs), len(answered)))
			changed = true
		}
	}
	return changed
}
