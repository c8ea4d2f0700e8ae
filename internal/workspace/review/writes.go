package review

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// writeSet gathers a plan's writes, one for each path.
type writeSet struct {
	*planner
	files map[tree.Key]*transaction.Write
	// refs may share a path with a folder, as when a branch a gives way to a/b.
	refs []transaction.Write
	// versions are those whose digests the writes still need.
	versions []pending
	signings []signing
	failed   error
}

type pending struct {
	content merge.Content
	digest  *string
}

func newWriteSet(p *planner) *writeSet {
	return &writeSet{planner: p, files: map[tree.Key]*transaction.Write{}}
}

func (w *writeSet) addRepo(one *Repo, landing *repo.Landing, group int) error {
	writes, err := landing.Writes()
	for _, write := range writes {
		if write.Role != transaction.Object && write.Role != transaction.Folder {
			write.Group = group
		}
		if write.Role == transaction.Ref {
			w.refs = append(w.refs, write)
		} else {
			w.files[write.Key] = &write
		}
	}
	if !w.Unsigned && err == nil {
		wanted, notes := landing.Signing()
		if w.Notes = append(w.Notes, notes...); wanted != nil {
			w.signings = append(w.signings, signing{wanted, group, writes})
		}
	}
	shown := *one
	shown.Refs, shown.Conflicts = landing.Refs, nil
	if w.Repos, w.Notes = append(w.Repos, &shown), append(w.Notes, landing.Left...); one.IsNew() {
		w.NewRepos = append(w.NewRepos, one.Key())
	}
	w.failed = errors.Join(w.failed, err)
	return err
}

func (w *writeSet) addFile(c *Change, landing *fileLanding, group int) {
	for _, merged := range landing.writes {
		write := &transaction.Write{
			Step: transaction.Step{Key: tree.KeyOf(c.root.Number, merged.Path), Group: group}, Renames: merged.From,
		}
		w.describe(&write.Old, merged.Old)
		w.describe(&write.New, merged.New)
		switch content := merged.New.Content.(type) {
		case onDisk:
			write.From = content.Entry
		case inMemory:
			write.Content = content.Read
		}
		w.files[write.Key] = write
	}
}

func (w *writeSet) describe(node *tree.Node, v merge.Version) {
	if node.Kind, node.Perm = v.Kind, v.Perm; v.Kind == tree.File {
		node.Size = v.Content.Size()
	}
	// A pull takes files as they lie, and needn't read them.
	if v.Exists() && w.Review.Purpose != repo.Pull {
		w.versions = append(w.versions, pending{v.Content, &node.Digest})
	}
}

func (w *writeSet) identify() error {
	return tree.Parallel(w.versions, func(p pending) (err error) {
		*p.digest, err = p.content.Digest()
		return err
	})
}

// addFolders makes, changes and removes the folders that go with the files.
func (w *writeSet) addFolders() {
	for _, r := range w.Review.roots {
		o := w.outlineOf(r)
		for _, c := range r.changes {
			if landing := w.landing[c]; landing != nil && c.New.Kind == tree.Dir &&
				(!landing.overruled || len(landing.writes) > 0) {
				w.makeFolder(r, c.name, c.Old.Kind == tree.Dir)
			} else if o.goes(c.name) {
				w.removeFolder(r, c.name)
			}
		}
	}
	for _, key := range slices.Collect(maps.Keys(w.files)) {
		root, name := key.Split()
		if r, write := w.Review.roots[root], w.files[key]; write.New.Kind != tree.Absent {
			if w.makeFolder(r, path.Dir(name), false); isLeaf(write.New.Kind) && r.Host.Is(name, tree.Dir) {
				w.removeFolder(r, name)
			}
		}
	}
}

func (w *writeSet) at(r *root, name string) *transaction.Write {
	key := tree.KeyOf(r.Number, name)
	if w.files[key] == nil {
		w.files[key] = &transaction.Write{Step: transaction.Step{Key: key}}
		if dir, _, inGit := r.gitDirOf(name); inGit && r.repos[dir] != nil {
			w.files[key].Role = transaction.Folder
		}
	}
	return w.files[key]
}

