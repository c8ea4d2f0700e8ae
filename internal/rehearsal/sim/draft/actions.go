package draft

import (
	"net/http"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// joinActions gives each action to the resource whose record it names.
func (d *drafter) joinActions() {
	for _, o := range d.operations {
		if o.role != actionRole {
			continue
		}
		r := d.byPlace[o.place]
		if o.named {
			r = d.subjectOf(o)
		}
		if r == nil || o.key == "" || r.keyField(o) == "" {
			continue
		}
		o.at = recordIn(o.answer, r.noun)
		if o.record = o.answer.field(o.at); !o.showsRecord() || sameType(o.record, r.record) {
			r.operations = append(r.operations, o)
		}
	}
}

// subjectOf finds the resource in a name such as channels.archive or cancel_order, and leaves the verb.
func (d *drafter) subjectOf(o *operation) *resource {
	for cut := len(o.verb) - 1; cut > 0; cut-- {
		r, verb := d.byPlace[o.place+placeOf(o.verb[:cut])], o.verb[cut:]
		if r == nil {
			r = d.byPlace[o.place+"/"+naming.Singular(strings.Join(o.verb[len(o.verb)-cut:], "_"))]
			verb = o.verb[:len(o.verb)-cut]
		}
		if r != nil {
			o.verb, o.key = verb, r.keyArgument(o)
			return r
		}
	}
	return nil
}

// stateField is the field that says how far along a record is, or "".
func (r *resource) stateField() string {
	field := naming.Among(r.record.fields(), "status", "state")
	if field == "" || r.record.field(field).kind() != "string" {
		return ""
	}
	return field
}

// states lists that field's values, from its schema, from an update's, or from its description.
func (r *resource) states() []string {
	field := r.stateField()
	if field == "" {
		return nil
	}
	if values := r.record.field(field).values(); values != nil {
		return values
	}
	for _, o := range r.operations {
		argument := naming.Among(o.arguments(r), field)
		if o.role == updateRole && argument != "" && o.argument(r, argument).values() != nil {
			return o.argument(r, argument).values()
		}
	}
	return r.record.field(field).quoted()
}

func isFinal(state string) bool {
	return naming.Has(state, "canceled cancelled closed completed complete deleted done expired failed paid refunded "+
		"rejected succeeded void voided archived delivered undelivered terminated")
}

// mayFollow reports whether a verb is one that takes a record out of a final state.
func mayFollow(verb, final string) bool {
	return naming.Is(verb, "open reopen restore activate reactivate active resume retry renew requeue") ||
		naming.Is(final, "paid") && naming.Is(verb, "ship fulfil fulfill dispatch")
}

// guessAction finds the effect of a verb in the fields that are named for it. It reports whether there is one.
func (r *resource) guessAction(o *operation, verb string, undo bool) bool {
	fields, participles := r.record.fields(), naming.Participles(verb)
	if state := naming.Among(r.states(), participles...); state != "" && !undo {
		o.Set.Set(r.stateField(), jv.NewString(state))
		from := jv.NewArray()
		for _, other := range r.states() {
			if other != state && (!isFinal(other) || !isFinal(state) && mayFollow(verb, other)) {
				from.Append(jv.NewString(other))
			}
		}
		o.Requires.Set(r.stateField(), from)
	}
	for _, participle := range participles {
		flag := naming.Among(fields, participle, "is"+participle)
		if participle != "" && r.record.field(flag).kind() == "boolean" {
			o.Set.Set(flag, jv.NewBool(!undo))
			if o.HTTP.Method != http.MethodPut && o.HTTP.Method != http.MethodDelete {
				o.Requires.Set(flag, jv.NewBool(undo))
			}
		}
	}
	for _, participle := range participles {
		if moment := naming.Among(fields, participle+"at"); participle != "" && moment != "" && !o.Set.IsNull() {
			if o.Set.Set(moment, jv.Value{}); !undo {
				o.Set.Set(moment, clockFor(r.record.field(moment)))
			}
		}
	}
	if !o.Requires.IsNull() {
		put(&o.Errors, sim.KindWrongState, sim.ErrorShape{Todo: "what production says then is unknown"})
	}
	return !o.Set.IsNull()
}

// guessVerb reads an action's words. It reports whether they are understood.
func (r *resource) guessVerb(o *operation) bool {
	if len(o.verb) == 0 {
		return false
	}
	verb, undo := o.verb[0], o.HTTP.Method == http.MethodDelete
	if verb == "rename" || verb == "set" && naming.Among(r.record.fields(), strings.Join(o.verb[1:], "")) != "" {
		return true // its arguments say it all
	}
	if len(o.verb) > 1 {
		return false
	}
	opposite := map[string]string{"disable": "enable", "deactivate": "active", "reopen": "close"}[verb]
	if rest, negated := strings.CutPrefix(verb, "un"); negated {
		opposite = rest
	}
	return r.guessAction(o, verb, undo) || verb == "activate" && r.guessAction(o, "active", undo) ||
		verb == "reopen" && r.guessAction(o, "open", undo) || opposite != "" && r.guessAction(o, opposite, !undo)
}

// guessDelete turns a delete into an update where its description says that it cancels or archives the record.
func (r *resource) guessDelete(o *operation) {
	words := naming.Words(strings.TrimPrefix(strings.TrimSpace(o.Text), "<p>"))
	if len(words) > 0 && o.showsRecord() && naming.Is(naming.Singular(words[0]), "cancel archive close void") {
		if r.guessAction(o, naming.Singular(words[0]), false) {
			o.Update, o.Delete = o.Delete, ""
		}
	}
}
