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

// maxPipelines bounds the destinations for which connections to real hosts are kept.
const maxPipelines = 256

// pipeline is what lies behind the rules for one destination: middleware, and a backend or the real host.
type pipeline struct {
	handler   http.Handler
	transport *http.Transport // nil with a backend
	h2c       *http.Transport // for a client that speaks HTTP/2 without TLS, as gRPC's do
}

type pipelineKey struct {
	to                           destination
	secure, private              bool
	upstream                     string
	ca, simulate, replay, script policy.Path
	program                      *policy.Program
	credentials                  policy.Credentials
}

type pipelines struct {
	mu    sync.Mutex
	known map[pipelineKey]*pipeline
}

func (g *Gateway) pipelineTo(to destination, secure bool, rule policy.Rule) (*pipeline, error) {
	key := pipelineKey{
		to, secure, rule.Private, rule.Upstream, rule.CA, rule.Simulate, rule.Replay, rule.Script, rule.Program,
		rule.Credentials,
	}
	g.pipelines.mu.Lock()
	defer g.pipelines.mu.Unlock()
	if found, ok := g.pipelines.known[key]; ok {
		return found, nil
	}
	made, err := g.newPipeline(to, secure, rule)
	if err != nil {
		return nil, err
	}
	if g.pipelines.known == nil || len(g.pipelines.known) >= maxPipelines {
		g.pipelines.forget()
	}
	g.pipelines.known[key] = made
	return made, nil
}

func (g *Gateway) newPipeline(to destination, secure bool, rule policy.Rule) (_ *pipeline, err error) {
	p := new(pipeline)
	if rule.Backend() == "" {
		if p.transport, err = g.transport(to, secure, rule); err != nil {
			return nil, err
		}
		if !secure {
			p.h2c = p.transport.Clone()
			p.h2c.Protocols = new(http.Protocols)
			p.h2c.Protocols.SetUnencryptedHTTP2(true)
		}
		p.handler = &forwarder{log: g.log, to: to, secure: secure, rule: rule, transport: p}
	} else if g.config.Backend != nil {
		p.handler = g.config.Backend(rule)
	}
	if p.handler == nil {
		return nil, errors.New("nothing is there to answer in this host's place")
	}
	if g.config.Wrap != nil {
		p.handler = g.config.Wrap(to.host, p.handler)
	}
	return p, nil
}

// RoundTrip speaks the client's protocol where there is no TLS to agree on one.
func (p *pipeline) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.h2c != nil && r.ProtoMajor == 2 {
		return p.h2c.RoundTrip(r)
	}
	return p.transport.RoundTrip(r)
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
			return &headKeeper{Conn: withRawWrites(conn)}, nil
		},
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dial()
			if err != nil {
				return nil, err
			}
			return startTLS(ctx, withRawWrites(conn), &tls.Config{ServerName: serverName, RootCAs: roots})
		},
		ForceAttemptHTTP2: true, DisableCompression: true, IdleConnTimeout: 30 * time.Second,
		MaxIdleConnsPerHost: 64, MaxResponseHeaderBytes: maxReplyHead,
	}, nil
}

func (p *pipelines) forget() {
	for _, known := range p.known {
		for _, transport := range []*http.Transport{known.transport, known.h2c} {
			if transport != nil {
				transport.CloseIdleConnections()
			}
		}
	}
	p.known = map[pipelineKey]*pipeline{}
}

func (p *pipelines) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forget()
}
