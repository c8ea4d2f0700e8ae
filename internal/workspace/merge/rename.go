package merge

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// maxSimilar bounds the files on each side that are compared for likeness. Equal files are always found.
const maxSimilar = 5000

// Renames pairs deleted files with added ones, as git does: equal ones first, and then those of which half is the same.
// It returns each new path's old one. Paths that minor marks, such as a build's output, come last, and two of them
// are paired only if they are equal or have one name.
func Renames(changes []Change, minor func(path string) bool) (map[string]string, error) {
	p := pairing{from: map[string]string{}, taken: tree.Set{}}
	var deleted, added []Change
	for _, c := range changes {
		if c.Old.Exists() && !c.New.Exists() {
			deleted = append(deleted, c)
		} else if c.New.Exists() && !c.Old.Exists() {
			added = append(added, c)
		}
	}
	if len(deleted) == 0 || len(added) == 0 {
		return p.from, nil
	}
	if err := p.pairEqual(deleted, added); err != nil {
		return nil, err
	}
	if minor == nil {
		minor = func(string) bool { return false }
	}
	deleted, added = p.unpaired(deleted), p.unpaired(added)
	if deleted, added = worthReading(deleted, added, minor), worthReading(added, deleted, minor); len(deleted) > 0 &&
		len(added) > 0 {
		p.pairSimilar(deleted, added)
	}
	return p.from, nil
}

func worthReading(changes, others []Change, minor func(path string) bool) []Change {
	names, smallest, largest := tree.Set{}, int64(math.MaxInt64), int64(0)
	for _, c := range others {
		if names[path.Base(c.Path)] = true; !minor(c.Path) {
			size := cmp.Or(c.Old, c.New).Content.Size()
			smallest, largest = min(smallest, size), max(largest, size)
		}
	}
	var first, last []Change
	for _, c := range changes {
		if size := cmp.Or(c.Old, c.New).Content.Size(); !minor(c.Path) {
			first = append(first, c)
		} else if names[path.Base(c.Path)] || size >= smallest/2 && size/2 <= largest {
			last = append(last, c)
		}
	}
	all := append(first, last...)
	return all[:min(len(all), maxSimilar)]
}

func (p *pairing) unpaired(changes []Change) []Change {
	return slices.DeleteFunc(changes, func(c Change) bool {
		return p.taken[c.Path] || cmp.Or(c.Old, c.New).Kind != tree.File
	})
}

type pairing struct {
	from  map[string]string
	taken tree.Set
}

func (p *pairing) pair(old, now string) {
	if !p.taken[old] && !p.taken[now] {
		p.from[now], p.taken[old], p.taken[now] = old, true, true
	}
}

func (p *pairing) pairEqual(deleted, added []Change) error {
	sizes := [2]map[int64]bool{{}, {}}
	for side, changes := range [][]Change{deleted, added} {
		for _, c := range changes {
			sizes[side][cmp.Or(c.Old.Content, c.New.Content).Size()] = true
		}
	}
	// Files are matched under their own names first, so that a moved folder of equal files stays in order.
	for _, byName := range []bool{true, false} {
		sources := map[string][]string{}
		for _, c := range slices.Concat(deleted, added) {
			v := cmp.Or(c.Old, c.New)
			if p.taken[c.Path] || !sizes[0][v.Content.Size()] || !sizes[1][v.Content.Size()] {
				continue
			}
			key, err := v.Content.Digest()
			if err != nil {
				return err
			} else if key += string(v.Kind); byName {
				key += path.Base(c.Path)
			}
			if c.Old.Exists() {
				sources[key] = append(sources[key], c.Path)
			} else if len(sources[key]) > 0 && (byName || !isEmpty(v)) {
				p.pair(sources[key][0], c.Path)
				sources[key] = sources[key][1:]
			}
		}
	}
	return nil
}

func isEmpty(v Version) bool {
	if v.Content.Size() > 0 {
		return false
	}
	content, err := v.Content.Read()
	return err == nil && len(content) == 0
}

