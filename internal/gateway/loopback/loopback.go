// Package loopback notices when an agent tries a loopback port on which only the host has a service.
// Such a connection never gets as far as the gateway.
package loopback

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// Watch counts such attempts.
type Watch struct {
	Journal journal.Recorder

	mu        sync.Mutex
	hostPorts []uint16
	tried     map[uint16]bool
	denied    map[uint16]int
}

const (
	reason = "the sandbox has a loopback of its own, and no rule lists this port of the host's"
	// maxPortLookups bounds how often a port scan makes the supervisor read the host's socket table.
	maxPortLookups = 32
)

// Refused is told of each port that refused a connection inside.
func (w *Watch) Refused(port uint16) {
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
		_ = w.Journal.Append(journal.Event{
			Kind: journal.KindConnect, Decision: journal.Deny, Reason: reason,
			Host: policy.Localhost, Port: int(port), Summary: policy.JoinHostPort(policy.Localhost, port),
		})
	}
}

// Denials sums them up.
func (w *Watch) Denials() (denials []gateway.Denial) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, port := range slices.Sorted(maps.Keys(w.denied)) {
		denials = append(denials, gateway.Denial{
			Host: policy.Localhost, Port: int(port), Count: w.denied[port], Reason: reason,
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
