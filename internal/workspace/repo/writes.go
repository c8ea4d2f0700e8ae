package repo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Writes returns all that the host's git folder gets, but for the folders around those files.
func (l *Landing) Writes() ([]transaction.Write, error) {
	objects, err := l.gather()
	if err != nil {
		return nil, err
	}
	w := &writeList{Landing: l}
	w.all, err = objects.writes()
	w.all = append(w.all, l.largeWrites()...)
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		w.addRef(name)
	}
	for _, c := range l.Checkouts {
		if !l.aside {
			w.addCheckout(c)
		}
	}
	if _, stashed := l.values[gitdir.Stash]; stashed {
		w.addFile(stashLog, transaction.State, l.logOf(l.stash.merged))
	}
	if l.IsNew() {
		w.addSkeleton()
	}
	// Refs that can't be read may need any object.
	for i := 0; l.HasTables() && i < len(l.touched[gitdir.Object]); i++ {
		name := l.touched[gitdir.Object][i]
		if copied, _ := l.copyOf(l.sandbox, name); copied.From.Kind == tree.File &&
			l.host.Files.Is(l.host.At(name), tree.Absent) {
			w.all = append(w.all, copied)
		}
	}
	return w.all, errors.Join(err, w.failed)
}

// gather finds the objects. A ref whose history is incomplete stays behind, unless files would land without it.
func (l *Landing) gather() (*gatherer, error) {
	g := l.newGatherer()
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		var links []gitfmt.Link
		if name == gitdir.Stash {
			for _, s := range l.stash.added {
				links = append(links, gitfmt.Link{ID: s.id, Kind: "commit"})
			}
		} else if l.store.Format.IsID(l.values[name]) {
			links = append(links, gitfmt.Link{ID: gitfmt.ID(l.values[name])})
		}
		err := g.add(links...)
		if errors.Is(err, gitfmt.ErrNoObject) &&
			(strings.HasPrefix(name, "refs/remotes/") || strings.HasPrefix(name, "refs/tags/")) {
			l.Left = append(l.Left,
				fmt.Sprintf("left out %s: part of its history is missing, as after a shallow fetch", name))
			l.Refs = slices.DeleteFunc(l.Refs, func(ref Ref) bool { return ref.Name == name })
			delete(l.values, name)
		} else if err != nil {
			return nil, missing(name, err)
		}
	}
	for c, entries := range l.indexes {
		var links []gitfmt.Link
		for _, e := range entries {
			if e.Mode != gitfmt.ModeSubmodule && !e.Intended() && !slices.ContainsFunc(c.index.host[e.Path], e.Same) {
				links = append(links, gitfmt.Link{
					ID: e.ID, Kind: map[bool]string{false: "blob", true: "tree"}[e.Mode == gitfmt.ModeTree],
				})
			} else if e.Intended() {
				links = append(links, gitfmt.Link{ID: l.store.Add(gitfmt.Object{Kind: "blob"})},
					gitfmt.Link{ID: e.ID, Kind: "blob"})
			}
		}
		if err := g.add(links...); err != nil {
			return nil, missing("git's index", err)
		}
	}
	return g, nil
}

func missing(name string, err error) error {
	if !errors.Is(err, gitfmt.ErrNoObject) {
		return err
	}
	return fmt.Errorf("nothing was applied, because %s needs a git object that is missing (%w); "+
		"name files to apply them without the commits", name, err)
}

type writeList struct {
	*Landing
	all    []transaction.Write
	failed error
}

func (w *writeList) addRef(name string) {
	old, now := w.host.Ref(name), w.values[name]
	if old == now {
		return
	}
	_, inUse := w.checkedOutAt(name)
	followed := slices.ContainsFunc(w.Checkouts, func(c *Checkout) bool {
		return !w.aside && c.course == follow && c.sandbox.Ref == name
	})
	w.all = append(w.all, transaction.Write{Step: transaction.Step{
		Key: w.key(name), Old: transaction.RefNode(old), New: transaction.RefNode(now), Role: transaction.Ref,
		GitDir: w.Key(), Aside: !inUse && !followed,
	}})
	if strings.HasPrefix(name, "refs/heads/") || now == "" && name != gitdir.Stash {
		w.addLog("logs/"+name, gitfmt.ID(old), gitfmt.ID(now))
	}
}

// addLog records a move as git would, so that `git reflog` shows it. The sandbox's own logs stay there.
func (w *writeList) addLog(name string, old, now gitfmt.ID) {
	for dir := name; dir != "logs" && dir != "."; dir = path.Dir(dir) {
		if w.host.Files.Is(w.host.At(dir), map[bool]tree.Kind{true: tree.Dir, false: tree.File}[dir == name]) {
			return // a branch a is giving way to a/b, or the other way round
		}
	}
	null := w.store.Format.Null()
	switch {
	case w.Purpose == Pull || old == now:
	case now == "":
		w.addFile(name, transaction.Note, nil)
	case w.host.Files.Is(w.host.At("logs/HEAD"), tree.File) && w.store.Format.IsID(string(now)):
		line := fmt.Sprintf("%s %s %s\tsandpit: apply %s\n", cmp.Or(old, null), now,
			w.signature("committer"), w.Sandbox)
		w.addFile(name, transaction.Note, []byte(strings.Join(w.host.Lines(name), "")+line))
	}
}

