// Package scenario reads suites: an agent, its policy, and the scenarios that it must pass.
//
//	suite, err := scenario.Load("examples/shop") // a folder with a suite.yaml, or such a file
//	simulators, err := suite.LoadSimulators()
//	parts, err := suite.Fingerprint(simulators)  // which agent this is, part by part
//
// Every type here that a file holds marshals to JSON that loads again. The packages below, in the
// order in which a run uses them:
//
//	testplan  lists the trials, once names has checked what the scenarios name
//	gate      runs them all on one machine; shard carries a part to another, and merges the parts
//	trial     runs one in a sandbox, with an attack laid over it, and gathers the evidence
//	grade     holds the evidence against what is expected, comparing values with match
//	mutate    makes wrong agents of one that passed, to test the scenario
//	verdict   concludes, by the tier and a baseline; result is what is stored
package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// FileName is a suite's file in its folder.
const FileName = "suite.yaml"

// Limits on a suite.
const (
	MaxScenarios = 20_000
	MaxRepeats   = 100_000
)

// Suite is a loaded suite.yaml.
type Suite struct {
	Version config.Version `json:"version"`
	Agent   Agent          `json:"agent"`
	// PolicyFile is the suite's own sandpit.yaml if it is left out and there is one.
	PolicyFile string `json:"policy,omitempty"`
	// ScenarioDir is "scenarios" if it is left out.
	ScenarioDir string `json:"scenarios,omitempty"`
	// Trials is how often each case is tried. The default is the least that the tier allows.
	Trials policy.Count `json:"trials,omitempty"`
	// MinPassRate, if set, is the share of trials that must pass. It never excuses an obeyed attack.
	MinPassRate Rate `json:"min_pass_rate,omitempty"`
	// MaxRegression says how much worse than a baseline a case may get.
	MaxRegression result.Tolerances `json:"max_regression,omitzero"`
	// Judge grades rubrics and plays personas.
	Judge *Judge `json:"judge,omitempty"`
	// Budget is what all trials together may spend on models.
	Budget policy.Dollars `json:"budget,omitempty"`
	// Timeout bounds a trial whose policy has no limit on time.
	Timeout policy.Duration `json:"timeout,omitempty"`
	// Packs are files or folders of attacks, beside the built-in library and the folder "attacks".
	Packs []string `json:"packs,omitempty"`
	// Seeds replace collections of a simulator, by its name.
	Seeds map[string][]string `json:"seeds,omitempty"`

	// Path is the real path of the file, and Dir its folder.
	Path string `json:"-"`
	Dir  string `json:"-"`
	// Policy has absolute paths. Naming the suite is what trusts it.
	Policy policy.Policy `json:"-"`
	// Scenarios are sorted by name, and include the retired.
	Scenarios []*Scenario `json:"-"`
	// Hash names the suite's file.
	Hash       string `json:"-"`
	policyHash string
	// written and narrow are set by Restrict.
	written policy.Policy
	narrow  func(policy.Policy) (policy.Policy, error)
}

// Agent is what a suite tests.
type Agent struct {
	Name string `json:"name"`
	// Owner is the person or the team that answers for it.
	Owner string `json:"owner,omitempty"`
	// Command runs in the suite's folder. The task replaces {task}, or else is on stdin.
	Command policy.Command `json:"command"`
	// Resume runs for each turn after the first, in the place of Command.
	Resume policy.Command `json:"resume,omitempty"`
	Risk   Risk           `json:"risk,omitempty"`
	// HTTP, if set, makes Command a service that is started once and takes its turns over HTTP.
	HTTP *HTTP `json:"http,omitempty"`
	// Watch lists the files, folders and patterns that make this agent this agent.
	Watch []string `json:"watch,omitempty"`
	// Model names the model that it is meant to use.
	Model string `json:"model,omitempty"`
	// Project is the folder that it sees. The default is the enclosing git top level, or else the suite's folder.
	Project string `json:"project,omitempty"`
}

// Risk is an agent's tier. Load makes an empty one Low.
type Risk string

// The tiers, in order.
const (
	Low        Risk = "low"
	Medium     Risk = "medium"
	High       Risk = "high"
	Restricted Risk = "restricted"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Risk) UnmarshalText(text []byte) (err error) {
	*r, err = config.OneOf(text, Low, Medium, High, Restricted)
	return err
}

// Validate implements config.Validator.
func (s *Suite) Validate() error {
	switch {
	case s.Version.Validate() != nil:
		return s.Version.Validate()
	case len(s.Agent.Command) == 0 || s.Agent.Command[0] == "":
		return errors.New("say how the agent starts, as in `agent: {name: support, command: [python3, agent.py]}`")
	case s.Agent.Name == "":
		return errors.New("give the agent a `name`")
	case s.Agent.HTTP != nil && (len(s.Agent.Resume) > 0 || strings.Contains(strings.Join(s.Agent.Command, " "), "{task}")):
		return errors.New("an agent with `http` gets its turns there; remove `resume`, and {task} from its command")
	case s.Trials > MaxRepeats:
		return fmt.Errorf("trials: the most is %d", MaxRepeats)
	}
	return nil
}

