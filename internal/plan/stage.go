package plan

import (
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/hostpath"
)

// Staged are the real paths of the folders that are staged with the project.
func (r Request) Staged() (dirs []string) {
	for _, path := range r.Policy.Files.Stage {
		// A policy that several repositories share may name them all.
		if dir := hostpath.Real(string(path)); dir != r.Project && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// CheckStaged refuses a folder that can't be staged as a whole of its own.
func (r Request) CheckStaged() error {
	folders, err := resolveGrants(r.Policy.Files.Stage)
	if err != nil || len(folders) == 0 {
		return err
	}
	grants, err := r.Grants()
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if folder.Real == r.Project {
			continue
		} else if why := r.whyNotStaged(folder, grants); why != "" {
			return fmt.Errorf("files.stage: %s %s", folder.Real, why)
		} else if err := r.checkGrant(folder, true, r.AgentWritable()); err != nil {
			return err
		}
	}
	return nil
}

func (r Request) whyNotStaged(folder hostpath.Resolved, grants []hostpath.Resolved) string {
	if !folder.IsDir {
		return "is not a folder; name the folder around it"
	} else if hostpath.Within(hostpath.Real(r.Host.Home), folder.Real) {
		return "holds your home folder; name the repositories that are needed"
	}
	for _, other := range append(r.Staged(), r.Project) {
		if other != folder.Real && (hostpath.Within(other, folder.Real) || hostpath.Within(folder.Real, other)) {
			return "overlaps " + other + ", which is staged too; name folders that lie side by side"
		}
	}
	for _, grant := range grants {
		if hostpath.Within(grant.Real, folder.Real) {
			return "holds " + grant.Real + ", which `files` grants too; take that grant out"
		}
	}
	return ""
}

// addStaged puts in the links by which the policy names the staged folders.
func (p *Plan) addStaged() {
	folders, _ := resolveGrants(p.Policy.Files.Stage) // CheckStaged has passed
	for _, folder := range folders {
		p.addLinks(folder)
	}
}
