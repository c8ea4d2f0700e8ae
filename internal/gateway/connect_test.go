package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

// greet speaks first, and answers only after its client's half-close.
func greet(conn *net.TCPConn) {
	fmt.Fprint(conn, "hello ")
	said, _ := io.ReadAll(conn)
	_, _ = conn.Write(said)
}

func converse(conn net.Conn, words string) string {
	greeting := make([]byte, len("hello "))
	n, _ := io.ReadFull(conn, greeting)
	fmt.Fprint(conn, words)
	_ = closeWrite(conn)
	rest, _ := io.ReadAll(conn)
	return string(greeting[:n]) + string(rest)
}

func TestSpliceCarriesServerFirstProtocolsAndHalfCloses(t *testing.T) {
	r := newRig(t).start("network: [db.test:5432, localhost:5432, 192.0.2.9:5432]")
	r.serveRaw(5432, greet)
	for _, address := range []string{"db.test:5432", "127.0.0.1:5432", "[::1]:5432", "192.0.2.9:5432"} {
		for _, words := range []string{"", "x", "\x16\x00 not TLS", strings.Repeat("bulk", 1<<18)} {
			if got := converse(r.connect(address), words); got != "hello "+words {
				t.Errorf("%s: got %.40q for %.40q", address, got, words)
			}
		}
	}
	if event := r.event(journal.KindConnect, journal.Allow, "db.test:5432"); event.Rule != "db.test:5432" || len(r.Denials()) > 0 {
		t.Errorf("event %+v, denials %v", event, r.Denials())
	}
}

func TestUnlistedPortsAndAddressesAreRefused(t *testing.T) {
	r := newRig(t).start("network: [db.test:5432, localhost:5432, {host: db.test:22, mode: deny}]")
	for _, port := range []uint16{22, 5432, 5433} {
		r.serveRaw(port, greet)
	}
	for _, address := range []string{"db.test:5433", "db.test:5433", "db.test:22", "127.0.0.1:5433", "192.0.2.9:5432", "198.18.9.9:5432"} {
		if got := converse(r.connect(address), "x"); got != "" {
			t.Errorf("%s answered %q", address, got)
		}
	}
	want := []Denial{
		{"db.test", 5433, 2, "no rule allows this port", "--allow db.test:5433"},
		{"db.test", 22, 1, "a rule denies this host", ""},
		{"localhost", 5433, 1, "no rule allows this port", "--allow localhost:5433"},
		{"192.0.2.9", 5432, 1, "no rule allows this host", "--allow 192.0.2.9:5432"},
		{"198.18.9.9", 5432, 1, "no name was given this address", ""},
	}
	if got := r.Denials(); !slices.Equal(got, want) || len(r.dialled) > 0 {
		t.Errorf("denials %v, dialled %v", got, r.dialled)
	}
}

func TestAnAllowedNameMayNotResolveToAPrivateAddress(t *testing.T) {
	for address, kind := range map[string]string{
		"127.0.0.2": "a loopback", "::1": "a loopback", "::ffff:127.0.0.1": "a loopback", "169.254.169.254": "a link-local",
		"fe80::1": "a link-local", "10.1.2.3": "a private", "fd00:ec2::254": "a private", "64:ff9b::a00:1": "a private",
		"2002:c0a8:101::": "a private", "0.0.0.0": "a reserved", "100.100.100.200": "a reserved", "203.0.113.99": "this machine's own",
	} {
		t.Run(address, func(t *testing.T) {
			r := newRig(t).serve(nil)
			r.config.Resolve = func(context.Context, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr(address)}, nil
			}
			r.start("network: [open.test, {host: read.test, mode: read-only}, {host: meant.test, private: true}, {host: up.test, upstream: inner.test}]")
			if got := r.send("GET http://open.test/", ""); got.err == nil {
				t.Errorf("got %+v", got)
			}
			r.event(journal.KindConnect, journal.Deny, kind+" address")
			r.want(r.send("GET http://read.test/", ""), 403, kind+" address")
			if len(r.dialled) > 0 {
				t.Errorf("dialled %v", r.dialled)
			}
			r.want(r.send("GET http://meant.test/", ""), 200, "ok")
			r.want(r.send("GET http://up.test/", ""), 200, "ok")
		})
	}
}

