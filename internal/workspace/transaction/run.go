package transaction

import (
	"fmt"
	"io/fs"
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
	// Taken marks the steps whose result the host now holds.
	Taken []bool
}

// Run takes the steps, and puts the result on disk. Each looks before it writes, so all can be taken again.
func (l *Log) Run(backwards bool) (Outcome, error) {
	hosts, store, closeAll, err := l.open()
	if err != nil {
		return Outcome{}, err
	}
	defer closeAll()
	all, out := l.moves(hosts, backwards), writer{store: store}
	stays := func(*move) bool { return false }
	if backwards {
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
	return l.outcomeOf(all), nil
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
		m := &move{Step: st, host: hosts[root], name: name, from: st.Old, to: st.New, content: newName(i), owner: owners[root]}
		m.temp = tree.Join(path.Dir(name), fmt.Sprintf(".sandpit-%d-%d", l.Serial, i))
		if backwards {
			m.from, m.to, m.content = m.to, m.from, OldName(i)
		}
		moves = append(moves, m)
	}
	return moves
}

// staysOnUndo picks the steps that an undo doesn't take back. Objects stay, since later work may need them. So do the
// files of a commit that the user has built on. A repository that the apply made goes whole, or stays whole if it was used.
func (l *Log) staysOnUndo(hosts []*tree.Tree, moves []*move) func(*move) bool {
	builtOn, byKey := map[int]bool{}, map[tree.Key]*move{}
	for _, m := range moves {
		if byKey[m.Key] = m; m.Role == Ref && m.isInUse() {
			m.refused, builtOn[m.Group] = true, m.Group != 0
		}
	}
	used, unused := tree.Set{}, tree.Set{}
	for _, k := range l.NewRepos {
		root, dir := k.Split()
		err := hosts[root].Walk(dir, func(name string, info tree.Info, err error) error {
			m := byKey[tree.KeyOf(root, name)]
			if err != nil || info.Kind == tree.Dir || info.Name == "index" || strings.HasSuffix(name, ".lock") ||
				strings.HasPrefix(info.Name, ".sandpit-") || m != nil && !m.refused && (m.Role == Object || m.Role == Ref) {
				return err
			}
			if now, _ := hosts[root].NodeAt(name); m == nil || now != m.from {
				return fs.ErrExist
			}
			return nil
		})
		used[l.pathOf(k)], unused[l.pathOf(k)] = err != nil, err == nil
	}
	return func(m *move) bool {
		name := l.pathOf(m.Key)
		return m.refused || builtOn[m.Group] || used.Covers(name) || m.Role == Object && !unused.Covers(name)
	}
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
		case m.refused && m.reported():
			outcome.Refused = append(outcome.Refused, name)
		case m.done && m.Role == Ref:
			outcome.Refs++
		case m.done && m.Role == File && !implied:
			outcome.Files++
		}
	}
	slices.Sort(outcome.Refused)
	return outcome
}
