package repo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Landing is how a repository's changes reach the host. They land together or not at all.
type Landing struct {
	*Repo
	// Refs are the repository's, with what the merge made of each.
	Refs []Ref
	// Conflicts wait for a choice. While there are any, it can't land.
	Conflicts []merge.Conflict
	// Left say which refs stay behind after all, and why.
	Left []string
	// Unknown are the refs that a pull leaves different on the two sides.
	Unknown []tree.Key
	// Joins name each merge that a pull makes of one of the user's branches into another.
	Joins []string

	// values are the host's refs to set, and indexes those to write.
	values  map[string]string
	indexes map[*Checkout][]gitfmt.IndexEntry
	// large are files for Git LFS that no git has stored, by their names there.
	large map[string]layer.Entry
	// aside means that the host's checkouts stay as they are.
	aside bool
}

func (r *Repo) newLanding() *Landing {
	return &Landing{
		Repo: r, values: map[string]string{}, indexes: map[*Checkout][]gitfmt.IndexEntry{},
		large: map[string]layer.Entry{},
	}
}

// Merge joins the sandbox's refs and indexes with the host's.
func (r *Repo) Merge(choices merge.Choices) (*Landing, error) {
	l, choices := r.newLanding(), choices.Unmarked()
	for _, ref := range r.Refs {
		switch {
		case ref.checkout != nil && ref.Diverged:
			if err := l.combine(&ref, choices); err != nil {
				return nil, err
			}
		case ref.SavedAs != "" && r.Purpose == Pull:
			l.values[ref.Name], l.Unknown = ref.New, append(l.Unknown, r.key(ref.Name))
		case ref.SavedAs != "":
			l.values[ref.SavedAs] = ref.New
		default:
			l.values[ref.Name] = ref.New
		}
		l.Refs = append(l.Refs, ref)
	}
	for _, c := range r.Checkouts {
		if r.Purpose == Pull && c.course == follow && !c.isNew() {
			if err := l.carryOn(c, choices); err != nil {
				return nil, err
			}
		}
		if !c.stages() {
			continue
		}
		var found []merge.Conflict
		entries, err := c.mergeIndex(choices, &found)
		if err != nil {
			return nil, err
		}
		if l.note(found); !slices.EqualFunc(entries, c.index.host.entries(), gitfmt.IndexEntry.Same) {
			l.indexes[c] = entries
		}
	}
	return l, nil
}

// carryOn keeps the sandbox on its own branch in a pull, and moves that on with the one that it was made from.
func (l *Landing) carryOn(c *Checkout, choices merge.Choices) error {
	if c.sandbox.ID != "" {
		l.values[c.sandbox.Ref] = string(c.sandbox.ID) // its files need it, even if the host has deleted it
	}
	if c.host.ID == c.base.ID {
		return nil
	}
	ref := Ref{Name: c.sandbox.Ref, checkout: c}
	err := l.combine(&ref, choices)
	if ref.Combined == Merged && l.host.Ref(ref.Name) != "" {
		l.Joins = append(l.Joins, shortName(c.host.Ref)+" into "+c.Branch())
	}
	return err
}

func (l *Landing) combine(ref *Ref, choices merge.Choices) error {
	var found []merge.Conflict
	tip, how, err := ref.checkout.combine(choices, &found)
	if l.note(found); err != nil || tip == "" {
		return err
	}
	l.values[ref.Name], ref.Combined, ref.Diverged = string(tip), how, tip != ref.checkout.sandbox.ID
	// The sandbox's own commits stay within reach, should the new ones not be what the user wanted.
	if how != "" && how != Merged && l.Purpose == Apply {
		ref.SavedAs = l.savedAs(ref.Name)
		l.values[ref.SavedAs] = ref.New
	}
	return nil
}

func (l *Landing) note(found []merge.Conflict) { l.Conflicts = merge.Join(l.Conflicts, found) }

// Settled returns the files that make the base's git folder say what has landed.
func (l *Landing) Settled() []layer.File {
	values := map[string]string{}
	var files []layer.File
	write := func(name string, content []byte) {
		files = append(files, layer.File{Path: l.base.At(name), Kind: tree.File, Perm: 0o644, Content: content})
	}
	for _, ref := range l.Refs {
		if ref.Name == gitdir.Stash {
			values[ref.Name] = topOf(l.stash.sandbox)
			write(stashLog, l.logOf(l.stash.sandbox))
		} else if _, set := l.values[ref.Name]; set {
			values[ref.Name] = ref.New
		}
	}
	for _, c := range l.Checkouts {
		if c.course == apart {
			// The base's files stay as they are, so its HEAD must not move with its branch.
			if head := l.base.Head(c.prefix); head.Ref != c.prefix+"HEAD" && values[head.Ref] != "" {
				values[c.prefix+"HEAD"] = cmp.Or(string(head.ID), gitfmt.Symbolic+savedRefs+"unborn")
			}
			continue
		}
		if c.stages() {
			write(c.prefix+"index", l.store.Format.EncodeIndex(c.index.sandbox.entries()))
		}
		if c.sandbox.Ref == c.host.Ref || c.course == follow {
			values[c.prefix+"HEAD"] = gitfmt.Symbolic + c.sandbox.Ref
			values[c.sandbox.Ref] = string(c.sandbox.ID) // which is HEAD itself, if that is detached
		}
		for _, name := range l.touched[gitdir.Operation] {
			if prefix, _ := gitdir.SplitCheckout(name); c.finished && prefix == c.prefix {
				files = append(files, layer.File{Path: l.base.At(name)},
					layer.File{Path: l.base.At(topOfOperation(name))})
			}
		}
	}
	if e, _ := l.sandbox.Files.Find(l.sandbox.At("info/exclude")); l.IsNew() && e.Kind == tree.File {
		files = append(files, layer.FileOf(e)) // `git init` made it, so it is no change to hold back later
	}
	maps.DeleteFunc(values, func(name, value string) bool { return l.base.Ref(name) == value })
	for name, value := range values {
		values[name] = l.untranslated(value)
	}
	return append(files, l.base.SetRefs(values)...)
}
