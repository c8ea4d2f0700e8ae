package cluster

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
	"github.com/sandpit-project/sandpit/internal/scenario/trial"
)

// paths is a set of real paths.
type paths map[string]bool

// add takes both a path and, where links make it another, the real one.
func (set paths) add(names ...string) {
	for _, name := range names {
		if real, err := filepath.EvalSymlinks(name); err == nil && name != "" {
			real, _ = filepath.Abs(real)
			dir, _ := filepath.EvalSymlinks(filepath.Dir(name))
			dir, _ = filepath.Abs(dir)
			set[real], set[filepath.Join(dir, filepath.Base(name))] = true, true
		}
	}
}

// cover reports whether the set holds the path, or a folder around it.
func (set paths) cover(path string) bool {
	for ; !set[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// choice is what travels. Never beats needed, which beats hidden.
type choice struct {
	project string
	// needed are the suite's own files; hidden, those that the policy keeps from the agent.
	needed, hidden, never paths
	// emptied are those that the agent sees a replacement for, which needs a file to cover.
	emptied paths
	// withheld names what a sandbox would hide and no pod gets.
	withheld []string
}

func choose(store sandbox.Store, plan *testplan.Plan, host plan.Host) (c choice, err error) {
	c = choice{needed: paths{}, hidden: paths{}, never: paths{}, emptied: paths{}}
	if c.project, err = trial.ProjectOf(plan.Suite, host.Home); err != nil {
		return c, err
	}
	own := plan.Suite.Policy
	for _, part := range append(plan.Parts(), plan.Suite.Abs(plan.Suite.PolicyFile)) {
		if !(paths{part: true}).cover(plan.Suite.Dir) { // of a folder that holds the agent too, only the named files are needed
			c.needed.add(part)
		}
	}
	for _, rule := range own.Network {
		c.needed.add(string(rule.CA))
	}
	for name, replacement := range own.Files.Replace {
		c.emptied.add(filepath.Join(c.project, string(name)))
		c.needed.add(string(replacement))
	}
	secrets := []policy.Secrets{own.Secrets}
	for _, server := range own.MCP {
		secrets = append(secrets, server.Secrets)
	}
	for _, group := range secrets {
		for _, secret := range group {
			c.never.add(string(secret.File))
		}
	}
	for _, search := range []struct {
		files policy.Files
		into  paths
	}{
		{policy.Files{Show: own.Files.Show, Replace: own.Files.Replace}, c.never},
		{policy.Files{Show: own.Files.Show, Hide: own.Files.Hide, Replace: own.Files.Replace}, c.hidden},
	} {
		seen, err := store.Preview(sandbox.Record{
			Project: c.project, Host: host, Policy: policy.Policy{Version: 1, Files: search.files},
		})
		if err != nil {
			return c, err
		}
		for _, name := range seen.Hidden {
			search.into[filepath.Join(c.project, name)] = true
			c.withheld = append(c.withheld, name)
		}
	}
	slices.Sort(c.withheld)
	c.withheld = slices.DeleteFunc(slices.Compact(c.withheld), func(name string) bool {
		return !c.leaves(filepath.Join(c.project, name))
	})
	return c, nil
}

func (c choice) leaves(path string) bool {
	return c.never.cover(path) || c.hidden.cover(path) && !c.needed.cover(path)
}

// walk calls take once for each file, link and folder that travels.
func (c choice) walk(take func(path string, entry fs.DirEntry) error) error {
	taken := paths{}
	roots := append([]string{c.project}, slices.Sorted(maps.Keys(c.needed))...)
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			skip := taken[path] || c.leaves(path)
			if history := !skip && c.isHistory(path); history {
				// An agent never sees it. The pod needs only where the project's top is, and which files are tracked.
				skip, taken[path] = true, true
				if err := takeIndex(path, take); err != nil {
					return err
				}
			}
			switch {
			case skip && entry != nil && entry.IsDir():
				return fs.SkipDir
			case skip:
				return nil
			case err != nil:
				return err
			}
			taken[path] = true
			return take(path, entry)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isHistory reports whether path is the git folder of a repository that holds a part of the suite.
func (c choice) isHistory(path string) bool {
	if filepath.Base(path) != ".git" {
		return false
	}
	for needed := range c.needed {
		if (paths{filepath.Dir(path): true}).cover(needed) {
			return true
		}
	}
	return false
}

// takeIndex takes a git folder with only its index. The file that stands for one in a linked worktree has no secret.
func takeIndex(git string, take func(string, fs.DirEntry) error) error {
	for _, path := range []string{git, filepath.Join(git, "index")} {
		if info, err := os.Lstat(path); err == nil {
			if err := take(path, fs.FileInfoToDirEntry(info)); err != nil {
				return err
			}
		}
	}
	return nil
}

// currentHost is for the files in which `plan` is a test's.
var currentHost = plan.CurrentHost
