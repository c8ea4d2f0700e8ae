package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// toolFolders are where programs keep their own files in a home, other than those that start with a dot.
var toolFolders = []string{"go/pkg", "go/bin", "snap", "Library", "AppData"}

// Outside returns where the agent has left files in its home, and so beside the project. No apply takes those.
// dir holds the home, which the agent sees at top. Each path is the topmost that has nothing to do with the project.
func Outside(dir, top, project string) (paths []string) {
	home, err := tree.OpenForced(dir)
	if err != nil {
		return nil
	}
	defer home.Close()
	// An empty file may be where something was mounted. One that the host has too came with the user's set-up.
	isWork := func(name string, info tree.Info) bool {
		if info.Kind != tree.File || info.Size == 0 {
			return false
		} else if own, err := os.Stat(filepath.Join(top, name)); err != nil || own.Size() != info.Size {
			return true
		}
		content, err := home.ReadFile(name, gitconfig.MaxFile)
		return err != nil || string(content) != gitconfig.ReadFile(filepath.Join(top, name))
	}
	holdsWork := func(dir string) bool {
		return home.Walk(dir, func(name string, info tree.Info, err error) error {
			switch {
			case slices.Contains(toolFolders, name), info.Kind == tree.Dir && credential.CacheName(info.Name):
				return fs.SkipDir
			case err != nil, isWork(name, info):
				return fs.ErrExist
			}
			return nil
		}) != nil
	}
	_ = home.Walk(".", func(name string, info tree.Info, _ error) error { // what can't be listed counts in holdsWork
		path := filepath.Join(top, name)
		switch {
		case info.Kind == tree.Dir && path != project && hostpath.Within(project, path):
			return nil
		case name == info.Name && strings.HasPrefix(name, "."), slices.Contains(toolFolders, name):
		case isWork(name, info), info.Kind == tree.Dir && holdsWork(name):
			paths = append(paths, path)
		}
		return fs.SkipDir
	})
	return paths
}
