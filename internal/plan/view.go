package plan

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

// View is all that a sandbox sees of files. It starts with the system's.
type View struct {
	// System are the first mounts, which a back end can make while the rest is being worked out.
	System []spec.Mount
	// Shown are the host paths that appear inside at their own place.
	Shown []string

	facts  isolate.Facts
	mounts []spec.Mount
	linked map[string]bool
}

// Add puts a mount in the view. Of two with one target, the later lies on top.
func (v *View) Add(mount spec.Mount, from ...spec.Origin) {
	mount.From = from
	v.mounts = append(v.mounts, mount)
}

// AddFile puts a read-only file in the view.
func (v *View) AddFile(path, content string) {
	v.Add(spec.Mount{Kind: spec.File, Target: path, Content: []byte(content)})
}

// Blank makes a path unreadable, if the view has it.
func (v *View) Blank(path string) { v.Add(spec.Mount{Kind: spec.Blank, Target: path, Optional: true}) }

// addLinks puts in the links that lead to a resolved path, where the view lacks them.
func (v *View) addLinks(path hostpath.Resolved) {
	for _, link := range path.Links {
		if !v.linked[link.Path] && !v.Shows(link.Path) {
			v.linked[link.Path] = true
			v.Add(spec.Mount{Kind: spec.Symlink, Target: link.Path, Source: link.To, Optional: true})
		}
	}
}

// Grant shows one of the user's files or folders at its own place.
func (v *View) Grant(path hostpath.Resolved, writable bool) {
	v.addLinks(path)
	mount := spec.Mount{Kind: spec.Bind, Target: path.Real, Source: path.Real, Writable: writable}
	if path.IsDir && !writable && wall.Up(wall.Seal) {
		mount.Kind = spec.Sealed
	}
	v.Add(mount, spec.Origin{Path: path.Real, Owner: spec.TheUser})
	v.Shown = append(v.Shown, path.Real)
}

// Shows reports whether a host path appears inside because a folder above it, or it itself, was shown.
func (v *View) Shows(path string) bool { return hostpath.WithinAny(path, v.Shown...) }

// Mounts are all but the system's, with parents before children.
func (v *View) Mounts() []spec.Mount {
	return slices.SortedStableFunc(slices.Values(v.mounts), func(a, b spec.Mount) int {
		return cmp.Compare(strings.Count(a.Target, "/"), strings.Count(b.Target, "/"))
	})
}

// foldersIn returns where, below dir, a folder of the host's is mounted.
func (v *View) foldersIn(dir string) (targets []string) {
	for _, mount := range v.mounts {
		if mount.Kind != spec.Symlink && strings.HasPrefix(mount.Target, dir+"/") {
			if info, err := os.Stat(mount.Source); err == nil && info.IsDir() {
				targets = append(targets, mount.Target)
			}
		}
	}
	return targets
}
