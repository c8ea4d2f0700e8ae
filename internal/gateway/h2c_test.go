package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
)

// gRPC needs HTTP/2 to the server, messages that pass both ways while the call is open, and trailers.
func TestInspectedGRPCPassesWithoutTLS(t *testing.T) {
	r, onlyHTTP2 := newRig(t), new(http.Protocols)
	onlyHTTP2.SetUnencryptedHTTP2(true)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		for message := make([]byte, 4); http.NewResponseController(w).Flush() == nil; {
			if _, err := io.ReadFull(request.Body, message); err != nil {
				break
			}
			_, _ = w.Write(message)
		}
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "5")
	}))
	server.Config.Protocols = onlyHTTP2
	server.Start()
	defer server.Close()
	r.servers[50051] = server.Listener.Addr().String()
	r.start(`network: [{host: "rpc.test:50051", paths: ["/shop.Orders/*"]}]`)
	transport := &http.Transport{DialContext: r.dial, Protocols: onlyHTTP2}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, Timeout: testTimeout}

	body, messages := io.Pipe()
	reply, err := client.Post("http://rpc.test:50051/shop.Orders/Watch", "application/grpc", body)
	check(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		t.Fatal(reply.Status)
	}
	for _, message := range []string{"ping", "pong"} {
		must(messages.Write([]byte(message)))
		if echo := must(io.ReadAll(io.LimitReader(reply.Body, 4))); string(echo) != message {
			t.Fatalf("got %q for %q", echo, message)
		}
	}
	messages.Close()
	if must(io.ReadAll(reply.Body)); reply.Trailer.Get("Grpc-Status") != "5" {
		t.Errorf("trailers: %v", reply.Trailer)
	}
	r.want(send(t.Context(), client, "POST http://rpc.test:50051/shop.Admin/Drop", ""), http.StatusForbidden, "")
	r.event(journal.KindRequest, journal.Deny, "/shop.Admin/Drop")
}
