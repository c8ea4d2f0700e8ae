package workspace

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Adjust changes what is hidden, from the next start on. Nothing may have the workspace mounted.
// announce is called once the change is known to be possible, and before it is made.
func (w *Workspace) Adjust(o Options, announce func() error) error {
	const cure = "; leave that as it was, or make a new sandbox"
	replace, err := resolveReplacements(o)
	if err != nil {
		return err
	}
	return w.locked(func(s *state) error {
		switch {
		case !slices.Equal(o.Stage, s.Stage):
			return errors.New("files.stage can't change in a sandbox that exists" + cure)
		case !maps.Equal(replace, s.Replace):
			return errors.New("files.replace can't change in a sandbox that exists" + cure)
		case !maps.Equal(tree.SetOf(o.Mounted), tree.SetOf(s.Mounted)):
			return errors.New("grants of the project's own folders can't change in a sandbox that exists" + cure)
		case slices.Equal(o.Hide, s.Hide) && slices.Equal(o.Show, s.Show):
			return announce()
		case s.Mode == Direct:
			return errors.New("what is hidden can't change under `workspace: direct`" + cure)
		}
		if seen, err := w.firstSeen(s, o); err != nil {
			return err
		} else if seen != "" {
			return fmt.Errorf("it has %s already, so hiding that would hide nothing%s", seen, cure)
		}
		if err := announce(); err != nil {
			return err
		}
		s.Hide, s.Show = o.Hide, o.Show
		return w.save(s)
	})
}

// firstSeen finds a file that the options would newly hide, and that the sandbox started from.
func (w *Workspace) firstSeen(s *state, o Options) (string, error) {
	hidden, err := Hidden(o, w.Env)
	if err != nil {
		return "", err
	}
	before := tree.SetOf(s.shown(s.Hidden))
	for root, folder := range s.Folders[:1+len(s.Stage)] {
		had, err := layer.Open(w.baseDirs(s, root)...)
		if err != nil {
			return "", err
		}
		defer had.Close()
		for _, shown := range hidden {
			// Only the project's own files are shown by relative paths.
			name, inside := strings.CutPrefix(shown, folder+"/")
			if (inside || root == 0 && !path.IsAbs(shown)) && !before.Covers(shown) && !had.Is(name, tree.Absent) {
				return shown, nil
			}
		}
	}
	return "", nil
}
