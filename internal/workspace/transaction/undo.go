package transaction

import (
	"io/fs"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// staysOnUndo picks the steps that an undo doesn't take back. Objects stay, since later work may need them. So do the
// files of a commit that the user has built on. A repository that the apply made goes whole, or stays whole if it was
// used. If it has only gained objects, as from a later apply, it stays without its refs.
func (l *Log) staysOnUndo(hosts []*tree.Tree, moves []*move) func(*move) bool {
	builtOn, byKey, prunedLogs := map[int]bool{}, map[tree.Key]*move{}, tree.Set{}
	for _, m := range moves {
		if byKey[m.Key] = m; m.Role == Ref && m.isInUse() {
			m.refused, m.inUse, builtOn[m.Group] = true, true, m.Group != 0
		} else if m.pruned {
			m.refused, builtOn[m.Group] = true, m.Group != 0
			prunedLogs[path.Join(l.pathOf(m.GitDir), "logs", m.ref())] = true
		}
	}
	used, stocked, unused := tree.Set{}, tree.Set{}, tree.Set{}
	for _, k := range l.NewRepos {
		root, dir := k.Split()
		err := hosts[root].Walk(dir, func(name string, info tree.Info, err error) error {
			m := byKey[tree.KeyOf(root, name)]
			if err != nil || info.Kind == tree.Dir || info.Name == "index" || strings.HasSuffix(name, ".lock") ||
				strings.HasPrefix(info.Name, ".sandpit-") ||
				m != nil && !m.refused && (m.Role == Object || m.Role == Ref) {
				return err
			}
			if gitdir.IsConstant(path.Dir(name), info.Name) {
				stocked[l.pathOf(k)] = true
			} else if now, _ := hosts[root].NodeAt(name); m == nil || now != m.from {
				return fs.ErrExist
			}
			return nil
		})
		used[l.pathOf(k)], unused[l.pathOf(k)] = err != nil, err == nil
	}
	return func(m *move) bool {
		name := l.pathOf(m.Key)
		isWork := m.Role == Index || m.Role == Ref && m.ref() != "HEAD"
		return m.refused || builtOn[m.Group] || prunedLogs[name] || used.Covers(name) ||
			stocked.Covers(name) && !isWork || m.Role == Object && !unused.Covers(name)
	}
}

// markPruned finds the refs and indexes that would go back to objects which `git gc` has removed since.
func markPruned(store *tree.Tree, moves []*move) {
	objects := map[tree.Key]*gitfmt.Store{}
	has := func(m *move, id gitfmt.ID) bool {
		if _, opened := objects[m.GitDir]; !opened {
			_, dir := m.GitDir.Split()
			objects[m.GitDir] = (&gitdir.Dir{Files: layer.Of(m.host), Path: dir}).WholeStore()
		}
		one := objects[m.GitDir]
		return one == nil || !one.Format.IsID(string(id)) || one.Has(id)
	}
	for _, m := range moves {
		if m.Role == Ref {
			m.pruned = !has(m, gitfmt.ID(m.to.Digest))
		} else if m.Role == Index && m.GitDir != "" {
			entries, _ := m.readIndex(store, m.to, m.content) // then the step itself fails
			applied, _ := m.readIndex(store, m.from, m.replaced)
			kept := make(map[gitfmt.ID]bool, len(applied))
			for _, e := range applied {
				kept[e.ID] = true
			}
			for _, e := range entries {
				m.pruned = m.pruned || !kept[e.ID] && e.Mode != gitfmt.ModeSubmodule && !e.Intended() && !has(m, e.ID)
			}
		}
	}
	for _, one := range objects {
		if one != nil {
			one.Close()
		}
	}
}
