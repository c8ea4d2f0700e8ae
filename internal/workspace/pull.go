package workspace

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Pulled is what came of a pull. If anything is in its way, it has changed nothing.
type Pulled struct {
	// Files counts the host's changes that came in, other than to git's own files.
	Files     int
	Conflicts []merge.Conflict
	// Stuck are the other things in its way.
	Stuck []string
	// Marked are the files that got conflict markers, and Hidden those of the project that the agent doesn't see.
	Marked, Hidden []string
	// Survivors are the files that one side deleted and the other changed, which were kept.
	Survivors []string
	// Joins name each merge of one of the user's branches into another.
	Joins []string
}

// Failed reports whether the sandbox keeps its base.
func (p Pulled) Failed() bool { return len(p.Conflicts)+len(p.Stuck) > 0 }

// Mounted opens a root of a paused sandbox as its agent has it.
type Mounted func(folder string) (*tree.Tree, error)

// Pull brings in the host's changes, merged with the sandbox's. mounted is nil if the sandbox is stopped.
func (w *Workspace) Pull(choices merge.Choices, mounted Mounted) (pulled Pulled, _ error) {
	hold, err := w.Bases.Hold()
	if err != nil {
		return pulled, err
	}
	defer hold.Close()
	err = w.locked(func(s *state) error {
		switch {
		case s.Mode == Direct:
			return errors.New("this sandbox works on the project itself, so there is nothing to pull")
		case s.Mode == ReadOnly && mounted != nil && !s.isBound():
			return errors.New(
				"a read-only project can't change while its sandbox runs; stop that, and its next start pulls")
		case s.interrupted():
			return errInterrupted
		}
		taken, err := w.takePicture(s)
		if err == nil {
			pulled, err = (&puller{Workspace: w, state: s, picture: taken.Picture}).run(choices, mounted)
		}
		if pulled.Hidden = s.shown(s.Hidden); err != nil || pulled.Failed() {
			return err
		}
		return w.saveAndSweep(s)
	})
	return pulled, err
}

// catchUp is the pull of a later start.
func (w *Workspace) catchUp(s *state, picture base.Picture, layout *Layout) error {
	pulled, err := (&puller{Workspace: w, state: s, picture: picture, unasked: true}).run(merge.Choices{}, nil)
	kept := w.Sandbox + " keeps the project as it had it, because "
	switch {
	case len(pulled.Conflicts) > 0:
		layout.Notes = append(layout.Notes, kept+"your changes conflict with its own in "+
			pulled.Conflicts[0].Path+"; to settle that: sandpit pull "+w.Sandbox)
	case pulled.Failed():
		layout.Notes = append(layout.Notes, kept+pulled.Stuck[0])
	case pulled.Files > 0:
		layout.Pulled = "brought in your changes to " + termtext.Count(pulled.Files, "file")
	}
	return err
}

// puller is one pull. It applies the sandbox's work to the new picture, in a layer.
type puller struct {
	*Workspace
	state   *state
	picture base.Picture
	// unasked marks the pull of a start.
	unasked bool
	// withheld is a layer, if any is needed, with files that the sandbox has and that the new picture hides.
	withheld []int
	review   *review.Review
}

func (p *puller) onto(root int) []string { return p.dirs(p.withheld, p.picture.Layers, root) }

func (p *puller) run(choices merge.Choices, mounted Mounted) (pulled Pulled, err error) {
	w, s, picture := p.Workspace, p.state, p.picture
	if slices.Equal(picture.Layers, s.Base) && len(s.Settled)+len(s.Unknown) == 0 {
		s.Hidden = keysOf(picture.Hidden)
		return pulled, nil
	}
	if err := p.withhold(); err != nil {
		return pulled, err
	}
	if p.review, err = w.review(s, reviewing{onto: p.onto}); err != nil {
		return pulled, err
	}
	defer p.review.Close()
	plan, err := p.review.PlanPull(choices)
	if err != nil {
		return Pulled{Stuck: []string{strings.TrimPrefix(err.Error(), "nothing was applied, because ")}}, nil
	}
	if pulled = p.inTheWay(plan, mounted != nil); pulled.Failed() {
		return pulled, nil
	}
	for root := range 1 + len(s.Stage) {
		count, err := p.freshen(root, plan.Files)
		if pulled.Files += count; err != nil {
			return pulled, err
		}
	}
	frozen := p.withheld
	if !isEmpty(plan.Files) {
		work, err := w.writeLayer(s, plan.Files, p.onto)
		if frozen = append([]int{work}, frozen...); err != nil {
			return pulled, err
		}
	}
	if mounted != nil || s.isBound() {
		err = p.update(frozen, mounted)
	} else if s.Top, s.Frozen, s.Lower = 0, frozen, picture.Layers; len(frozen) > 0 {
		err = w.syncAll() // the layers that these replace may be on disk already
	}
	s.nextSerial()
	s.adopt(picture)
	s.Settled, s.Unknown = p.withheld, plan.Unknown
	return pulled, err
}

