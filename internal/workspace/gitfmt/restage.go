package gitfmt

import (
	"path"
	"slices"
)

// Restage takes an index from one version to another, but for the paths at which it holds something else than from.
// It fails if a file would then have the name of a folder. The result has no file times, so git checks each file.
func Restage(index, from, to []IndexEntry) (restaged []IndexEntry, ok bool) {
	byPath := map[string][3][]IndexEntry{}
	for side, entries := range [][]IndexEntry{index, from, to} {
		for _, e := range entries {
			sides := byPath[e.Path]
			e.Cached = [40]byte{}
			sides[side] = append(sides[side], e)
			byPath[e.Path] = sides
		}
	}
	files := map[string]bool{}
	for name, sides := range byPath {
		same := func(a, b int) bool { return slices.EqualFunc(sides[a], sides[b], IndexEntry.Same) }
		if same(0, 1) && !same(1, 2) {
			sides[0] = sides[2]
		}
		restaged, files[path.Clean(name)] = append(restaged, sides[0]...), len(sides[0]) > 0
	}
	for _, e := range restaged {
		for dir := path.Dir(path.Clean(e.Path)); dir != "."; dir = path.Dir(dir) {
			if files[dir] {
				return nil, false
			}
		}
	}
	return restaged, true
}
