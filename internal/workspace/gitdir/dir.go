package gitdir

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Limits on the files of a git folder that are read whole.
const (
	maxRef    = 4 << 10
	MaxList   = 256 << 20
	MaxIndex  = 1 << 30
	mostPacks = 2000
)

// Stash is the ref whose log holds all stashes but the latest.
const Stash = "refs/stash"

// Dir is a git folder as one side has it. It may be missing.
type Dir struct {
	Files  *layer.Stack
	Path   string
	Format gitfmt.Format
	// Translate, if set, changes the values that Ref and Head return.
	Translate func(name, value string) string

	packed map[string]string
	// packedNames are sorted.
	packedNames []string
}

// At is the path in Files of one of its files.
func (d *Dir) At(name string) string { return tree.Join(d.Path, name) }

// Exists reports whether git would take it for a repository.
func (d *Dir) Exists() bool { return d.Files.Is(d.At("HEAD"), tree.File) }

// Config returns its own settings.
func (d *Dir) Config() gitconfig.Config {
	c, _ := gitconfig.Parse(d.Files.Text(d.At("config"), gitconfig.MaxFile))
	return c
}

// Packed returns the refs in packed-refs.
func (d *Dir) Packed() map[string]string {
	if d.packed == nil {
		d.packed = gitfmt.PackedRefs(d.Files.Text(d.At("packed-refs"), MaxList))
	}
	return d.packed
}

// Ref returns a ref's value, or "".
func (d *Dir) Ref(name string) string {
	if d.Translate != nil {
		return d.Translate(name, d.StoredRef(name))
	}
	return d.StoredRef(name)
}

// StoredRef is Ref without Translate.
func (d *Dir) StoredRef(name string) string {
	if value := strings.TrimSpace(d.Files.Text(d.At(name), maxRef)); value != "" {
		return value
	}
	return d.Packed()[name]
}

// OneRef is Ref for a folder that is asked only once.
func (d *Dir) OneRef(name string) string {
	if value := strings.TrimSpace(d.Files.Text(d.At(name), maxRef)); value != "" {
		return value
	}
	return gitfmt.PackedRef(d.Files.Text(d.At("packed-refs"), MaxList), name)
}

// Refs names the refs below a folder such as refs/heads, in order.
func (d *Dir) Refs(dir string) []string {
	names := tree.Set{}
	if d.packedNames == nil {
		d.packedNames = slices.AppendSeq([]string{}, maps.Keys(d.Packed()))
		slices.Sort(d.packedNames)
	}
	at, _ := slices.BinarySearch(d.packedNames, dir+"/")
	for ; at < len(d.packedNames) && strings.HasPrefix(d.packedNames[at], dir+"/"); at++ {
		names[d.packedNames[at]] = true
	}
	_ = d.Files.Walk(d.At(dir), func(e layer.Entry) error { // what can't be listed holds no ref for git either
		if name := strings.TrimPrefix(e.Path, d.Path+"/"); e.Kind == tree.File && gitfmt.ValidRefName(name) {
			names[name] = true
		}
		return nil
	})
	return slices.Sorted(maps.Keys(names))
}

// Head is what a work tree has checked out: a branch, or HEAD itself if that is detached. ID is empty before any
// commit.
type Head struct {
	Ref string
	ID  gitfmt.ID
}

// Head resolves the HEAD of the work tree that has a prefix.
func (d *Dir) Head(prefix string) Head {
	name := prefix + "HEAD"
	for range 5 {
		target, symbolic := strings.CutPrefix(d.Ref(name), gitfmt.Symbolic)
		if !symbolic && d.Format.IsID(target) {
			return Head{name, gitfmt.ID(target)}
		} else if !symbolic || !gitfmt.ValidRefName(target) {
			break
		}
		name = target
	}
	return Head{Ref: name}
}

