package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/relay"
)

// Handler passes requests to a port, in plain HTTP/1.1 and with the production host's name.
func (s *Service) Handler(port int) http.Handler {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Header.Set("X-Forwarded-Proto", r.In.URL.Scheme)
			r.Out.URL.Scheme, r.Out.URL.RawQuery = "http", r.In.URL.RawQuery
		},
		Transport: lastingWrites{s, &http.Transport{
			// A kept connection would block a program that has one thread.
			DisableKeepAlives: true, DisableCompression: true,
			DialContext: func(context.Context, string, string) (net.Conn, error) { return s.dial(port) },
		}},
		ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil && !errors.Is(err, context.Canceled) {
				s.fail(s.withLastWords(fmt.Errorf("it gave no answer to %s %.200s: %w", r.Method, r.URL.Path, err)))
			}
			w.Header().Set("Sandpit-Error", "broken")
			http.Error(w, "sandpit: the service "+s.name+" gave no answer", http.StatusBadGateway)
		},
	}
}

// lastingWrites sees a write through to its answer though the agent hangs up, as the program goes on with it too.
type lastingWrites struct {
	service *Service
	next    http.RoundTripper
}

func (t lastingWrites) RoundTrip(r *http.Request) (*http.Response, error) {
	if gateway.IsSafeMethod(r.Method) {
		return t.next.RoundTrip(r)
	}
	t.service.writes.Add(1)
	defer t.service.writes.Add(-1)
	lasting, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	reply, err := t.next.RoundTrip(r.WithContext(lasting))
	context.AfterFunc(r.Context(), cancel)
	return reply, err
}

// Port is one of a service's, as a gateway.Service.
type Port struct {
	Service  *Service
	Number   int
	Protocol policy.Protocol
}

// Serve joins a client to the port.
func (p Port) Serve(client net.Conn, _ string, _ uint16, secure *tls.Config, events journal.Recorder) {
	event := journal.Event{Kind: journal.KindService, Summary: "connect to the service " + p.Service.name}
	if events.Append(event) != nil {
		return
	}
	if p.Protocol == policy.TLS {
		secured := tls.Server(client, secure)
		defer secured.Close()
		if client = secured; secured.HandshakeContext(context.Background()) != nil {
			return
		}
	}
	if inside, err := p.Service.dial(p.Number); err == nil {
		defer inside.Close()
		relay.Join(client, inside)
	}
}
