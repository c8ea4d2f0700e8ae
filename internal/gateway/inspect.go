package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway/framing"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	maxHeaderBytes = 64 << 10
	idleTimeout    = 5 * time.Minute
	// A client that is silent for this long, on a port other than the web's, is waiting for its server to speak.
	optionalSilence = time.Second
	requiredSilence = 5 * time.Second
)

// inspect serves a connection as HTTP. What is something else is refused if inspection is required, or else spliced.
func (g *Gateway) inspect(client net.Conn, to destination, rule policy.Rule, required bool) error {
	silence := optionalSilence
	if to.isWeb() {
		silence = idleTimeout
	} else if required {
		silence = requiredSilence
	}
	_ = client.SetReadDeadline(time.Now().Add(silence))
	opening, isTLS, err := readOpening(client, to)
	if isTLS && err == nil {
		return g.endTLS(&prefixedConn{withRawWrites(client), opening}, to, rule)
	}
	isHTTP := false
	if err == nil {
		opening, isHTTP, err = sniff(client, opening)
	}
	_ = client.SetReadDeadline(time.Time{})
	switch silent := errors.Is(err, os.ErrDeadlineExceeded) && !isTLS && !to.isWeb(); {
	case err != nil && !silent:
		return err
	case isHTTP:
		g.serveWeb(&inspectedConn{Conn: &prefixedConn{withRawWrites(client), opening}, to: to})
		return nil
	case required:
		return refusal{reason: policy.NotHTTP, rule: rule.String()}
	case silent && g.config.MeterAll && !rule.Unmetered:
		return g.watch(&prefixedConn{client, opening}, to, rule)
	}
	return g.splice(&prefixedConn{client, opening}, to, rule, readAnyOpening)
}

// sniff reads on from seen until it can tell whether a stream starts with a method and a target.
func sniff(client io.Reader, seen []byte) (_ []byte, isHTTP bool, _ error) {
	const longestMethod = 16
	for i := 0; i <= longestMethod+1; i++ {
		if i == len(seen) {
			more := make([]byte, 512)
			n, err := io.ReadAtLeast(client, more, 1)
			if seen = append(seen, more[:n]...); err != nil {
				return seen, false, err
			}
		}
		switch c := seen[i]; {
		case i > 0 && seen[i-1] == ' ':
			return seen, c == '/' || c == '*' || c == 'h' || string(seen[:i]) == "CONNECT ", nil
		case (c|0x20 < 'a' || c|0x20 > 'z') && (c != ' ' || i < 3):
			return seen, false, nil
		}
	}
	return seen, false, nil
}

func (g *Gateway) endTLS(client net.Conn, to destination, rule policy.Rule) error {
	authority, err := g.authority()
	if err != nil {
		return asRefusal(err, rule)
	}
	leaf, err := authority.Leaf(to.host)
	if err != nil {
		return asRefusal(err, rule)
	}
	outer := &inspectedConn{Conn: client, to: to, secure: true, closed: make(chan struct{})}
	conn := tls.Server(outer, &tls.Config{
		Certificates: []tls.Certificate{*leaf}, NextProtos: []string{"h2", "http/1.1"}, SessionTicketsDisabled: true,
	})
	_ = conn.SetDeadline(time.Now().Add(helloTimeout))
	if err := conn.HandshakeContext(g.ctx); err != nil {
		// Clients also drop spare connections in mid-handshake, which is no denial.
		operation, ok := errors.AsType[*net.OpError](err)
		if errors.Is(err, io.EOF) || g.ctx.Err() != nil || ok && operation.Source != nil {
			return err
		}
		reason := "TLS with the client failed, which may not trust the sandbox's CA or speak HTTP: " + err.Error()
		if g.config.MeterAll && !rule.Unmetered && !rule.Inspects() {
			reason += "; if this host serves no model, give its rule `unmetered: true`"
		}
		return refusal{reason: reason, rule: rule.String()}
	}
	_ = conn.SetDeadline(time.Now().Add(idleTimeout))
	state := conn.ConnectionState()
	if state.NegotiatedProtocol == "h2" {
		_ = conn.SetDeadline(time.Time{})
		g.web().serve(conn, outer.closed) // net/http takes HTTP/2 only from a *tls.Conn
		return nil
	}
	opening, isHTTP, err := sniff(conn, nil)
	if err != nil {
		return err
	} else if !isHTTP {
		return refusal{reason: policy.NotHTTP, rule: rule.String()}
	}
	_ = conn.SetDeadline(time.Time{})
	g.serveWeb(&inspectedConn{Conn: &prefixedConn{conn, opening}, to: to, secure: true, tls: &state})
	return nil
}

// inspectedConn is a connection whose HTTP the gateway reads.
type inspectedConn struct {
	net.Conn
	to      destination
	secure  bool // the client asked for TLS, so the real host is reached by TLS too
	tls     *tls.ConnectionState
	watcher *framing.Watcher // nil where the bytes aren't HTTP/1

	closing sync.Once
	closed  chan struct{}

	mu    sync.Mutex
	rules *policy.Network // that route was found in
	route policy.Route
}

func (c *inspectedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.watcher != nil {
		c.watcher.Watch(p[:n])
	}
	return n, err
}

// CloseWrite lets net/http end a reply cleanly while the client is still sending.
func (c *inspectedConn) CloseWrite() error { return closeWrite(c.Conn) }

func (c *inspectedConn) Close() error {
	defer c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

func (c *inspectedConn) routeIn(rules *policy.Network) policy.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rules != rules {
		c.rules, c.route = rules, rules.Route(c.to.host, c.to.port)
	}
	return c.route
}

// serveWeb serves a connection that carries no encryption, or no more, until it is closed.
func (g *Gateway) serveWeb(c *inspectedConn) {
	c.watcher, c.closed = new(framing.Watcher), make(chan struct{})
	g.web().serve(c, c.closed)
}

type connKey struct{}

func (g *Gateway) startWeb() *connListener {
	time.AfterFunc(100*time.Millisecond, tuneRuntime) // it stops the world, which a short run is spared
	server := &http.Server{
		Handler:     http.HandlerFunc(g.serveRequest),
		BaseContext: func(net.Listener) context.Context { return g.ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if encrypted, ok := conn.(*tls.Conn); ok {
				conn = encrypted.NetConn()
			}
			return context.WithValue(ctx, connKey{}, conn)
		},
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: helloTimeout, IdleTimeout: idleTimeout,
		DisableGeneralOptionsHandler: true,
		Protocols:                    new(http.Protocols),
		ErrorLog:                     stdlog.New(io.Discard, "", 0), // the terminal is the agent's
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	h := &connListener{conns: make(chan net.Conn), done: g.ctx.Done()}
	go func() { _ = server.Serve(h) }() // it ends only with the gateway
	return h
}

// connListener is the listener through which connections reach net/http.
type connListener struct {
	conns chan net.Conn
	done  <-chan struct{}
}

func (h *connListener) serve(conn net.Conn, closed <-chan struct{}) {
	select {
	case h.conns <- conn:
	case <-h.done:
	}
	select {
	case <-closed:
	case <-h.done:
	}
}

func (h *connListener) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.done:
		return nil, net.ErrClosed
	}
}

func (h *connListener) Close() error   { return nil }
func (h *connListener) Addr() net.Addr { return &net.TCPAddr{} }
