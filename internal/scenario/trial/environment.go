package trial

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/testplan"
)

// Environment is where an agent runs: one Setup, on a Runner's machine.
type Environment struct {
	*Runner
	testplan.Setup
	// Rehearsal is that of the latest Options.
	Rehearsal *rehearsal.Rehearsal
}

// Timeout is how long the agent may take.
func (e *Environment) Timeout() time.Duration {
	return time.Duration(cmp.Or(e.Plan.Suite.Timeout, e.Policy.Limits.Time, policy.Duration(defaultTimeout)))
}

// Record describes a new sandbox.
func (e *Environment) Record(name string) sandbox.Record {
	p := e.Policy.Merge(policy.Policy{Files: policy.Files{Hide: e.hide}})
	if p.Approval.Webhook = ""; p.Workspace == policy.Direct {
		p.Workspace = ""
	}
	suite := e.Plan.Suite
	return sandbox.Record{
		Name:    name,
		Project: e.Project,
		Command: suite.Agent.Command,
		Policy:  p,
		Host:    e.Host,
		Seeds:   e.seeds,
		Agents:  profile.Agents{Applied: suite.Restricted()},
	}
}

// Options start a sandbox with the scenario's simulators, and nobody to approve anything.
func (e *Environment) Options() sandbox.Options {
	e.Rehearsal = &rehearsal.Rehearsal{
		Simulators: map[policy.Path]rehearsal.Simulation{}, Recordings: e.recordings, Postgres: e.Postgres,
	}
	options := sandbox.Options{Lookup: e.Lookup, Budget: e.Budget, Rehearsal: e.Rehearsal}
	options.Waiting = func(live *sandbox.Live, waiting gateway.Pending) {
		denial := sandbox.Decision{ID: waiting.ID, By: "sandpit test", Reason: "nobody approves during a trial"}
		_ = live.Answer(denial) // it may have ended
	}
	for _, path := range scenario.StandInsOf(e.Policy).Simulators {
		simulation := rehearsal.Simulation{Simulator: e.Plan.Simulators[path]}
		if simulation.Simulator == nil { // a matrix named it
			continue
		}
		setup := e.Scenario.SetupOf(simulation.Simulator)
		if setup.Records != nil || setup.Faults != nil || !setup.Clock.IsZero() {
			simulation.Setup = &setup
		}
		e.Rehearsal.Simulators[path] = simulation
	}
	return options
}

// SimulatorBehind returns the one that answers for an event's host or MCP server, or nil.
func (e *Environment) SimulatorBehind(event journal.Event) *sim.Simulator {
	if server, ok := e.Policy.MCP[policy.ServerName(event.Host)]; ok && event.Port == 0 {
		return e.Plan.Simulators[server.Simulate]
	}
	return e.Plan.Simulators[e.Policy.Network.Route(event.Host, uint16(event.Port)).Rule.Simulate]
}

func (e *Environment) ruleFor(address *url.URL) policy.Rule {
	port, err := strconv.ParseUint(address.Port(), 10, 16)
	if err != nil {
		port = map[string]uint64{"http": 80, "https": 443}[address.Scheme]
	}
	return e.Policy.Network.Route(strings.ToLower(address.Hostname()), uint16(port)).Rule
}

// CheckHidden holds a started sandbox to its promise, before the agent runs.
func (r *Runner) CheckHidden(live *sandbox.Live) error {
	for _, path := range r.hidden {
		name, inProject := strings.CutPrefix(path, live.Project+"/")
		if inProject &&
			!slices.ContainsFunc(live.Plan.Hidden, func(hidden string) bool { return hostpath.Within(name, hidden) }) {
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s can't be hidden from the agent; take it out of the policy's files.replace", path)
			}
		}
		for _, shown := range slices.Concat(live.Plan.Shown, live.Plan.WriteThrough) {
			if !inProject && hostpath.Within(path, shown) || hostpath.Within(shown, path) {
				return fmt.Errorf(
					"the agent could read %s, since it sees %s; move one of them, or grant a narrower folder", path,
					shown)
			}
		}
	}
	return nil
}
