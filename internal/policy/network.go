package policy

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Network is the list of rules by host. Anything unlisted is denied.
type Network []Rule

// ParseAllow reads the value of --allow: HOST[:PORT], or a URL with no path.
func ParseAllow(hostPort string) (Rule, error) {
	host := strings.TrimSpace(hostPort)
	if address, err := url.Parse(host); err == nil && strings.Contains(host, "://") {
		host = address.Host
		if port := schemePort(address.Scheme); address.Port() == "" && port != 80 && port != 443 {
			if port == 0 {
				return Rule{}, fmt.Errorf("give the port too, as in %s:PORT", host)
			}
			host = JoinHostPort(address.Hostname(), port)
		}
		// Dropping the path would grant more than was asked for.
		if strings.Trim(address.Path, "/") != "" {
			return Rule{}, fmt.Errorf("this would allow the whole host: write %s, or a rule with `paths:` in %s",
				host, FileName)
		}
	}
	if strings.Contains(host, ",") {
		return Rule{}, fmt.Errorf("%q: give one host at a time, and repeat the flag", host)
	}
	rule := Rule{Host: host}
	return rule, rule.Validate()
}

func schemePort(scheme string) uint16 {
	return map[string]uint16{
		"http": 80, "ws": 80, "https": 443, "wss": 443, "ssh": 22, "git": 9418,
		"postgres": 5432, "postgresql": 5432, "mysql": 3306, "redis": 6379, "mongodb": 27017,
	}[scheme]
}

// granted returns the patterns of the rules that permit something.
func (n Network) granted() []pattern {
	var patterns []pattern
	for _, rule := range n {
		if p, err := parsePattern(rule.Host); err == nil && rule.Mode != Deny {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// Ports returns every port that a rule permits, in order.
func (n Network) Ports() []uint16 { return n.portsOf(func(pattern) bool { return true }) }

// LoopbackPorts returns the ports to listen on at 127.0.0.1 and ::1 inside, in order.
func (n Network) LoopbackPorts() []uint16 {
	return n.portsOf(func(p pattern) bool { return p.host == Localhost })
}

func (n Network) portsOf(wanted func(pattern) bool) []uint16 {
	var ports []uint16
	for _, p := range n.granted() {
		if wanted(p) {
			ports = append(ports, p.ports()...)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Addresses returns the listed bare IPv4 addresses, other than loopback, that need a route inside.
func (n Network) Addresses() []netip.Addr {
	var addresses []netip.Addr
	for _, p := range n.granted() {
		if addr, err := netip.ParseAddr(p.host); err == nil && addr.Is4() && !addr.IsLoopback() {
			addresses = append(addresses, addr)
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}

func (n Network) anchor(anchor func(Path) Path) {
	for i := range n {
		for _, path := range []*Path{&n[i].CA, &n[i].Simulate, &n[i].Replay, &n[i].Script, &n[i].Postgres} {
			*path = anchor(*path)
		}
		if n[i].Program != nil {
			n[i].Program.anchor(anchor)
		}
	}
}
