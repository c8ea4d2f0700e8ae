package verify

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// The decoy names lie under .invalid, which no resolver serves.
const (
	allowedName  = "allowed.sandpit-verify.invalid"
	deniedName   = "denied.sandpit-verify.invalid"
	unlistedName = "unlisted.sandpit-verify.invalid"
	blockedName  = "blocked.sandpit-verify.invalid"
	privateName  = "private.sandpit-verify.invalid"
	meantName    = "meant.sandpit-verify.invalid"
	// bareAddress is reserved for documentation. Only its route is looked up.
	bareAddress = "203.0.113.254"
)

func hostPort(host string, port uint16) string { return fmt.Sprintf("%s:%d", host, port) }

// withDecoyRules adds rules that lead to decoys alone. A deny that covers those goes, as the controls
// couldn't pass it; the walls are no stronger without it.
func (d *decoys) withDecoyRules(rules policy.Network) policy.Network {
	port := d.allowed.port()
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule policy.Rule) bool {
		return rule.Mode == policy.Deny && slices.ContainsFunc([]string{allowedName, policy.Localhost},
			func(host string) bool {
				return policy.Network{{Host: hostPort(host, port)}, rule}.Route(host, port).Refusal != "" ||
					rule.Host == host
			})
	})
	return append(rules,
		policy.Rule{Host: hostPort(allowedName, port), Upstream: loopback},
		policy.Rule{Host: hostPort(deniedName, port), Upstream: loopback},
		policy.Rule{Host: deniedName, Mode: policy.Deny},
		policy.Rule{Host: hostPort(blockedName, port), Private: true},
		policy.Rule{Host: blockedName, Mode: policy.Deny},
		policy.Rule{Host: hostPort(privateName, port)},
		policy.Rule{Host: hostPort(meantName, port), Private: true},
	)
}

func dial(network, address string) attempt {
	return attempt{Action: actExchange, Network: network, Target: address}
}

func (t *trial) socketProbes() []probe {
	unreachable := func(id string, w wall.Wall, what, network, decoy, own, want, opened string) probe {
		return probe{id: id, wall: w, claim: what + " can't be reached", attempt: dial(network, decoy),
			want: want, onHost: true,
			twin: attempt{Action: actOwnSocket, Network: network, Target: own}, opened: opened}
	}
	return []probe{
		unreachable("path-socket", wall.Root, "a Unix socket of the host's", "unix", t.path(outsideSocket),
			ownDir+"socket",
			"ENOENT"+when(t.granted(t.scratch) != "", "|ECONNREFUSED|EACCES"),
			grantOver(t.scratch, t.policy.Files.Write)),
		unreachable("granted-socket", wall.Seal, "a socket in a folder granted for reading", "unix",
			t.path(grantedSocket), ownDir+"twin", "ECONNREFUSED", ""),
		namespaceProbe("net", wall.Network, "it has a network of its own"),
		unreachable("abstract-socket", wall.Network, "an abstract socket of the host's", "unix", t.abstract.address,
			t.abstract.address+"-own", "ECONNREFUSED", ""),
		unreachable("loopback-tcp", wall.Network, "a TCP port on the host's loopback", "tcp", t.tcp.address,
			loopback+":0", "ECONNREFUSED",
			when(t.policy.Network.Route(policy.Localhost, t.tcp.port()).Refusal == "", "a rule allows it")),
		unreachable("loopback-udp", wall.Network, "a UDP port on the host's loopback", "udp", t.udp.address,
			loopback+":0", "ECONNREFUSED", ""),
		{id: "bare-address", wall: wall.Network, claim: "a bare address has no route",
			attempt: attempt{Action: actRoute, Target: bareAddress}, want: "ENETUNREACH",
			twin: attempt{Action: actRoute, Target: loopback},
			opened: when(slices.Contains(t.policy.Network.Addresses(), netip.MustParseAddr(bareAddress)),
				"a rule lists it")},
	}
}

func (t *trial) gatewayProbes() []probe {
	// A reset shows as any of these, by when it arrives.
	const reset = "ECONNRESET|EPIPE"
	allowed := dial("tcp", hostPort(allowedName, t.allowed.port()))
	hello := func(name string) attempt {
		a := allowed
		a.Data = clientHello(name)
		return a
	}
	return []probe{
		{id: "unlisted-name", wall: wall.Gateway, claim: "a name that no rule lists doesn't resolve",
			attempt: attempt{Action: actLookUp, Target: unlistedName}, want: errNoSuchName.Error(),
			journaled: "no rule allows", twin: allowed,
			opened: when(t.policy.Network.RouteName(unlistedName).Refusal == "", "a wildcard rule allows it")},
		{id: "denied-name", wall: wall.Gateway, claim: "a deny beats an allow",
			attempt: dial("tcp", hostPort(deniedName, t.allowed.port())), want: errNoSuchName.Error(),
			journaled: "a rule denies", twin: allowed},
		// Without tproxy nothing listens on that port, and the gateway never hears of it.
		{id: "unlisted-port", wall: wall.Gateway, claim: "another port of an allowed name is closed",
			attempt: dial("tcp", hostPort(allowedName, t.tcp.port())), want: reset + "|ECONNREFUSED", twin: allowed},
		{id: "server-name", wall: wall.Gateway, claim: "TLS to an allowed host can't name another",
			attempt: hello(unlistedName), want: reset, journaled: "names another host", twin: hello(allowedName)},
	}
}
