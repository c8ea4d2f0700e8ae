package gateway

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestTrailersThatConnectionNamesGoNoFurther(t *testing.T) {
	arrived := make(chan http.Header, 1)
	r := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		must(io.ReadAll(r.Body))
		arrived <- r.Trailer.Clone()
		w.Header().Set("Connection", "hop")
		w.Header().Set("Trailer", "Hop, Kept")
		must(io.WriteString(w, "ok"))
		w.Header().Set("Hop", "1")
		w.Header().Set("Kept", "2")
	}).start(`network: [{host: api.test, paths: ["/**"]}]`)
	got := r.raw("POST / HTTP/1.1\r\nHost: api.test\r\nConnection: hop\r\nTrailer: Hop, Kept\r\nTransfer-Encoding: chunked\r\n\r\n" +
		"2\r\nhi\r\n0\r\nHop: 3\r\nKept: 4\r\n\r\n")
	if strings.Contains(got, "Hop: 1") || !strings.Contains(got, "Kept: 2") {
		t.Errorf("the agent got %q", got)
	}
	if trailer := <-arrived; trailer.Get("Hop") != "" || trailer.Get("Kept") != "4" {
		t.Errorf("the server got %v", trailer)
	}
}

func TestAnUpgradeCarriesNoOtherHeaderOfItsHop(t *testing.T) {
	r := newRig(t).serve(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		check(t, err)
		defer conn.Close()
		must(io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade, hop\r\nUpgrade: websocket\r\nHop: 1\r\nAlt-Svc: clear\r\nKept: 2\r\n\r\n"))
	}).start(`network: [{host: api.test, paths: ["/**"]}]`)
	got := r.raw("GET / HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	if want := "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nKept: 2\r\nUpgrade: websocket\r\n\r\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestHeadersThatAClosingConnectionNamesGoNoFurther(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\nConnection: close, Hop\r\nconnection: other\r\nHop: 1\r\nOther: 2\r\nKept: 3\r\n\r\nok"
	r := newRig(t)
	answer := func(conn net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil || request.Header.Get("Mine") != "" {
			t.Errorf("the server got %v, %v", request, err)
			return
		}
		if request.URL.Path == "/hinted" {
			must(io.WriteString(conn, "HTTP/1.1 103 Early Hints\r\nConnection: Kept\r\n\r\n"))
		}
		for _, c := range []byte(head) {
			must(conn.Write([]byte{c}))
		}
	}
	r.serveRaw(80, func(conn *net.TCPConn) { answer(conn) })
	r.serveRaw(443, func(conn *net.TCPConn) {
		secure := tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{*must(r.internet.Leaf("api.test"))}})
		defer secure.Close()
		answer(secure)
	})
	r.start(`network: [{host: api.test, paths: ["/**"]}]`)
	for _, url := range []string{"http://api.test/", "https://api.test/", "https://api.test/hinted"} {
		got := r.send("GET "+url, "", "Connection: close, Mine", "Mine: 1")
		if r.want(got, 200, "ok"); got.header.Get("Hop")+got.header.Get("Other") != "" || got.header.Get("Kept") != "3" {
			t.Errorf("%s: got %v", url, got.header)
		}
	}
}