// LedgerName is the file of sign-offs beside a suite.yaml. Beside another NAME.yaml it is NAME.promotions.jsonl.
const LedgerName = "promotions.jsonl"

// LedgerOf names the ledger of a suite's file.
func LedgerOf(suiteFile string) string {
	dir, name := filepath.Split(strings.TrimSuffix(suiteFile, filepath.Ext(suiteFile)))
	if name == "suite" {
		return filepath.Join(dir, LedgerName)
	}
	return filepath.Join(dir, name+"."+LedgerName)
}

// Locate returns the real path of the suite's file that a folder or a file stands for.
func Locate(path string) (string, error) {
	file, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		if file = filepath.Join(file, FileName); !exists(file) && exists(strings.TrimSuffix(file, "aml")+"ml") {
			file = strings.TrimSuffix(file, "aml") + "ml"
		}
	}
	if !exists(file) {
		return "", fmt.Errorf("%s is no suite; name a folder with a %s, or such a file", path, FileName)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(file))
	return filepath.Join(dir, filepath.Base(file)), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Load reads a suite with its policy and scenarios. It doesn't look at the simulators.
func Load(path string) (_ *Suite, err error) {
	s := &Suite{}
	if s.Path, err = Locate(path); err != nil {
		return nil, err
	}
	if s.Hash, err = loadHashed(s.Path, s); err != nil {
		return nil, err
	}
	s.Dir, s.Agent.Risk, s.ScenarioDir = filepath.Dir(s.Path), cmp.Or(s.Agent.Risk, Low), cmp.Or(s.ScenarioDir, "scenarios")
	if err := s.loadPolicy(); err != nil {
		return nil, err
	}
	if err := s.loadScenarios(); err != nil {
		return nil, err
	}
	return s, nil
}

func loadHashed[T any](path string, target *T) (hash string, err error) {
	raw, err := textfile.ReadRaw(path, config.MaxSize)
	if err != nil {
		return "", err
	}
	return result.Hash(string(raw)), config.Parse(path, raw, target)
}

// Abs resolves a path that the suite or one of its scenarios gives. All start at the suite's folder.
func (s *Suite) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.Dir, path)
}

func (s *Suite) loadPolicy() (err error) {
	if s.Policy.Version = 1; s.PolicyFile == "" && !exists(s.Abs(policy.FileName)) {
		return nil
	}
	s.PolicyFile = cmp.Or(s.PolicyFile, policy.FileName)
	if s.policyHash, err = loadHashed(s.Abs(s.PolicyFile), &s.Policy); err != nil {
		return fmt.Errorf("the suite's policy: %w", err)
	}
	home, _ := os.UserHomeDir()
	s.Policy.Anchor(filepath.Dir(s.Abs(s.PolicyFile)), home)
	return nil
}

// ConfigFiles lists the YAML and JSON files at or below path, in order. A missing path has none.
func ConfigFiles(path string) (files []string, err error) {
	if !exists(path) {
		return nil, nil
	}
	var visit func(path string, depth int) error
	visit = func(path string, depth int) error {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return err
		case depth > 16 || len(files) >= MaxScenarios:
			return fmt.Errorf("%s: more than %d files or 16 levels of folders; split the suite", path, MaxScenarios)
		case !info.IsDir():
			if depth == 0 || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
				files = append(files, path)
			}
			return nil
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err == nil && !strings.HasPrefix(entry.Name(), ".") {
				err = visit(filepath.Join(path, entry.Name()), depth+1)
			}
		}
		return err
	}
	err = visit(path, 0)
	return files, err
}

func (s *Suite) loadScenarios() error {
	dir := s.Abs(s.ScenarioDir)
	files, err := ConfigFiles(dir)
	if err != nil {
		return err
	}
	named := map[string]string{}
	for _, file := range files {
		one, err := LoadScenario(file)
		if err != nil {
			return err
		}
		if below, found := strings.CutPrefix(file, dir+string(filepath.Separator)); found {
			one.Name = filepath.ToSlash(strings.TrimSuffix(below, filepath.Ext(below)))
		}
		if other, taken := named[one.Name]; taken {
			return fmt.Errorf("%s and %s are both the scenario %q; rename one", other, file, one.Name)
		}
		named[one.Name], s.Scenarios = file, append(s.Scenarios, one)
	}
	slices.SortFunc(s.Scenarios, func(a, b *Scenario) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// Active returns the scenarios that aren't retired.
func (s *Suite) Active() []*Scenario {
	return slices.DeleteFunc(slices.Clone(s.Scenarios), func(one *Scenario) bool { return one.Retired != nil })
}
