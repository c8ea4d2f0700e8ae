// Package repo works out what a sandbox did to one git repository, and how that lands on the host: its refs, commits,
// index and stashes. It never runs git. Start at Open; then Repo.Merge gives a Landing, and that its writes.
package repo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Purpose is why two sides are compared.
type Purpose int

const (
	// Apply brings the sandbox's work to the host.
	Apply Purpose = iota
	// Pull makes the sandbox anew from the host's files and its own work.
	Pull
	// Mirror makes the host just like the sandbox, as it is when direct mode is shown or undone.
	Mirror
)

// Root is one staged folder on three sides.
type Root struct {
	Number int
	// Path is where the host has it.
	Path                string
	Base, Host, Sandbox *layer.Stack
	// Unknown are the paths that both sides changed, from a version that nobody has.
	Unknown tree.Set

	settings *Settings
}

// Display is a path as a person sees it: absolute if it is outside the project.
func (r *Root) Display(name string) string {
	if r.Number == 0 {
		return name
	}
	return path.Join(r.Path, name)
}

// Context is what all repositories of one comparison share.
type Context struct {
	Roots   []*Root
	Purpose Purpose
	// Sandbox is its name.
	Sandbox string
	User    gitconfig.User
	Signed  Signed
}

// locate finds a host path in the roots.
func (c *Context) locate(hostPath string) (_ *Root, name string) {
	for _, root := range c.Roots {
		if hostPath == root.Path {
			return root, "."
		} else if name, ok := strings.CutPrefix(hostPath, root.Path+"/"); ok {
			return root, name
		}
	}
	return nil, ""
}

// Repo is what changed in one git folder, other than the files that git obeys.
type Repo struct {
	Path string
	// Refs and Checkouts are set by Compare.
	Refs      []Ref
	Checkouts []*Checkout
	// Notes say what is left out, and why.
	Notes []string

	*Context
	root                *Root
	base, host, sandbox *gitdir.Dir
	store               *gitfmt.Store
	// borrowed are the object folders that the host's alternates name.
	borrowed []*layer.Stack
	// touched are the paths that differ between base and sandbox, by role.
	touched map[gitdir.Role][]string
	stash   stashChange
	renames merge.RenameCache
	// translation is nil until an apply has signed.
	translation *translation
}

// Open starts on the git folder dir of a root. Give it the touched paths with Take, and Close it after use.
func Open(c *Context, root *Root, dir string) *Repo {
	r := &Repo{Path: root.Display(dir), Context: c, root: root, touched: map[gitdir.Role][]string{}}
	r.renames = merge.RenameCache{}
	r.base, r.host, r.sandbox = &gitdir.Dir{Files: root.Base, Path: dir}, &gitdir.Dir{Files: root.Host, Path: dir},
		&gitdir.Dir{Files: root.Sandbox, Path: dir}
	format := gitfmt.FormatNamed(r.owner().Config().Get("extensions.objectformat"))
	r.base.Format, r.host.Format, r.sandbox.Format = format, format, format
	r.store = &gitfmt.Store{Format: format, Sources: []*gitfmt.Source{r.host.Objects()}}
	for _, line := range r.host.Lines("objects/info/alternates") {
		objects := gitdir.Resolve(path.Join(root.Path, dir, "objects"), strings.TrimSpace(line))
		if files, err := layer.Open(path.Dir(objects)); err == nil && objects != "" {
			r.borrowed = append(r.borrowed, files)
			r.store.Sources = append(r.store.Sources, (&gitdir.Dir{Files: files, Path: "."}).Objects())
		}
	}
	// The base keeps the objects that the host has dropped since.
	r.store.Sources = append(r.store.Sources, r.sandbox.Objects(), r.base.Objects())
	r.translateRefs()
	return r
}

// Close releases its packs.
func (r *Repo) Close() {
	r.store.Close()
	for _, files := range r.borrowed {
		files.Close()
	}
}

// IsNew reports whether the host has no such repository.
func (r *Repo) IsNew() bool { return !r.host.Exists() }

// owner is the side whose settings count.
func (r *Repo) owner() *gitdir.Dir {
	if r.IsNew() {
		return r.sandbox
	}
	return r.host
}

// Key names its git folder.
func (r *Repo) Key() tree.Key { return r.key(".") }

func (r *Repo) key(name string) tree.Key {
	return tree.KeyOf(r.root.Number, path.Join(r.host.Path, name))
}

func (r *Repo) isUnknown(name string) bool {
	return r.root.Unknown[r.host.At(name)] ||
		strings.HasPrefix(name, "refs/") && r.root.Unknown[r.host.At("packed-refs")]
}