func (p *pairing) pairSimilar(deleted, added []Change) {
	type share struct{ file, bytes int }
	seed, holders, sizes := maphash.MakeSeed(), map[uint64][]share{}, make([]int, len(deleted))
	for i, c := range deleted {
		var pieces map[uint64]int
		pieces, sizes[i] = piecesOf(seed, c.Old)
		for piece, n := range pieces {
			holders[piece] = append(holders[piece], share{i, n})
		}
	}
	type match struct {
		old, now string
		score    float64
	}
	var matches []match
	for _, c := range added {
		pieces, size := piecesOf(seed, c.New)
		common := map[int]int{}
		for piece, n := range pieces {
			for _, holder := range holders[piece] {
				common[holder.file] += min(n, holder.bytes)
			}
		}
		for i, n := range common {
			if score := float64(n) / float64(max(size, sizes[i])); score >= 0.5 {
				if path.Base(deleted[i].Path) == path.Base(c.Path) && score >= 0.75 {
					score++
				}
				matches = append(matches, match{deleted[i].Path, c.Path, score})
			}
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.now, b.now), cmp.Compare(a.old, b.old))
	})
	for _, m := range matches {
		p.pair(m.old, m.now)
	}
}

// piecesOf cuts a file at each newline and after 64 bytes, and counts the bytes of each distinct piece.
func piecesOf(seed maphash.Seed, v Version) (pieces map[uint64]int, size int) {
	const longest = 64
	content, _ := v.Content.Read() // what can't be read is like nothing
	pieces, size = map[uint64]int{}, len(content)
	for len(content) > 0 {
		piece := content[:min(len(content), longest)]
		if end := bytes.IndexByte(piece, '\n'); end >= 0 {
			piece = piece[:end+1]
		}
		pieces[maphash.Bytes(seed, piece)] += len(piece)
		content = content[len(piece):]
	}
	return pieces, size
}

// movedFolders returns where most of each folder's files went, given each renamed file's new path.
func movedFolders(moved map[string]string) map[string]string {
	votes, best := map[[2]string]int{}, map[string]string{}
	for old, now := range moved {
		for old != "." && now != "." && path.Base(old) == path.Base(now) {
			old, now = path.Dir(old), path.Dir(now)
			votes[[2]string{old, now}]++
		}
	}
	for move, count := range votes {
		from, to := move[0], move[1]
		if most := votes[[2]string{from, best[from]}]; count > most || count == most && to < best[from] {
			best[from] = to
		}
	}
	return best
}

// RenameCache remembers the renames among git's blobs, which a commit, its rebase and the index mostly share.
type RenameCache map[string]map[string]string

func (cache RenameCache) find(changes []Change) (from map[string]string, err error) {
	var candidates []string
	for _, c := range changes {
		if v := cmp.Or(c.Old, c.New); c.Old.Exists() != c.New.Exists() {
			id, _ := v.Content.Digest() // a blob's is its name
			candidates = append(candidates, fmt.Sprint(c.Path, "\x00", c.Old.Kind, " ", c.New.Kind, " ", id))
		}
	}
	slices.Sort(candidates)
	key := strings.Join(candidates, "\x00")
	if from = cache[key]; from == nil {
		from, err = Renames(changes, nil)
		cache[key] = from
	}
	return from, err
}

// Join makes each pair of a deletion and an addition one change.
func (cache RenameCache) Join(changes []Change) (joined []Change, _ error) {
	from, err := cache.find(changes)
	olds := map[string]Version{}
	for _, old := range from {
		olds[old] = Version{}
	}
	for _, c := range changes {
		if _, renamed := olds[c.Path]; renamed {
			olds[c.Path] = c.Old
		}
	}
	for _, c := range changes {
		if c.From = from[c.Path]; c.From != "" {
			c.Old = olds[c.From]
		}
		if _, renamed := olds[c.Path]; !renamed {
			joined = append(joined, c)
		}
	}
	return joined, err
}
