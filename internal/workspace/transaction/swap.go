package transaction

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// swap moves a ref or replaces an index, if it still has the old value, under git's own lock.
func (w *writer) swap(m *move) error {
	if m.to.Kind == tree.Absent && m.Role == Index && !m.host.Is(path.Dir(m.name), tree.Dir) {
		m.done = true
		return nil
	}
	if err := m.makeParents(path.Dir(m.name)); tree.Missing(err) || errors.Is(err, fs.ErrExist) {
		m.done, m.refused = m.to.Kind == tree.Absent, m.to.Kind != tree.Absent
		return nil
	} else if err != nil {
		return err
	}
	defer m.pruneRefFolders()
	return m.underGitLock(m.name, func(replace func([]byte) error) (err error) {
		content := []byte(m.to.Digest + "\n")
		switch current := m.gitValue(); {
		case current == m.to.Digest:
			m.done = true
			return nil
		case current != m.from.Digest && m.Role == Index:
			content = w.mergedIndex(m)
			m.refused = content == nil
		case current != m.from.Digest:
			m.refused = true
		case m.to.Kind == tree.Absent:
			err, content = m.remove(), nil
		case m.Role == Index:
			content, err = w.store.ReadFile(m.content, gitdir.MaxIndex)
		}
		if err == nil && content != nil && !m.refused {
			err = replace(content)
		}
		m.done = err == nil && !m.refused
		return err
	})
}

// mergedIndex takes the step in an index in which the user has staged something since. It returns nil if it can't.
func (w *writer) mergedIndex(m *move) []byte {
	current, err := (&gitdir.Dir{Files: layer.Of(m.host), Path: path.Dir(m.name), Format: m.Format}).Index("")
	from, fromErr := m.readIndex(w.store, m.from, m.replaced)
	to, toErr := m.readIndex(w.store, m.to, m.content)
	merged, ok := gitfmt.Restage(current, from, to)
	if !ok || errors.Join(err, fromErr, toErr) != nil {
		return nil
	}
	return m.Format.EncodeIndex(merged)
}

// readIndex reads one version of an index from the transaction's folder.
func (m *move) readIndex(store *tree.Tree, version tree.Node, name string) ([]gitfmt.IndexEntry, error) {
	if version.Kind == tree.Absent {
		return nil, nil
	}
	content, err := store.ReadFile(name, gitdir.MaxIndex)
	if err != nil {
		return nil, err
	}
	return m.Format.ReadIndex(content, func(shared string) ([]byte, error) {
		return m.host.ReadFile(tree.Join(path.Dir(m.name), shared), gitdir.MaxIndex)
	})
}

// ref is the name of the step's ref in its git folder.
func (m *move) ref() string {
	_, gitDir := m.GitDir.Split()
	return strings.TrimPrefix(m.name, gitDir+"/")
}

// gitValue is the host's present value of a ref, or the digest of what its index stages.
func (m *move) gitValue() string {
	files := layer.Of(m.host)
	if _, gitDir := m.GitDir.Split(); m.Role == Ref {
		return (&gitdir.Dir{Files: files, Path: gitDir}).OneRef(m.ref())
	} else if !m.host.Is(m.name, tree.File) {
		return ""
	}
	entries, err := (&gitdir.Dir{Files: files, Path: path.Dir(m.name), Format: m.Format}).Index("")
	if err != nil {
		return err.Error() // which matches neither value
	}
	return gitfmt.IndexDigest(entries)
}

// isInUse reports whether the user has moved a ref since it was applied, or has checked it out.
func (m *move) isInUse() bool {
	_, gitDir := m.GitDir.Split()
	dir, value := &gitdir.Dir{Files: layer.Of(m.host), Path: gitDir}, m.gitValue()
	isCheckedOut := func(prefix string) bool { return dir.Head(prefix).Ref == m.ref() }
	return value != m.to.Digest &&
		(value != m.from.Digest || m.Aside && slices.ContainsFunc(dir.Checkouts(), isCheckedOut))
}

// deletePacked takes the refs that go out of packed-refs at once, where that still has their old values.
func deletePacked(refs []*move) (err error) {
	going := map[tree.Key][]*move{}
	for _, m := range refs {
		if m.Role == Ref && m.to.Kind == tree.Absent {
			going[m.GitDir] = append(going[m.GitDir], m)
		}
	}
	for _, moves := range going {
		old := map[string]string{}
		for _, m := range moves {
			old[m.ref()] = m.from.Digest
		}
		err = errors.Join(err,
			moves[0].unpack(func(name, value string) bool { return value != "" && old[name] == value }))
	}
	return err
}

// unpack takes refs out of the packed-refs of the step's git folder.
func (m *move) unpack(goes func(name, value string) bool) error {
	_, gitDir := m.GitDir.Split()
	packed := tree.Join(gitDir, "packed-refs")
	read := func() string { return layer.Of(m.host).Text(packed, gitdir.MaxList) }
	if text := read(); gitfmt.WithoutPackedRefs(text, goes) == text {
		return nil
	}
	return m.underGitLock(packed, func(replace func([]byte) error) error {
		return replace([]byte(gitfmt.WithoutPackedRefs(read(), goes)))
	})
}

func (m *move) remove() error {
	if ref := m.ref(); m.Role == Ref {
		if err := m.unpack(func(name, _ string) bool { return name == ref }); err != nil {
			return err
		}
	}
	return m.host.Remove(m.name)
}

func (m *move) makeParents(dir string) error {
	if m.host.Is(dir, tree.Dir) {
		return nil
	}
	if err := m.makeParents(path.Dir(dir)); err != nil {
		return err
	}
	if err := m.host.Mkdir(dir); err != nil {
		return err
	}
	return errors.Join(m.host.Chmod(dir, 0o755), m.own(dir))
}

// pruneRefFolders removes the empty folders that a deleted ref leaves, as git does.
func (m *move) pruneRefFolders() {
	name, ref := m.name, m.ref()
	for m.Role == Ref && m.to.Kind == tree.Absent && (strings.Count(ref, "/") > 2 || path.Dir(ref) == "refs/sandpit") {
		if ref, name = path.Dir(ref), path.Dir(name); !m.host.Is(name, tree.Dir) || m.host.Remove(name) != nil {
			return
		}
	}
}

// lockMark tells a lock that an interrupted apply left from one that git holds. Git only tests that the name is taken.
const lockMark = "held by sandpit"

func lockedError(host *tree.Tree, name string) error {
	return fmt.Errorf("git holds %s.lock; wait for it, or remove that file if no git is running", host.Path(name))
}

func (m *move) underGitLock(name string, do func(replace func([]byte) error) error) error {
	lock, temp := name+".lock", name+".sandpit.lock"
	if err := m.host.Symlink(lockMark, lock); errors.Is(err, fs.ErrExist) {
		if mark, _ := m.host.Readlink(lock); mark != lockMark {
			return lockedError(m.host, name)
		}
	} else if err != nil {
		return err
	}
	err := m.host.Remove(temp)
	if err == nil {
		err = do(func(content []byte) error {
			perm := uint32(0o644)
			if info, _ := m.host.Stat(name); info.Kind == tree.File {
				perm = info.Perm
			} else if info.Kind == tree.Dir {
				_ = m.host.Remove(name) // if it isn't empty, the rename says so
			}
			if err := errors.Join(m.host.WriteFile(temp, content, perm), m.host.Sync(temp)); err != nil {
				return err
			}
			return m.moveIntoPlace(temp, name)
		})
	}
	return errors.Join(err, m.host.Remove(lock))
}
