package review

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Plan is one apply, bound to the content that its review saw.
type Plan struct {
	// Changes and Repos are what lands.
	Changes []*Change
	Repos   []*Repo
	// Dropped are changes that need no write: the host wins their conflict, or has them within its own.
	Dropped []*Change
	// Marked are the files that get conflict markers, and Survivors those that are kept though one side deleted them.
	Marked, Survivors []string

	// The rest is chosen, and stays behind. Held are flagged, and Unaccepted the files for which commits are.
	Held, Ignored []*Change
	Unaccepted    []Carried
	Conflicts     []merge.Conflict
	// Waiting can only land together with something that stays behind, or have nowhere to go.
	Waiting []Waiting
	// Stuck say why a repository can't land, and Notes what else to know.
	Stuck, Notes []string

	// Digest identifies what is written.
	Digest   string
	Writes   []transaction.Write
	NewRepos []tree.Key
	// Settled has, for each root, the files that make its base include what lands. Known are paths whose base is then
	// known.
	Settled [][]layer.File
	Known   []tree.Key
	// Branch is set if all lands as one, and Tips are its commits, by root.
	// Whole means that nothing of worth stays behind.
	Branch string
	Tips   map[int]gitfmt.ID
	Whole  bool

	Review *Review
	// settling are the changes that Settled takes from the sandbox.
	settling []*Change
	writeSet *writeSet
}

// Waiting is a change, and why it stays behind.
type Waiting struct {
	*Change
	Why string
	// Blocked means that accepting a flagged file wouldn't help.
	Blocked bool
}

// Empty reports whether applying would do nothing.
func (p *Plan) Empty() bool { return len(p.Changes)+len(p.Repos)+len(p.Dropped) == 0 }

// Failed reports whether something stays behind that only a person's choice can move.
func (p *Plan) Failed() bool {
	return len(p.Conflicts)+len(p.Stuck) > 0 ||
		slices.ContainsFunc(p.Waiting, func(w Waiting) bool { return w.Blocked })
}

// CheckUnchanged fails if the sandbox has rewritten a file since it was shown. The base would take in an edit that
// never landed.
func (p *Plan) CheckUnchanged() error {
	return tree.Parallel(p.settling, func(c *Change) error {
		if info, _ := c.now.In.Stat(c.name); info == c.now.Info {
			return nil
		} else if now, err := c.now.In.NodeAt(c.name); err != nil || now != c.New {
			return fmt.Errorf("%s: %w", c.Path, cmp.Or(err, transaction.ErrMoved))
		}
		return nil
	})
}

// ErrSuspect refuses changes that were not on disk when the machine went down.
var ErrSuspect = errors.New(
	"the machine went down before this sandbox's changes were on disk, so files may be cut short")

// planner is a plan in the making.
type planner struct {
	*Plan
	Selection
	accepted tree.Set
	// landing are the changes and repositories that still may land. A rename is there by its addition.
	landing map[*Change]*fileLanding
	repos   map[*Repo]*repo.Landing
	// wanted are the repositories that the user asked for, whether or not they can land.
	wanted map[*Repo]bool
}

// fileLanding is the merge of one change.
type fileLanding struct {
	writes []merge.Write
	// settled is what the base holds afterwards.
	settled layer.File
	// overruled means that a conflict was settled. marked and survives are as in merge.Result.
	overruled, marked, survives bool
}

func (r *Review) newPlanner(s Selection) (*planner, error) {
	if r.Suspect && !s.Suspect {
		return nil, ErrSuspect
	}
	return &planner{
		Plan: &Plan{Review: r, Settled: make([][]layer.File, len(r.roots))}, Selection: s,
		accepted: tree.SetOf(slices.Concat(s.Accept, s.Paths)),
		landing:  map[*Change]*fileLanding{}, repos: map[*Repo]*repo.Landing{}, wanted: map[*Repo]bool{},
	}, r.Unmatched(s)
}

// Plan merges the chosen changes with the host's files, and fixes the content of all that is to be written.
func (r *Review) Plan(s Selection) (*Plan, error) {
	p, err := r.newPlanner(s)
	if err != nil {
		return nil, err
	}
	return p.Plan, p.plan()
}

func (p *planner) plan() error {
	if err := p.chooseRepos(); err != nil {
		return err
	}
	if err := p.chooseFiles(); err != nil {
		return err
	}
	p.Conflicts = merge.Join(nil, p.Conflicts)
	for again := true; again; {
		again = p.dropBlocked() || p.dropUntied()
	}
	return p.finish()
}

func (p *planner) isAccepted(flag, name, group string) bool {
	return flag == "" || p.accepted[name] || p.accepted[group] || p.Review.Purpose != repo.Apply
}

func (p *planner) chooseRepos() error {
	narrowed := map[*Repo]bool{}
	for _, c := range p.Review.Changes {
		if c.standing == repo.Committed && p.Narrows(c) {
			narrowed[c.repo] = true
		}
	}
	for _, one := range p.Review.Repos {
		if narrowed[one] && p.CoversRepo(one) {
			p.Notes = append(p.Notes, "the commits stay behind, since you left out part of them")
		}
		if p.wanted[one] = p.CoversRepo(one) && !narrowed[one]; !p.wanted[one] {
			continue
		}
		if why := one.Stuck(); why != "" {
			p.Stuck = append(p.Stuck, why)
			continue
		}
		landing, err := one.Merge(p.Choices)
		if err != nil {
			return err
		}
		if p.Conflicts = merge.Join(p.Conflicts, landing.Conflicts); p.acceptsAll(one.Carried) &&
			len(landing.Conflicts) == 0 {
			p.repos[one] = landing
		}
	}
	return nil
}

func (p *planner) acceptsAll(carried []Carried) bool {
	unaccepted := slices.DeleteFunc(slices.Clone(carried), func(c Carried) bool { return p.accepted[c.Path] })
	p.Unaccepted = append(p.Unaccepted, unaccepted...)
	return len(unaccepted) == 0
}

// finish turns what lands into writes.
func (p *planner) finish() error {
	w := newWriteSet(p)
	groups := map[*Repo]int{}
	for i, one := range p.Review.Repos {
		if landing := p.repos[one]; landing != nil {
			if groups[one] = i + 1; w.addRepo(one, landing, i+1) != nil {
				return w.failed
			}
		}
	}
	for _, c := range p.Review.Changes {
		if landing := p.landing[c]; landing != nil && c.standing == repo.Committed {
			w.addFile(c, landing, groups[c.repo])
		} else if landing != nil {
			w.addFile(c, landing, 0)
		}
	}
	p.settle()
	return p.complete(w)
}

func (p *planner) complete(w *writeSet) error {
	w.addFolders()
	if err := errors.Join(w.failed, w.identify()); err != nil {
		return err
	}
	p.Writes, p.writeSet = w.sorted(), w
	sum := sha256.New()
	for _, write := range p.Writes {
		if write.Role != transaction.Note {
			fmt.Fprintf(sum, "%s %v %v\n", write.Key, write.Old, write.New)
		}
	}
	p.Digest = fmt.Sprintf("%x", sum.Sum(nil))
	return nil
}
