package draft

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// findRelations takes aside the operations on a list that a record shows, such as /tickets/{id}/tags,
// where its items have a home elsewhere or are plain values.
func (d *drafter) findRelations() {
	records, homes := map[string]shape{}, map[string][]string{}
	for _, o := range d.operations {
		if o.key != "" && o.role != actionRole && o.showsRecord() && (o.role == getRole || !records[o.place].known()) {
			records[o.place] = o.record
		} else if (o.role == listRole || o.role == createRole) && o.showsRecord() && !records[o.place].known() {
			records[o.place] = o.record
		}
		if o.role == createRole || o.role == listRole {
			homes[o.noun] = append(homes[o.noun], o.place)
		}
	}
	for _, o := range d.operations {
		whole := &operation{Operation: o.Operation}
		if o.HTTP.Method == "" {
			continue
		}
		whole.readPath()
		place := strings.TrimSuffix(whole.place, "/{}")
		above, onRecord := strings.CutSuffix(dropLast(place), "/{}")
		record, shown := records[above]
		if !onRecord || !shown {
			continue
		}
		field := naming.Among(record.fields(), naming.Plural(nounOf(place)))
		elsewhere := slices.ContainsFunc(homes[nounOf(place)], func(home string) bool {
			return !strings.HasPrefix(home, above+"/")
		})
		if list := record.field(field); field == "" || list.kind() != "array" || !elsewhere && !list.item().isScalar() {
			continue
		}
		if o.parents, o.item = whole.parents, ""; place != whole.place {
			o.item, o.parents = o.parents[len(o.parents)-1].argument, o.parents[:len(o.parents)-1]
		}
		o.takeKey()
		o.role, o.verb, d.relations[o] = "", []string{field}, nil
	}
}

// bindRelations has each such operation get or update the record that holds the list.
func (d *drafter) bindRelations() {
	for o := range d.relations {
		r, field := d.byPlace[o.place], o.verb[0]
		if r == nil || r.keyField(o) == "" || o.HTTP.Method == http.MethodGet && o.item != "" {
			delete(d.relations, o)
			continue
		}
		sent := naming.Among(o.arguments(r), field, naming.Singular(field)+"ids",
			naming.Singular(field), naming.Singular(field)+"id", o.Body)
		change := sim.Data{Value: jv.NewObject(jv.Field(field, jv.NewString("{args."+cmp.Or(o.item, sent)+"}")))}
		switch method := o.HTTP.Method; {
		case method == http.MethodGet:
			o.Get = r.name
		case method == http.MethodDelete && o.item == "" && sent == "":
			o.Update, o.Set.Value = r.name, jv.NewObject(jv.Field(field, jv.NewArray()))
		case o.item == "" && sent == "":
			delete(d.relations, o)
			continue
		case method == http.MethodDelete:
			o.Update, o.Remove = r.name, change
		case method == http.MethodPut && o.item == "":
			o.Update, o.Set = r.name, change
		default:
			o.Update, o.Add = r.name, change
		}
		d.relations[o] = r
		r.bindKey(o)
		switch at, lists := recordsIn(o.answer, naming.Singular(field)); {
		case o.answer.kind() == "array":
			o.Reply.Value = jv.NewString("{result." + field + "}")
		case o.showsRecord() && sameType(o.record, r.record), !o.answer.known():
			o.Reply.Value = r.reply(o)
		case lists:
			o.Reply.Value = r.envelope(o, o.answer, at, jv.NewString("{result."+field+"}"))
		default:
			o.Get, o.Update = "", ""
			delete(d.relations, o)
		}
	}
}

// guessRelation says what the list's items are, and leaves the operation's other arguments unmodelled.
func (d *drafter) guessRelation(r *resource, o *operation) {
	field, sent := o.verb[0], template.Mentioned(jv.NewArray(o.Set.Value, o.Add.Value, o.Remove.Value))
	for _, name := range o.arguments(r) {
		if slices.Contains(sent, "args."+name) {
			_, ok := d.convert(r, o.argument(r, name), name, field)
			if !ok && !r.References[field].Embed && !r.record.field(field).item().isScalar() {
				o.Update = ""
			}
		} else if o.Update != "" && name != o.key && o.Within[name] == "" {
			o.Unmodelled = append(o.Unmodelled, name)
		}
	}
}
