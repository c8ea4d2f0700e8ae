package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

func query(name string, kind dnsmessage.Type) []byte {
	message := dnsmessage.Message{
		Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}},
	}
	return must(message.Pack())
}

func TestADeniedNameNeverReachesAResolver(t *testing.T) {
	r := newRig(t).start(`network: ["*.docs.test", {host: bad.docs.test, mode: deny}]`)
	for _, name := range []string{"leak.evil.test", "docs.test", "xdocs.test", "bad.docs.test"} {
		_, err := r.lookUpName(name)
		if missing, ok := errors.AsType[*net.DNSError](err); !ok || !missing.IsNotFound {
			t.Errorf("%s: %v", name, err)
		}
	}
	r.event(journal.KindDNS, journal.Deny, "leak.evil.test")
	first := must(r.lookUpName("a.b.docs.test"))
	again, other := must(r.lookUpName("A.b.Docs.test")), must(r.lookUpName("c.docs.test"))
	if first != again || first == other || !policy.SyntheticRange().Contains(first) || len(r.resolved) > 0 {
		t.Errorf("addresses %v %v %v, resolved %v", first, again, other, r.resolved)
	}
	if got := r.Denials(); len(got) != 4 || got[0].Flag != "--allow leak.evil.test" ||
		got[3].Flag != "" || got[3].Reason != "a rule denies this host" {
		t.Errorf("denials: %v", got)
	}
}

func TestOneLookUpIsOneDenialInEitherOrder(t *testing.T) {
	r := newRig(t).start("")
	for _, kind := range []dnsmessage.Type{
		dnsmessage.TypeAAAA, dnsmessage.TypeA, dnsmessage.TypeA, dnsmessage.TypeAAAA,
	} {
		r.answer(query("evil.test.", kind), maxDatagram)
	}
	r.answer(query("data.evil.test.", dnsmessage.TypeTXT), maxDatagram)
	r.answer(query("1.0.18.198.in-addr.arpa.", dnsmessage.TypePTR), maxDatagram)
	if got := r.Denials(); len(got) != 2 || got[0].Count != 2 || got[1].Host != "data.evil.test" {
		t.Errorf("denials: %v", got)
	}
}

func TestDNSOverTCP(t *testing.T) {
	r, listener := newRig(t).start("network: [api.test]"), loopback()
	go r.ServeDNSStream(listener)
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", listener.Addr().String())
	}}
	got := must(resolver.LookupNetIP(t.Context(), "ip", "api.test."))
	if !slices.Equal(got, []netip.Addr{must(r.lookUpName("api.test"))}) {
		t.Errorf("got %v", got)
	}
}

func TestNamesAndDenialsAreBounded(t *testing.T) {
	r := newRig(t).start(`network: ["*.ok.test"]`)
	const flood = 20_000
	for i := range flood {
		r.answer(query(fmt.Sprintf("n%d.evil.test.", i), dnsmessage.TypeA), maxDatagram)
	}
	written := len(r.journal())
	for i := range maxNames + 1 {
		r.answer(query(fmt.Sprintf("n%d.ok.test.", i), dnsmessage.TypeA), maxDatagram)
	}
	_, taken := r.names.name(netip.MustParseAddr("198.19.255.254"))
	if taken || len(r.names.names) != maxNames || len(r.Denials()) != maxDenials || written > flood/4 {
		t.Errorf("%d names, %d denials, %d events", len(r.names.names), len(r.Denials()), written)
	}
	check(t, r.Close())
	counted := 0
	for _, event := range r.journal() {
		n := 1
		if event.Kind == journal.KindFlood {
			must(fmt.Sscanf(event.Summary, "%d more", &n))
		}
		if event.Decision == journal.Deny {
			counted += n
		}
	}
	if counted != flood+1 {
		t.Errorf("the journal accounts for %d denials of %d", counted, flood+1)
	}
}

type forgetful struct{}

func (forgetful) Append(journal.Event) error { return nil }

func FuzzDNS(f *testing.F) {
	f.Add(query("api.test.", dnsmessage.TypeA))
	f.Add(query("x.API.test.", dnsmessage.TypeAAAA))
	f.Add([]byte("\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\xc0\x0c\x00\x01\x00\x01"))
	g := must(New(Config{
		Journal: forgetful{}, Records: new(zone), Policy: policy.Policy{Network: policy.Network{{Host: "api.test"}}},
	}))
	f.Fuzz(func(t *testing.T, query []byte) {
		packed := g.answer(query, maxDatagram)
		if packed == nil {
			return
		}
		var reply dnsmessage.Message
		if err := reply.Unpack(packed); err != nil || !reply.Response || len(packed) > 512 {
			t.Fatalf("reply %x: %v", packed, err)
		}
		if reply.RCode == dnsmessage.RCodeSuccess {
			name, _ := policy.ParseName(reply.Questions[0].Name.String())
			if name != "api.test" && name != policy.Localhost {
				t.Fatalf("answered %q", reply.Questions[0].Name)
			}
		}
	})
}
