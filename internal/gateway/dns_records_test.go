package gateway

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
)

// zone is a pretended resolver that gives every name the same records.
type zone struct {
	services []*net.SRV
	mu       sync.Mutex
	asked    []string
}

func (z *zone) note(name string) {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.asked = append(z.asked, name)
}

func (z *zone) LookupSRV(_ context.Context, _, _, name string) (string, []*net.SRV, error) {
	z.note(name)
	return name, z.services, nil
}

func (z *zone) LookupTXT(_ context.Context, name string) ([]string, error) {
	z.note(name)
	return []string{"authSource=admin&" + strings.Repeat("x", 300)}, nil
}

func (r *rig) stubResolver() *net.Resolver {
	listener := loopback()
	go r.ServeDNSStream(listener)
	return &net.Resolver{PreferGo: true, Dial: func(_ context.Context, network, _ string) (net.Conn, error) {
		if network == "tcp" {
			return net.Dial("tcp", listener.Addr().String())
		}
		return net.Dial("udp", r.dns.LocalAddr().String())
	}}
}

func TestSRVTargetsAreJudgedByThePolicy(t *testing.T) {
	r, real := newRig(t), &zone{services: []*net.SRV{
		{Target: "evil.test.", Port: 27017}, {Target: "a.db.test.", Port: 22}, {Target: "bad.db.test.", Port: 27017},
	}}
	const shards = 20 // more than one datagram holds
	for i := range shards {
		real.services = append(real.services, &net.SRV{Target: fmt.Sprintf("shard-%02d.c0.db.test.", i), Port: 27017})
	}
	r.config.Records = real
	resolver := r.start(`network: ["*.db.test:27017", {host: bad.db.test, mode: deny}]`).stubResolver()
	_, found, err := resolver.LookupSRV(t.Context(), "mongodb", "tcp", "c0.db.test.")
	stray := func(s *net.SRV) bool { return !strings.HasPrefix(s.Target, "shard-") || s.Port != 27017 }
	if err != nil || len(found) != shards || slices.ContainsFunc(found, stray) {
		t.Errorf("%d records, %v", len(found), err)
	}
	if got := r.Denials(); len(got) != 3 || got[0].Flag != "--allow evil.test:27017" {
		t.Errorf("denials: %v", got)
	}
	r.event(journal.KindDNS, journal.Allow, "SRV of _mongodb._tcp.c0.db.test")
	if texts := must(resolver.LookupTXT(t.Context(), "c0.db.test.")); len(texts) != 1 || len(texts[0]) != 317 {
		t.Errorf("TXT: %q", texts)
	}
}

func TestOnlyAFreelyAllowedNameHasItsRecordsFetched(t *testing.T) {
	r, real := newRig(t), new(zone)
	r.config.Records = real
	resolver := r.start(`unlisted: ask
network:
  - exact.test
  - {host: "*.sim.test", simulate: sim}
  - {host: "*.read.test", mode: read-only}
  - {host: "*.moved.test", upstream: "elsewhere.test"}`).stubResolver()
	for _, name := range []string{"exact.test.", "a.sim.test.", "a.read.test.", "a.moved.test.", "unlisted.test."} {
		_, services, _ := resolver.LookupSRV(t.Context(), "data", "tcp", name)
		texts, _ := resolver.LookupTXT(t.Context(), "data."+name)
		if len(services)+len(texts)+len(real.asked) > 0 {
			t.Errorf("%s: got %v and %q, and the resolver saw %q", name, services, texts, real.asked)
		}
	}
}
