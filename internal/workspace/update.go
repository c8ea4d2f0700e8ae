package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// The stages of an update. If it is killed, what it wrote counts as the sandbox's own changes, which the host has too.
// That holds only while no ref is ahead of its files and its index: those would look like a revert.
const (
	workFiles = iota
	gitFiles
	gitIndexes
	gitRefs
	gitHeads
	stageCount
)

func stageOf(nameInGit string, kind tree.Kind) int {
	switch role := gitdir.RoleOf(nameInGit); {
	case kind == tree.Dir:
	case role == gitdir.Index:
		return gitIndexes
	case role == gitdir.Ref && path.Base(nameInGit) == "HEAD":
		return gitHeads
	case role == gitdir.Ref, role == gitdir.PackedRefs, role == gitdir.RefTable:
		return gitRefs
	}
	return gitFiles
}

// update makes a running sandbox, or a copy, hold what the layers frozen do on the new picture.
func (p *puller) update(frozen []int, mounted Mounted) error {
	for root, folder := range p.state.Folders {
		wanted, err := layer.Open(p.dirs(frozen, p.picture.Layers, root)...)
		if err != nil {
			return err
		}
		defer wanted.Close()
		stages, err := p.missing(root, wanted)
		if err != nil {
			return err
		}
		var to *tree.Tree
		if p.state.isBound() {
			to, err = tree.OpenForced(p.layerPath(p.state.Top, root))
		} else if isEmpty(stages) || p.state.isUnmounted(root) {
			continue
		} else {
			to, err = mounted(folder)
		}
		if err != nil {
			return err
		}
		defer to.Close()
		for _, files := range stages {
			if err := layer.Update(to, files); err != nil {
				return err
			}
		}
	}
	return nil
}

// missing returns what the sandbox lacks of a stack, by stage. It keeps its sockets, and all of git's objects.
func (p *puller) missing(root int, wanted *layer.Stack) ([][]layer.File, error) {
	diff, err := p.compare(p.state, root, wanted, p.review.Roots[root].Sandbox)
	stages, holdsKept := make([][]layer.File, stageCount), tree.Set{}
	hasHead := func(dir string) bool { return wanted.Is(dir+"/HEAD", tree.File) }
	for _, pair := range slices.Backward(diff.Pairs) {
		want, has := pair.Old, pair.New
		dir, rest, inGit := gitdir.Around(has.Path, p.state.isGit(root), hasHead)
		inGit = inGit && wanted.Is(dir, tree.Dir) // a repository that goes does so whole
		stays := has.Kind == tree.Special || holdsKept[has.Path] ||
			inGit && (strings.Contains("/"+rest, "/objects/") || has.Kind == tree.Dir)
		if want.Kind == tree.Absent && stays {
			holdsKept[path.Dir(has.Path)] = true
			continue
		} else if same, _ := want.Equal(has); same {
			continue
		}
		file, stage := layer.FileOf(want), workFiles
		if inGit {
			stage = stageOf(rest, want.Kind)
		} else if !p.review.IsIgnored(root, has.Path) {
			file.Mtime = 0
		}
		stages[stage] = append(stages[stage], file)
	}
	return stages, err
}
