package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/internal/gateway/ca"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const testTimeout = 30 * time.Second

// public is where the rig's resolver says that every name is. Nothing is sent there: the rig's dialer
// leads only to servers of the test's own.
var public = netip.MustParseAddr("203.0.113.7")

// rig is a gateway between a pretended sandbox and a pretended internet, all on loopback.
type rig struct {
	*Gateway
	t        *testing.T
	dir      string
	config   Config
	env      map[string]string
	internet *ca.Authority
	dns      net.PacketConn
	waiting  chan Pending

	mu       sync.Mutex
	events   []journal.Event
	broken   bool
	servers  map[uint16]string // by the port that the gateway dials
	resolved []string
	dialled  []netip.AddrPort
	received []received
}

type received struct {
	*http.Request
	body string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), internet: must(ca.New()), servers: map[uint16]string{}, waiting: make(chan Pending, 100)}
	r.env = map[string]string{"NODE_EXTRA_CA_CERTS": r.file("internet.pem", r.internet.PEM())}
	r.config = Config{
		Journal: r, Waiting: func(p Pending) { r.waiting <- p }, Getenv: func(name string) string { return r.env[name] },
		OwnAddresses: func() ([]netip.Addr, error) { return []netip.Addr{netip.MustParseAddr("203.0.113.99")}, nil },
		Resolve: func(_ context.Context, name string) ([]netip.Addr, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.resolved = append(r.resolved, name)
			return []netip.Addr{public}, nil
		},
		Dial: func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.dialled = append(r.dialled, to)
			if address, ok := r.servers[to.Port()]; ok {
				return net.Dial("tcp", address)
			}
			return nil, errors.New("connection refused")
		},
	}
	return r
}

func (r *rig) file(name string, content []byte) string {
	path := filepath.Join(r.dir, name)
	check(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(r.t, os.WriteFile(path, content, 0o600))
	return path
}

func (r *rig) start(format string, args ...any) *rig {
	r.t.Helper()
	var err error
	r.config.Policy, err = policy.Parse(filepath.Join(r.dir, "sandpit.yaml"), fmt.Appendf(nil, "version: 1\n"+format, args...), r.dir)
	check(r.t, err)
	r.Gateway, err = New(r.config)
	check(r.t, err)
	r.t.Cleanup(func() { r.Close() })
	r.dns = must(net.ListenPacket("udp", "127.0.0.1:0"))
	go r.ServeDNS(r.dns)
	return r
}

func (r *rig) Append(event journal.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken {
		return errors.New("disk full")
	}
	_, err := json.Marshal(event)
	r.events = append(r.events, event)
	return err
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) journal() (events []journal.Event) {
	r.locked(func() { events = slices.Clone(r.events) })
	return events
}

func (r *rig) requests() (requests []received) {
	r.locked(func() { requests = slices.Clone(r.received) })
	return requests
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(testTimeout); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("never saw %s; the journal:\n%s", what, must(json.MarshalIndent(r.journal(), "", " ")))
		}
	}
}

// event waits for an event that holds text in its reason, summary or detail.
func (r *rig) event(kind journal.Kind, decision journal.Decision, text string) (found journal.Event) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("%s %s %q", kind, decision, text), func() bool {
		return slices.ContainsFunc(r.journal(), func(e journal.Event) bool {
			found = e
			return e.Kind == kind && e.Decision == decision && strings.Contains(e.Reason+e.Summary+string(e.Detail), text)
		})
	})
	return found
}

func (r *rig) question() Pending {
	r.t.Helper()
	select {
	case p := <-r.waiting:
		return p
	case <-time.After(testTimeout):
		r.t.Fatal("nothing waits for approval")
		panic("unreachable")
	}
}

func loopback() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

// serveRaw runs a TCP server at a port of the pretended internet.
func (r *rig) serveRaw(port uint16, serve func(*net.TCPConn)) {
	listener := loopback()
	r.t.Cleanup(func() { listener.Close() })
	r.locked(func() { r.servers[port] = listener.Addr().String() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn.(*net.TCPConn))
			}()
		}
	}()
}

