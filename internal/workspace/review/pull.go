package review

import (
	"errors"
	"path"

	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Pulled is the sandbox's work as it lies on the host's files.
type Pulled struct {
	*Plan
	// Files make a layer for each root. They are there only if the plan hasn't failed.
	Files [][]layer.File
	// Unknown are the paths that both sides changed, and that the sandbox keeps as it has them.
	Unknown []tree.Key
	// Joins are as in repo.Landing.
	Joins []string
	// Busy means that the sandbox's git holds a lock.
	Busy bool
}

// PlanPull is for a review whose purpose is a pull, and whose host is the new base.
func (r *Review) PlanPull(choices merge.Choices) (Pulled, error) {
	p, err := r.newPlanner(Selection{Ignored: true, Choices: choices, Suspect: true})
	if err == nil {
		err = p.plan()
	}
	if err != nil {
		return Pulled{}, err
	}
	pulled := Pulled{Plan: p.Plan, Files: make([][]layer.File, len(r.roots))}
	for _, root := range r.roots {
		for name, why := range root.Diff.Unread {
			p.Stuck = append(p.Stuck, "what is below "+path.Base(name)+" can't be read: "+why.Error())
		}
	}
	if p.Failed() {
		return pulled, nil
	}
	add := func(root int, files ...layer.File) { pulled.Files[root] = append(pulled.Files[root], files...) }
	for _, one := range r.opened {
		add(one.root.Number, one.OwnFiles()...)
		pulled.Busy = pulled.Busy || one.IsBusy()
	}
	for _, root := range r.roots {
		for _, e := range root.kept {
			add(root.Number, layer.FileOf(e))
		}
	}
	for _, write := range p.Writes {
		if root, _ := write.Key.Split(); write.Role != transaction.Ref {
			file, failed := write.File()
			file.Share, err = true, errors.Join(err, failed)
			add(root, file)
		}
	}
	for one, landing := range p.repos {
		add(one.root.Number, landing.RefFiles()...)
		pulled.Unknown, pulled.Joins = append(pulled.Unknown, landing.Unknown...),
			append(pulled.Joins, landing.Joins...)
	}
	for c, landing := range p.landing {
		if c.Ignored && landing.overruled {
			pulled.Unknown = append(pulled.Unknown, tree.KeyOf(c.root.Number, c.name))
		}
	}
	return pulled, err
}

// IsIgnored reports whether the host's .gitignore files ignore a file of a root.
func (r *Review) IsIgnored(root int, name string) bool {
	return r.roots[root].ignores.Ignored(name, false)
}
