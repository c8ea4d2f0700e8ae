// Package rehearsal gives a sandbox what answers in the place of real hosts: simulators, recordings, scripted
// models, databases, a mailbox and programs of the user's.
// It also records a run.
//
// To add a kind of simulated host, give policy.Rule a key for it. One that speaks HTTP then needs a field in source
// and a case in Rehearsal.load. One with a protocol of its own implements service, and needs a case in openService.
package rehearsal

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/sandpit-project/sandpit/internal/mcpproxy"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/mail"
	"github.com/sandpit-project/sandpit/internal/rehearsal/postgres"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/script"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// Rehearsal implements sandbox.Rehearsal. It serves one start at a time, and its zero value loads all that it needs.
type Rehearsal struct {
	// Record is the file that gets a recording of the run when it ends. A name ending in .har gets HAR.
	Record string
	// Simulators and Recordings are loaded already, by the path that the policy gives.
	Simulators map[policy.Path]Simulation
	Recordings map[policy.Path]*recording.Index
	// Postgres is a server that many sandboxes share, so that a database costs only a clone.
	Postgres *postgres.Server
	// ApproveMail and ApproveStatement, if set, are asked before a message is captured, and before a statement that
	// may change a database. An error refuses it.
	ApproveMail      func(mail.Message) error
	ApproveStatement func(database string, s postgres.Statement) error

	start
}

// start is what one start has opened.
type start struct {
	live        *sandbox.Live
	standIns    map[source]sandbox.StandIn
	simulations []*simulation
	replays     []*replays
	services    map[string]service
	programs    []program
	ownPostgres *postgres.Server
	recorder    *recorder
	used        Use
}

// Use is what a start came to.
type Use struct {
	Simulators []SimulatorUse
	Replays    []ReplayUse
	// Rehearsed is set if a simulator, recording or script stood in for something.
	Rehearsed bool
	// Recorded is the recording that was written, if any.
	Recorded string
}

// Use is for after the sandbox has been closed.
func (r *Rehearsal) Use() Use { return r.used }

// source is where a stand-in comes from. One field is set.
type source struct{ simulate, replay, script policy.Path }

func sourceOf(rule policy.Rule) source { return source{rule.Simulate, rule.Replay, rule.Script} }

// sourcesOf lists, in order and each once, what stands in for a policy's hosts and MCP servers.
func sourcesOf(p policy.Policy) (sources []source) {
	add := func(s source) {
		if s != (source{}) && !slices.Contains(sources, s) {
			sources = append(sources, s)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		add(source{simulate: p.MCP[name].Simulate, replay: p.MCP[name].Replay})
	}
	for _, rule := range rulesOf(p) {
		add(sourceOf(rule))
	}
	return sources
}

// rulesOf returns the agent's rules, and then its MCP servers'.
func rulesOf(p policy.Policy) []policy.Rule {
	rules := slices.Clone(p.Network)
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		rules = append(rules, p.MCP[name].Network...)
	}
	return rules
}

// Open loads all that the policy names, so that a broken one stops the start.
func (r *Rehearsal) Open(live *sandbox.Live) (sandbox.Handlers, error) {
	r.start = start{live: live, standIns: map[source]sandbox.StandIn{}, services: map[string]service{}}
	handlers := sandbox.Handlers{
		Host: r.host, Service: r.service, Server: r.server, Save: r.save, Close: r.close,
		Started: r.startPrograms, Ended: func() error { return r.savePrograms(true) },
	}
	for _, from := range sourcesOf(live.Policy) {
		if err := r.load(from); err != nil {
			return handlers, err
		}
	}
	if err := r.openServices(); err != nil || r.Record == "" {
		return handlers, err
	}
	err := r.startRecording()
	if err == nil {
		handlers.Record, handlers.RecordCall = r.recorder.wrap, r.recorder.AddMCP
	}
	return handlers, err
}

func (r *Rehearsal) load(from source) (err error) {
	if err := r.live.Plan.CheckLinks(cmp.Or(from.simulate, from.replay, from.script)); err != nil {
		return err
	}
	var standIn sandbox.StandIn
	switch {
	case from.simulate != "":
		standIn.Handler, err = r.openSimulation(from.simulate)
	case from.replay != "":
		standIn.Handler, err = r.openReplays(from.replay)
	default:
		standIn.Handler, err = script.Load(string(from.script))
		standIn.IsModel = true
	}
	if err == nil {
		r.standIns[from] = standIn
	}
	return err
}

func (r *Rehearsal) host(rule policy.Rule) http.Handler {
	if found, ok := r.standIns[sourceOf(rule)]; ok {
		return found
	} else if rule.Program != nil {
		return sandbox.StandIn{Handler: r.programOf(rule).Handler(int(rule.Program.Port))}
	}
	return nil
}

func (r *Rehearsal) server(name policy.ServerName) mcpproxy.Server {
	server := r.live.Policy.MCP[name]
	switch behind := r.standIns[source{simulate: server.Simulate, replay: server.Replay}].Handler.(type) {
	case *simulation:
		return behind.ServeStdio
	case *replays:
		return mcpproxy.OverHTTP(behind, name)
	}
	return nil
}

func (r *Rehearsal) close(ran bool) error {
	r.used.Rehearsed = len(r.standIns)+len(r.services)+len(r.programs) > 0
	for _, s := range r.simulations {
		r.used.Simulators = append(r.used.Simulators, s.use())
	}
	for _, p := range r.programs {
		r.used.Simulators = append(r.used.Simulators, p.use())
	}
	for _, played := range r.replays {
		r.used.Replays = append(r.used.Replays, played.uses()...)
	}
	err := r.closeServices()
	if r.recorder == nil {
		return err
	}
	defer r.recorder.release()
	if !ran {
		return err
	}
	failure := r.recorder.finish()
	if failure == nil {
		r.used.Recorded = r.Record
	}
	return errors.Join(err, failure)
}