func TestTheCheckedAddressIsTheOneDialled(t *testing.T) {
	r := newRig(t).serve(nil)
	answers := [][]netip.Addr{{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("203.0.113.66"), public}, {netip.MustParseAddr("203.0.113.66")}}
	r.config.Resolve = func(context.Context, string) (answer []netip.Addr, _ error) {
		r.locked(func() { answer, answers = answers[0], answers[1:] })
		return answer, nil
	}
	r.start("network: [api.test, {host: 203.0.113.66, mode: deny}]")
	r.want(r.send("GET http://api.test/", ""), 200, "ok")
	r.send("GET http://api.test/", "")
	r.event(journal.KindConnect, journal.Deny, "203.0.113.66, which a rule denies")
	if !slices.Equal(r.dialled, []netip.AddrPort{netip.AddrPortFrom(public, 80)}) {
		t.Errorf("dialled %v", r.dialled)
	}
}

func TestADeadAddressDoesNotHoldUpALiveOne(t *testing.T) {
	r := newRig(t).serve(nil)
	dial := r.config.Dial
	r.config.Resolve = func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("2001:db8::2"), public}, nil
	}
	r.config.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
		if to.Addr().Is6() {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return dial(ctx, to)
	}
	r.start("network: [api.test]")
	r.want(r.send("GET http://api.test/", ""), 200, "ok")
}

// fragmenting cuts its first write, a hello, into records of one byte.
type fragmenting struct {
	net.Conn
	done bool
}

func (c *fragmenting) Write(p []byte) (int, error) {
	if c.done {
		return c.Conn.Write(p)
	}
	c.done = true
	var records []byte
	for _, b := range p[5:] {
		records = append(records, 22, 3, 1, 0, 1, b)
	}
	_, err := c.Conn.Write(records)
	return len(p), err
}

func TestTheTLSHelloMustNameTheDestination(t *testing.T) {
	r := newRig(t).serve(nil).start("network: [api.test, other.test]")
	handshake := func(conn net.Conn, name string) error {
		return tls.Client(conn, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
	}
	check(t, handshake(r.connect("api.test:443"), "API.test"))
	check(t, handshake(&fragmenting{Conn: r.connect("api.test:443")}, "api.test"))
	afterAlert := r.connect("api.test:443")
	must(afterAlert.Write([]byte{21, 3, 1, 0, 2, 1, 90}))
	for reason, err := range map[string]error{
		`names another host, "other.test"`: handshake(r.connect("api.test:443"), "other.test"),
		`names another host, "cut.test"`:   handshake(&fragmenting{Conn: r.connect("api.test:443")}, "cut.test"),
		"names no host":                    handshake(r.connect("api.test:443"), ""),
		"malformed":                        handshake(afterAlert, "other.test"),
	} {
		if r.event(journal.KindConnect, journal.Deny, reason); err == nil {
			t.Errorf("a hello that %s passed", reason)
		}
	}
}

func TestOtherHostsStaySpliced(t *testing.T) {
	r := newRig(t).serve(nil).start("network: [open.test, {host: read.test, mode: read-only}]")
	for host, signer := range map[string][]byte{"open.test": r.internet.PEM(), "read.test": must(r.CA())} {
		config := r.trust()
		config.ServerName = host
		conn := tls.Client(r.connect(host+":443"), config)
		check(t, conn.Handshake())
		if root := conn.ConnectionState().VerifiedChains[0][1]; !bytes.Equal(root.Raw, derOf(signer)) {
			t.Errorf("%s was signed by %s", host, root.Subject)
		}
	}
}

func TestARuleThatCannotBeEnforcedRefuses(t *testing.T) {
	r := newRig(t)
	r.config.Secrets = map[string]string{"KEY": realKey}
	r.start(`network: [{host: "ro.test:22", mode: read-only}, {host: "ask.test:22", mode: ask}, {host: "cap.test:22", max_writes: 1}, "key.test:22"]
secrets: {KEY: {hosts: [key.test]}}`)
	r.serveRaw(22, greet)
	for _, host := range []string{"ro.test", "ask.test", "cap.test"} {
		conn := r.connect(host + ":22")
		if host != "cap.test" { // that one waits for its server to speak
			fmt.Fprint(conn, "SSH-2.0-test\r\n")
		}
		if got, _ := io.ReadAll(conn); len(got) > 0 || !slices.Contains(r.Denials(), Denial{host, 22, 1, policy.NotHTTP, ""}) {
			t.Errorf("%s: got %q, denials %v", host, got, r.Denials())
		}
	}
	if got := converse(r.connect("key.test:22"), "x"); got != "hello x" || len(r.dialled) != 1 {
		t.Errorf("a secret's host, with no such rule: got %q, dialled %v", got, r.dialled)
	}
}

func TestNothingHappensThatCannotBeJournaled(t *testing.T) {
	r := newRig(t).serve(nil).start("network: [open.test, new.test, {host: read.test, mode: read-only}]")
	r.want(r.send("GET http://open.test/", ""), 200, "ok")
	r.want(r.send("GET http://read.test/", ""), 200, "ok")
	r.locked(func() { r.broken = true })
	r.want(r.send("GET http://read.test/", ""), 403, "disk full")
	for _, host := range []string{"open.test", "new.test"} {
		got := r.send("GET http://"+host+"/", "")
		if !slices.ContainsFunc(r.Denials(), func(d Denial) bool { return d.Host == host && strings.Contains(d.Reason, "disk full") }) || got.err == nil {
			t.Errorf("%s: got %+v, denials %v", host, got, r.Denials())
		}
	}
	if len(r.requests()) != 2 {
		t.Errorf("%d requests arrived", len(r.requests()))
	}
}

func TestConnectionsAreBoundedAndCloseEndsThem(t *testing.T) {
	r := newRig(t).start("network: [db.test:5432]")
	r.serveRaw(5432, greet)
	r.connections.Store(maxConnections - 1)
	open := r.connect("db.test:5432")
	must(io.ReadFull(open, make([]byte, len("hello "))))
	if got := converse(r.connect("db.test:5432"), "x"); got != "" {
		t.Errorf("got %q", got)
	}
	r.event(journal.KindConnect, journal.Deny, "too many connections")
	check(t, r.Close())
	if _, err := open.Read(make([]byte, 1)); err == nil || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("after Close: %v", err)
	}
}

