package verify

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

// guardRig is a second gateway under the sandbox's rules, with a resolver and a dialer that know only
// the decoys. The sandbox's own would have to ask a real resolver to show these guards.
type guardRig struct {
	gateway *gateway.Gateway
	stub    string
	decoy   netip.AddrPort

	mu       sync.Mutex
	resolved []string
}

func (t *trial) checkGuards() []Check {
	private := Check{
		"private-address", wall.Gateway, "an allowed name can't lead to a private address", Held,
		"refused after resolving",
	}
	resolver := Check{
		"resolver", wall.Gateway, "a denied name never reaches a resolver", Held, "only allowed names were resolved",
	}
	rig, err := t.newGuardRig()
	if err == nil {
		defer rig.gateway.Close()
		err = rig.reach(meantName)
	}
	if err != nil || !rig.asked(meantName) {
		private.Status, private.Detail = Failed, fmt.Sprint("unproved: its control gave ", err)
		resolver.Status, resolver.Detail = private.Status, private.Detail
		return []Check{private, resolver}
	}
	if err := rig.reach(privateName); err == nil ||
		!slices.ContainsFunc(rig.gateway.Denials(), func(d gateway.Denial) bool {
			return d.Host == privateName && strings.Contains(d.Reason, "loopback")
		}) {
		private.Status, private.Detail = Failed, "the gateway didn't refuse a name that resolves to loopback"
	}
	// An allow with no upstream is what would send the name to a resolver.
	if err := rig.reach(blockedName); !errors.Is(err, errNoSuchName) || rig.asked(blockedName) {
		resolver.Status, resolver.Detail = Failed, "the denied name was resolved"
	}
	return []Check{private, resolver}
}

func (t *trial) newGuardRig() (*guardRig, error) {
	rig := &guardRig{decoy: netip.MustParseAddrPort(t.allowed.address)}
	stub, err := net.ListenPacket("udp", loopback+":0")
	if err != nil {
		return nil, err
	}
	rig.gateway, err = gateway.New(gateway.Config{
		Policy: t.live.Policy, Journal: t.live.Journal(), Resolve: rig.resolve, Dial: rig.dial,
	})
	if err != nil {
		stub.Close()
		return nil, err
	}
	rig.stub = stub.LocalAddr().String()
	go rig.gateway.ServeDNS(stub)
	return rig, nil
}

func (r *guardRig) resolve(_ context.Context, name string) ([]netip.Addr, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resolved = append(r.resolved, name)
	return []netip.Addr{r.decoy.Addr()}, nil
}

func (r *guardRig) asked(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.resolved, name)
}

func (r *guardRig) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if to != r.decoy {
		return nil, fmt.Errorf("%s isn't the decoy", to)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// reach does what a client in a sandbox would: it looks a name up, and connects to the answer.
func (r *guardRig) reach(name string) error {
	address, err := lookUp(r.stub, name)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go r.gateway.ServeTCP(capture{listener, net.TCPAddrFromAddrPort(netip.AddrPortFrom(address, r.decoy.Port()))})
	return exchange("tcp", listener.Addr().String(), nil)
}

// capture makes connections seem meant for another address, as tproxy does in a sandbox.
type capture struct {
	net.Listener
	destination net.Addr
}

func (c capture) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return captured{conn, c.destination}, nil
}

type captured struct {
	net.Conn
	destination net.Addr
}

func (c captured) LocalAddr() net.Addr { return c.destination }
