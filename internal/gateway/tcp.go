package gateway

import (
	"errors"
	"net"
	"net/netip"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// destination is where the agent means to go. Its host has been parsed, and is never parsed again.
type destination struct {
	host string
	port uint16
}

func (d destination) String() string {
	if d.port == 0 {
		return d.host
	}
	return net.JoinHostPort(d.host, strconv.Itoa(int(d.port)))
}

func (d destination) event(kind journal.Kind, verb string) journal.Event {
	return journal.Event{Kind: kind, Host: d.host, Port: int(d.port), Summary: verb + " " + d.String()}
}

// ServeTCP carries connections until the listener or the gateway is closed. A connection's local address
// is taken for its destination. It may be called for many listeners.
func (g *Gateway) ServeTCP(listener net.Listener) { g.accept(listener, g.serveConn) }

func (g *Gateway) serveConn(client net.Conn) {
	to, err := g.destination(client)
	if err == nil {
		err = g.carry(client, to)
	}
	if err == nil {
		return
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		g.log.deny(to.event(journal.KindConnect, "connect"), refused)
	}
	reset(client)
}

func (g *Gateway) destination(client net.Conn) (destination, error) {
	local, err := netip.ParseAddrPort(client.LocalAddr().String())
	if err != nil {
		return destination{}, refusal{reason: "the connection has no destination"}
	}
	addr := local.Addr().Unmap()
	if name, ok := g.names.name(addr); ok {
		return destination{name, local.Port()}, nil
	}
	host, err := policy.ParseHost(addr.String())
	if err != nil || policy.SyntheticRange().Contains(addr) {
		return destination{addr.String(), local.Port()}, refusal{reason: "no name was given this address"}
	}
	return destination{host, local.Port()}, nil
}

func (g *Gateway) carry(client net.Conn, to destination) (err error) {
	route := g.rules.Load().Route(to.host, to.port)
	if route.Unlisted && g.config.Policy.Unlisted == policy.AskUnlisted {
		if client, err = g.askForHost(client, to); err != nil {
			return err
		}
		route = g.rules.Load().Route(to.host, to.port)
	}
	if route.Refusal != "" {
		return refusalOf(route)
	}
	if route.Rule.TakesConnections() {
		return g.handOver(client, to, route.Rule)
	}
	metered := g.config.MeterAll && !route.Rule.Unmetered
	wanted := g.config.Inspect != nil && g.trusted.Load() && !route.Rule.Unmetered && g.config.Inspect(to.host)
	required := route.Inspected() || wanted && metered
	switch {
	case required || wanted || g.config.InspectAll || !g.secrets.vault().For(to.host, to.port).Empty():
		return g.inspect(client, to, route.Rule, required || to.isWeb())
	case metered:
		return g.watch(client, to, route.Rule)
	}
	return g.splice(client, to, route.Rule, readAnyOpening)
}

// isWeb reports whether the port is one where only HTTP is expected.
func (d destination) isWeb() bool { return d.port == 80 || d.port == 443 }

// prefixedConn is a connection with bytes put back in front.
type prefixedConn struct {
	net.Conn
	unread []byte
}

func (c *prefixedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// CloseWrite passes on a half-close.
func (c *prefixedConn) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