func (p *puller) inTheWay(plan review.Pulled, live bool) Pulled {
	pulled := Pulled{Conflicts: plan.Conflicts, Stuck: plan.Stuck, Joins: plan.Joins}
	pulled.Marked, pulled.Survivors = plan.Marked, plan.Survivors
	if p.unasked && len(plan.Joins) > 0 {
		pulled.Stuck = append(pulled.Stuck, "a pull would merge "+plan.Joins[0]+"; to do that: sandpit pull "+p.Sandbox)
	}
	for _, waiting := range plan.Waiting {
		if waiting.Blocked && len(plan.Stuck) == 0 {
			pulled.Stuck = append(pulled.Stuck, waiting.Path+" can't stay: "+waiting.Why)
		}
	}
	if live && plan.Busy {
		pulled.Stuck = append(pulled.Stuck, "git is at work in the sandbox; try again in a moment")
	}
	return pulled
}

// withhold keeps a file that has become a secret on the host as the sandbox had it. It neither leaks nor looks deleted.
func (p *puller) withhold() error {
	files := make([][]layer.File, len(p.state.Folders))
	for root := range files {
		old, err := layer.Open(p.baseDirs(p.state, root)...)
		if err != nil {
			return err
		}
		defer old.Close()
		keep := func(e layer.Entry) error {
			files[root] = append(files[root], layer.FileOf(e))
			return nil
		}
		for _, name := range p.picture.Hidden[root] {
			if e, _ := old.Find(name); e.Kind != tree.Absent {
				if err := errors.Join(keep(e), old.Walk(name, keep)); err != nil {
					return err
				}
			}
		}
	}
	if isEmpty(files) {
		return nil
	}
	number, err := p.writeLayer(p.state, files, p.onto)
	p.withheld = []int{number}
	return err
}

// freshen dates the sources that differ between the two sides now. Otherwise a build would take what one side built
// for newer than what the other edited. It returns how many files the host has changed.
func (p *puller) freshen(root int, files [][]layer.File) (count int, _ error) {
	old, now := p.review.Roots[root].Base, p.review.Roots[root].Host
	diff, err := layer.Compare(old, now, func(dir string) bool { return path.Base(dir) == ".git" })
	hostBuilt := false
	var sources []layer.File
	for _, pair := range diff.Pairs {
		if same, _ := pair.Old.Equal(pair.New); same || pair.Old.Kind != tree.File && pair.New.Kind != tree.File {
			continue
		}
		ignored := p.review.IsIgnored(root, pair.New.Path)
		if count, hostBuilt = count+1, hostBuilt || ignored; !ignored && pair.New.Kind == tree.File {
			file := layer.FileOf(pair.New)
			file.Mtime = 0
			sources = append(sources, file)
		}
	}
	sandboxBuilt := false
	for i, file := range files[root] {
		if file.Kind != tree.File || p.state.isGits(root, file.Path) {
			continue
		} else if hostBuilt && !p.review.IsIgnored(root, file.Path) {
			files[root][i].Mtime = 0
		}
		sandboxBuilt = sandboxBuilt || old.Is(file.Path, tree.Absent) || p.review.IsIgnored(root, file.Path)
	}
	if sandboxBuilt {
		touched, failed := p.touchedSources(root)
		files[root], err = slices.Concat(touched, sources, files[root]), errors.Join(err, failed)
	}
	return count, err
}
