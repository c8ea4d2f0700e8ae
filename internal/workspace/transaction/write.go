package transaction

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// move is a step in the direction in which it is being taken.
type move struct {
	*Step
	host     *tree.Tree
	name     string
	from, to tree.Node
	// replaced and content name the copies of those two in the transaction's folder.
	replaced, content string
	// temp is beside name, and the same on every attempt, so that a later one clears it away.
	temp string
	// done means that the host holds to; refused, that it holds something that is neither.
	done, refused bool
	// inUse and pruned are why an undo refused a ref.
	inUse, pruned bool
	owner         *tree.Info // set when root writes for another user
	// seen is what name held when this attempt last compared or wrote it. The user may save it during the rest.
	seen stamp
}

// writer takes a transaction's steps on the host. Each looks before it writes, so all can be taken again.
type writer struct {
	store     *tree.Tree
	moves     []*move // sorted by path
	backwards bool
	// leftCommits is as in Outcome.
	leftCommits bool
}

func (w *writer) run() error {
	var files, refs, records []*move
	for _, m := range w.moves {
		switch m.Role {
		case Ref, Index:
			refs = append(refs, m)
		case State, Note:
			records = append(records, m)
		default:
			files = append(files, m)
		}
	}
	if err := w.writeFiles(files); err != nil {
		return err
	}
	// A branch that moved without one of its files would have the user's next commit revert that file.
	// One that goes back merely leaves it with uncommitted changes.
	broken := map[int]bool{}
	for _, m := range files {
		broken[m.Group] = broken[m.Group] || m.Group != 0 && m.refused && m.from.Kind != tree.Dir && !w.backwards
	}
	staysBehind := func(m *move) bool {
		w.leftCommits = w.leftCommits || broken[m.Group]
		return broken[m.Group]
	}
	// Refs move once their objects are there, and a branch a/b goes before a branch a comes.
	slices.SortStableFunc(refs, func(a, b *move) int { return len(a.to.Kind) - len(b.to.Kind) })
	refs = slices.DeleteFunc(refs, staysBehind)
	if err := deletePacked(refs); err != nil {
		return err
	}
	for _, m := range refs {
		if err := w.swap(m); err != nil {
			return err
		}
	}
	if err := w.writeFiles(slices.DeleteFunc(records, staysBehind)); err != nil {
		return err
	}
	for _, m := range slices.Backward(files) {
		if err := m.finishFolder(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeFiles(moves []*move) error {
	for _, m := range slices.Backward(moves) {
		if err := m.clear(); err != nil {
			return err
		}
	}
	for _, m := range moves {
		if err := w.create(m); err != nil {
			return err
		}
	}
	return nil
}

// clear compares what the host has, and takes it away unless a rename will.
func (m *move) clear() error {
	if err := m.host.Remove(m.temp); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	info, _ := m.host.Stat(m.name) // NodeAt has the same error
	m.seen = stampOf(info)
	current, err := m.host.NodeAt(m.name)
	if err != nil {
		return err
	}
	isDir := func(n tree.Node) bool { return n.Kind == tree.Dir }
	reshaped := isDir(m.from) != isDir(m.to)
	switch {
	case current == m.to:
		m.done = true
	case reshaped && (current.Kind == tree.Absent || isDir(current) && isDir(m.to)): // halfway there
	case current != m.from && (!reshaped || !isDir(current)):
		m.refused = true
	case reshaped || m.to.Kind == tree.Absent:
		// Comparing a large file takes long enough for the user to save it.
		if m.refused = !isDir(current) && !m.stillHolds(m.from); m.refused {
			return nil
		}
		err = m.host.Remove(m.name)
		if m.refused = errors.Is(err, syscall.ENOTEMPTY); m.refused {
			return nil
		}
		m.done, m.seen = m.to.Kind == tree.Absent, stamp{}
	}
	return err
}

func (w *writer) create(m *move) (err error) {
	switch {
	case m.done || m.refused:
		return nil
	case m.to.Kind != tree.Dir:
		if err = m.host.CopyNode(w.store, m.content, m.temp, m.to); err != nil {
			break
		}
		if m.refused = !m.stillHolds(m.from); m.refused {
			return m.host.Remove(m.temp)
		}
		err = m.replace()
		m.done = err == nil
	case !m.host.Is(m.name, tree.Dir):
		err = m.host.Mkdir(m.name)
	}
	if m.refused = tree.Missing(err) && !m.host.Is(path.Dir(m.name), tree.Dir); m.refused {
		return nil
	}
	return err
}

// replace puts temp in name's place, with the group, ACL and other attributes of the file that it follows.
func (m *move) replace() error {
	attributes, exists := m.Attributes, m.host.Is(m.name, tree.File)
	if exists {
		current, err := m.host.Attributes(m.name)
		if attributes = &current; err != nil {
			return err
		}
	}
	if attributes == nil || m.to.Kind != tree.File {
		return m.moveIntoPlace(m.temp, m.name)
	}
	// Only the owner of a writable file can set its attributes.
	refused := errors.Join(m.host.Chmod(m.temp, 0o600), m.host.SetAttributes(m.temp, *attributes))
	if refused != nil && exists && m.rewrite() == nil {
		return m.host.Remove(m.temp)
	}
	if err := m.host.Chmod(m.temp, m.to.Perm); err != nil {
		return err
	}
	return m.host.Rename(m.temp, path.Base(m.name))
}

// rewrite is for a file whose owner or group the user can't give to another. It keeps them, but isn't atomic.
func (m *move) rewrite() error {
	in, err := m.host.OpenFile(m.temp)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := m.host.OpenToRewrite(m.name)
	if err != nil {
		return err
	}
	if _, err = io.Copy(out, in); m.from.Perm != m.to.Perm {
		err = errors.Join(err, m.host.Chmod(m.name, m.to.Perm))
	}
	return errors.Join(err, out.Close())
}

func (m *move) moveIntoPlace(temp, name string) error {
	if err := m.own(temp); err != nil {
		return err
	}
	return m.host.Rename(temp, path.Base(name))
}

// stamp changes whenever a file does: no process can set a ctime. The zero stamp is that of nothing.
type stamp struct {
	tree.Node
	ctime int64
	inode uint64
}

func stampOf(info tree.Info) stamp {
	if info.Kind == tree.Dir {
		return stamp{Node: info.Node()}
	}
	return stamp{info.Node(), info.Ctime, info.Inode}
}

// stillHolds reports whether name is as it was last seen, or else is the file or link given. Its time
// also moves when a hard link to it is replaced, and when its mode is lifted to read it.
func (m *move) stillHolds(node tree.Node) bool {
	before, _ := m.host.Stat(m.name)
	if stampOf(before) == m.seen {
		return true
	}
	current, err := m.host.NodeAt(m.name)
	after, _ := m.host.Stat(m.name)
	if err != nil || current != node || node.Kind == tree.Dir || after.Inode != before.Inode ||
		after.Mtime != before.Mtime {
		return false
	}
	m.seen = stampOf(after)
	return true
}

func (m *move) own(name string) error {
	if m.owner == nil {
		return nil
	}
	return m.host.Chown(name, m.owner.UID, m.owner.GID)
}

// finishFolder sets a folder's mode once it is filled, or removes one that only refs kept from being empty.
func (m *move) finishFolder() error {
	switch {
	case m.refused && m.from.Kind == tree.Dir && m.to.Kind == tree.Absent:
		m.done = m.host.Is(m.name, tree.Dir) && m.host.Remove(m.name) == nil
		m.refused = false // it holds something newer, which is reported itself if it was ours
	case !m.refused && m.to.Kind == tree.Dir:
		if m.done = true; m.from.Kind != tree.Dir {
			if err := m.own(m.name); err != nil {
				return err
			}
		}
		return m.host.Chmod(m.name, m.to.Perm)
	}
	return nil
}
