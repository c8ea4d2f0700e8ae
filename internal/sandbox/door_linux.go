package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/jail/wall"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/mail"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/postgres"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
	"github.com/sandpit-project/sandpit/internal/recording"
)

// DoorOptions say what stands behind a sandbox's gateway for one start.
type DoorOptions struct {
	// Record is the file that gets a recording of the run when it ends. A name ending in .har gets HAR.
	Record string
	// Waiting is told, on a goroutine of its own, when something starts to wait for a person.
	Waiting func(*Live, gateway.Pending)
	// Simulators and Recordings are loaded already, by the path that the policy gives. Others are read at the start.
	Simulators map[policy.Path]Simulation
	Recordings map[policy.Path]*recording.Index
	// Budget is a cost limit shared with other sandboxes, beside the policy's own.
	Budget *model.Budget
	// Middleware goes around all that answers for an inspected host. It sees admitted requests, with stand-ins.
	Middleware func(host string, next http.Handler) http.Handler
	// InspectAll inspects every host, though the policy doesn't need it.
	InspectAll bool
	// ApproveMail and ApproveStatement, if set, are asked before a message is captured, and before a statement that
	// may change a database. An error refuses it.
	ApproveMail      func(mail.Message) error
	ApproveStatement func(database string, s postgres.Statement) error

	// parent is the sandbox whose MCP server this one runs.
	parent *Live
}

// door is what stands behind the gateway.
type door struct {
	options  DoorOptions
	secrets  secrets
	routes   []profile.Route
	renewals map[string]gateway.Renew
	remotes  []gateway.Remote
	models   models
	backends backends
	services services
	recorder *recorder // nil unless the run is recorded
	servers  servers

	mu        sync.Mutex
	liveHosts map[string]bool
}

// Traffic is what went through the door in one start of a sandbox.
type Traffic struct {
	Models     []ModelUse
	Simulators []SimulatorUse
	Replays    []ReplayUse
	// Rehearsed is set if a simulator, recording or script stood in for something.
	Rehearsed bool
	// LiveHosts are the real hosts and MCP servers that were reached. With none, a run can be repeated.
	LiveHosts []string
	// Recorded is the recording that was written, if any.
	Recorded string
}

// makeGateway comes before the walls go up, since they hold its stand-ins and its CA.
func (l *Live) makeGateway(view *jail.View, options Options) (err error) {
	d := &l.door
	d.liveHosts, d.servers.lookup = map[string]bool{}, options.Lookup
	if err := l.findSecrets(options.Lookup); err != nil {
		return err
	}
	if err := errors.Join(l.loadBackends(), l.openBudgets()); err != nil {
		return err
	}
	if err := l.openServices(); err != nil {
		return err
	}
	if err := l.startRecording(); err != nil {
		return err
	}
	written, err := l.writtenBefore()
	if err != nil {
		return fmt.Errorf("find what was written towards max_writes: %w", err)
	}
	config := gateway.Config{
		Policy: l.Policy, Journal: doorJournal{l}, Secrets: d.secrets.own, Renewals: d.renewals, Remotes: d.remotes, Written: written,
		Backend: d.backends.answering, Service: l.serviceFor, Wrap: l.wrap, Inspect: l.hostsToInspect(), InspectAll: d.recorder != nil || d.options.InspectAll,
		MeterAll: len(d.models.budgets) > 0, PortOf: l.portOf,
	}
	if !wall.Up(wall.Gateway) {
		config.Policy.Network = slices.DeleteFunc(slices.Clone(l.Policy.Network), func(rule policy.Rule) bool { return rule.Mode == policy.Deny })
	}
	if top := l.top(); top.door.options.Waiting != nil {
		config.Waiting = func(p gateway.Pending) { top.door.options.Waiting(top, p) }
	}
	if l.gateway, err = gateway.New(config); err != nil {
		return err
	}
	l.onRelease(l.gateway.Close)
	l.Notes = slices.Concat(l.Notes, l.gateway.Weakenings(), l.serverNotes())
	l.issueStandIns()
	return l.shareCAs(view)
}

// top is the sandbox that the user knows, and whose journal is kept.
func (l *Live) top() *Live {
	if parent := l.door.options.parent; parent != nil {
		return parent
	}
	return l
}

// speaker starts the summaries of an MCP server's events in the agent's journal.
func (l *Live) speaker() string {
	if l == l.top() {
		return ""
	}
	return "MCP server " + l.Name + ": "
}

// writtenBefore reads from the journal what earlier starts used of each cap.
func (l *Live) writtenBefore() (map[string]policy.Count, error) {
	written := map[string]policy.Count{}
	if !l.top().saved || !slices.ContainsFunc(l.Policy.Network, func(rule policy.Rule) bool { return rule.MaxWrites != 0 }) {
		return written, nil
	}
	for event, err := range journal.Events(l.top().Dir()) {
		if err != nil {
			return nil, err
		} else if event.Kind == gateway.KindWrite && strings.HasPrefix(event.Summary, l.speaker()+"write ") {
			written[event.Rule]++
		}
	}
	return written, nil
}

// hostsToInspect returns nil if the rules and secrets alone decide, which spares most runs a CA.
func (l *Live) hostsToInspect() func(host string) bool {
	if p := l.Policy; len(l.door.models.budgets)+len(p.Profiles)+len(p.Models.Prices)+len(p.Models.Swap) > 0 || l.door.options.Middleware != nil {
		return l.isModelHost
	}
	return nil
}

// wrap puts the recorder inside the meter, where a replay will stand: both then see the same request.
func (l *Live) wrap(host string, next http.Handler) http.Handler {
	backend, rehearsed := next.(backend)
	if !rehearsed {
		real, noteOnce := next, sync.OnceFunc(func() { l.noteLive(host) })
		next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			noteOnce()
			real.ServeHTTP(w, r)
		})
	}
	if standIn := l.gateway.StandIns()[keys.GoogleToken]; host == keys.GoogleTokenHost {
		next = keys.AnswerGoogle(cmp.Or(standIn, l.Policy.Env.Set[keys.GoogleToken]), next)
	}
	next = l.meter(host, backend, l.door.recorder.wrap(next))
	if middleware := l.door.options.Middleware; middleware != nil {
		return middleware(host, next)
	}
	return next
}

func (l *Live) noteLive(host string) {
	d := &l.top().door
	d.mu.Lock()
	defer d.mu.Unlock()
	d.liveHosts[host] = true
}

// doorJournal lets the gateway be made before the journal is open. It gives an MCP server's events to the agent's journal.
type doorJournal struct{ live *Live }

func (j doorJournal) Append(event journal.Event) error {
	if event.Kind == gateway.KindConnect && event.Decision == journal.Allow {
		j.live.noteLive(event.Host)
	}
	event.Summary = j.live.speaker() + event.Summary
	return j.live.top().journal.Append(event)
}

func (j doorJournal) Sync() error { return j.live.top().journal.Sync() }

// closeDoor is for after the gateway has closed.
func (l *Live) closeDoor() (Traffic, error) {
	d := &l.door
	traffic := Traffic{Models: d.models.uses(), Rehearsed: len(d.backends.handlers) > 0}
	traffic.Simulators, traffic.Replays = d.backends.uses()
	services, failure := d.services.close()
	traffic.Simulators, traffic.Rehearsed = append(traffic.Simulators, services...), traffic.Rehearsed || len(services) > 0
	d.mu.Lock()
	traffic.LiveHosts = slices.Sorted(maps.Keys(d.liveHosts))
	d.mu.Unlock()
	var err error
	traffic.Recorded, err = d.recorder.finish()
	return traffic, errors.Join(err, failure)
}
