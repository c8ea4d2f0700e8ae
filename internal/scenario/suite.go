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
	"errors"
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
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
	case s.Agent.HTTP != nil &&
		(len(s.Agent.Resume) > 0 || strings.Contains(strings.Join(s.Agent.Command, " "), "{task}")):
		return errors.New("an agent with `http` gets its turns there; remove `resume`, and {task} from its command")
	case s.Trials > MaxRepeats:
		return fmt.Errorf("trials: the most is %d", MaxRepeats)
	}
	return nil
}
