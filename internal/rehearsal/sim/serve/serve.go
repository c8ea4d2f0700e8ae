// Package serve puts a simulator's state behind REST and MCP. Start at New: a Server is an
// http.Handler, with MCP at /mcp, and ServeStdio speaks MCP on a pair of streams.
package serve

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/mcpserver"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// ErrorHeader marks a reply that is Sandpit's own and not the API's. Its value is the sim.Outcome.
const ErrorHeader = "Sandpit-Error"

// Server serves one state. Making one costs nothing until it is used.
type Server struct {
	state  *sim.State
	routes func() []route
	mcp    *mcpserver.Server
}

// New returns a server for state.
func New(state *sim.State) *Server {
	return &Server{state: state, mcp: newMCP(state), routes: sync.OnceValue(func() []route {
		return newRoutes(state.Simulator())
	})}
}

// ServeHTTP drops a connection, when a fault says so, by panicking with http.ErrAbortHandler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.TrimSuffix(r.URL.Path, "/") == "/mcp" {
		s.mcp.ServeHTTP(w, r)
		return
	}
	writeResult(w, s.state.Simulator(), s.Answer(r))
}

// ServeStdio speaks MCP until in ends. Requests take effect in the order sent, so that a run can be repeated.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return s.mcp.ServeStdio(ctx, in, out)
}

// LocalOnly refuses requests that name another host or come from another site's page, so that a web
// page can't drive a server that listens on loopback.
func LocalOnly(next http.Handler) http.Handler {
	local := func(address string) bool {
		parsed, err := url.Parse(address)
		return err == nil && (strings.EqualFold(parsed.Hostname(), "localhost") ||
			net.ParseIP(parsed.Hostname()).IsLoopback())
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); !local("http://"+r.Host) || origin != "" && !local(origin) {
			w.Header().Set(ErrorHeader, string(sim.Refused))
			http.Error(w, "sandpit: the Host or Origin is not this machine; call the simulator as localhost",
				http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
