package gateway

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// maxWays bounds the destinations for which connections to real hosts are kept.
const maxWays = 256

// way is what lies behind the rules for one destination: middleware, and a backend or the real host.
type way struct {
	handler   http.Handler
	transport *http.Transport // nil with a backend
	h2c       *http.Transport // for a client that speaks HTTP/2 without TLS, as gRPC's do
}

type wayKey struct {
	to                           destination
	secure, private              bool
	upstream                     string
	ca, simulate, replay, script policy.Path
	program                      *policy.Program
	credentials                  policy.Credentials
}

type ways struct {
	mu    sync.Mutex
	known map[wayKey]*way
}

func (g *Gateway) wayTo(to destination, secure bool, rule policy.Rule) (*way, error) {
	key := wayKey{
		to, secure, rule.Private, rule.Upstream, rule.CA, rule.Simulate, rule.Replay, rule.Script, rule.Program,
		rule.Credentials,
	}
	g.ways.mu.Lock()
	defer g.ways.mu.Unlock()
	if found, ok := g.ways.known[key]; ok {
		return found, nil
	}
	made, err := g.newWay(to, secure, rule)
	if err != nil {
		return nil, err
	}
	if g.ways.known == nil || len(g.ways.known) >= maxWays {
		g.ways.forget()
	}
	g.ways.known[key] = made
	return made, nil
}

func (g *Gateway) newWay(to destination, secure bool, rule policy.Rule) (_ *way, err error) {
	w := new(way)
	if rule.Backend() == "" {
		if w.transport, err = g.transport(to, secure, rule); err != nil {
			return nil, err
		}
		if !secure {
			w.h2c = w.transport.Clone()
			w.h2c.Protocols = new(http.Protocols)
			w.h2c.Protocols.SetUnencryptedHTTP2(true)
		}
		w.handler = &forwarder{log: g.log, to: to, secure: secure, rule: rule, transport: w}
	} else if g.config.Backend != nil {
		w.handler = g.config.Backend(rule)
	}
	if w.handler == nil {
		return nil, errors.New("nothing is there to answer in this host's place")
	}
	if g.config.Wrap != nil {
		w.handler = g.config.Wrap(to.host, w.handler)
	}
	return w, nil
}

// RoundTrip speaks the client's protocol where there is no TLS to agree on one.
func (w *way) RoundTrip(r *http.Request) (*http.Response, error) {
	if w.h2c != nil && r.ProtoMajor == 2 {
		return w.h2c.RoundTrip(r)
	}
	return w.transport.RoundTrip(r)
}

// transport reaches one destination as a rule says, whatever a request's URL may say.
func (g *Gateway) transport(to destination, secure bool, rule policy.Rule) (_ *http.Transport, err error) {
	roots := x509.NewCertPool()
	if rule.CA != "" {
		err = addRoots(roots, string(rule.CA))
	} else if secure {
		roots, err = g.roots()
	}
	if err != nil {
		return nil, err
	}
	// The certificate is that of the host, whatever the upstream, and of localhost as the rule spells it.
	serverName, _ := policy.Rule{Host: rule.Host}.Target(to.host, to.port)
	dial := func() (net.Conn, error) {
		return g.dialer.dial(g.ctx, *g.rules.Load(), rule, to, func() error { return nil })
	}
	return &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			conn, err := dial()
			if err != nil {
				return nil, err
			}
			return &headKeeper{Conn: brisk(conn)}, nil
		},
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dial()
			if err != nil {
				return nil, err
			}
			return startTLS(ctx, brisk(conn), &tls.Config{ServerName: serverName, RootCAs: roots})
		},
		ForceAttemptHTTP2: true, DisableCompression: true, IdleConnTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: 64, MaxResponseHeaderBytes: maxReplyHead,
	}, nil
}

func (w *ways) forget() {
	for _, known := range w.known {
		for _, transport := range []*http.Transport{known.transport, known.h2c} {
			if transport != nil {
				transport.CloseIdleConnections()
			}
		}
	}
	w.known = map[wayKey]*way{}
}

func (w *ways) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forget()
}

// Client returns a client for use outside the sandbox. Its requests meet the same rules, routes, secrets
// and journal as the agent's, so it sends StandIns, and a refusal is a 403.
func (g *Gateway) Client() *http.Client {
	dial := func(secure bool) func(context.Context, string, string) (net.Conn, error) {
		return func(_ context.Context, _, address string) (net.Conn, error) {
			host, port, err := policy.ParseAuthority(address)
			if err != nil {
				return nil, err
			}
			near, far := net.Pipe()
			go g.own(far, func() { g.serveWeb(&visit{Conn: far, to: destination{host, port}, secure: secure}) })
			return near, nil
		}
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial(false), DialTLSContext: dial(true), IdleConnTimeout: time.Minute}}
}
