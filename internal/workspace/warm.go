package workspace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
	"github.com/sandpit-project/sandpit/internal/workspace/warm"
)

func (w *Workspace) warmStore(s *state) warm.Store {
	view := sha256.Sum256(fmt.Appendf(nil, "%q", []any{s.Folders, s.Hide, s.Show, s.Replace, s.Mounted}))
	return warm.Store{
		Dir: w.Warm, Bases: w.Bases, View: fmt.Sprintf("%.12x", view), Roots: len(s.Folders),
		NoBuilds: len(s.Stage) > 0,
	}
}

// startWarm lays what earlier sandboxes built between a new one and its base.
func (w *Workspace) startWarm(s *state, layout *Layout) error {
	if w.Warm == "" || s.Mode != Staged || (warm.Store{Dir: w.Warm}).IsEmpty() {
		return nil
	}
	picture, err := layer.Open(w.baseDirs(s, 0)...)
	if err != nil {
		return err
	}
	defer picture.Close()
	files := make([][]layer.File, len(s.Folders))
	s.Warm, files[0] = w.warmStore(s).Offer(picture)
	var dirs []string
	for _, output := range s.Warm {
		s.Lower, dirs = append([]string{output.Layer}, s.Lower...), append(dirs, output.Dirs[0])
	}
	if len(dirs) > 0 {
		layout.Pulled = "starting with " + strings.Join(dirs, " and ") + " from an earlier sandbox"
	}
	if isEmpty(files) {
		return nil
	}
	for _, file := range files[0] {
		if file.Kind == tree.Dir && !slices.Contains(s.Redated, file.Path) {
			s.Redated = append(s.Redated, file.Path)
		}
	}
	number, err := w.writeLayer(s, files, func(root int) []string { return w.baseDirs(s, root) })
	s.Frozen = []int{number}
	return err
}

// KeepWarm keeps what the run that has just stopped installed and built, for the project's next sandbox. It reports
// whether that left layers to sweep. ends means that this workspace is about to be removed.
func (w *Workspace) KeepWarm(ends bool) (kept bool, _ error) {
	if w.Warm == "" || w.Mode() != Staged {
		return false, nil
	}
	if s, err := w.load(); err != nil || w.topIsEmpty(s) {
		return false, err
	}
	hold, err := w.Bases.Hold()
	if err != nil {
		return false, err
	}
	defer hold.Close()
	err = w.locked(func(s *state) error {
		own := w.dirs(append([]int{s.Top}, s.Frozen...), nil, 0)
		kept = !s.suspect() &&
			w.warmStore(s).Keep(warm.Sandbox{Own: own, Lower: s.Lower, Base: s.Base, Began: w.prepared, Ends: ends})
		return nil
	})
	return kept, err
}

// withoutUnused leaves out the outputs that a sandbox got and never wrote to, which are no work of its own.
func (w *Workspace) withoutUnused(s *state, dirs []string) []string {
	own := w.dirs(append([]int{s.Top}, s.Frozen...), nil, 0)
	for _, output := range s.Warm {
		written := slices.ContainsFunc(output.Dirs, func(dir string) bool {
			return slices.ContainsFunc(own, func(layer string) bool {
				_, err := os.Lstat(filepath.Join(layer, dir))
				return err == nil
			})
		})
		if unused := w.Bases.Dirs([]string{output.Layer}, 0)[0]; !written {
			dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == unused })
		}
	}
	return dirs
}

// touchedSources returns the host's version of what the sandbox has rewritten without a change, dated now. A pull
// would bring back the old dates, under which a build from the content in between looks up to date.
func (p *puller) touchedSources(root int) (files []layer.File, _ error) {
	sides := p.review.Roots[root]
	if p.state.isBound() { // a pull leaves such files of a copy alone
		return nil, nil
	}
	diff, err := layer.Compare(sides.Base, sides.Sandbox, warm.Skips(sides.Sandbox))
	var names []string
	for _, pair := range diff.Pairs {
		if same, _ := pair.Old.Equal(pair.New); same && pair.New.Kind == tree.File && !warm.IsGitIndex(pair.New.Path) &&
			!p.review.IsIgnored(root, pair.New.Path) {
			names = append(names, pair.New.Path)
		}
	}
	if root == 0 {
		names = append(names, p.state.Redated...)
	}
	for _, name := range names {
		if e, _ := sides.Host.Find(name); e.Kind != tree.Absent && sides.Sandbox.Is(name, e.Kind) {
			file := layer.FileOf(e)
			file.Mtime = 0
			files = append(files, file)
		}
	}
	return files, err
}
