package sandbox

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/mcpproxy"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/model/usage"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
	"github.com/sandpit-project/sandpit/internal/secrets"
)

// Rehearsal supplies what answers in the place of real hosts.
type Rehearsal interface {
	// Open comes before the walls go up, and may add to the plan. The handlers are closed even after an error.
	Open(*Live) (Handlers, error)
}

// Handlers stand behind the gateway for one start. Any of them may be nil.
type Handlers struct {
	// Host returns a StandIn for a rule that speaks HTTP, and Service what answers for one that doesn't, or nil.
	Host    func(policy.Rule) http.Handler
	Service func(policy.Rule) gateway.Service
	// Server returns what answers for a stdio MCP server, or nil.
	Server func(policy.ServerName) mcpproxy.Server
	// Record goes around each host, and RecordCall is given each call of a stdio MCP server's tool.
	Record     func(next http.Handler) http.Handler
	RecordCall func(server string, request, reply []byte)
	// Started comes once children can be started, and before any command. Ended comes after the last, while the
	// children still run.
	Started, Ended func() error
	// Save brings the sandbox's StateDir up to date.
	Save func() error
	// Close comes after the gateway has closed. ran is false if the start failed.
	Close func(ran bool) error
}

// StandIn answers in a host's place.
type StandIn struct {
	http.Handler
	// IsModel marks a model's script.
	IsModel bool
}

// Traffic is what went through the gateway in one start of a sandbox.
type Traffic struct {
	Models []usage.Model
	// LiveHosts are the real hosts and MCP servers that were reached. With none, a run can be repeated.
	LiveHosts []string
}

// shared is what the gateways of an agent's sandbox and of its children have in common.
type shared struct {
	// journal is the agent's. It is opened after the gateway is made, and before that serves.
	journal   Journal
	account   *usage.Account
	waiting   func(gateway.Pending)
	liveHosts sync.Map
}

func (s *shared) noteLive(host string) { s.liveHosts.Store(host, true) }

func (s *shared) traffic() Traffic {
	traffic := Traffic{Models: s.account.Models()}
	for host := range s.liveHosts.Range {
		traffic.LiveHosts = append(traffic.LiveHosts, host.(string))
	}
	slices.Sort(traffic.LiveHosts)
	return traffic
}

// gatewayJournal starts the summaries of a child's events with its label.
type gatewayJournal struct {
	*shared
	label string
}

func (j gatewayJournal) Append(event journal.Event) error {
	if event.Kind == journal.KindConnect && event.Decision == journal.Allow {
		j.noteLive(event.Host)
	}
	event.Summary = j.label + event.Summary
	return j.journal.Append(event)
}

func (j gatewayJournal) Sync() error { return j.journal.Sync() }

// GatewayJournal takes the events of handlers. It blots out secrets, and counts a denial as one.
func (l *Live) GatewayJournal() journal.Recorder { return l.gateway.Journal() }

// SecretValues are the real ones, for a handler that must leave them out of what it stores.
func (l *Live) SecretValues() []string { return l.secrets.Values() }

// openGateway returns where the agents that have a profile send their keys.
func (l *Live) openGateway() (routes []profile.Route, err error) {
	config, earlier := gateway.Config{Policy: l.Policy, Wrap: l.wrap, PortOf: l.portOf}, ""
	var label string
	if from := l.options.inherited; from != nil {
		l.shared, l.secrets, l.handlers, label, earlier = from.shared, from.secrets, from.handlers, from.label,
			from.journalDir
	} else {
		if l.resumed {
			earlier = l.Dir()
		}
		if routes, err = l.openOwnParts(&config, earlier); err != nil {
			return nil, err
		}
	}
	config.Journal, config.Secrets, config.Waiting = gatewayJournal{l.shared, label}, l.secrets.Own, l.shared.waiting
	config.Backend, config.Service = l.handlers.Host, l.handlers.Service
	config.InspectAll, config.MeterAll = l.handlers.Record != nil || l.options.InspectAll, l.shared.account.IsLimited()
	// Otherwise the rules and secrets alone decide what is inspected, which spares most runs a CA.
	if p := l.Policy; config.MeterAll || l.options.Middleware != nil ||
		len(p.Profiles)+len(p.Models.Prices)+len(p.Models.Swap) > 0 {
		config.Inspect = l.isModelHost
	}
	if config.Written, err = writtenBefore(l.Policy, earlier, label); err != nil {
		return nil, fmt.Errorf("find what was written towards max_writes: %w", err)
	}
	if !wall.Up(wall.Gateway) {
		config.Policy.Network = slices.DeleteFunc(slices.Clone(l.Policy.Network),
			func(rule policy.Rule) bool { return rule.Mode == policy.Deny })
	}
	if l.gateway, err = gateway.New(config); err != nil {
		return nil, err
	}
	l.onRelease(l.gateway.Close)
	l.Plan.Notes = slices.Concat(l.Plan.Notes, l.gateway.Weakenings(), mcpproxy.Notes(l.Policy))
	l.secrets.Withhold(l.Plan, l.gateway.Placeholders())
	l.Command = l.secrets.Disguise(l.Command)
	var authority []byte
	if l.gateway.NeedsCA() {
		authority, err = l.gateway.CA()
	}
	l.Plan.AddCAs(authority)
	return routes, err
}

