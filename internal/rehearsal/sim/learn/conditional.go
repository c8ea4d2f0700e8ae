package learn

import (
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// conditional finds an argument whose value decides a field, and adds a `when` for each.
// It returns the samples that lack it.
func (w *writer) conditional(field string, samples []sample, names []string) (rest []sample, ok bool) {
	for _, argument := range w.arguments {
		values := distinct(each(keep(samples, func(s sample) bool {
			return s.given.Has(argument)
		}), func(s sample) jv.Value { return s.given.Get(argument) }), maxChoices+1)
		rest = keep(samples, func(s sample) bool { return !s.given.Has(argument) })
		isChoice := len(values) > 0 && len(values) <= maxChoices && values[0].Text() != "" &&
			(values[0].Kind() == jv.Bool || naming.Is(argument, "state status") ||
				len(samples)-len(rest) >= 3*len(values))
		if !isChoice || !w.restIsPlain(field, rest, names) {
			continue
		}
		var whens []sim.When
		for _, value := range values {
			kept := func(s sample) bool { return jv.Equal(s.value, s.known.Get("old").Get(field)) }
			sent := keep(samples, func(s sample) bool { return jv.Equal(s.given.Get(argument), value) })
			group := keep(sent, func(s sample) bool { return !isTime(s.value) || !kept(s) })
			if len(group) < len(sent) && all(sent, kept) { // a time outlasted it, so it doesn't clear the field
				continue
			}
			if derived, ok := derive(field, group, keep(names, func(name string) bool {
				return !strings.HasPrefix(name, "old.")
			})); ok {
				whens = append(whens, sim.When{Args: data(object(argument, value)), Set: data(object(field, derived))})
			} else {
				whens = nil
				break
			}
		}
		if whens != nil {
			w.addWhens(argument, values, whens)
			return rest, true
		}
	}
	return nil, false
}

func (w *writer) restIsPlain(field string, rest []sample, names []string) bool {
	if len(rest) == 0 || w.tool.Update != "" {
		return all(rest, func(s sample) bool { return jv.Equal(s.value, s.known.Get("old").Get(field)) })
	}
	_, ok := derive(field, rest, names)
	return ok
}

func (w *writer) addWhens(argument string, values []jv.Value, whens []sim.When) {
	w.tool.When = slices.Clone(w.tool.When)
	for _, when := range whens {
		if i := slices.IndexFunc(w.tool.When, func(known sim.When) bool {
			return jv.Equal(known.Args.Value, when.Args.Value)
		}); i >= 0 {
			w.tool.When[i].Set.Value = over(w.tool.When[i].Set.Value, when.Set.Value)
		} else {
			w.tool.When = append(w.tool.When, when)
		}
	}
	if !w.explained[argument] {
		w.hide(argument)
	}
	if w.explained[argument] = true; w.undescribed[w.tool.Name] {
		w.tool.Covers.Value = withKeyword(w.tool.Covers.Value, argument, "enum", jv.NewArray(values...))
	}
}
