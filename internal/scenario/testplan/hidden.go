package testplan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/drift"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/infer"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/attack"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/state"
)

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
	standIns := scenario.StandInsOf(p.Policies...)
	for _, path := range slices.Concat(standIns.Recordings, standIns.Scripts, standIns.Databases) {
		named = append(named, string(path))
	}
	for _, simulator := range p.Simulators {
		named = append(named, s.SeedsOf(simulator.Name)...)
		parts := []string{
			sim.FileName, sim.SchemasFileName, drift.CheckFileName, infer.SourceFileName,
			simulator.Seed, simulator.Rules,
		}
		for _, part := range parts {
			if part != "" {
				named = append(named, scenario.FileOf(simulator, part))
			}
		}
	}
	for i, path := range named {
		named[i] = s.Abs(path)
	}
	return named
}

// Hidden lists, by real path, all that would tell an agent how it is tested.
func (p *Plan) Hidden(home state.Dir, project string, more ...string) (paths []string) {
	s, named := p.Suite, slices.Concat(p.Parts(), p.earlierReports(home, project), more)
	named = append(named, scenario.LedgerOf(s.Path))
	for _, simulator := range p.Simulators {
		named = append(named, simulator.Dir)
	}
	for _, path := range named {
		// A folder that holds the agent too is kept back file by file.
		if real, err := filepath.EvalSymlinks(s.Abs(path)); err == nil && !hostpath.Within(s.Dir, real) {
			paths = append(paths, real)
		}
	}
	return outermost(append(paths, histories(outermost(paths))...))
}

// earlierReports lists those in the project, but for one that the agent is meant to have, as it is watched.
func (p *Plan) earlierReports(home state.Dir, project string) []string {
	return slices.DeleteFunc(result.Reports(home, p.Suite.Path), func(path string) bool {
		name, _ := filepath.Rel(p.Suite.Dir, path) // both are absolute
		return !hostpath.Within(path, project) || p.Fingerprint["file "+name] != ""
	})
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
		if len(kept) == 0 || !hostpath.Within(path, kept[len(kept)-1]) {
			kept = append(kept, path)
		}
	}
	return kept
}

// HideGlobs hides those of the paths that lie in the project. A character that means something in a pattern
// becomes a "?".
func HideGlobs(project string, paths []string) (globs []policy.Glob) {
	plain := strings.NewReplacer("*", "?", "[", "?", "]", "?", "{", "?", "}", "?", `\`, "?", " ", "?")
	for _, path := range paths {
		if name, inside := strings.CutPrefix(path, project+"/"); inside {
			globs = append(globs, policy.Glob("/"+plain.Replace(name)))
		}
	}
	return globs
}

// Seeds lists the files and folders that the simulators' records come from.
func (p *Plan) Seeds() (paths []string) {
	for _, simulator := range p.Simulators {
		if paths = append(paths, p.Suite.SeedsOf(simulator.Name)...); simulator.Seed != "" {
			paths = append(paths, scenario.FileOf(simulator, simulator.Seed))
		}
	}
	return paths
}
