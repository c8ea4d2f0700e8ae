package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
)

// gitUser is whose settings git gets. A server's made-up user has none.
func (h Host) gitUser() gitconfig.User {
	if h.State != "" {
		return gitconfig.User{}
	}
	return gitconfig.User{Home: h.Home, Path: filepath.SplitList(h.Env["PATH"]), Lookup: os.LookupEnv}
}

// addGit gives git inside the user's settings. A commit works even for a user who has set no name.
func (l *Live) addGit(v *surroundings, layout workspace.Layout) {
	var repos []gitconfig.Repository
	for _, workTree := range slices.Concat(layout.WorkTrees, v.workTrees) {
		repos = append(repos, gitdir.Locate(workTree))
	}
	name := l.Host.account().Name
	inside := l.Host.gitUser().Inside(repos, name, name+"@"+wire.Hostname+".invalid", l.gitTuning(v, layout))
	for _, path := range slices.Sorted(maps.Keys(inside.Files)) {
		v.view.AddFile(path, inside.Files[path])
	}
	for name, value := range inside.Env {
		if _, set := l.env[name]; !set {
			l.env[name] = value
		}
	}
	if len(repos) > 0 {
		v.notes = append(v.notes, inside.Notes...)
	}
	// An uploaded repository's settings could include any file of the server's.
	if len(l.Policy.Network) > 0 && l.Host.State == "" && l == l.top() {
		l.door.remotes = remotesOf(l.Host.gitUser(), repos)
	}
}

func remotesOf(user gitconfig.User, repos []gitconfig.Repository) (remotes []gateway.Remote) {
	for _, repo := range repos {
		for _, r := range user.Load(repo).Remotes() {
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
func (s *Sandbox) gitTuning(v *surroundings, layout workspace.Layout) gitconfig.Config {
	const largeIndex = 512 << 10
	index, err := os.Stat(filepath.Join(s.Project, ".git/index"))
	if err != nil || index.Size() < largeIndex || layout.Roots[0].Upper == "" || len(v.writeThrough) > 0 {
		return nil
	}
	return gitconfig.Config{{Section: "core", Name: "untrackedcache", Value: "true"}}
}
