package gateway

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway/approval"
	"github.com/sandpit-project/sandpit/internal/gateway/ca"
	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/gateway/secret"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// maxConnections bounds what one sandbox has open at the gateway, and maxRequests what it has in flight.
const maxConnections, maxRequests = 1024, 1024

// Config is what a gateway is made from. Only Journal is required.
type Config struct {
	Policy  policy.Policy
	Journal journal.Recorder
	// Secrets are the real values of the policy's secrets, by name.
	Secrets map[string]string
	// Renewals are for the secrets that expire.
	Renewals map[string]Renew
	Remotes  []Remote
	// Written counts the journal.KindWrite events of earlier starts, by their Rule.
	Written map[string]policy.Count

	// Backend returns what answers for a rule with simulate, replay or script; without one, such a rule
	// refuses. It may be asked about one rule many times, and at once, so it keeps the state itself.
	Backend func(policy.Rule) http.Handler
	// Service returns what answers for a rule with postgres or mail; without one, such a rule refuses.
	Service func(policy.Rule) Service
	// Wrap puts middleware around what answers for an inspected host, and is called as Backend is.
	// A request's URL has its scheme and host. For WebSocket, the writer must be a Hijacker or unwrap to one.
	Wrap func(host string, next http.Handler) http.Handler
	// Inspect names hosts to inspect though no rule needs it. It grants nothing.
	Inspect func(host string) bool
	// InspectAll does so for every host.
	InspectAll bool
	// MeterAll inspects HTTP at every host whose rule isn't unmetered, and refuses all else at those of Inspect.
	// The policy's own cost limit or swap implies it.
	MeterAll bool
	// PortOf finds the port that a refused name was wanted for, or returns 0.
	PortOf func(name string) uint16
	// Waiting is told, on a goroutine of its own, when something starts to wait for a person.
	Waiting func(Pending)

	// The rest default to the host's. Dial is only given checked addresses, and Getenv is asked for proxies and CAs.
	Resolve      func(ctx context.Context, name string) ([]netip.Addr, error)
	Dial         func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	OwnAddresses func() ([]netip.Addr, error)
	Getenv       func(name string) string
	// Records finds SRV and TXT records. It defaults to the host's only if Resolve does too.
	Records RecordResolver
}

// Gateway decides and carries one sandbox's traffic.
type Gateway struct {
	config    Config
	rules     atomic.Pointer[policy.Network]
	names     names
	log       *log
	dialer    *dialer
	secrets   *secrets
	approvals *approval.Queue
	calls     mcp.Calls
	sessions  mcp.Sessions
	writes    writeCounts
	pipelines pipelines

	authority func() (*ca.Authority, error)
	trusted   atomic.Bool // the sandbox has the authority's certificate, or must have
	web       func() *connListener
	roots     func() (*x509.CertPool, error)

	connections, requests, buffered atomic.Int64

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	mu      sync.Mutex // orders work.Add before Close's wait
	work    sync.WaitGroup
	closing sync.Once
}

// New makes a gateway. It makes no key, and reads no file unless a rule names a CA.
func New(config Config) (*Gateway, error) {
	if config.Journal == nil {
		return nil, errors.New("a gateway needs a journal")
	}
	if config.Getenv == nil {
		config.Getenv = os.Getenv
	}
	config.MeterAll = config.MeterAll || config.Policy.Limits.Cost != 0 || len(config.Policy.Models.Swap) > 0
	rules := slices.Clone(config.Policy.Network)
	for _, rule := range rules {
		if err := checkRule(rule); err != nil {
			return nil, err
		}
	}
	config = withRemotes(config)
	vault, err := secret.Open(config.Policy.Secrets, config.Secrets)
	if err != nil {
		return nil, err
	}
	g := &Gateway{config: config, secrets: &secrets{renewals: config.Renewals}, dialer: newDialer(config)}
	g.secrets.current.Store(&vault)
	g.log = &log{journal: config.Journal, secrets: g.secrets, portOf: config.PortOf}
	g.rules.Store(&rules)
	g.writes.log, g.writes.spent = g.log, map[string]policy.Count{}
	maps.Copy(g.writes.spent, config.Written)
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.approvals = &approval.Queue{Settings: config.Policy.Approval, Journal: g.log, Announce: g.announce}
	g.authority, g.web = sync.OnceValues(ca.New), sync.OnceValue(g.startWeb)
	g.roots = sync.OnceValues(func() (*x509.CertPool, error) { return hostRoots(config.Getenv) })
	g.trusted.Store(g.NeedsCA())
	return g, nil
}

