package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// FindProject returns the real path of the git top level around cwd, or else of cwd.
// It refuses the home folder and its ancestors.
func FindProject(cwd, home string) (string, error) {
	cwd, err := filepath.EvalSymlinks(cwd)
	if err != nil {
		return "", err
	}
	if real, err := filepath.EvalSymlinks(home); err == nil {
		home = real
	}
	holdsHome := func(dir string) bool { return filepath.Dir(dir) == dir || tree.Within(home, dir) }
	if holdsHome(cwd) {
		return "", fmt.Errorf(
			"%s can't be the project, since it holds your home folder; change to the project's folder first", cwd)
	}
	// A repository of dotfiles in the home folder doesn't make that the project.
	for dir := cwd; !holdsHome(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky != 0 && dir != cwd {
			break // anyone can plant a .git in a folder such as /tmp
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, nil
		}
	}
	return cwd, nil
}

// MainWorkTree returns what a repository's worktrees have in common: its first work tree, or its folder if it is bare.
func MainWorkTree(project string) string {
	if found := gitdir.Locate(project); found.Own != found.Common {
		return strings.TrimSuffix(found.Common, "/.git")
	}
	return project
}

// resolveReplacements names each replaced file by its real path in the project, so that no link leads around the
// replacement.
func resolveReplacements(o Options) (map[string]string, error) {
	resolved := map[string]string{}
	for name, replacement := range o.Replace {
		real, ok := strings.CutPrefix(gitdir.Resolve(o.Project, name), o.Project+"/")
		if info, err := os.Stat(filepath.Join(o.Project, real)); !ok || err != nil || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("files.replace: %s is not a file in the project %s", name, o.Project)
		}
		resolved[real] = gitdir.Resolve(o.Project, replacement)
		if info, err := os.Stat(resolved[real]); err != nil || !info.Mode().IsRegular() {
			return nil,
				fmt.Errorf(
					"files.replace: the replacement %s is not a file; make it first, for example with `sandpit mask`",
					replacement)
		}
		if resolved[real] == filepath.Join(o.Project, real) {
			return nil, fmt.Errorf("files.replace: %s can't stand in for itself", name)
		}
	}
	return resolved, nil
}