func (w *writeSet) removeFolder(r *root, dir string) {
	e, err := r.Host.Find(dir)
	w.at(r, dir).Old, w.failed = e.Node(), errors.Join(w.failed, err)
}

// makeFolder makes sure that a folder is there. With setMode, one that is there gets the sandbox's mode.
func (w *writeSet) makeFolder(r *root, dir string, setMode bool) {
	if planned := w.files[tree.KeyOf(r.Number, dir)]; dir == "." || planned != nil && planned.New.Kind == tree.Dir {
		return
	}
	onHost, err := r.Host.Find(dir)
	inside, _ := r.Sandbox.Find(dir) // the host may have moved the folder, so the sandbox needn't have it
	if inside.Kind != tree.Dir {
		inside.Perm = 0o755
	}
	if w.failed = errors.Join(w.failed, err); onHost.Kind == tree.Dir && (!setMode || onHost.Perm == inside.Perm) {
		return
	}
	write := w.at(r, dir)
	if write.New = (tree.Node{Kind: tree.Dir, Perm: inside.Perm}); onHost.Kind == tree.Dir {
		write.Old = onHost.Node()
	}
	w.makeFolder(r, path.Dir(dir), false)
}

func (w *writeSet) sorted() []transaction.Write {
	all := slices.Clone(w.refs)
	for _, write := range w.files {
		all = append(all, *write)
	}
	slices.SortFunc(all, func(a, b transaction.Write) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), int(a.Role-b.Role))
	})
	return all
}

// settle lists what lands, and has the base take it in: a later change is then merged from there.
func (p *planner) settle() {
	for one, landing := range p.repos {
		p.Settled[one.root.Number] = append(p.Settled[one.root.Number], landing.Settled()...)
		for _, ref := range landing.Refs {
			p.Known = append(p.Known, tree.KeyOf(one.root.Number, tree.Join(one.dir, ref.Name)))
		}
		for _, c := range one.Checkouts {
			p.Known = append(p.Known, c.IndexKey())
			p.Settled[c.Root.Number] = append(slices.Clone(p.Review.roots[c.Root.Number].advance),
				p.Settled[c.Root.Number]...)
		}
	}
	for _, r := range p.Review.roots {
		p.settleFiles(r)
	}
}

func (p *planner) settleFiles(r *root) {
	// A folder is gone from the base only once all in it is.
	unsettled, o := tree.Set{}, p.outlineOf(r)
	var changes, dropped []*Change
	for _, c := range slices.Backward(r.sorted()) {
		landing, file := p.landing[cmp.Or(c.RenamedTo, c)], layer.FileOf(c.now)
		switch {
		case landing != nil && c.RenamedTo == nil:
			file = landing.settled
		case landing != nil, c.landed && !c.Implied, c.Implied && c.New.Kind == tree.Absent && !unsettled[c.name]:
		case c.Implied && c.New.Kind == tree.Dir && (o.filled[c.name] || c.landed):
		default:
			unsettled[path.Dir(c.name)] = true
			continue
		}
		p.Settled[r.Number], p.Known = append(p.Settled[r.Number], file), append(p.Known, tree.KeyOf(r.Number, c.name))
		if isLeaf(c.New.Kind) {
			p.settling = append(p.settling, c)
		}
		if c.Old.Kind == tree.Dir && c.New.Kind == tree.Absent && !c.landed && r.Host.Is(c.name, tree.Dir) &&
			!o.goes(c.name) {
			p.Notes = append(p.Notes, "kept the folder "+c.Path+", which holds files that the sandbox didn't have")
		}
		if landing != nil && landing.survives && c.RenamedTo == nil {
			p.Survivors = append(p.Survivors, c.Path)
		}
		if landing != nil &&
			(len(landing.writes) > 0 || (c.IsFolder() || c.New.Kind == tree.Dir) && !landing.overruled) {
			if changes = append(changes, c); landing.marked && c.RenamedTo == nil {
				p.Marked = append(p.Marked, cmp.Or(c.LandsAt, c.Path))
			}
		} else if landing != nil {
			dropped = append(dropped, c)
		}
	}
	slices.Reverse(changes)
	slices.Reverse(dropped)
	p.Changes, p.Dropped = append(p.Changes, changes...), append(p.Dropped, dropped...)
}
