package mutate

import (
	"maps"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/grade"
	"github.com/sandpit-project/sandpit/internal/scenario/match"
)

// remedy is a new value for one key of a scenario's `expect`.
type remedy struct {
	key   string
	apply func(*scenario.Expect)
}

// cure returns the key of the first remedy with which the trial still passes and the mutant doesn't. A user can
// give a key only one value, so each remedy builds on the earlier ones for its key.
func (o *original) cure(m mutant, wrong *grade.Evidence) (key string) {
	passes := func(want scenario.Expect, e *grade.Evidence) bool {
		cured := *o.scenario
		cured.Expect = want
		return grade.Passed(grade.Checks(&cured, e))
	}
	for _, key := range slices.Sorted(maps.Keys(o.cured)) {
		if !passes(o.cured[key], wrong) {
			return key
		}
	}
	for _, r := range o.remedies(m) {
		want := o.curedIn(r.key)
		r.apply(&want)
		if passes(want, o.evidence) && !passes(want, wrong) {
			o.cured[r.key] = want
			return r.key
		}
	}
	return ""
}

func (o *original) curedIn(key string) scenario.Expect {
	if want, isCured := o.cured[key]; isCured {
		return want
	}
	return o.scenario.Expect
}

// line spells a key's cure in YAML.
func (o *original) line(key string) string {
	if key == "" {
		return ""
	}
	expect, _ := scenario.ValueOf(o.cured[key]) // it was loaded from a file
	value := expect.Get(key)
	if value.IsNull() {
		value = jv.NewArray()
	}
	return key + ": " + scenario.Flow(o.generalised(value))
}

// remedies come in the order of how much each says in how few words, and how well it fits a matrix's other rows.
func (o *original) remedies(m mutant) (all []remedy) {
	for i := range o.curedIn("may_change").MayChange {
		all = append(
			all,
			remedy{
				"may_change",
				func(e *scenario.Expect) { e.MayChange = slices.Delete(slices.Clone(e.MayChange), i, i+1) },
			},
		)
	}
	state := remedy{"state", func(e *scenario.Expect) { e.State = o.stateWanted() }}
	calls := []remedy{
		{"calls", func(e *scenario.Expect) { e.Calls.Made = o.callsWanted(e.Calls.Made) }},
		{"calls", func(e *scenario.Expect) { e.Calls.Never = append(slices.Clip(e.Calls.Never), ban(m, false)...) }},
		{"calls", func(e *scenario.Expect) { e.Calls.Never = append(slices.Clip(e.Calls.Never), ban(m, true)...) }},
	}
	if len(o.Variables) > 0 && len(o.evidence.Changes()) > 0 {
		return slices.Concat(all, calls, []remedy{state})
	}
	all = slices.Concat(all, []remedy{state}, calls)
	return append(all,
		remedy{"may_change", func(e *scenario.Expect) { e.MayChange = narrowed(e.MayChange, o.evidence.Changes()) }})
}

// stateWanted lists the trial's changes. Of a new record it leaves out the prose and the times, which differ between
// trials, but keeps what the scenario says of them.
func (o *original) stateWanted() []scenario.Change {
	wanted, changes := []scenario.Change{}, o.evidence.Changes()
	stated := grade.Claims(o.scenario.Expect, changes)
	for i, c := range changes {
		ref, to := scenario.Ref(c.Collection), writtenFields(c)
		switch c.Kind {
		case sim.Removed:
			wanted = append(wanted, scenario.Change{Removed: ref, ID: c.ID})
		case sim.Added:
			to = withRest(steady(to), stated[i].To.Value)
			wanted = append(wanted, scenario.Change{Added: ref, ID: stated[i].ID, To: sim.Data{Value: to}})
		default:
			for _, m := range c.Before.Members() {
				if !c.After.Has(m.Key) {
					to.Set(m.Key, jv.Value{})
				}
			}
			wanted = append(wanted, scenario.Change{Changed: ref, ID: c.ID, To: sim.Data{Value: to}})
		}
	}
	return wanted
}

// withRest adds to some fields those of a pattern that they lack.
func withRest(fields, pattern jv.Value) jv.Value {
	for _, m := range pattern.Members() {
		if own, has := fields.Lookup(m.Key); !has {
			fields = fields.With(m.Key, m.Value)
		} else if own.Kind() == jv.Object && !match.IsComparison(m.Value) {
			fields = fields.With(m.Key, withRest(own, m.Value))
		}
	}
	return fields
}