// signature is the user's, at this moment.
func (r *Repo) signature(role string) string {
	name, email := r.User.Identity(r.hostSettings(), role)
	plain := strings.NewReplacer("<", "", ">", "", "\n", "").Replace
	now := time.Now()
	return fmt.Sprintf("%s <%s> %d %s", plain(cmp.Or(name, "Sandpit")), plain(cmp.Or(email, "sandpit@sandpit.invalid")),
		now.Unix(), now.Format("-0700"))
}

// addFile replaces one of git's small files. No content deletes it.
func (w *writeList) addFile(name string, role transaction.Role, content []byte) {
	e, err := w.host.Files.Find(w.host.At(name))
	old, otherErr := e.Identify()
	write := transaction.Write{Step: transaction.Step{Key: w.key(name), Old: old, Role: role}}
	if w.failed = errors.Join(w.failed, err, otherErr); len(content) > 0 {
		write.New, write.Content = tree.Node{Kind: tree.File, Perm: cmp.Or(old.Perm, 0o644), Size: int64(len(content))},
			constant(content)
	}
	if write.Old != write.New {
		w.all = append(w.all, write)
	}
}

func (w *writeList) addCheckout(c *Checkout) {
	if entries, merged := w.indexes[c]; merged {
		write := transaction.Write{Content: constant(w.store.Format.EncodeIndex(entries)), Step: transaction.Step{
			Key: w.key(c.prefix + "index"), Role: transaction.Index, Format: w.store.Format, GitDir: w.Key(),
			New: tree.Node{Kind: tree.File, Perm: 0o644, Digest: gitfmt.IndexDigest(entries)},
		}}
		if w.host.Files.Is(w.host.At(c.prefix+"index"), tree.File) {
			write.Old = tree.Node{Kind: tree.File, Digest: gitfmt.IndexDigest(c.index.host.entries())}
		}
		w.all = append(w.all, write)
	}
	if c.course != apart {
		head := map[course]gitdir.Head{along: c.host, follow: c.sandbox}[c.course]
		w.addLog(c.prefix+"logs/HEAD", c.host.ID, cmp.Or(gitfmt.ID(w.values[head.Ref]), head.ID, c.host.ID))
	}
	if c.isNew() && c.prefix != "" {
		w.addFile(c.prefix+"commondir", transaction.State, []byte("../..\n"))
		w.addFile(c.prefix+"gitdir", transaction.State, []byte(path.Join(c.Root.Path, c.Dir, ".git")+"\n"))
	}
	if c.finished {
		w.endOperation(c)
	}
}

func topOfOperation(name string) string {
	prefix, rest := gitdir.SplitCheckout(name)
	top, _, _ := strings.Cut(rest, "/")
	return prefix + top
}

// endOperation removes the state of the merge or rebase that the sandbox has finished.
func (w *writeList) endOperation(c *Checkout) {
	remove := func(e layer.Entry) error {
		if name := strings.TrimPrefix(e.Path, w.host.Path+"/"); e.Kind == tree.Dir {
			w.all = append(w.all,
				transaction.Write{Step: transaction.Step{Key: w.key(name), Old: e.Node(), Role: transaction.Folder}})
		} else {
			w.addFile(name, transaction.State, nil)
		}
		return nil
	}
	entries, err := w.host.Files.List(path.Clean(w.host.At(c.prefix + ".")))
	for _, e := range entries {
		if gitdir.RoleOf(e.Name) == gitdir.Operation {
			err = errors.Join(err, remove(e), w.host.Files.Walk(e.Path, remove))
		}
	}
	w.failed = errors.Join(w.failed, err)
}

// addSkeleton adds what git needs to take a new folder for a repository.
func (w *writeList) addSkeleton() {
	for _, name := range []string{"objects", "objects/info", "objects/pack", "refs", "refs/heads", "refs/tags"} {
		if w.host.Files.Is(w.host.At(name), tree.Absent) {
			step := transaction.Step{
				Key: w.key(name), New: tree.Node{Kind: tree.Dir, Perm: 0o755}, Role: transaction.Folder,
			}
			w.all = append(w.all, transaction.Write{Step: step})
		}
	}
	w.addFile("shallow", transaction.State, []byte(strings.Join(w.sandbox.Lines("shallow"), "")))
	if _, set := w.values["HEAD"]; !set && w.store.Format.ValidRefValue(w.sandbox.Ref("HEAD")) {
		w.addFile("HEAD", transaction.State, []byte(w.sandbox.Ref("HEAD")+"\n"))
	}
}

// RefFiles is the refs of Writes as files, for a layer above the host's.
func (l *Landing) RefFiles() []layer.File { return l.host.SetRefs(l.values) }
