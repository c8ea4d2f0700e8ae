package gateway

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// Client returns a client that needs no socket. Its requests meet the same rules, routes, secrets
// and journal as the agent's, so it sends Placeholders, and a refusal is a 403.
func (g *Gateway) Client() *http.Client {
	dial := func(secure bool) func(context.Context, string, string) (net.Conn, error) {
		return func(_ context.Context, _, address string) (net.Conn, error) {
			host, port, err := policy.ParseAuthority(address)
			if err != nil {
				return nil, err
			}
			near, far := net.Pipe()
			go g.own(far, func() { g.serveWeb(&inspectedConn{Conn: far, to: destination{host, port}, secure: secure}) })
			return near, nil
		}
	}
	transport := &http.Transport{DialContext: dial(false), DialTLSContext: dial(true), IdleConnTimeout: time.Minute}
	return &http.Client{Transport: transport}
}