// Checkouts returns the prefix of each work tree: "" for the main one, and then worktrees/NAME/.
func (d *Dir) Checkouts() []string {
	prefixes := []string{""}
	linked, _ := d.Files.List(d.At("worktrees"))
	for _, e := range linked {
		if prefix := "worktrees/" + e.Name + "/"; d.Files.Is(d.At(prefix+"HEAD"), tree.File) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// Index returns the entries of a work tree's index.
func (d *Dir) Index(prefix string) ([]gitfmt.IndexEntry, error) {
	read := func(name string) ([]byte, error) {
		e, err := d.Files.Find(d.At(prefix + name))
		if err != nil || e.Kind == tree.Absent {
			return nil, err
		}
		return e.In.ReadFile(e.Path, MaxIndex)
	}
	content, err := read("index")
	if content == nil || err != nil {
		return nil, err
	}
	return d.Format.ReadIndex(content, read)
}

// Operation names the merge, rebase or the like that is under way in a work tree, and identifies how far it has got.
func (d *Dir) Operation(prefix string) (name, progress string) {
	for _, operation := range operations {
		e, _ := d.Files.Find(d.At(prefix + operation[0]))
		if e.Kind == tree.Absent {
			continue
		}
		if name == "" {
			name = operation[1]
		}
		if name == "rebase" && d.Files.Is(e.Path+"/applying", tree.File) {
			name = "am"
		}
		entries, _ := d.Files.List(e.Path)
		for _, one := range append(entries, e) {
			node, _ := one.Identify() // what can't be read matches nothing that can
			progress += fmt.Sprintln(one.Name, node.Digest)
		}
	}
	return name, progress
}

// Objects opens its objects.
func (d *Dir) Objects() *gitfmt.Source {
	source := &gitfmt.Source{Open: func(name string) (*os.File, error) {
		return d.Files.OpenFile(d.At("objects/" + name))
	}}
	entries, _ := d.Files.List(d.At("objects/pack")) // a new repository has none
	for _, e := range entries {
		if stem, ok := strings.CutSuffix(e.Name, ".idx"); ok && IsConstant("objects/pack", e.Name) &&
			len(source.Packs) < mostPacks {
			source.Packs = append(source.Packs, "pack/"+stem)
		}
	}
	return source
}

// WholeStore opens its objects, or returns nil if it may have others elsewhere, as a shared or partial clone does.
func (d *Dir) WholeStore() *gitfmt.Store {
	if d.IsPartial() || len(d.Lines("objects/info/alternates")) > 0 {
		return nil
	}
	format := gitfmt.FormatNamed(d.Config().Get("extensions.objectformat"))
	return &gitfmt.Store{Format: format, Sources: []*gitfmt.Source{d.Objects()}}
}

// IsPartial reports whether git fetches its files on demand.
func (d *Dir) IsPartial() bool {
	promises := func(e gitconfig.Entry) bool { return e.Name == "promisor" || e.Name == "partialclone" }
	return slices.ContainsFunc(d.Config(), promises)
}

// Lines returns those of one of its files.
func (d *Dir) Lines(name string) []string {
	return slices.Collect(strings.Lines(d.Files.Text(d.At(name), MaxList)))
}

// SetRefs returns the files that give refs new values, in a layer above this folder. The value "" deletes one.
func (d *Dir) SetRefs(values map[string]string) (files []layer.File) {
	folders, deleted := tree.Set{}, tree.Set{}
	for name, value := range values {
		if deleted[name] = value == ""; value != "" {
			files = append(files,
				layer.File{Path: d.At(name), Kind: tree.File, Perm: 0o644, Content: []byte(value + "\n")})
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				folders[dir] = true
			}
		}
	}
	for name := range values {
		// A branch a that gives way to a/b is a folder now, which hides the file by itself.
		if deleted[name] && !folders[name] {
			files = append(files, layer.File{Path: d.At(name)})
		}
	}
	original := d.Files.Text(d.At("packed-refs"), MaxList)
	packed := gitfmt.WithoutPackedRefs(original, func(name, _ string) bool { return deleted[name] })
	if packed != original {
		files = append(files,
			layer.File{Path: d.At("packed-refs"), Kind: tree.File, Perm: 0o644, Content: []byte(packed)})
	}
	return files
}
