package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// Grants are the paths that the policy shows beyond the project.
func (r Request) Grants() ([]hostpath.Resolved, error) {
	return resolveGrants(slices.Concat(r.Policy.Files.Read, r.Policy.Files.Write))
}

func (r Request) checkedGrants(agentWritable []string) (reads, writes []hostpath.Resolved, err error) {
	if writes, err = resolveGrants(r.Policy.Files.Write); err != nil {
		return nil, nil, err
	}
	if reads, err = resolveGrants(r.Policy.Files.Read); err != nil {
		return nil, nil, err
	}
	for i, grant := range slices.Concat(writes, reads) {
		if err := r.checkGrant(grant, i < len(writes), agentWritable); err != nil {
			return nil, nil, err
		}
	}
	return reads, writes, nil
}

func resolveGrants(paths []policy.Path) (grants []hostpath.Resolved, err error) {
	for _, path := range paths {
		grant, err := hostpath.Resolve(string(path))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the policy grants %s, which doesn't exist; create it, or take it out of `files`",
				path)
		} else if err != nil {
			return nil, fmt.Errorf("the policy grants %w; take it out of `files`", err)
		}
		grants = append(grants, grant)
	}
	return grants, nil
}

func (r Request) checkGrant(grant hostpath.Resolved, writable bool, agentWritable []string) error {
	state := r.AllState()
	switch {
	case grant.Real == "/" || grant.Real == "/etc" ||
		slices.ContainsFunc([]string{"/proc", "/dev", "/run/sandpit"}, func(own string) bool {
			return hostpath.Within(grant.Real, own) || hostpath.Within(own, grant.Real)
		}):
		return fmt.Errorf(
			"the policy grants %s, of which the sandbox has its own; grant the files and folders that are needed",
			grant.Real)
	case hostpath.Within(grant.Real, state) || writable && hostpath.Within(state, grant.Real):
		return fmt.Errorf("the grant of %s would open Sandpit's state folder %s; grant a narrower folder",
			grant.Real, state)
	case grant.Real == r.Project:
		return fmt.Errorf(
			"the policy grants the project itself, which the agent has already; to write straight through, use `workspace: direct`")
	case !writable && !grant.IsDir && hostpath.Within(grant.Real, r.Project):
		return fmt.Errorf(
			"the policy grants %s, which is in the project; take it out of `files.read`, and use `files.show` if it is hidden", grant.Real)
	}
	if link := grant.LinkIn(agentWritable...); link != "" {
		return fmt.Errorf("the policy grants a path through the link %s, which an agent could have written; "+
			"if you mean %s, name that", link, grant.Real)
	}
	return nil
}

// AgentWritable are the host folders that the agent or any of its servers can change, and so put links in.
func (r Request) AgentWritable() []string {
	dirs, grants := []string{r.Project}, slices.Clone(r.AgentPolicy.Files.Write)
	grants = append(grants, r.AgentPolicy.Files.Stage...)
	for _, server := range r.AgentPolicy.MCP {
		grants = append(grants, server.Files.Write...)
	}
	for _, grant := range grants {
		if dir, err := hostpath.Resolve(string(grant)); err == nil { // one that is missing stops its sandbox's start
			dirs = append(dirs, dir.Real)
		}
	}
	return dirs
}

// MayBeWritten reports whether an agent could change what a path leads to.
func (r Request) MayBeWritten(path string) bool {
	file, _ := hostpath.Resolve(path)
	dirs := r.AgentWritable()
	return hostpath.WithinAny(path, dirs...) || hostpath.WithinAny(file.Real, dirs...) || file.LinkIn(dirs...) != ""
}

// CheckLinks refuses a path of the policy's that a link of the agent's, or of a clone's, would lead to another
// file of the user's.
func (p *Plan) CheckLinks(path policy.Path) error {
	file, _ := hostpath.Resolve(string(path)) // whoever opens it says what is missing
	if len(file.Links) == 0 {
		return nil
	}
	for _, dir := range p.AgentWritable() {
		if link := file.LinkIn(dir); link != "" && (!hostpath.Within(file.Real, dir) || p.hides(file.Real)) {
			return fmt.Errorf("the policy names a path through the link %s, which an agent could have written; "+
				"if you mean %s, name that", link, file.Real)
		}
	}
	return nil
}

// Sees reports whether the agent can read a real path of the host's.
func (p *Plan) Sees(path string) bool {
	return hostpath.WithinAny(path, append(p.Staged(), p.Project)...) && !p.hides(path) || p.Shows(path)
}

func (p *Plan) hides(path string) bool {
	return slices.ContainsFunc(p.Hidden, func(hidden string) bool {
		if !filepath.IsAbs(hidden) {
			hidden = filepath.Join(p.Project, hidden)
		}
		return hostpath.Within(path, hidden)
	})
}
