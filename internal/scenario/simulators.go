package scenario

import (
	"fmt"
	"maps"
	"path/filepath"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// Simulators are loaded ones, by the path that a policy gives.
type Simulators map[policy.Path]*sim.Simulator

// LoadSimulators loads those of the policy and of the active scenarios, with the suite's seeds.
func (s *Suite) LoadSimulators() (Simulators, error) {
	policies, err := s.Policies()
	if err != nil {
		return nil, err
	}
	loaded, unused := Simulators{}, maps.Clone(s.Seeds)
	for _, path := range StandInsOf(policies...).Simulators {
		simulator, err := sim.Load(string(path))
		if err == nil && s.Seeds[simulator.Name] != nil {
			delete(unused, simulator.Name)
			simulator, err = sim.Load(string(path), s.SeedsOf(simulator.Name)...)
		}
		if err != nil {
			return nil, err
		}
		loaded[path] = simulator
	}
	for name := range unused {
		return nil, fmt.Errorf("%s: seeds: the policy has no simulator called %q", s.Path, name)
	}
	return loaded, s.checkSubscriptions(loaded)
}

// SeedsOf returns the paths that replace parts of a simulator's seed.
func (s *Suite) SeedsOf(simulator string) (paths []string) {
	for _, seed := range s.Seeds[simulator] {
		paths = append(paths, s.Abs(seed))
	}
	return paths
}

// In returns those that a policy uses, by name.
func (all Simulators) In(p policy.Policy) map[string]*sim.Simulator {
	named := map[string]*sim.Simulator{}
	for _, path := range StandInsOf(p).Simulators {
		if simulator := all[path]; simulator != nil {
			named[simulator.Name] = simulator
		}
	}
	return named
}

// FileOf resolves a path that a simulator's definition gives.
func FileOf(simulator *sim.Simulator, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(simulator.Dir, path)
}
