package learn

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// learnFraming takes the headers, the content and the fields that a tool's answers leave out, as recorded.
func (l *learner) learnFraming(tool *sim.Tool) {
	passed := l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed })
	if len(passed) == 0 {
		return
	}
	for _, c := range keep(passed, func(c *call) bool { return c.tool.List != "" }) {
		for name := range c.replyHeader() {
			if value := draft.HeaderByName(name); value != "" {
				put(&tool.Headers, name, value)
			}
		}
	}
	if all(passed, func(c *call) bool {
		return c.answer.Len() == 0 && jv.Equal(c.answer, passed[0].answer)
	}) && tool.List == "" && tool.Get == "" && passed[0].answer.Kind() != jv.Array {
		if tool.Reply.Value = passed[0].answer; tool.Reply.IsNull() && tool.Status != http.StatusNoContent {
			tool.Reply.Value, tool.ContentType = jv.NewString(""), "text/plain"
		}
	}
	c := l.Collections[tool.Collection()]
	if shown := slices.Concat(each(passed, func(c *call) []jv.Value { return c.shown })...); len(shown) > 0 {
		// A field is left out if a record that is known to have it was shown without.
		fields := keysOf(shown)
		tool.Omit = keep(keysOf(l.records(tool.Collection())), func(field string) bool {
			return !slices.Contains(fields, field) && !slices.Contains(c.Hidden, field) &&
				tool.Merge != sim.Replace && slices.ContainsFunc(passed, func(made *call) bool {
				return made.after.Has(field) || slices.ContainsFunc(made.shown, func(record jv.Value) bool {
					return l.tables[tool.Collection()].version(record.Get(c.IDField()).Text(),
						made.episode, made.at+1).record.Has(field)
				})
			})
		})
	}
	if key := "Idempotency-Key"; tool.Create != "" && slices.ContainsFunc(passed, func(c *call) bool {
		return !c.before.IsNull() && c.Header.Get(key) != ""
	}) {
		tool.Idempotency = key
	}
}

// probes lists the templates that a field of an envelope may be.
func probes(tool *sim.Tool, records []jv.Value, calls []*call) (templates []string) {
	if tool.List != "" {
		templates = strings.Fields("total count more next next|text")
		for _, name := range strings.Fields("page pages size offset last_offset is_last next_page prev_page " +
			"last_page next_offset prev_offset " +
			"first_id last_id next_url prev_url first_url last_url url next_path prev_path first_path path") {
			templates = append(templates, "paging."+name)
		}
	} else {
		templates = each(keysOf(records), func(field string) string { return "result." + field })
	}
	templates = append(templates, each(keysOf(each(calls, func(c *call) jv.Value {
		return c.given
	})), func(name string) string { return "args." + name })...)
	return each(append(templates, "now", "unix"), func(name string) string { return "{" + name + "}" })
}

// learnEnvelopes plays the recording with every template in each envelope's place, and keeps for each field one
// that fits.
func (l *learner) learnEnvelopes() error {
	definition, wrapped := l.Definition, map[*sim.Tool][]string{}
	definition.Tools = maps.Clone(l.Tools)
	for _, tool := range keep(l.learnable(), func(tool *sim.Tool) bool { return tool.Reply.Len() > 0 }) {
		calls := l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed })
		at, _, _ := resultIn(tool.Reply.Value)
		walk(tool.Reply.Value, "", func(path string, value jv.Value) bool {
			if len(template.Mentioned(value)) > 0 && value.Kind() == jv.String && path != at {
				wrapped[tool] = append(wrapped[tool], value.Text()) // what its name suggests comes first
			}
			return true
		})
		wrapped[tool] = append(wrapped[tool], probes(tool, l.records(tool.Collection()), calls)...)
		probing := *tool
		probing.Reply.Value = texts(wrapped[tool])
		definition.Tools[tool.Name] = &probing
	}
	if len(wrapped) == 0 {
		return nil
	}
	real := maps.Clone(l.unpredictable)
	for name := range l.Collections {
		l.unpredictable[name] = true
	}
	l.probing = true
	results, err := l.play(l.world, definition, l.seeds())
	l.unpredictable, l.probing = real, false
	for tool, templates := range wrapped {
		if sights := keep(results, func(p played) bool {
			return p.tool == tool && !p.failed && p.result.Outcome == sim.OK
		}); len(sights) > 0 {
			tool.Reply.Value, _ = l.envelope(tool.Reply.Value, "", sights, templates)
		}
	}
	return err
}

// envelope is not ok for a field that nothing accounts for.
func (l *learner) envelope(guess jv.Value, path string, sights []played, templates []string) (_ jv.Value, ok bool) {
	values := each(sights, func(p played) jv.Value { return query.Dig(p.answer, path) })
	name, _ := template.Sole(guess.Text())
	if name == "result" || strings.HasPrefix(name, "result.") && values[0].Kind() == jv.Array {
		return guess, true
	}
	objects := keep(sights, func(p played) bool { return query.Dig(p.answer, path).Len() > 0 })
	if len(keysOf(values)) > 0 {
		derived := jv.NewObject()
		if len(objects) < len(sights) && sights[0].tool.List != "" {
			derived.Set(template.If, jv.NewString("{more}"))
		}
		for _, key := range keysOf(values) {
			if value, ok := l.envelope(guess.Get(key), strings.TrimPrefix(path+"."+key, "."), objects, templates); ok {
				derived.Set(key, value)
			}
		}
		return derived, true
	}
	fits := func(i int) bool {
		misfits := keep(sights, func(p played) bool {
			theirs, ours := query.Dig(p.answer, path), p.result.Body.Index(i)
			linked := strings.HasPrefix(theirs.Text(), "http") == strings.HasPrefix(ours.Text(), "http")
			return !linked || theirs.Kind() != ours.Kind() || !l.sameAnswer("", path, theirs, ours, nil)
		})
		return len(misfits)*10 <= len(sights)
	}
	if i := slices.Index(templates, guess.Text()); i >= 0 && fits(i) {
		return guess, true
	} else if len(distinct(values, 2)) == 1 {
		return values[0], true
	}
	for i, text := range templates {
		if fits(i) {
			return jv.NewString(text), true
		}
	}
	return jv.Value{}, false
}
