package workspace

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/hostpath"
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
	holdsWork := func(dir string) bool {
		return home.Walk(dir, func(name string, info tree.Info, err error) error {
			switch {
			case slices.Contains(toolFolders, name), info.Kind == tree.Dir && credential.CacheName(info.Name):
				return fs.SkipDir
			case err != nil, info.Kind == tree.File && info.Size > 0: // an empty one may be where something was mounted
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
		case info.Kind == tree.File && info.Size > 0, info.Kind == tree.Dir && holdsWork(name):
			paths = append(paths, path)
		}
		return fs.SkipDir
	})
	return paths
}
