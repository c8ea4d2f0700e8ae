package sim

import (
	"cmp"
	"errors"
	"fmt"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// withRecord does a get, an update or a delete.
func (in *invocation) withRecord(action, collection string) (jv.Value, error) {
	scope, err := in.scope(collection)
	if err != nil {
		return jv.Value{}, err
	}
	row, err := in.find(collection, scope)
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.kind == KindNotFound && in.tool.Upsert != 0 {
		in.status = in.tool.Upsert
		return in.insert(collection, scope.With(in.keyField(collection), in.argument(in.tool.ID)))
	} else if err != nil {
		return jv.Value{}, err
	}
	for _, required := range in.tool.Requires.Members() {
		if meets, _ := query.Meets(row, []query.Condition{query.Is(required.Key, required.Value)}); !meets {
			value := query.Dig(row.Record, required.Key)
			message := fmt.Sprintf("this can't be done while %s is %s", required.Key, value)
			return jv.Value{}, &apiError{kind: KindWrongState, field: required.Key, value: value, message: message}
		}
	}
	switch action {
	case "update":
		return in.update(collection, row)
	case "delete":
		shown, err := in.show(collection, row.Record)
		return shown, cmp.Or(err, in.remove(collection, row.ID, row.Record), in.sweep())
	}
	return in.show(collection, row.Record)
}

func (in *invocation) keyField(collection string) string {
	return cmp.Or(in.tool.By, in.state.sim.idField(collection))
}

// find returns the stored record that the call names.
func (in *invocation) find(collection string, scope jv.Value) (query.Row, error) {
	key := in.argument(in.tool.ID)
	conditions, err := in.tool.Conditions(in.given)
	if err != nil {
		return query.Row{}, err
	}
	row := query.Row{ID: key.Text(), Record: in.get(collection, key.Text())}
	lookUp := append(query.Matching(scope), query.Is(in.keyField(collection), jv.NewString(key.Text())))
	if in.tool.By != "" {
		if row = (query.Row{}); key.Text() != "" {
			if found := in.stored(collection, lookUp, query.Order{}); found.Len() > 0 {
				row = found.At(0)
			}
		}
	}
	if row.Record.IsNull() {
		return row, cmp.Or(in.checkSeen(collection, lookUp), notFound(collection, in.tool.ID, key))
	}
	if meets, err := query.Meets(row, append(query.Matching(scope), conditions...)); !meets {
		return row, cmp.Or(err, notFound(collection, in.tool.ID, key))
	}
	return row, nil
}

func (in *invocation) withDefaults(record jv.Value) jv.Value {
	for _, member := range in.tool.Defaults.Members() {
		if !record.Has(member.Key) {
			record = record.With(member.Key, in.fill(member.Value))
		}
	}
	return record
}