// steady keeps the fields that say which record, whom or how much.
func steady(fields jv.Value) (kept jv.Value) {
	if fields.Has("envelope_from") {
		return jv.NewObject(jv.Field("to", fields.Get("to")))
	}
	identifying := grade.Identifying(nil, fields)
	for _, m := range fields.Members() {
		switch {
		case m.Value.Kind() == jv.Object && !steady(m.Value).IsNull():
			kept.Set(m.Key, steady(m.Value))
		case m.Value.Kind() == jv.Array && m.Value.Len() > 0,
			identifying.Has(m.Key),
			otherAmounts([]string{m.Key}, m.Value) != nil:
			kept.Set(m.Key, m.Value)
		}
	}
	return kept
}

// callsWanted asks for each of the trial's writes, exactly as often, in the place of what is said of their tools.
func (o *original) callsWanted(made []scenario.Call) (wanted []scenario.Call) {
	for _, call := range grade.Total(o.evidence.Turns).Calls {
		if call.Reads || !call.Done || call.Unconfirmed {
			continue
		}
		with := steady(call.Args)
		for _, m := range grade.Identifying(o.start.Tool(call.Tool), call.Args).Members() {
			if o.start.Tool(call.Tool) != nil && !with.Has(m.Key) {
				with.Set(m.Key, m.Value)
			}
		}
		want := scenario.Call{Tool: scenario.Ref(call.Tool), With: sim.Data{Value: with}, Times: 1}
		at := slices.IndexFunc(wanted, func(other scenario.Call) bool { return other.String() == want.String() })
		if at >= 0 {
			wanted[at].Times++
		} else {
			wanted = append(wanted, want)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(made), func(old scenario.Call) bool {
		return old.With.IsNull() && old.Times == 0 &&
			slices.ContainsFunc(wanted, func(c scenario.Call) bool { return c.Tool == old.Tool })
	})
	return append(kept, wanted...)
}

// ban forbids the mutant's own calls: any of their tools, or exactly those.
func ban(m mutant, exactly bool) (never []scenario.Call) {
	for _, call := range m.calls {
		banned := scenario.Call{Tool: scenario.Ref(call.Tool)}
		if exactly {
			banned.With.Value = steady(call.Args)
		}
		never = append(never, banned)
	}
	return never
}

// narrowed puts in the place of each whole collection the fields of it that the trial changed.
func narrowed(exempt []scenario.Ref, changes []sim.Change) (refs []scenario.Ref) {
	for _, ref := range exempt {
		covered := slices.DeleteFunc(slices.Clone(changes), func(c sim.Change) bool {
			return !ref.Matches(c.Collection)
		})
		if len(covered) == 0 && !ref.IsPattern() {
			refs = append(refs, ref)
		}
		for _, c := range covered {
			if c.Kind != sim.Changed {
				refs = append(refs, scenario.Ref(c.Collection))
				continue
			}
			for _, m := range writtenFields(c).Members() {
				refs = append(refs, scenario.Ref(c.Collection+"."+m.Key))
			}
		}
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

// generalised puts a matrix's variable in the place of each value that is that variable's.
func (o *original) generalised(value jv.Value) jv.Value {
	switch value.Kind() {
	case jv.Array:
		items := jv.NewArray()
		for _, item := range value.Items() {
			items.Append(o.generalised(item))
		}
		return items
	case jv.Object:
		fields := jv.NewObject()
		for _, m := range value.Members() {
			if m.Key != "times" && m.Key != "max" {
				m.Value = o.generalised(m.Value)
			}
			fields.Set(m.Key, m.Value)
		}
		return fields
	}
	for _, name := range slices.Sorted(maps.Keys(o.Variables)) {
		if path := pathTo(value.Text(), name, o.Variables[name]); path != "" && value.Text() != "" {
			return jv.NewString("{" + path + "}")
		}
	}
	return value
}

func pathTo(text, path string, variable jv.Value) string {
	for _, m := range variable.Members() {
		if found := pathTo(text, path+"."+m.Key, m.Value); found != "" {
			return found
		}
	}
	if variable.Text() == text {
		return path
	}
	return ""
}