// serve runs handler at ports 80 and 443. With nil, it notes each request and answers "ok".
func (r *rig) serve(handler http.HandlerFunc) *rig {
	if handler == nil {
		handler = func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			r.locked(func() { r.received = append(r.received, received{request, string(body)}) })
			fmt.Fprint(w, "ok")
		}
	}
	for _, port := range []uint16{80, 443} {
		server := httptest.NewUnstartedServer(handler)
		server.Config.ErrorLog = stdlog.New(io.Discard, "", 0)
		if port == 443 {
			server.Listener = tls.NewListener(server.Listener, &tls.Config{
				NextProtos: []string{"h2", "http/1.1"},
				GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
					return r.internet.Leaf(cmp.Or(hello.ServerName, "localhost"))
				},
			})
		}
		server.Start()
		r.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
		r.locked(func() { r.servers[port] = server.Listener.Addr().String() })
	}
	return r
}

// redirected gives connections the local address that tproxy would.
type redirected struct {
	net.Listener
	to netip.AddrPort
}

func (l redirected) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.Close()
	return redirectedConn{conn.(*net.TCPConn), l.to}, nil
}

type redirectedConn struct {
	*net.TCPConn
	to netip.AddrPort
}

func (c redirectedConn) LocalAddr() net.Addr { return net.TCPAddrFromAddrPort(c.to) }

func (r *rig) lookUpName(name string) (netip.Addr, error) {
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", r.dns.LocalAddr().String())
	}}
	addresses, err := resolver.LookupNetIP(r.t.Context(), "ip", name+".")
	if err != nil {
		return netip.Addr{}, err
	}
	return addresses[0], nil
}

// dial connects as a program in the sandbox does.
func (r *rig) dial(_ context.Context, _, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	addr, err := netip.ParseAddr(host)
	if err != nil {
		if addr, err = r.lookUpName(host); err != nil {
			return nil, err
		}
	}
	listener := loopback()
	go r.ServeTCP(redirected{listener, netip.MustParseAddrPort(net.JoinHostPort(addr.String(), port))})
	return net.Dial("tcp", listener.Addr().String())
}

// connect is dial for a raw client. A refusal can come so soon that the dial itself sees it.
func (r *rig) connect(address string) net.Conn {
	r.t.Helper()
	conn, err := r.dial(r.t.Context(), "tcp", address)
	if _, unknown := errors.AsType[*net.DNSError](err); unknown {
		r.t.Fatal(err)
	} else if err != nil {
		conn, _ = net.Pipe()
		conn.Close()
		return conn
	}
	check(r.t, conn.SetDeadline(time.Now().Add(testTimeout)))
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

func (r *rig) trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(append(must(r.CA()), r.internet.PEM()...))
	return &tls.Config{RootCAs: roots}
}

func (r *rig) client(http2 bool) *http.Client {
	transport := &http.Transport{DialContext: r.dial, TLSClientConfig: r.trust(), ForceAttemptHTTP2: http2}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

// send makes a request such as "POST https://api.test/x". Headers are written "Name: value".
func send(ctx context.Context, client *http.Client, line, body string, headers ...string) reply {
	method, address, _ := strings.Cut(line, " ")
	request := must(http.NewRequestWithContext(ctx, method, address, strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Add(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(content), err}
}

func (r *rig) send(line, body string, headers ...string) reply {
	return send(r.t.Context(), r.client(false), line, body, headers...)
}

func (r *rig) sendLater(ctx context.Context, line, body string) <-chan reply {
	done, client := make(chan reply, 1), r.client(false)
	go func() { done <- send(ctx, client, line, body) }()
	return done
}

func (r *rig) want(got reply, status int, text string) {
	r.t.Helper()
	if got.err != nil || got.status != status || !strings.Contains(got.body, text) {
		r.t.Errorf("got %d %.300q, %v; want %d with %q", got.status, got.body, got.err, status, text)
	}
}
