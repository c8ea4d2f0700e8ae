package sandbox

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/porthint"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/mcpproxy"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// Dial connects to a port on the sandbox's loopback.
func (l *Live) Dial(port int) (net.Conn, error) { return l.walls.Dial(port) }

// openPorts opens the way to the MCP servers, and the ports that are published.
func (l *Live) openPorts() error {
	if len(l.Policy.MCP) > 0 {
		proxy, err := mcpproxy.Serve(mcpproxy.Config{
			Sandbox: l.Name, Policy: l.Policy, Gateway: l.gateway, Listen: l.walls.Listen, Start: l.startServer,
			Rehearsed: l.handlers.Server, Record: l.handlers.RecordCall,
		})
		if err != nil {
			return err
		}
		l.onRelease(proxy.Close)
	}
	for _, p := range l.options.Publish {
		if slices.Contains(l.Policy.Network.LoopbackPorts(), uint16(p.Port)) {
			return fmt.Errorf("port %d is both published and allowed as localhost:%[1]d; keep one of the two", p.Port)
		}
		at, hangUp, err := p.Open(l.Dial)
		if err != nil {
			return err
		}
		l.onRelease(hangUp)
		note := fmt.Sprintf("port %d is published at http://%s", p.Port, at)
		l.Plan.Notes = append(l.Plan.Notes, note)
		if err := l.journal.Append(journal.Event{Kind: journal.KindPublish, Port: p.Port, Summary: note}); err != nil {
			return err
		}
	}
	return nil
}

func (l *Live) serveNetwork(sockets isolate.Sockets) {
	if !wall.Up(wall.Network) {
		return
	}
	go l.gateway.ServeDNS(sockets.DNS)
	go l.gateway.ServeDNSStream(sockets.DNSStream)
	for _, listener := range sockets.TCP {
		go l.gateway.ServeTCP(listener)
	}
	l.loopback.Journal, l.refusals = l.journal, sockets.Refusals
	go l.refusals.Watch(l.loopback.Refused)
	l.onRelease(func() error { l.refusals.Close(l.loopback.Refused); return nil })
}

func (l *Live) portOf(name string) uint16 {
	if proc := l.walls.Proc(); proc != nil {
		return porthint.Find(proc, name)
	}
	return 0
}

// closeNetwork returns all that was denied, also what never got as far as the gateway.
func (l *Live) closeNetwork() ([]gateway.Denial, error) {
	ended := call(l.handlers.Ended)
	ofChildren, err := l.closeChildren()
	if err = errors.Join(ended, err, l.gateway.Close()); l.refusals != nil {
		l.refusals.Close(l.loopback.Refused)
	}
	denials := slices.Concat(l.gateway.Denials(), l.loopback.Denials(), ofChildren)
	if count := int(l.used.Unrouted); count > 0 {
		const reason = "an address that no rule lists has no route"
		denials = append(denials,
			gateway.Denial{Host: "a bare address", Count: count, Reason: reason, Flag: "--allow ADDRESS:PORT"})
		err = errors.Join(err, l.journal.Append(journal.Event{
			Kind: journal.KindConnect, Decision: journal.Deny, Reason: reason,
			Summary: termtext.Count(count, "attempt") + " to reach a bare address",
		}))
	}
	return denials, errors.Join(err, l.closeHandlers(true))
}
