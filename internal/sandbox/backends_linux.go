package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/recording"
)

// KindMiss is a request that a recording couldn't answer: recording.Miss.
const KindMiss journal.Kind = "miss"

// maxReplayHosts bounds the hosts that one recording answers for, as under a wildcard the agent names them.
const maxReplayHosts = 256

// backend answers in a host's place.
type backend struct {
	http.Handler
	isModel bool
}

// source is where a backend comes from. One field is set.
type source struct{ simulate, replay, script policy.Path }

// backends are all loaded at the start, so that a broken one stops it.
type backends struct {
	handlers    map[source]backend
	simulations []*simulation
	replays     []*replays
}

// sourcesOf lists, in order and each once, what stands in for a policy's hosts and MCP servers.
func sourcesOf(p policy.Policy) (sources []source) {
	add := func(s source) {
		if s != (source{}) && !slices.Contains(sources, s) {
			sources = append(sources, s)
		}
	}
	rules := slices.Clone(p.Network)
	for _, name := range slices.Sorted(maps.Keys(p.MCP)) {
		rules = append(rules, p.MCP[name].Network...)
		add(source{simulate: p.MCP[name].Simulate, replay: p.MCP[name].Replay})
	}
	for _, rule := range rules {
		add(source{rule.Simulate, rule.Replay, rule.Script})
	}
	return sources
}

func (l *Live) loadBackends() error {
	b := &l.door.backends
	if parent := l.door.options.parent; parent != nil {
		b.handlers = parent.door.backends.handlers
		return nil
	}
	b.handlers = map[source]backend{}
	for _, from := range sourcesOf(l.Policy) {
		var made backend
		err := l.checkLinks(cmp.Or(from.simulate, from.replay, from.script))
		switch {
		case err != nil:
		case from.simulate != "":
			made.Handler, err = l.openSimulation(from.simulate)
		case from.replay != "":
			made.Handler, err = l.openReplays(from.replay)
		default:
			made.Handler, err = model.LoadScript(string(from.script))
			made.isModel = true
		}
		if err != nil {
			return err
		}
		b.handlers[from] = made
	}
	return nil
}

// checkLinks refuses a path of the policy's that a link of the agent's, or of a clone's, would lead to another file of the user's.
func (l *Live) checkLinks(path policy.Path) error {
	file, _ := jail.Resolve(string(path)) // whoever opens it says what is missing
	if len(file.Links) == 0 {
		return nil
	}
	for _, dir := range l.writtenByAny() {
		for _, link := range file.Links {
			if jail.Within(link.Path, dir) && (!jail.Within(file.Real, dir) || l.hides(file.Real)) {
				return fmt.Errorf("the policy names a path through the link %s, which an agent could have written; if you mean %s, name that", link.Path, file.Real)
			}
		}
	}
	return nil
}

func (l *Live) hides(path string) bool {
	return slices.ContainsFunc(l.Hidden, func(hidden string) bool { return jail.Within(path, filepath.Join(l.Project, hidden)) })
}

func (b *backends) answering(rule policy.Rule) http.Handler {
	if found, ok := b.handlers[source{rule.Simulate, rule.Replay, rule.Script}]; ok {
		return found
	}
	return nil
}

func (b *backends) uses() (simulators []SimulatorUse, played []ReplayUse) {
	for _, s := range b.simulations {
		simulators = append(simulators, s.use())
	}
	for _, r := range b.replays {
		played = append(played, r.uses()...)
	}
	return simulators, played
}

// ReplayUse is how a recording served one host.
type ReplayUse struct {
	Host string
	recording.Position
	// Misses are the first of them.
	Misses []recording.Miss
}

// replays plays one recording, with a position for each host.
type replays struct {
	index  *recording.Index
	onMiss func(recording.Miss)

	mu     sync.Mutex
	byHost map[string]*recording.Replay
}

func (l *Live) openReplays(path policy.Path) (_ *replays, err error) {
	r := &replays{index: l.door.options.Recordings[path], byHost: map[string]*recording.Replay{}}
	if r.index == nil {
		if r.index, err = recording.IndexCacheIn(l.store.State).Open(string(path)); err != nil {
			return nil, fmt.Errorf("replay: %w", err)
		}
	}
	r.onMiss = func(miss recording.Miss) {
		// The request is answered with an error, whatever becomes of the event.
		_ = l.gateway.Journal().Append(journal.WithDetail(journal.Event{Kind: KindMiss, Host: miss.Host, Summary: miss.Request, Reason: miss.Reason}, miss))
	}
	l.door.backends.replays = append(l.door.backends.replays, r)
	return r, nil
}

func (r *replays) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if replay := r.of(request.URL.Hostname()); replay != nil {
		replay.ServeHTTP(w, request)
		return
	}
	http.Error(w, "sandpit: the recording has been asked about too many hosts", http.StatusNotImplemented)
}

func (r *replays) of(host string) *recording.Replay {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byHost[host] == nil && len(r.byHost) < maxReplayHosts {
		r.byHost[host] = recording.NewReplay(r.index, host, r.onMiss)
	}
	return r.byHost[host]
}

func (r *replays) uses() (uses []ReplayUse) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for host, replay := range r.byHost {
		uses = append(uses, ReplayUse{host, replay.Position(), replay.Misses()})
	}
	slices.SortFunc(uses, func(a, b ReplayUse) int { return cmp.Compare(a.Host, b.Host) })
	return uses
}