// openOwnParts opens what a child inherits. earlier is the folder of a journal that has earlier starts, or "".
func (l *Live) openOwnParts(config *gateway.Config, earlier string) ([]profile.Route, error) {
	routes, keys, err := l.Agents.Open(l.store.userOf(l.Record, l.options.Lookup), l.resumed)
	if err != nil {
		return nil, err
	}
	l.Plan.Notes = append(l.Plan.Notes, keys.Notes...)
	config.Remotes, config.Renewals = l.Plan.Remotes(), map[string]gateway.Renew{}
	for name, source := range keys.Renewals {
		config.Renewals[name] = gateway.Renew(source)
	}
	if l.secrets, err = secrets.Read(l.Plan, keys.Over(l.options.Lookup), l.options.Lookup); err != nil {
		return nil, err
	}
	l.shared = &shared{}
	if tell := l.options.Waiting; tell != nil {
		l.shared.waiting = func(p gateway.Pending) { tell(l, p) }
	}
	l.shared.account, err = usage.Open(usage.Config{
		Limit: float64(l.Policy.Limits.Cost), Shared: l.options.Budget, Journal: earlier,
		Exhausted: func(text string) { l.noteLimit(limitCost, text) },
	})
	if err == nil && l.options.Rehearsal != nil {
		l.handlers, err = l.options.Rehearsal.Open(l)
	}
	return routes, err
}

func call(handler func() error) error {
	if handler == nil {
		return nil
	}
	return handler()
}

func (l *Live) closeHandlers(ran bool) error {
	if l.handlers.Close == nil {
		return nil
	}
	return l.handlers.Close(ran)
}

// writtenBefore reads from a journal what earlier starts used of each cap.
func writtenBefore(p policy.Policy, dir, label string) (map[string]policy.Count, error) {
	written := map[string]policy.Count{}
	if dir == "" || !slices.ContainsFunc(p.Network, func(rule policy.Rule) bool { return rule.MaxWrites != 0 }) {
		return written, nil
	}
	for event, err := range journal.Events(dir) {
		if err != nil {
			return nil, err
		} else if event.Kind == journal.KindWrite && strings.HasPrefix(event.Summary, label+"write ") {
			written[event.Rule]++
		}
	}
	return written, nil
}

func (l *Live) isModelHost(host string) bool {
	return model.IsHost(host) || slices.Contains(l.Agents.Added.ModelHosts, host)
}

// wrap puts the recorder inside the meter, where a replay will stand: both then see the same request.
func (l *Live) wrap(host string, next http.Handler) http.Handler {
	standIn, rehearsed := next.(StandIn)
	if !rehearsed {
		real, noteOnce := next, sync.OnceFunc(func() { l.shared.noteLive(host) })
		next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			noteOnce()
			real.ServeHTTP(w, r)
		})
	}
	if host == keys.GoogleTokenHost {
		next = keys.AnswerGoogle(cmp.Or(l.gateway.Placeholders()[keys.GoogleToken], l.Policy.Env.Set[keys.GoogleToken]),
			next)
	}
	if l.handlers.Record != nil {
		next = l.handlers.Record(next)
	}
	next = l.shared.account.Meter(usage.Host{
		Name: host, Models: l.Policy.Models, ServesModels: l.isModelHost(host),
		Rehearsed: rehearsed, Scripted: standIn.IsModel, Journal: l.gateway.Journal(),
	}, next)
	if l.options.Middleware != nil {
		return l.options.Middleware(host, next)
	}
	return next
}
