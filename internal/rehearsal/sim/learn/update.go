package learn

import (
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// learnUpdate finds what each field becomes in an update.
func (l *learner) learnUpdate(tool *sim.Tool) {
	_, part, _ := resultIn(tool.Reply.Value)
	if part != "" || !tool.Add.IsNull() || !tool.Remove.IsNull() ||
		slices.ContainsFunc(tool.Set.Members(), func(m jv.Member) bool { return m.Value.Kind() == jv.Array }) {
		return // it works on a list in the record, as playing the recording will bear out or not
	}
	w := l.newWriter(tool)
	if len(w.samples) == 0 {
		l.giveUp(tool, "no recorded answer shows what it changes")
		return
	}
	w.learnMerge()
	sources, copied := w.copyFields()
	fields := keep(w.fields(), func(field string) bool {
		return field != l.Collections[w.collection].IDField()
	})
	for _, field := range fields {
		argument, isCopy := sources[field]
		late := l.isShownLate(w.collection, field)
		rest := keep(w.samples, func(s sample) bool {
			old := s.known.Get("old")
			return !old.IsNull() && (!isCopy || !s.given.Has(argument)) && (!late || old.Has(field))
		})
		if slices.ContainsFunc(rest, func(s sample) bool {
			return s.changed(field) && !l.isNoise(w.collection, field, s)
		}) {
			w.learnChange(field, each(rest, func(s sample) sample {
				return s.at(s.value.Get(field))
			}), w.names(field, copied))
		} else if clock, ok := clockOf(field, each(w.samples, func(s sample) sample {
			return s.at(s.value.Get(field))
		})); ok && draft.IsTouched(field) && !isCopy {
			tool.Set.Value = tool.Set.With(field, clock) // the recording was too quick to show it change
		}
	}
	w.settleArguments()
	if len(copied) == 0 && len(tool.When) == 0 && all(tool.Set.Members(), func(m jv.Member) bool {
		return draft.IsTouched(m.Key)
	}) {
		l.giveUp(tool, "the recording doesn't show what it changes")
		return
	}
	w.allowCreateFields(len(copied))
	if w.samples[0].own().Len() == 0 || !strings.HasSuffix(tool.HTTP.Path, "}") && len(copied) == 0 {
		w.learnRequires()
	}
}

// isNoise reports whether a field differs only within another record that it shows, such as its author.
func (l *learner) isNoise(collection, field string, s sample) bool {
	return !s.value.Has(field) || l.restless[[2]string{collection, field}] ||
		l.same(collection, field, s.known.Get("old").Get(field), s.value.Get(field)) && !isTime(s.value.Get(field)) &&
			(s.value.Get(field).Kind() == jv.Object || s.value.Get(field).Kind() == jv.Array)
}

func (w *writer) learnChange(field string, samples []sample, names []string) {
	value, ok := derive(field, samples, names)
	constant := len(template.Mentioned(value)) == 0
	// A constant is an action's own doing only if no argument could have asked for it.
	if ok && (!constant || len(w.arguments) == 0) {
		w.tool.Set.Value = w.tool.Set.With(field, value)
		return
	}
	if _, decided := w.conditional(field, samples, names); decided {
		return
	} else if ok {
		w.tool.Set.Value = w.tool.Set.With(field, value)
		return
	}
	w.lose(field, func(rest []sample) bool {
		return all(rest, func(s sample) bool { return jv.Equal(s.value, s.known.Get("old").Get(field)) })
	}, samples)
}

// learnMerge sees whether what isn't sent stays, in the record and in its objects.
func (w *writer) learnMerge() {
	for _, s := range w.samples {
		for _, old := range s.known.Get("old").Members() {
			sent, held := s.given.Get(old.Key), s.value.Get(old.Key)
			switch {
			case !s.value.Has(old.Key) && w.tool.HTTP.Method == http.MethodPut:
				w.tool.Merge = sim.Replace
			case w.tool.Merge == "" && sent.Kind() == jv.Object && !all(old.Value.Members(), func(m jv.Member) bool {
				return held.Has(m.Key)
			}):
				w.tool.Merge = sim.Shallow
			}
		}
		if s.before.IsNull() && s.status == http.StatusCreated && w.tool.HTTP.Method == http.MethodPut {
			w.tool.Upsert = http.StatusCreated
		}
	}
	if w.tool.HTTP.Method != http.MethodPut || w.tool.Merge == sim.Replace || !w.undescribed[w.tool.Name] {
		return
	}
	for _, argument := range w.arguments { // whether a PUT keeps what it isn't sent is unknown until one leaves it out
		if all(w.samples, func(s sample) bool {
			return s.given.Has(argument)
		}) && argument != w.Collections[w.collection].IDField() {
			w.tool.Covers.Value = withRequired(w.tool.Covers.Value, argument)
		}
	}
}

// allowCreateFields lets an update that stores its arguments take those of a create too, where the service
// adds nothing to a record but its id, and so has no rules about its fields.
func (w *writer) allowCreateFields(copied int) {
	if copied == 0 || !w.undescribed[w.tool.Name] || !strings.HasSuffix(w.tool.HTTP.Path, "}") || w.tool.Body != "" {
		return
	}
	c := w.Collections[w.collection]
	creates := w.creates(w.collection)
	if !areBare(creates) {
		return
	}
	for _, made := range creates {
		for _, member := range made.own().Members() {
			isKey := member.Key == c.IDField() || member.Key == w.tool.By
			if jv.Equal(made.after.Get(member.Key), member.Value) && !isKey &&
				!slices.Contains(w.arguments, member.Key) && !made.tool.Set.Has(member.Key) {
				constrain(w.tool, member.Key, "", jv.Value{})
			}
		}
	}
}

// learnRequires limits an action to the states in which it was seen to work.
func (w *writer) learnRequires() {
	for _, set := range w.tool.Set.Members() {
		if set.Value.Text() == "" || len(template.Mentioned(set.Value)) > 0 {
			continue
		}
		from := w.tool.Requires.Get(set.Key)
		for _, s := range keep(w.samples, func(s sample) bool { return !s.known.Get("old").IsNull() }) {
			from = jv.NewArray(distinct(append(slices.Clip(from.AsList()), s.known.Get("old").Get(set.Key)),
				maxFields)...)
		}
		w.tool.Requires.Value = w.tool.Requires.With(set.Key, from)
		put(&w.tool.Errors, sim.KindWrongState,
			sim.ErrorShape{Todo: "the recording doesn't show what production does then"})
	}
}
