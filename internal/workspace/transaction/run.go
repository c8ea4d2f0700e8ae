package transaction

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Outcome is what a transaction did.
type Outcome struct {
	Files, Refs int
	// Refused are the paths that were left alone, because the host changed them meanwhile.
	Refused []string
	// Pruned are the refs and indexes that an undo left, because git no longer has what they held.
	Pruned []string
	// LeftCommits means that refs stayed as they were, since their commits change a file that was refused.
	LeftCommits bool
	// BuiltOn means that an undo left a ref, which the user has moved or checked out since.
	BuiltOn bool
	// Taken marks the steps whose result the host now holds.
	Taken []bool
}

// Blocked reports whether an undo took nothing back, because of what was built on the apply.
func (o Outcome) Blocked() bool { return o.BuiltOn && o.Files+o.Refs == 0 }

// Run takes the steps, and puts the result on disk. Each looks before it writes, so all can be taken again.
func (l *Log) Run(backwards bool) (Outcome, error) {
	hosts, store, closeAll, err := l.open()
	if err != nil {
		return Outcome{}, err
	}
	defer closeAll()
	all, out := l.moves(hosts, backwards), writer{store: store, backwards: backwards}
	stays := func(*move) bool { return false }
	if backwards {
		markPruned(store, all)
		stays = l.staysOnUndo(hosts, all)
	}
	for _, m := range all {
		if !stays(m) {
			out.moves = append(out.moves, m)
		} else if err := m.host.Remove(m.temp); err != nil {
			return Outcome{}, err
		}
	}
	slices.SortStableFunc(out.moves, func(a, b *move) int { return strings.Compare(a.name, b.name) })
	if err := out.run(); err != nil {
		return Outcome{}, err
	}
	for _, host := range hosts {
		var written []string
		for _, m := range out.moves {
			if m.host == host && m.done {
				written = append(written, m.name)
			}
		}
		if err := host.Flush(written); err != nil {
			return Outcome{}, err
		}
	}
	outcome := l.outcomeOf(all)
	outcome.LeftCommits = out.leftCommits
	return outcome, nil
}

func (l *Log) moves(hosts []*tree.Tree, backwards bool) (moves []*move) {
	owners := make([]*tree.Info, len(hosts))
	for root, host := range hosts {
		if top, err := host.Stat("."); err == nil && os.Geteuid() == 0 {
			owners[root] = &top
		}
	}
	for i := range l.Steps {
		st := &l.Steps[i]
		root, name := st.Key.Split()
		m := &move{Step: st, host: hosts[root], name: name, from: st.Old, to: st.New, owner: owners[root]}
		m.replaced, m.content = OldName(i), newName(i)
		m.temp = tree.Join(path.Dir(name), fmt.Sprintf(".sandpit-%d-%d", l.Serial, i))
		if backwards {
			m.from, m.to, m.replaced, m.content = m.to, m.from, m.content, m.replaced
		}
		moves = append(moves, m)
	}
	return moves
}

func (l *Log) outcomeOf(moves []*move) (outcome Outcome) {
	parents := tree.Set{}
	for _, m := range moves {
		parents[path.Dir(l.pathOf(m.Key))] = true
	}
	for _, m := range moves {
		name := l.pathOf(m.Key)
		implied := m.from.Kind+m.to.Kind == tree.Dir && parents[name] // a folder that only comes or goes with its entries
		switch outcome.Taken = append(outcome.Taken, m.done); {
		case m.pruned && !m.inUse:
			outcome.Pruned = append(outcome.Pruned, name)
		case m.refused && m.reported():
			outcome.Refused, outcome.BuiltOn = append(outcome.Refused, name), outcome.BuiltOn || m.inUse
		case m.done && m.Role == Ref:
			outcome.Refs++
		case m.done && m.Role == File && !implied:
			outcome.Files++
		}
	}
	slices.Sort(outcome.Refused)
	return outcome
}