func checkRule(rule policy.Rule) error {
	err := rule.Validate()
	if err == nil && rule.CA != "" {
		err = addRoots(x509.NewCertPool(), string(rule.CA))
	}
	return err
}

// Placeholders returns what the sandbox gets in the place of its secrets, by variable. They are the same in every run.
func (g *Gateway) Placeholders() map[string]string {
	placeholders := g.secrets.vault().Placeholders()
	for _, r := range g.config.Remotes {
		delete(placeholders, r.secretName())
	}
	return placeholders
}

// Weakenings returns what must be announced before the run.
func (g *Gateway) Weakenings() (notes []string) {
	if g.config.Policy.ProxyResolves {
		notes = append(notes,
			"proxy_resolves: the host's proxy looks up names, so an allowed name may lead to a private address")
	}
	for _, rule := range g.config.Policy.Network {
		if rule.Unmetered && g.config.MeterAll {
			notes = append(notes, "unmetered: no cost limit or swap holds at "+rule.Host)
		}
	}
	return notes
}

// Journal takes the events of middleware and backends. It redacts secrets, and counts a deny among Denials.
func (g *Gateway) Journal() journal.Recorder { return g.log }

// Denials returns what was refused, each once, in the order of first refusal.
func (g *Gateway) Denials() []Denial { return g.log.denials() }

// Close closes every listener and connection. Nothing is journaled once it returns.
func (g *Gateway) Close() (err error) {
	g.closing.Do(func() {
		g.mu.Lock()
		g.cancel()
		g.mu.Unlock()
		g.work.Wait()
		g.approvals.Close()
		g.pipelines.close()
		err = g.log.close()
	})
	return err
}

// run does work unless the gateway is closed. Close waits for it.
func (g *Gateway) run(work func()) {
	g.mu.Lock()
	if g.ctx.Err() != nil {
		g.mu.Unlock()
		return
	}
	g.work.Add(1)
	g.mu.Unlock()
	defer g.work.Done()
	work()
}

// own runs work and then closes c. Close closes c early.
func (g *Gateway) own(c io.Closer, work func()) {
	defer c.Close()
	g.run(func() {
		defer context.AfterFunc(g.ctx, func() { c.Close() })()
		work()
	})
}

// accept hands each connection to serve, until the listener or the gateway is closed.
func (g *Gateway) accept(listener net.Listener, serve func(net.Conn)) {
	g.own(listener, func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				if g.pause(err) {
					continue
				}
				return
			}
			if g.connections.Add(1) > maxConnections {
				g.connections.Add(-1)
				to, _ := g.destination(conn)
				g.log.deny(to.event(journal.KindConnect, "connect"),
					refusal{reason: "the sandbox has too many connections open"})
				reset(conn)
				continue
			}
			go func() {
				defer g.connections.Add(-1)
				g.own(conn, func() { serve(conn) })
			}()
		}
	})
}

// pause waits out a passing failure of a socket, such as a lack of descriptors, and reports whether to go on.
func (g *Gateway) pause(err error) bool {
	if errors.Is(err, net.ErrClosed) {
		return false
	}
	select {
	case <-g.ctx.Done():
		return false
	case <-time.After(20 * time.Millisecond):
		return true
	}
}
