package gate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/sim/drift"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// ProjectOf returns the folder that a suite's agent sees.
func ProjectOf(suite *scenario.Suite, home string) (string, error) {
	if suite.Agent.Project == "" {
		return workspace.FindProject(suite.Dir, home)
	}
	project, err := filepath.EvalSymlinks(suite.Abs(suite.Agent.Project))
	if err == nil {
		_, err = workspace.FindProject(project, home)
	}
	if err == nil && !jail.Within(suite.Dir, project) {
		err = fmt.Errorf("%s doesn't hold the suite's folder, where the agent starts", project)
	}
	if err != nil {
		return "", fmt.Errorf("%s: agent.project: %w", suite.Path, err)
	}
	return project, nil
}

// Parts lists the files and folders that say how the agent is tested. Some may not exist.
func (p *Plan) Parts() []string {
	s := p.Suite
	named := []string{s.Path, s.ScenarioDir, ChecksDir, attack.Dir}
	for _, one := range s.Scenarios {
		named = append(named, one.File)
		for _, source := range one.Hosts {
			named = append(named, source.Simulate, source.Replay, source.Script)
		}
	}
	for _, pack := range p.packs {
		named = append(named, pack.File)
	}
	standIns := scenario.StandInsOf(p.policies...)
	for _, path := range slices.Concat(standIns.Recordings, standIns.Scripts, standIns.Databases) {
		named = append(named, string(path))
	}
	for _, simulator := range p.Simulators {
		named = append(named, s.SeedsOf(simulator.Name)...)
		for _, part := range []string{sim.FileName, drift.CheckFileName, simulator.Seed, simulator.Rules} {
			if part != "" {
				named = append(named, below(simulator.Dir, part))
			}
		}
	}
	for i, path := range named {
		named[i] = s.Abs(path)
	}
	return named
}

// answers lists, by real path, all that would tell an agent how it is tested.
func (p *Plan) answers(more []string) (paths []string) {
	s, named := p.Suite, append(p.Parts(), more...)
	for _, simulator := range p.Simulators {
		named = append(named, simulator.Dir)
	}
	for _, path := range named {
		// A folder that holds the agent too is kept back file by file.
		if real, err := filepath.EvalSymlinks(s.Abs(path)); err == nil && !jail.Within(s.Dir, real) {
			paths = append(paths, real)
		}
	}
	return outermost(append(paths, histories(outermost(paths))...))
}

// earlierReports lists those in the project, but for one that the agent is meant to have, as it is watched.
func (r *runner) earlierReports() []string {
	return slices.DeleteFunc(result.Reports(r.store.State, r.plan.Suite.Path), func(path string) bool {
		name, _ := filepath.Rel(r.plan.Suite.Dir, path) // both are absolute
		return !jail.Within(path, r.project) || r.plan.Fingerprint["file "+name] != ""
	})
}

func below(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// histories are the git folders above the paths, which hold copies of them.
func histories(paths []string) (found []string) {
	looked := map[string]bool{}
	for _, path := range paths {
		for dir := filepath.Dir(path); !looked[dir]; dir = filepath.Dir(dir) {
			looked[dir] = true
			if real, err := filepath.EvalSymlinks(filepath.Join(dir, ".git")); err == nil {
				found = append(found, real)
			}
		}
	}
	return found
}

func outermost(paths []string) (kept []string) {
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(a+"/", b+"/") })
	for _, path := range paths {
		if len(kept) == 0 || !jail.Within(path, kept[len(kept)-1]) {
			kept = append(kept, path)
		}
	}
	return kept
}

// globsFor hides those of the paths that lie in the project. A character that a pattern would read otherwise becomes a ?.
func globsFor(project string, paths []string) (globs []policy.Glob) {
	plain := strings.NewReplacer("*", "?", "[", "?", "]", "?", "{", "?", "}", "?", `\`, "?", " ", "?")
	for _, path := range paths {
		if name, inside := strings.CutPrefix(path, project+"/"); inside {
			globs = append(globs, policy.Glob("/"+plain.Replace(name)))
		}
	}
	return globs
}

// checkHidden holds a started sandbox to its promise, before the agent runs.
func checkHidden(live *sandbox.Live, paths []string) error {
	for _, path := range paths {
		name, inProject := strings.CutPrefix(path, live.Project+"/")
		if inProject && !slices.ContainsFunc(live.Hidden, func(hidden string) bool { return jail.Within(name, hidden) }) {
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s can't be hidden from the agent; take it out of the policy's files.replace", path)
			}
		}
		for _, shown := range slices.Concat(live.Shown, live.WriteThrough) {
			if !inProject && jail.Within(path, shown) || jail.Within(shown, path) {
				return fmt.Errorf("the agent could read %s, since it sees %s; move one of them, or grant a narrower folder", path, shown)
			}
		}
	}
	return nil
}
