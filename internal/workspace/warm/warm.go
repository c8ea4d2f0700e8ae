// Package warm carries a project's dependencies and build output from one sandbox to the next, as layers in the
// store of bases. Store.Keep runs when a sandbox stops, and Store.Offer when a new one starts.
//
// It keeps only what it knows how to keep right: Cargo's target folder, whose sources it dates so that Cargo
// rebuilds what differs, and node_modules, which it offers only with the manifests that they were installed from.
package warm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Store is what a project keeps warm for sandboxes that see it alike.
type Store struct {
	// Dir holds the records, and Bases their layers.
	Dir   string
	Bases base.Store
	// View identifies what is hidden and replaced, since a build may hold anything that it read.
	View string
	// Roots is how many folders are staged. NoBuilds means that a build may read others than the first.
	Roots    int
	NoBuilds bool
}

// Output is some folders that a tool filled together, and the layer that has them.
type Output struct {
	Dirs  []string `json:"dirs"`
	Layer string   `json:"layer"`
}

func (o Output) isPackages() bool { return path.Base(o.Dirs[0]) == modules }

// record is an output, and the project as the sandbox that made it had it.
type record struct {
	Output
	View string `json:"view"`
	// Boot is when it was written. After a crash its files may be cut short, and no tool would notice.
	Boot string `json:"boot"`
	// The project was the picture Base, but for Touched.
	Base    []string           `json:"base"`
	Touched map[string]version `json:"touched"`
	// From is the top layer that it was copied from, and Time when.
	From string `json:"from"`
	Time int64  `json:"time"`
}

// version is a path as a sandbox had it. A large file has no digest, and equals nothing.
type version struct {
	Kind   tree.Kind `json:"kind"`
	Digest string    `json:"digest,omitempty"`
	Mtime  int64     `json:"mtime"`
}

func versionOf(e layer.Entry) version {
	const maxHashed = 16 << 20
	v := version{Kind: e.Kind, Mtime: e.Mtime}
	if (e.Kind == tree.File || e.Kind == tree.Link) && e.Size <= maxHashed {
		node, _ := e.Identify() // nor does one that can't be read
		v.Digest = node.Digest
	}
	return v
}

func (v version) equals(other version) bool {
	return v.Kind == other.Kind && v.Digest == other.Digest &&
		(v.Digest != "" || v.Kind == tree.Dir || v.Kind == tree.Absent)
}

func (s Store) recordPath(o Output) string {
	name := o.Dirs[0]
	if o.isPackages() {
		name = modules
	}
	return filepath.Join(s.Dir, fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(s.View+"\x00"+name))))
}

func records(dir string) (all []record) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var r record
		if atomicfile.ReadJSON(filepath.Join(dir, entry.Name()), &r) == nil && len(r.Dirs) > 0 &&
			r.Boot == base.BootID() {
			all = append(all, r)
		}
	}
	return all
}

// Layers are those that the records in dir need.
func Layers(dir string) (used []string) {
	for _, r := range records(dir) {
		used = append(append(used, r.Layer), r.Base...)
	}
	return used
}

// Skips returns which folders of some stacks hold no build's sources.
func Skips(stacks ...*layer.Stack) func(dir string) bool {
	return func(dir string) bool {
		isTagged := func(stack *layer.Stack) bool { return stack.Is(dir+"/CACHEDIR.TAG", tree.File) }
		return path.Base(dir) == modules || strings.HasSuffix("/"+dir, "/.git/objects") ||
			slices.ContainsFunc(stacks, isTagged)
	}
}

// IsGitIndex marks a file that must keep its date, by which git knows which of its entries to doubt.
func IsGitIndex(name string) bool {
	return path.Base(name) == "index" && strings.Contains("/"+name, "/.git/")
}

// fitsIn reports whether a picture lacks the folders, has a place for them, and has git ignore them.
func (o Output) fitsIn(picture *layer.Stack) bool {
	ignores := gitdir.NewIgnores(picture)
	return !slices.ContainsFunc(o.Dirs, func(dir string) bool {
		return !picture.Is(dir, tree.Absent) || !picture.Is(path.Dir(dir), tree.Dir) || !ignores.Ignored(dir, true)
	})
}
