package base

import (
	"path"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// restampIndexes writes git's indexes so that they describe the copies. Otherwise each sandbox's first `git status`
// would read every file.
func (b *builder) restampIndexes(r *rootBuilder) error {
	for name, it := range r.entering {
		if it.treatment != restampIt {
			continue
		}
		content, err := r.host.ReadFile(name, gitdir.MaxIndex)
		if err == nil {
			content, err = b.restamp(content, path.Dir(r.hostPath(name)))
		}
		// Its time stays, since git doubts an entry that is no older than its index.
		file := layer.File{Path: name, Kind: tree.File, Perm: it.Perm, Mtime: it.Mtime, Content: content}
		if err != nil {
			file, err = layer.File{Path: name}, it.excuse(err)
		}
		if err != nil {
			return err
		} else if old, _ := r.below.Find(name); old.Mtime == it.Mtime &&
			r.below.Text(name, gitdir.MaxIndex) == string(content) {
			continue
		}
		b.entries, b.next.written = b.entries+1, b.next.written+it.Size
		if err := r.out.Add([]layer.File{file}, nil); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) restamp(index []byte, gitDir string) ([]byte, error) {
	for root, r := range b.roots {
		for dir, repo := range r.workTrees {
			if repo.Own != gitDir {
				continue
			}
			copies, err := layer.Open(b.store.Dirs(append([]string{b.name}, b.next.Layers...), root)...)
			if err != nil {
				return nil, err
			}
			defer copies.Close()
			return gitdir.FormatOf(repo).Restamp(index, func(paths []string, stats []gitfmt.Stat) {
				places := make([]int, len(paths))
				for i := range places {
					places[i] = i
				}
				_ = tree.Parallel(places, func(i int) error { // an entry that stays as it is only costs git a read
					stats[i] = b.statOfCopy(r, copies, tree.Join(dir, paths[i]), stats[i])
					return nil
				})
			}), nil
		}
	}
	return index, nil
}

// statOfCopy vouches for a copy only if the host's index vouches for the very file that was copied.
func (b *builder) statOfCopy(r *rootBuilder, copies *layer.Stack, name string, known gitfmt.Stat) gitfmt.Stat {
	e := r.index.Find(name)
	if e == nil || e.Marks&(markShown|markReplacement) != markShown ||
		e.Ctime != known.Ctime || e.Mtime != known.Mtime || uint32(e.Inode) != known.Inode ||
		uint32(e.Size) != known.Size {
		return known
	}
	if r.entering[name] != nil {
		if now, _ := r.host.Stat(name); now.Ctime != e.Ctime {
			return known
		}
	}
	copied, _ := copies.Find(name)
	known.Ctime, known.Inode, known.UID, known.GID = copied.Ctime, uint32(copied.Inode), b.Owner.UID, b.Owner.GID
	return known
}
