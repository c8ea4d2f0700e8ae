package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	dialTimeout = 30 * time.Second
	// dialStagger is how long one address has before the next is tried beside it.
	dialStagger  = 250 * time.Millisecond
	maxAddresses = 8
)

type connectFunc = func(context.Context, netip.AddrPort) (net.Conn, error)

// dialer reaches the real network, at checked addresses only.
type dialer struct {
	resolve func(context.Context, string) ([]netip.Addr, error)
	connect connectFunc
	own     func() ([]netip.Addr, error)
	proxy   func() func(*url.URL) (*url.URL, error)
	// proxyResolves turns the check of addresses off for what goes through the proxy.
	proxyResolves bool
}

func newDialer(config Config) *dialer {
	d := &dialer{resolve: config.Resolve, connect: config.Dial, own: config.OwnAddresses}
	d.proxyResolves = config.Policy.ProxyResolves
	d.proxy = sync.OnceValue(func() func(*url.URL) (*url.URL, error) {
		return proxySettings(config.Getenv).ProxyFunc()
	})
	if d.resolve == nil {
		d.resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	if d.connect == nil {
		d.connect = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		}
	}
	if d.own == nil {
		d.own = interfaceAddresses
	}
	return d
}

// dial resolves, checks, calls announce, and only then connects.
func (d *dialer) dial(
	ctx context.Context, rules policy.Network, rule policy.Rule, to destination, announce func() error,
) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, port := rule.Target(to.host, to.port)
	meant := rule.MeansPrivate(to.host)
	proxy, err := d.proxyFor(destination{host, port}, meant)
	if err != nil {
		return nil, err
	}
	if proxy != nil && d.proxyResolves {
		if err := announce(); err != nil {
			return nil, err
		}
		return d.tunnel(ctx, proxy, destination{host, port})
	}
	addresses, err := d.addresses(ctx, host)
	if err != nil && proxy != nil {
		const reason = "the name can't be resolved here, so its address can't be checked; " + proxyAdvice
		return nil, refusal{reason: reason, rule: rule.String()}
	} else if err != nil {
		return nil, err
	}
	if addresses, err = d.check(addresses, port, rules, meant); err != nil {
		return nil, asRefusal(err, rule)
	}
	if err := announce(); err != nil {
		return nil, err
	}
	if proxy == nil {
		return race(ctx, addresses, port, d.connect)
	}
	return race(ctx, addresses, port, func(ctx context.Context, checked netip.AddrPort) (net.Conn, error) {
		return d.tunnel(ctx, proxy, destination{checked.Addr().String(), port})
	})
}

func (d *dialer) addresses(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if host == policy.Localhost {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	addresses, err := d.resolve(ctx, host)
	if err == nil && len(addresses) == 0 {
		err = fmt.Errorf("%s has no address", host)
	}
	return slices.Clone(addresses), err
}

// check returns the addresses that may be dialled, or else why none may.
func (d *dialer) check(
	addresses []netip.Addr, port uint16, rules policy.Network, meant bool,
) (passed []netip.Addr, err error) {
	var own []netip.Addr
	if !meant {
		if own, err = d.own(); err != nil {
			return nil, fmt.Errorf("list this machine's addresses: %w", err)
		}
	}
	for _, addr := range addresses {
		addr = addr.Unmap()
		kind := policy.AddressKind(addr)
		if kind == "" && slices.Contains(own, addr) {
			kind = "this machine's own"
		}
		host, _ := policy.ParseHost(addr.WithZone("").String())
		if route := rules.Route(host, port); route.Rule.Mode == policy.Deny {
			reason := fmt.Sprintf("the name resolves to %s, which a rule denies", addr)
			err = refusal{reason: reason, rule: route.Rule.String()}
		} else if kind != "" && !meant {
			err = refusal{reason: fmt.Sprintf(
				"the name resolves to %s, %s address; if that is meant, give its rule `private: true`", addr, kind)}
		} else {
			passed = append(passed, addr)
		}
	}
	if len(passed) == 0 {
		return nil, err
	}
	return passed, nil
}

// race returns the first connection made, so that a family of addresses with no route costs little.
func race(ctx context.Context, addresses []netip.Addr, port uint16, connect connectFunc) (net.Conn, error) {
	if len(addresses) == 1 {
		return connect(ctx, netip.AddrPortFrom(addresses[0], port))
	}
	ofOtherFamily := func(a netip.Addr) bool { return a.Is4() != addresses[0].Is4() }
	if other := slices.IndexFunc(addresses, ofOtherFamily); other > 1 {
		addresses[1], addresses[other] = addresses[other], addresses[1]
	}
	addresses = addresses[:min(len(addresses), maxAddresses)]
	won, failed, over := make(chan net.Conn), make(chan error, len(addresses)), make(chan struct{})
	defer close(over)
	var firstErr error
	for started, failures := 0, 0; failures < len(addresses); {
		var stagger <-chan time.Time
		if started < len(addresses) {
			go func(to netip.AddrPort) {
				conn, err := connect(ctx, to)
				if err != nil {
					failed <- err
					return
				}
				select {
				case won <- conn:
				case <-over:
					conn.Close()
				}
			}(netip.AddrPortFrom(addresses[started], port))
			started, stagger = started+1, time.After(dialStagger)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			failures, firstErr = failures+1, cmp.Or(firstErr, err)
		case <-stagger:
		}
	}
	return nil, firstErr
}

func interfaceAddresses() ([]netip.Addr, error) {
	assigned, err := net.InterfaceAddrs()
	var own []netip.Addr
	for _, address := range assigned {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr().Unmap())
		}
	}
	return own, err
}
