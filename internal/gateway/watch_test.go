package gateway

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestUnderALimitHTTPIsInspectedAtEveryHost(t *testing.T) {
	r := newRig(t).serve(nil)
	r.servers[8000], r.servers[8443] = r.servers[80], r.servers[443]
	r.config.MeterAll = true
	r.config.Wrap = func(_ string, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "inspected") })
	}
	r.start(`network: [a.test, "a.test:8000", "a.test:8443", {host: free.test, unmetered: true}]`)
	for url, want := range map[string]string{
		"http://a.test": "inspected", "https://a.test": "inspected", "http://a.test:8000": "inspected",
		"https://a.test:8443": "inspected", "https://free.test": "ok",
	} {
		r.want(send(t.Context(), r.client(true), "GET "+url, ""), 200, want)
	}
	late := r.connect("a.test:8000")
	time.Sleep(3 * briefSilence)
	fmt.Fprint(late, "GET / HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n\r\n")
	if got, _ := io.ReadAll(late); !strings.HasSuffix(string(got), "inspected") {
		t.Errorf("a client that waited got %q", got)
	}
	if notes := r.Weakenings(); len(notes) != 1 || !strings.Contains(notes[0], "free.test") {
		t.Errorf("announced %q", notes)
	}
}

func TestUnderALimitOtherProtocolsStillPass(t *testing.T) {
	r := newRig(t)
	greet := func(conn net.Conn) {
		fmt.Fprint(conn, "hello ")
		_, _ = io.Copy(conn, conn)
	}
	r.serveRaw(3306, func(conn *net.TCPConn) { greet(conn) })
	r.serveRaw(443, func(conn *net.TCPConn) { greet(conn) })
	r.serveRaw(6380, func(conn *net.TCPConn) {
		greet(tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{*must(r.internet.Leaf("db.test"))}}))
	})
	r.config.MeterAll = true
	r.start(`network: [db.test, "db.test:3306", "db.test:6380"]`)
	expect := func(conn net.Conn, want string) {
		got := make([]byte, len(want))
		if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	config := r.trust()
	config.ServerName = "db.test"
	for _, conn := range []net.Conn{r.connect("db.test:3306"), tls.Client(r.connect("db.test:6380"), config)} {
		expect(conn, "hello ")
		fmt.Fprint(conn, "PING\r\n")
		expect(conn, "PING\r\n")
	}
	ssh := r.connect("db.test:443")
	fmt.Fprint(ssh, "SSH-2.0-x\r\n")
	expect(ssh, "hello SSH-2.0-x\r\n")
}