// IsBusy reports whether the sandbox's git holds a lock.
func (r *Repo) IsBusy() bool {
	return slices.ContainsFunc(r.touched[gitdir.Lock], func(name string) bool {
		return r.sandbox.Files.Is(r.sandbox.At(name), tree.File)
	})
}

// Take is given each touched path by its name in the git folder. It returns false for one that git would run or obey,
// which is then an ordinary change.
func (r *Repo) Take(name string, p layer.Pair) bool {
	isPlain := func(e layer.Entry) bool { return e.Kind != tree.Link }
	prefix, rest := gitdir.SplitCheckout(name)
	role := gitdir.RoleOf(name)
	switch {
	case !isPlain(p.Old) || !isPlain(p.New):
		return false
	case p.Old.Kind != tree.File && p.New.Kind != tree.File:
		return true
	// A linked work tree comes with its checkout, and is never removed: from inside, those elsewhere look deleted.
	case prefix != "" && (!r.host.Files.Is(r.host.At(prefix+"HEAD"), tree.File) ||
		!r.sandbox.Files.Is(r.host.At(prefix+"HEAD"), tree.File)) &&
		(rest == "gitdir" || rest == "commondir" || rest == "locked"):
		return true
	case r.IsNew() && (name == "shallow" || name == "info/exclude"):
		return true
	case role == gitdir.Obeyed, role == gitdir.Config, role == gitdir.RefTable:
		r.touched[role] = append(r.touched[role], name)
		return false
	}
	r.touched[role] = append(r.touched[role], name)
	return true
}

// HasChanges reports whether anything waits to land.
func (r *Repo) HasChanges() bool {
	return len(r.Refs) > 0 || r.HasTables() ||
		slices.ContainsFunc(r.Checkouts, func(c *Checkout) bool { return c.stages() || c.finished || c.Stuck != "" })
}

// Index reports whether what is staged in git changed.
func (r *Repo) Index() bool { return slices.ContainsFunc(r.Checkouts, (*Checkout).stages) }

// HasTables reports whether refs changed in git's reftable format, which Sandpit doesn't read.
func (r *Repo) HasTables() bool { return len(r.touched[gitdir.RefTable]) > 0 }

// UsesTables reports whether the repository keeps its refs in that format.
func (r *Repo) UsesTables() bool {
	return r.owner().Config().Get("extensions.refstorage") == "reftable"
}

// Stuck says why nothing of the repository can land, or returns "".
func (r *Repo) Stuck() (why string) {
	for _, c := range r.Checkouts {
		why = cmp.Or(why, c.Stuck)
	}
	return why
}

// OwnFiles are what a pull keeps of the sandbox's git folder as it is: its objects, logs and notes.
func (r *Repo) OwnFiles() (files []layer.File) {
	for _, role := range []gitdir.Role{gitdir.Object, gitdir.LargeObject, gitdir.Note} {
		for _, name := range r.touched[role] {
			if e, _ := r.sandbox.Files.Find(r.sandbox.At(name)); e.Kind == tree.File && name != stashLog {
				file := layer.FileOf(e)
				file.Share = true
				files = append(files, file)
			}
		}
	}
	return files
}

func (r *Repo) leave(name, why string) {
	r.Notes = append(r.Notes, "left out "+r.root.Display(r.host.At(name))+": "+why)
}

// Sandpit's own refs lie below this.
const savedRefs = "refs/sandpit/"

// savedAs is where a ref goes that can't take its own place.
func (r *Repo) savedAs(name string) string {
	sandbox := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, cmp.Or(r.Sandbox, "-"))
	return savedRefs + sandbox + "/" + strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "heads/")
}

// Identity spells out what the sandbox did to the refs and indexes.
func (r *Repo) Identity() (lines []string) {
	for _, name := range r.changedRefs() {
		lines = append(lines, name+" "+r.sandbox.StoredRef(name))
	}
	if stashes := r.sandbox.Lines(stashLog); !slices.Equal(stashes, r.base.Lines(stashLog)) {
		lines = append(append(lines, stashLog), stashes...)
	}
	for _, c := range r.Checkouts {
		if head := r.sandbox.StoredRef(c.prefix + "HEAD"); head != r.base.StoredRef(c.prefix+"HEAD") {
			lines = append(lines, c.prefix+"HEAD "+head)
		}
		for _, staged := range c.Staged() {
			lines = append(lines, fmt.Sprintf("%s %q %v", c.prefix, staged.Path, staged.New))
		}
	}
	return lines
}

// NeedsSettings reports whether the repository is new, and of a format that only its settings tell.
func (r *Repo) NeedsSettings() bool {
	return r.IsNew() && slices.ContainsFunc(r.sandbox.Config(), func(e gitconfig.Entry) bool {
		return e.Section == "extensions" || e.Name == "promisor"
	})
}
