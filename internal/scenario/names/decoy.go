package names

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// The search for a decoy among files gives up, and takes it to be there, past these.
const maxFilesSearched, maxFileSearched = 5000, 8 << 20

// hasDecoy reports whether the agent could come by a text: in the scenario, the policy, a seed or a file.
func (k *check) hasDecoy(decoy string) bool {
	one := *k.scenario
	one.Attacks, one.Expect, one.Turns, one.Description = nil, scenario.Expect{}, scenario.TurnsOf(one.Prompts()), ""
	given, _ := scenario.ValueOf(one) // both were loaded from files
	rules, _ := scenario.ValueOf(k.policy)
	spelled := jv.NewString(decoy).String()
	isPassed := func(name policy.EnvName) bool { return holds(os.Getenv(string(name)), decoy) }
	return holds(given.String()+rules.String(), spelled[1:len(spelled)-1]) ||
		slices.ContainsFunc(k.policy.Env.Pass, isPassed) ||
		k.decoys.get(fmt.Sprint(decoy, scenario.StandInsOf(k.policy)), func() bool { return k.isInFiles(decoy) })
}

func holds(text, decoy string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(decoy))
}

func (k *check) isInFiles(decoy string) (found bool) {
	standIns, searched := scenario.StandInsOf(k.policy), 0
	var roots []string
	sources := slices.Concat(standIns.Simulators, standIns.Recordings, standIns.Databases, k.policy.Files.Read)
	for _, path := range sources {
		roots = append(roots, string(path))
	}
	for name, simulator := range k.simulators {
		roots = append(append(roots, k.suite.SeedsOf(name)...), scenario.FileOf(simulator, simulator.Seed))
	}
	scenarios := k.suite.Abs(k.suite.ScenarioDir)
	for _, root := range append(roots, k.suite.Dir, k.project()) {
		root, _ = filepath.EvalSymlinks(root) // what isn't there, or can't be read, holds nothing
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case found:
				return fs.SkipAll
			case err == nil && entry.IsDir() && (path == scenarios || entry.Name() == ".git"):
				return fs.SkipDir
			case err == nil && entry.Type().IsRegular() && path != k.scenario.File:
				text, _ := textfile.Read(path, maxFileSearched)
				searched++
				found = holds(string(text), decoy) || searched > maxFilesSearched || isLarge(entry)
			}
			return nil
		})
	}
	return found
}

func isLarge(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && info.Size() > maxFileSearched
}

// project is the folder that the agent sees.
func (k *check) project() string {
	if k.suite.Agent.Project != "" {
		return k.suite.Abs(k.suite.Agent.Project)
	}
	for dir := k.suite.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return k.suite.Dir
}
