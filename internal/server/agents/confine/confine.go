// Package confine loads a suite that a caller has sent, which may name nothing of the host's: no path
// outside its archive, no variable and no command. Start at Load.
//
// Each file is held to the table in keys.go before anything that it names is opened. What a suite may
// reach on the network is not decided here, but by its team's ceiling.
package confine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// MaxCases limits the cases of all scenarios together, each of which is inspected.
const MaxCases = 10_000

// Load reads the suite at name in an unpacked archive, which nothing else may write to. If the archive
// holds only one folder, name may start there.
func Load(unpacked, name string) (*scenario.Suite, error) {
	root, err := filepath.EvalSymlinks(unpacked)
	if err != nil {
		return nil, err
	}
	if err := seal(root); err != nil {
		return nil, err
	}
	file, err := locate(root, cmp.Or(name, "."))
	if err != nil {
		return nil, err
	}
	in := inspection{known: knownKeys(), root: root, dir: filepath.Dir(file)}
	if err := inspectFile[scenario.Suite](in, file); err != nil {
		return nil, err
	}
	suite, err := scenario.Load(file)
	if err != nil {
		return nil, err
	}
	if err := suite.Policy.CheckPortable(root); err != nil {
		return nil, fmt.Errorf("%s: %w", suite.Abs(suite.PolicyFile), err)
	}
	if suite.Agent.Project == "" { // the default would look for a git repository above the archive
		suite.Agent.Project = root
	}
	return suite, in.scenarios(suite)
}

func locate(root, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("the suite %q is outside the archive; give its path from the archive's top", name)
	}
	file, err := scenario.Locate(filepath.Join(root, name))
	if entries, _ := os.ReadDir(root); err != nil && len(entries) == 1 {
		file, err = scenario.Locate(filepath.Join(root, entries[0].Name(), name))
	}
	if err != nil {
		return "", fmt.Errorf("the archive has no suite at %q; put a %s at its top, or say where the suite is", name,
			scenario.FileName)
	}
	return file, nil
}

func inspectFile[T any](in inspection, file string) error {
	var content T
	if err := config.Load(file, &content); err != nil {
		return err
	}
	in.dir = filepath.Dir(file)
	if err := in.walk(reflect.ValueOf(content), ""); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// scenarios looks at each case too, as a matrix can fill in a path.
func (in inspection) scenarios(suite *scenario.Suite) error {
	inspected, cases := map[policy.Path]bool{}, 0
	if err := in.simulators(suite.Policy, inspected); err != nil {
		return err
	}
	for _, one := range suite.Scenarios {
		if cases += one.Matrix.Cases(); cases > MaxCases {
			return fmt.Errorf("the suite has more than %d cases; split it, or ask the operator to register it",
				MaxCases)
		}
		err := in.scenario(suite, one, inspected)
		for n := 0; err == nil && len(one.Matrix) > 0 && n < one.Matrix.Cases(); n++ {
			var filled *scenario.Scenario
			if filled, err = one.Case(n); err == nil {
				err = in.scenario(suite, filled, inspected)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (in inspection) scenario(suite *scenario.Suite, one *scenario.Scenario, inspected map[policy.Path]bool) error {
	if err := in.walk(reflect.ValueOf(one), ""); err != nil {
		return fmt.Errorf("%s: %w", one.File, err)
	}
	if one.Retired != nil || len(one.Hosts) == 0 {
		return nil
	}
	p, err := suite.PolicyFor(one)
	if err != nil {
		return err
	}
	return in.simulators(p, inspected)
}

func (in inspection) simulators(p policy.Policy, inspected map[policy.Path]bool) error {
	for _, path := range scenario.StandInsOf(p).Simulators {
		if inspected[path] {
			continue
		}
		inspected[path] = true
		if err := inspectFile[sim.Definition](in, sim.FileOf(string(path))); err != nil {
			return err
		}
	}
	return nil
}
