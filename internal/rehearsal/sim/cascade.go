package sim

import (
	"cmp"
	"maps"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
)

// remove deletes a record, and sees to those that name it.
func (in *invocation) remove(collection, id string, record jv.Value) error {
	in.put(collection, id, jv.Value{})
	for _, link := range in.state.sim.dependants[collection] {
		naming := in.stored(link.collection, in.state.sim.naming(link.collection, link.field, record), query.Order{})
		if naming.Len() > 0 && link.onDelete == DeleteTodo {
			const problem = "%s still name this record, and what production does to them is unknown; " +
				"set `on_delete` of their %s"
			return unmodelled(problem, link.collection, link.field)
		}
		for i := range naming.Len() {
			if row := naming.At(i); !in.get(link.collection, row.ID).IsNull() {
				if err := in.remove(link.collection, row.ID, row.Record); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// sweep deletes the records that name none, where `on_delete` says that any delete does so.
func (in *invocation) sweep() error {
	s := in.state.sim
	for _, to := range slices.Sorted(maps.Keys(s.dependants)) {
		for _, link := range s.dependants[to] {
			if link.onDelete != Sweep {
				continue
			}
			reference := s.Collections[link.collection].References[link.field]
			rows := in.stored(link.collection, nil, query.Order{})
			for i := range rows.Len() {
				row := rows.At(i)
				value := row.Record.Get(link.field)
				if _, found := in.follow(reference, value, row.Record); found || value.Text() == "" {
					continue
				}
				err := in.checkSeen(to, s.named(reference, value, row.Record))
				if err := cmp.Or(err, in.remove(link.collection, row.ID, row.Record)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// dependant is a reference whose records are affected when the one that they name is deleted.
type dependant struct {
	collection, field string
	onDelete          OnDelete
}

func (s *Simulator) findDependants() {
	s.dependants = map[string][]dependant{}
	for _, name := range slices.Sorted(maps.Keys(s.Collections)) {
		references := s.Collections[name].References
		for _, field := range slices.Sorted(maps.Keys(references)) {
			if r := references[field]; r.OnDelete != "" && r.OnDelete != "keep" {
				s.dependants[r.To] = append(s.dependants[r.To], dependant{name, field, r.OnDelete})
			}
		}
	}
}
