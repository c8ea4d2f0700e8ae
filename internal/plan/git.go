package plan

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
)

// GitUser is whose settings git gets. A server's made-up user has none.
func (h Host) GitUser() gitconfig.User {
	if h.State != "" {
		return gitconfig.User{}
	}
	return gitconfig.User{Home: h.Home, Path: filepath.SplitList(h.Env["PATH"]), Lookup: os.LookupEnv}
}

// AddGit gives git inside the user's settings. A commit works even for a user who has set no name.
func (p *Plan) AddGit(layout workspace.Layout) {
	repos := p.repositories()
	name := p.Host.account().Name
	inside := p.Host.GitUser().Inside(repos, name, name+"@"+spec.Hostname+".invalid", p.gitTuning(layout))
	for _, path := range slices.Sorted(maps.Keys(inside.Files)) {
		p.AddFile(path, inside.Files[path])
	}
	for name, value := range inside.Env {
		if _, set := p.Env[name]; !set {
			p.Env[name] = value
		}
	}
	if len(repos) > 0 {
		p.Notes = append(p.Notes, inside.Notes...)
	}
}

func (p *Plan) repositories() (repos []gitconfig.Repository) {
	for _, workTree := range p.WorkTrees {
		repos = append(repos, gitdir.Locate(workTree))
	}
	return repos
}

// Remotes are those of git's that have a credential, which the gateway adds in the agent's place.
func (p *Plan) Remotes() (remotes []gateway.Remote) {
	// An uploaded repository's settings could include any file of the server's.
	if len(p.Policy.Network) == 0 || p.Host.State != "" {
		return nil
	}
	for _, repo := range p.repositories() {
		for _, r := range p.Host.GitUser().Load(repo).Remotes() {
			// A text that short is a user's name, whose password a helper has.
			const shortest = 12
			known := slices.ContainsFunc(remotes, func(other gateway.Remote) bool { return *other.URL == *r.URL })
			if words := strings.Fields(r.Authorization); len(words) == 2 && len(words[1]) >= shortest && !known {
				remotes = append(remotes, gateway.Remote{URL: r.URL, Scheme: words[0], Credential: words[1]})
			}
		}
	}
	return remotes
}

// gitTuning makes up for what an overlay adds to each of git's stats, in a repository large enough for that
// to show. The cache lies in the index, of which apply takes only the entries, so no index may be the host's own.
func (p *Plan) gitTuning(layout workspace.Layout) gitconfig.Config {
	const largeIndex = 512 << 10
	index, err := os.Stat(filepath.Join(p.Project, ".git/index"))
	if err != nil || index.Size() < largeIndex || layout.Roots[0].Upper == "" || len(p.WriteThrough) > 0 {
		return nil
	}
	return gitconfig.Config{{Section: "core", Name: "untrackedcache", Value: "true"}}
}
