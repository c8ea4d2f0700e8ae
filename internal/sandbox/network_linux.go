package sandbox

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/porthint"
	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/jail/wall"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func doorsFor(rules policy.Network) wire.Doors {
	doors := wire.Doors{LoopbackPorts: rules.LoopbackPorts(), Ports: rules.Ports()}
	for _, address := range rules.Addresses() {
		doors.Addresses = append(doors.Addresses, address.As4())
	}
	return doors
}

func (l *Live) serveNetwork(sockets jail.Sockets) {
	if !wall.Up(wall.Network) {
		return
	}
	go l.gateway.ServeDNS(sockets.DNS)
	go l.gateway.ServeDNSStream(sockets.DNSStream)
	for _, listener := range sockets.TCP {
		go l.gateway.ServeTCP(listener)
	}
	l.loopback.journal, l.loopback.refusals = l.journal, sockets.Refusals
	go sockets.Refusals.Watch(l.loopback.refused)
	l.onRelease(func() error { l.loopback.close(); return nil })
}

func (l *Live) portOf(name string) uint16 {
	pid, err := l.jail.Pid()
	if err != nil {
		return 0
	}
	return porthint.Find(os.DirFS("/proc/"+strconv.Itoa(pid)+"/root/proc"), name)
}

// closeNetwork returns all that was denied, also what never got as far as the gateway.
func (l *Live) closeNetwork() ([]gateway.Denial, Traffic, error) {
	ofServers, err := l.closeServers()
	err = errors.Join(err, l.gateway.Close())
	denials := slices.Concat(l.gateway.Denials(), l.loopback.close(), ofServers)
	if count := int(l.used.Unrouted); count > 0 {
		const reason = "an address that no rule lists has no route"
		denials = append(denials, gateway.Denial{Host: "a bare address", Count: count, Reason: reason, Flag: "--allow ADDRESS:PORT"})
		err = errors.Join(err, l.journal.Append(journal.Event{
			Kind: gateway.KindConnect, Decision: journal.Deny, Reason: reason, Summary: termtext.Count(count, "attempt") + " to reach a bare address",
		}))
	}
	traffic, failure := l.closeDoor()
	return denials, traffic, errors.Join(err, failure)
}

// loopbackWatch notices when the agent tries a loopback port on which only the host has a service.
type loopbackWatch struct {
	journal  journal.Recorder
	refusals *jail.Refusals

	mu        sync.Mutex
	hostPorts []uint16
	tried     map[uint16]bool
	denied    map[uint16]int
}

const (
	loopbackReason = "the sandbox has a loopback of its own, and no rule lists this port of the host's"
	// maxPortLookups bounds how often a port scan makes the supervisor read the host's socket table.
	maxPortLookups = 32
)

func (w *loopbackWatch) refused(port uint16) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tried == nil {
		w.tried, w.denied = map[uint16]bool{}, map[uint16]int{}
	}
	if !w.tried[port] && len(w.tried) < maxPortLookups {
		w.tried[port], w.hostPorts = true, listeningPorts()
	}
	if !slices.Contains(w.hostPorts, port) {
		return
	}
	if w.denied[port]++; w.denied[port] == 1 {
		// The connection has failed already, whatever becomes of the event.
		_ = w.journal.Append(journal.Event{
			Kind: gateway.KindConnect, Decision: journal.Deny, Reason: loopbackReason,
			Host: policy.Localhost, Port: int(port), Summary: policy.JoinHostPort(policy.Localhost, port),
		})
	}
}

func (w *loopbackWatch) close() (denials []gateway.Denial) {
	if w.refusals != nil {
		w.refusals.Close(w.refused)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, port := range slices.Sorted(maps.Keys(w.denied)) {
		denials = append(denials, gateway.Denial{
			Host: policy.Localhost, Port: int(port), Count: w.denied[port], Reason: loopbackReason,
			Flag: "--allow " + policy.JoinHostPort(policy.Localhost, port),
		})
	}
	return denials
}

// listeningPorts reads the host's socket table. It connects to nothing.
func listeningPorts() (ports []uint16) {
	const listening = "0A"
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				ports = append(ports, uint16(port))
			}
		}
	}
	return ports
}
