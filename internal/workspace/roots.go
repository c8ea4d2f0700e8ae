package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// rootsOf returns the folders to stage: the project first, and each git folder that lies outside all the others.
func rootsOf(o Options) []string {
	folders := append([]string{o.Project}, o.Stage...)
	for _, workTree := range slices.Clone(folders) {
		gitDir := gitdir.Outside(workTree)
		if gitDir != "" && !slices.ContainsFunc(folders, func(other string) bool {
			return tree.Within(gitDir, other)
		}) {
			folders = append(folders, gitDir)
		}
	}
	return folders
}

// isGit reports whether a root is the git folder of a work tree that is another root.
func (s *state) isGit(root int) bool { return root > len(s.Stage) }

// isGits reports whether a path is one of git's own.
func (s *state) isGits(root int, name string) bool {
	return s.isGit(root) || strings.Contains("/"+name+"/", "/.git/")
}

// isUnmounted reports whether a root is a git folder whose work trees have their .git hidden, which hides it too.
func (s *state) isUnmounted(root int) bool {
	for i, workTree := range s.Folders[:1+len(s.Stage)] {
		if s.isGit(root) && slices.Contains(s.Hidden, tree.KeyOf(i, ".git")) &&
			(len(s.Stage) == 0 || gitdir.Outside(workTree) == s.Folders[root]) {
			return true
		}
	}
	return false
}

// shown names the paths of the work trees as a person sees them: in full outside the project.
func (s *state) shown(keys []tree.Key) (names []string) {
	for _, key := range keys {
		if root, name := key.Split(); root == 0 {
			names = append(names, name)
		} else if !s.isGit(root) {
			names = append(names, path.Join(s.Folders[root], name))
		}
	}
	return names
}
