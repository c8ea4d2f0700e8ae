package review

import (
	"path"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// outline is the host's tree of one root as the landing files would leave it.
type outline struct {
	*root
	plan *planner
	// gone are the files that are deleted, and filled the folders that get one.
	gone, filled tree.Set
	emptied      map[string]bool
}

func (p *planner) outlineOf(r *root) *outline {
	o := &outline{root: r, plan: p, gone: tree.Set{}, filled: tree.Set{}, emptied: map[string]bool{}}
	for c, landing := range p.landing {
		if c.root != r {
			continue
		}
		if c.New.Kind == tree.Dir {
			o.fill(c.name)
		}
		for _, w := range landing.writes {
			if o.gone[w.Path] = !w.New.Exists(); w.New.Exists() {
				o.fill(path.Dir(w.Path))
			}
		}
	}
	return o
}

func (o *outline) fill(dir string) {
	for ; dir != "." && !o.filled[dir]; dir = path.Dir(dir) {
		o.filled[dir] = true
	}
}

// isEmptied reports whether nothing will be left in a folder of the host's.
func (o *outline) isEmptied(dir string) bool {
	if _, known := o.emptied[dir]; !known {
		entries, err := o.Host.List(dir)
		o.emptied[dir] = err == nil && !o.filled[dir]
		for _, e := range entries {
			o.emptied[dir] = o.emptied[dir] && (o.gone[e.Path] || e.Kind == tree.Dir && o.goes(e.Path))
		}
	}
	return o.emptied[dir]
}

// goes reports whether a folder of the host's is removed: the sandbox has removed it, and it ends up empty.
func (o *outline) goes(dir string) bool {
	c := o.changes[dir]
	if c == nil || c.Old.Kind != tree.Dir || c.New.Kind == tree.Dir || !o.Host.Is(dir, tree.Dir) {
		return false
	}
	entries, _ := o.Host.List(dir)
	return (o.plan.landing[c] != nil || c.Implied && (len(entries) > 0 || c.landed)) && o.isEmptied(dir)
}

// isOpen reports whether a folder is there or can be made.
func (o *outline) isOpen(dir string) bool {
	if dir == "." {
		return true
	}
	e, err := o.Host.Find(dir)
	return err == nil && (e.Kind == tree.Dir || (e.Kind == tree.Absent || o.gone[dir]) && o.isOpen(path.Dir(dir)))
}

func (o *outline) hasRoomFor(w merge.Write) bool {
	return !w.New.Exists() ||
		o.isOpen(path.Dir(w.Path)) && !o.filled[w.Path] && (!o.Host.Is(w.Path, tree.Dir) || o.isEmptied(w.Path))
}

// dropBlocked takes out the changes for which something that stays is in the way, and reports whether there were any.
func (p *planner) dropBlocked() (dropped bool) {
	const inTheWay = "something that stays on the host is in its way"
	outlines := map[*root]*outline{}
	for _, r := range p.Review.roots {
		outlines[r] = p.outlineOf(r)
	}
	for _, c := range p.Review.Changes {
		landing, o := p.landing[c], outlines[c.root]
		if landing != nil && (c.New.Kind == tree.Dir && !landing.overruled && !o.isOpen(c.name) ||
			slices.ContainsFunc(landing.writes, func(w merge.Write) bool { return !o.hasRoomFor(w) })) {
			p.wait(c, inTheWay, true)
			dropped = true
		}
	}
	for one := range p.repos {
		if !outlines[one.root].isOpen(one.dir) {
			delete(p.repos, one)
			p.Stuck, dropped = append(p.Stuck, "left "+one.Path+", as "+inTheWay), true
		}
	}
	return dropped
}
