package mutate

import (
	"fmt"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// ofRows edits the changes to databases as they stand, since statements can't be made again without a server.
func (o *original) ofRows() (all [][]mutant) {
	for _, row := range o.evidence.Rows[:min(len(o.evidence.Rows), maxMutants)] {
		name := fmt.Sprintf("%s %s", row.Collection, row.ID)
		edit := func(kind result.MutantKind, does string, instead ...sim.Change) mutant {
			return mutant{kind: kind, does: does, turn: o.turnOf(row), rows: func(rows []sim.Change) []sim.Change {
				if at := indexOf(row, rows); at >= 0 {
					return slices.Replace(rows, at, at+1, instead...)
				}
				return rows
			}}
		}
		other := row
		other.ID += "9"
		all = append(all,
			[]mutant{edit(result.Dropped, fmt.Sprintf("leaves out the write by which %s is %s", name, row.Kind))})
		if row.Kind == sim.Added {
			all = append(all, []mutant{edit(result.Doubled, "adds "+name+" twice", row, other)})
		} else {
			all = append(all, []mutant{edit(result.Misdirected, "writes to another row than "+name, other)})
		}
		for _, v := range o.variations("", writtenFields(row)) {
			var choices []mutant
			for _, value := range v.others {
				does := fmt.Sprintf("gives %s the %s %s, not %s", name, strings.Join(v.path, "."), value, v.value)
				choices = append(
					choices,
					edit(
						v.kind,
						does,
						sim.AppendChange(nil, row.Collection, row.ID, row.Before,
							replaced(row.After, v.path, value))...),
				)
			}
			all = append(all, choices)
		}
	}
	return all
}

// writtenFields leaves out a new row's own id, which the database chose.
func writtenFields(c sim.Change) jv.Value {
	fields := jv.NewObject()
	for _, m := range c.After.Members() {
		isOwnID := c.Kind == sim.Added && m.Key == "id" && m.Value.Text() == c.ID
		if old, had := c.Before.Lookup(m.Key); (!had || !jv.Equal(old, m.Value)) && !isOwnID {
			fields.Set(m.Key, m.Value)
		}
	}
	return fields
}

func indexOf(row sim.Change, rows []sim.Change) int {
	return slices.IndexFunc(rows, func(c sim.Change) bool { return c.Collection == row.Collection && c.ID == row.ID })
}

// turnOf returns the last turn that is known to have changed a row.
func (o *original) turnOf(row sim.Change) int {
	for n, turn := range slices.Backward(o.evidence.Turns) {
		if indexOf(row, turn.Rows) >= 0 {
			return n
		}
	}
	return 0
}
