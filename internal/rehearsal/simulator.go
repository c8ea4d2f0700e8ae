package rehearsal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// maxFailuresKept bounds SimulatorUse.Failures. The journal has them all.
const maxFailuresKept = 20

// CallDetail is one call to a simulator, in the journal.
type CallDetail struct {
	Simulator string     `json:"simulator"`
	Call      sim.Call   `json:"call"`
	Result    sim.Result `json:"result"`
}

// Simulation is a simulator as a caller has prepared it for one sandbox.
type Simulation struct {
	// Simulator, which any number of sandboxes may share, is loaded from the policy's path if it is nil.
	Simulator *sim.Simulator
	// Setup arranges the state, unless the sandbox has one from an earlier start.
	Setup *sim.Setup
	// Hooks run beside the sandbox's own. After sees a call before it is journaled.
	Hooks sim.Hooks
}

// SimulatorUse is how one simulator was used.
type SimulatorUse struct {
	Name  string
	Calls int
	// Service is journal.KindSQL for a database, journal.KindMail for mail, journal.KindService for a program, and
	// otherwise empty.
	Service journal.Kind
	// Unseen marks a program whose records couldn't be read.
	Unseen bool
	// Collections are those that a program's `state` command printed.
	Collections []string
	// Failed counts the calls that were unsimulated or met a broken rule, and Failures describes the first.
	Failed   int
	Failures []string
	// Changes are all that the sandbox has made, also in earlier starts.
	Changes []sim.Change
	// State is for reading records. A database and mail have none.
	State *sim.State
}

type simulation struct {
	*serve.Server

	mu   sync.Mutex
	used SimulatorUse
}

func statePath(s *sandbox.Sandbox, simulator *sim.Simulator) string {
	return filepath.Join(s.StateDir(), simulator.Name+".jsonl")
}

func (r *Rehearsal) openSimulation(path policy.Path) (_ *simulation, err error) {
	given := r.Simulators[path]
	if given.Simulator == nil {
		if given.Simulator, err = sim.Load(string(path), r.live.Seeds[path]...); err == nil {
			err = r.checkSeed(given.Simulator)
		}
		if err != nil {
			return nil, fmt.Errorf("simulate: %w", err)
		}
	}
	s := &simulation{used: SimulatorUse{Name: given.Simulator.Name}}
	if r.State(s.used.Name) != nil {
		return nil, fmt.Errorf("two of the policy's simulators are called %s; change the `name` in %s",
			s.used.Name, path)
	}
	if err := os.MkdirAll(r.live.StateDir(), 0o700); err != nil {
		return nil, err
	}
	file, hooks := statePath(r.live.Sandbox, given.Simulator), given.Hooks
	hooks.After = func(call sim.Call, result sim.Result) error {
		if given.Hooks.After != nil {
			if err := given.Hooks.After(call, result); err != nil {
				return errors.Join(err,
					s.record(r.live.GatewayJournal(), call, sim.Result{Outcome: sim.Refused, Problem: err.Error()}))
			}
		}
		return s.record(r.live.GatewayJournal(), call, result)
	}
	if s.used.State, err = given.Simulator.OpenState(file, hooks); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(file); given.Setup != nil && errors.Is(err, fs.ErrNotExist) {
		if err := s.used.State.Arrange(*given.Setup); err != nil {
			return nil, err
		}
	}
	s.Server, r.simulations = serve.New(s.used.State), append(r.simulations, s)
	return s, nil
}

// State returns the state of the simulator of that name, or nil.
func (r *Rehearsal) State(name string) *sim.State {
	for _, s := range r.simulations {
		if s.used.Name == name {
			return s.used.State
		}
	}
	return nil
}

// checkSeed keeps a simulator's own files, which nobody has trusted, from serving the agent other files of the user's.
func (r *Rehearsal) checkSeed(simulator *sim.Simulator) error {
	if simulator.Seed == "" {
		return nil
	}
	seed := simulator.Seed
	if !filepath.IsAbs(seed) {
		seed = filepath.Join(simulator.Dir, seed)
	}
	paths := []string{seed}
	entries, _ := os.ReadDir(seed) // it may be one file
	for _, entry := range entries {
		paths = append(paths, filepath.Join(seed, entry.Name()))
	}
	own, err := hostpath.Resolve(simulator.Dir)
	if err != nil {
		return err
	}
	for _, path := range hostpath.RealFiles(paths...) {
		if !hostpath.Within(path, own.Real) && !r.live.Plan.Sees(path) {
			return fmt.Errorf(
				"the seed of %s has %s, which is outside its folder; move it there, or grant it under files.read",
				simulator.Name, path)
		}
	}
	return nil
}

func (s *simulation) record(to journal.Recorder, call sim.Call, result sim.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	event := journal.Event{
		Kind: journal.KindSimulated, Reason: fmt.Sprintf("%.500s", result.Problem),
		Summary: fmt.Sprintf("%s.%.200s %.200s: %s", s.used.Name, call.Tool, call.Args.String(), result.Outcome),
	}
	if s.used.Calls++; result.Outcome == sim.Unsimulated || result.Outcome == sim.Broken {
		if s.used.Failed++; len(s.used.Failures) < maxFailuresKept && !slices.Contains(s.used.Failures, event.Reason) {
			s.used.Failures = append(s.used.Failures, event.Reason)
		}
	}
	return to.Append(journal.WithDetail(event, CallDetail{s.used.Name, call, result}))
}

func (s *simulation) use() SimulatorUse {
	s.mu.Lock()
	use := s.used
	s.mu.Unlock()
	use.Changes = use.State.Changes()
	return use
}
