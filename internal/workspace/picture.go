package workspace

import (
	"errors"
	"io"
	"io/fs"

	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
)

func (w *Workspace) rules(s *state) base.Rules {
	rules := base.Rules{Show: s.Show, Home: w.User.Home, Owner: w.Owner}
	rules.Roots = []base.Root{{Path: s.Project, Hide: s.Hide, Replace: s.Replace, Empty: s.Mounted}}
	for _, folder := range s.Stage {
		rules.Roots = append(rules.Roots, base.Root{Path: folder, Hide: s.Hide})
	}
	for _, folder := range s.Folders[len(rules.Roots):] {
		rules.Roots = append(rules.Roots, base.Root{Path: folder, IsGit: true})
	}
	return rules
}

// takePicture needs the store held.
func (w *Workspace) takePicture(s *state) (base.Taken, error) {
	if w.Picture != nil {
		return base.Taken{Picture: *w.Picture}, nil
	}
	return w.Bases.Take(w.rules(s), w.Progress)
}

// adopt makes a picture the base.
func (s *state) adopt(p base.Picture) {
	s.Base, s.Settled = p.Layers, nil
	s.history = history{
		Hidden: keysOf(p.Hidden), Cleaned: keysOf(p.Cleaned), WorkTrees: p.WorkTrees, Pulled: s.Serial,
		Branch: s.Branch,
	}
}

func notesOn(p base.Picture) (notes []string) {
	if p.InHistory > 0 {
		notes = append(notes, "git tracks "+termtext.Count(p.InHistory, "hidden or replaced file")+
			", whose content the agent can still read from the history")
	}
	if p.InPacks > 0 {
		notes = append(notes, "git has packed a stash with "+termtext.Count(p.InPacks, "secret file")+
			", which the agent can read; see `sandpit verify`")
	}
	return notes
}

// Pin takes a picture for several workspaces that have the same options. It lasts until release is closed.
func Pin(o Options, env Env) (_ *base.Picture, release io.Closer, err error) {
	s, err := newState(o)
	if err != nil {
		return nil, nil, err
	}
	hold, err := env.Bases.Hold()
	if err != nil {
		return nil, nil, err
	}
	taken, err := (&Workspace{Env: env}).takePicture(s)
	if err != nil {
		return nil, nil, errors.Join(err, hold.Close())
	}
	return &taken.Picture, hold, nil
}

// Hidden returns the project's paths that a sandbox with these options wouldn't see. It copies nothing.
func Hidden(o Options, env Env) ([]string, error) {
	s, err := newState(o)
	if err != nil {
		return nil, err
	}
	var hidden [][]string
	for _, root := range (&Workspace{Env: env}).rules(s).Roots[:1+len(s.Stage)] {
		found, err := env.Bases.Search(root, o.Show, env.User.Home)
		if hidden = append(hidden, found.Hidden); err != nil {
			return nil, err
		}
	}
	return s.shown(keysOf(hidden)), nil
}

// OpenSecrets returns the project's secret files that such a sandbox would see all the same.
func OpenSecrets(o Options) (base.Opened, error) {
	s, err := newState(o)
	if err != nil {
		return base.Opened{}, err
	}
	return base.Open(new(Workspace).rules(s).Roots[0], o.Show)
}

// PictureLayers returns the layers of pictures that the workspace in dir needs, if there is one.
func PictureLayers(dir string) (used []string, _ error) {
	s, err := (&Workspace{dir: dir}).load()
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errOldFormat) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, l := range s.allLayers() {
		used = append(append(used, l.Lower...), l.Base...)
	}
	return used, nil
}

func (s *state) allLayers() []layers {
	all := []layers{s.layers}
	for _, snapshot := range s.Snapshots {
		all = append(all, snapshot.layers)
	}
	return all
}
