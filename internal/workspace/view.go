package workspace

import (
	"errors"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
)

// Layers returns the folders that make up the project as the sandbox has it, highest first. Only the highest changes
// while it runs. It takes no lock, so a start or a pull may remove them at any moment.
func (w *Workspace) Layers() ([]string, error) {
	s, err := w.load()
	if err != nil {
		return nil, err
	} else if s.Mode == Direct {
		return nil, errors.New("it works on the project itself, so open that: " + s.Project)
	}
	return w.sandboxDirs(s, 0), nil
}

// CheckedOut returns the name of the branch that the sandbox is on, or "". It is the agent's text.
func (w *Workspace) CheckedOut() string {
	s, err := w.load()
	if err != nil {
		return ""
	}
	head := gitdir.Locate(s.Project).Own + "/HEAD"
	for root, folder := range s.Folders {
		name, inside := strings.CutPrefix(head, folder+"/")
		if !inside {
			continue
		}
		files, err := layer.Open(w.sandboxDirs(s, root)...)
		if err != nil {
			return ""
		}
		branch, ok := strings.CutPrefix(strings.TrimSpace(files.Text(name, 1<<10)), "ref: refs/heads/")
		if files.Close(); ok {
			return branch
		}
	}
	return ""
}
