// Package mcpproxy leads an agent's MCP clients to the stdio servers of its policy, through the gateway's filter.
// Each server runs in a sandbox of its own. Start at Serve.
package mcpproxy

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/net/netutil"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/policy"
)

const (
	// Port is where, on a sandbox's own loopback, the policy's stdio servers are reached: /NAME.
	Port = 627
	// stdioProtocol is the upgrade after which a connection carries a server's lines. A last line that
	// starts with failureMark is Sandpit's, and says what went wrong.
	stdioProtocol, failureMark = "sandpit-stdio", "\x00"

	// Each client has a process of its own.
	maxClients, maxConnections = 32, 128
)

// Server speaks MCP on in and out, for one client, until either ends or ctx does.
type Server func(ctx context.Context, in io.Reader, out io.Writer) error

// Config is what a proxy needs of the agent's sandbox.
type Config struct {
	// Sandbox is its name.
	Sandbox string
	Policy  policy.Policy
	Gateway *gateway.Gateway
	// Listen opens ports on its loopback.
	Listen func(spec.Listeners) ([]net.Listener, error)
	// Start runs a server's command in that server's sandbox. ending is closed when the sandbox ends.
	Start func(policy.ServerName, isolate.Streams) (_ isolate.Piped, ending <-chan struct{}, _ error)
	// Rehearsed, if set, returns what answers in a server's place, or nil.
	Rehearsed func(policy.ServerName) Server
	// Record, if set, is given each tool call and its reply.
	Record func(server string, request, reply []byte)
}

type proxy struct {
	Config
	clients atomic.Int32

	mu       sync.Mutex
	sessions []*webSession // of the clients that came by URL, oldest first
}

// Serve answers at Port until the result is closed.
func Serve(config Config) (io.Closer, error) {
	if slices.Contains(config.Policy.Network.LoopbackPorts(), Port) {
		return nil, fmt.Errorf("localhost:%d is where a sandbox finds its MCP servers; "+
			"reach that service by a name, with `upstream:`", Port)
	}
	listeners, err := config.Listen(spec.Listeners{LoopbackPorts: []uint16{Port}})
	if err != nil {
		return nil, fmt.Errorf("open the way to the MCP servers: %w", err)
	}
	server := &http.Server{
		Handler: &proxy{Config: config}, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0),
	}
	for _, listener := range listeners {
		go func() { _ = server.Serve(netutil.LimitListener(listener, maxConnections)) }() // it ends when closed
	}
	return server, nil
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := policy.ServerName(strings.TrimSuffix(strings.Trim(r.URL.Path, "/"), "/mcp"))
	if _, known := p.Policy.MCP[name]; !known {
		var names []string
		for _, other := range slices.Sorted(maps.Keys(p.Policy.MCP)) {
			names = append(names, string(other))
		}
		http.Error(w, fmt.Sprintf("the policy has no MCP server %.64q; it has: %s", name, strings.Join(names, ", ")),
			http.StatusNotFound)
		return
	}
	if r.Header.Get("Upgrade") != stdioProtocol {
		p.serveWeb(w, r, name)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", stdioProtocol)
	if err := p.connect(name, buffered, conn); err != nil {
		fmt.Fprintln(conn, failureMark+strings.ReplaceAll(err.Error(), "\n", "; "))
	}
}

func (p *proxy) connect(name policy.ServerName, in io.Reader, out io.Writer) error {
	defer p.clients.Add(-1)
	if p.clients.Add(1) > maxClients {
		return fmt.Errorf("the sandbox has %d MCP clients already", maxClients)
	}
	return p.serveClient(name, struct {
		io.Reader
		io.Writer
	}{in, out})
}