func TestTheHostsProxyIsUsed(t *testing.T) {
	for _, c := range []struct{ name, setting, target string }{
		{"checked address", "", "203.0.113.7:443"}, {"name", "proxy_resolves: true", "api.test:443"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t).serve(nil)
			tunnels := make(chan string, 9)
			r.serveRaw(3128, func(conn *net.TCPConn) {
				request := must(http.ReadRequest(bufio.NewReader(conn)))
				tunnels <- request.Host + " " + request.Header.Get("Proxy-Authorization")
				server := must(net.Dial("tcp", r.servers[443]))
				fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
				go copyOneWay(server, conn)
				copyOneWay(conn, server)
			})
			r.env["https_proxy"], r.env["NO_PROXY"] = "http://me:pw@proxy.test:3128", "near.test"
			r.start("network: [{host: api.test, mode: read-only}, near.test]\n%s", c.setting)
			r.want(r.send("GET https://api.test/", ""), 200, "ok")
			r.want(r.send("GET https://near.test/", ""), 200, "ok")
			if got := <-tunnels; got != c.target+" Basic bWU6cHc=" || len(tunnels) > 0 {
				t.Errorf("the proxy saw %q and %d more", got, len(tunnels))
			}
			if announced := len(r.Weakenings()) > 0; announced != (c.setting != "") {
				t.Errorf("weakenings: %v", r.Weakenings())
			}
		})
	}
}

func TestAProxyThatRefusesAddressesGetsAdvice(t *testing.T) {
	r := newRig(t).serve(nil)
	r.serveRaw(3128, func(conn *net.TCPConn) {
		must(http.ReadRequest(bufio.NewReader(conn)))
		fmt.Fprint(conn, "HTTP/1.1 403 Forbidden\r\n\r\n")
	})
	r.env["HTTPS_PROXY"] = "proxy.test:3128"
	r.start("network: [api.test]").send("GET https://api.test/", "")
	r.event(journal.KindConnect, journal.Deny, "set `proxy_resolves: true`")
}
