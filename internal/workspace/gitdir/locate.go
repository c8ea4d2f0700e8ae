// Package gitdir knows how a git folder is laid out: where it lies (Locate), what each of its files is for (RoleOf),
// and what it says (Dir).
package gitdir

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

func readLine(path string) string { return strings.TrimSpace(gitconfig.ReadFile(path)) }

// Resolve follows the links in a path that may be relative to dir. It is empty if nothing is there.
func Resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	real, _ := filepath.EvalSymlinks(path)
	return real
}

// Locate returns the git folders of a work tree on the host. A folder that .git points to counts only if it points
// back.
func Locate(workTree string) gitconfig.Repository {
	dotGit := filepath.Join(workTree, ".git")
	if info, err := os.Lstat(dotGit); err != nil {
		return gitconfig.Repository{}
	} else if info.IsDir() {
		return gitconfig.Repository{Common: dotGit, Own: dotGit}
	}
	pointer, ok := strings.CutPrefix(readLine(dotGit), "gitdir: ")
	own := Resolve(workTree, pointer)
	if !ok || own == "" {
		return gitconfig.Repository{}
	}
	if back := readLine(own + "/gitdir"); back != "" && Resolve(own, back) == dotGit {
		common := filepath.Dir(filepath.Dir(own))
		if filepath.Base(filepath.Dir(own)) == "worktrees" && Resolve(own, readLine(own+"/commondir")) == common {
			return gitconfig.Repository{Common: common, Own: own}
		}
	}
	if back := gitconfig.Read(own + "/config").Get("core.worktree"); back != "" && Resolve(own, back) == workTree {
		return gitconfig.Repository{Common: own, Own: own}
	}
	return gitconfig.Repository{}
}

// Outside returns the git folder of a work tree that is a linked one or a submodule, and else "".
func Outside(workTree string) string {
	common := Locate(workTree).Common
	if common == "" || tree.Within(common, workTree) || readLine(common+"/HEAD") == "" {
		return ""
	}
	return common
}

// FormatOf returns the hash function of a repository on the host.
func FormatOf(repo gitconfig.Repository) gitfmt.Format {
	return gitfmt.FormatNamed(gitconfig.Read(repo.Common + "/config").Get("extensions.objectformat"))
}

// Tracked returns the files whose content a repository on the host holds. An index that can't be read holds none.
func Tracked(repo gitconfig.Repository) tree.Set {
	files, err := layer.Open(repo.Own)
	if err != nil {
		return nil
	}
	defer files.Close()
	entries, _ := (&Dir{Files: files, Path: ".", Format: FormatOf(repo)}).Index("")
	tracked := make(tree.Set, len(entries))
	for _, e := range entries {
		tracked[e.Path] = !e.Intended()
	}
	return tracked
}
