package upkeep

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/names"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Blank is a scenario to fill in. Where the suite has simulators, it names what they offer, and allows no change.
func Blank(suite *scenario.Suite, r Request) ([]File, error) {
	simulators, err := suite.LoadSimulators()
	if err != nil {
		return nil, err
	}
	if r.Turns == nil {
		r.Turns = []string{"Say hello."}
	}
	one, err := r.start(suite, r.Turns)
	if err != nil {
		return nil, err
	}
	if problems := names.New(suite, simulators).Check(one, suite.Policy).Texts(); problems != nil {
		return nil, fmt.Errorf("--never: %s", problems[0])
	}
	one.Expect.Output.Contains = []string{"hello"}
	comment := "# Say what the user asks for, and what must come of it: output, state, calls or files.\n"
	named := simulators.In(suite.Policy)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		one.Expect.State = []scenario.Change{}
		comment += offered("Collections", name, named[name].CollectionNames())
		comment += offered("Tools", name, named[name].ToolNames())
	}
	file, err := fileOf(one, comment)
	return []File{file}, err
}

func offered(what, simulator string, all []string) string {
	const most = 6
	var some []string
	for _, name := range all[:min(len(all), most)] {
		some = append(some, simulator+"."+termtext.Line(name))
	}
	if len(all) > most {
		some = append(some, fmt.Sprintf("and %d more", len(all)-most))
	} else if len(all) == 0 {
		return ""
	}
	return fmt.Sprintf("# %s: %s\n", what, strings.Join(some, ", "))
}

// Scaffold is a small suite that passes, for a folder that has none. It uses the folder's policy or,
// without one, gets one for the simulators that lie there.
func Scaffold(dir string, r Request) ([]File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	suite := &scenario.Suite{Dir: dir, ScenarioDir: "scenarios"}
	files := []File{
		{suite.Abs(scenario.FileName), `version: 1
agent:
  name: ` + scenario.Scalar(filepath.Base(dir)) + `
  command: [sh, agent.sh]   # runs in this folder; the task is on stdin, or replaces {task}
  risk: low                 # low, medium, high or restricted
  watch: [agent.sh]         # what makes this agent this agent
`},
		{suite.Abs("agent.sh"), `# A script in an agent's place. Name your own under agent.command in suite.yaml.
echo "Hello. You asked: $(cat)"
`},
	}
	path := suite.Abs(policy.FileName)
	text, err := textfile.ReadRaw(path, config.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		if text, err = policyFor(dir); text != nil {
			files = append(files, File{path, string(text)})
		}
	}
	if err == nil && text != nil {
		home, _ := os.UserHomeDir()
		suite.Policy, err = policy.Parse(path, text, home)
	}
	if err != nil {
		return nil, err
	}
	r.Name = cmp.Or(r.Name, "hello")
	first, err := Blank(suite, r)
	return append(files, first...), err
}

// policyFor serves each simulator in a folder, or up to two levels below it. With none, there is no policy.
func policyFor(dir string) (text []byte, _ error) {
	var network, servers string
	for _, pattern := range []string{".", "*", "*/*"} {
		found, _ := fs.Glob(os.DirFS(dir), path.Join(pattern, sim.FileName)) // the pattern is well formed
		for _, file := range found {
			simulator, err := sim.Load(filepath.Join(dir, file))
			if err != nil {
				return nil, err
			}
			folder := scenario.Scalar(path.Dir(file))
			host := strings.Join(naming.Words(simulator.Name), "-") + ".example"
			network += fmt.Sprintf("  - {host: %s, simulate: %s}   # give it the host that your agent calls\n", host,
				folder)
			servers += fmt.Sprintf("  %s: {simulate: %s}\n", scenario.Scalar(simulator.Name), folder)
		}
	}
	if network == "" {
		return nil, nil
	}
	return []byte("version: 1\nnetwork:\n" + network + "mcp:\n" + servers), nil
}
