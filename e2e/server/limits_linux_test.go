package server_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/gateway/ca"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

func TestOversizedBodiesAreRefusedUnread(t *testing.T) {
	t.Parallel()
	s := harness.NewMachine(t).Serve().Team("shop").Sandbox("")
	at := "/v1/sandboxes/" + s.ID
	s.UntilClosed(s.Begin("POST "+at+"/commands", 3<<20, "\r\n")).Says("413", "over the limit of 2097152 bytes")
	s.UntilClosed(s.Begin("PUT "+at+"/file?path=large", 2<<30, "\r\n")).Says("413", "over the limit of 1073741824 bytes")
	s.UntilClosed(s.Begin("GET /v1/me", 0, "Padding: "+strings.Repeat("x", 70<<10)+"\r\n\r\n")).Says("431")
	padded := func(size int) io.Reader { // of a length that isn't told
		return io.MultiReader(strings.NewReader(`{"agent": "padded"` + strings.Repeat(" ", size) + "}"))
	}
	got, err := s.Try("POST /v1/sandboxes", padded(2<<20))
	s.Must(err)
	got.Is(413).Says("over the limit")
	got, err = s.Try("POST /v1/sandboxes", padded(1<<20))
	s.Must(err)
	got.Is(201)
}

func TestOversizedPoliciesAreRefused(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Serve().Team("shop")
	rules := func(count int) string { return `{"network": ["a.test"` + strings.Repeat(`, "a.test"`, count-1) + `]}` }
	m.Call("PUT /v1/team/policy", rules(500)).Is(200)
	for _, text := range []string{rules(501), `{"env": {"set": {"A": "` + strings.Repeat("x", 129<<10) + `"}}}`} {
		m.Call("PUT /v1/team/policy", text).Is(413).Says("at most 500 hosts")
		m.Call("POST /v1/sandboxes", `{"policy": `+text+`}`).Is(413).Says("at most 500 hosts")
	}
}

func TestSlowClientsAreDropped(t *testing.T) {
	t.Parallel()
	s := harness.NewMachine(t).Serve("--client-timeout", "700ms").Team("shop").Sandbox("")
	at := "/v1/sandboxes/" + s.ID
	const flood = `{"shell": "head -c 100000000 /dev/zero", "output": "stream", "base64": true}`
	s.Begin("POST "+at+"/commands", len(flood), "\r\n"+flood) // and never reads
	headers, stalled := s.Begin("GET /v1/me", 0, ""), s.Begin("POST "+at+"/commands", 100, "\r\n{")
	unknown := harness.Member{Office: s.Office, Token: "unknown"}.Begin("POST "+at+"/commands", 100, "\r\n{")
	trickle := s.Begin("PUT "+at+"/file?path=half", 100000, "\r\n")
	go func() {
		for err := error(nil); err == nil; time.Sleep(50 * time.Millisecond) {
			_, err = io.WriteString(trickle, "x")
		}
	}()
	// A command may take longer than a client may.
	s.Sh("sleep 1; echo patient").Prints("patient")
	s.UntilClosed(headers).Omits("200")
	s.UntilClosed(stalled).Says("408", "too_slow")
	s.UntilClosed(unknown).Says("401")
	s.UntilClosed(trickle).Omits("200 OK")
	s.Sh("ls").OK().Omits("half")
	s.Eventually("the command to go on without its reader", func() bool {
		return strings.Count(s.At("GET /commands", "").Stdout, `"status":0`) == 3
	})
}

func TestBadArchivesMakeNoSandbox(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Serve().Team("shop")
	var bomb bytes.Buffer
	packed := gzip.NewWriter(&bomb)
	m.Must(tar.NewWriter(packed).WriteHeader(&tar.Header{Name: "huge", Size: 1 << 40}))
	m.Must(packed.Close())
	s := m.Having(m.Upload("{}", tarOf("inside", "x")).Is(201).ID())
	for _, c := range []struct {
		archive []byte
		status  int
		why     string
	}{
		{bomb.Bytes(), 413, "1 GiB"},
		{tarOf("fine", "x", "../escaped", "x"), 400, "outside"},
		{tarOf(m.Top+"/escaped", "x"), 400, "outside"},
		{nil, 400, "empty"},
		{[]byte(strings.Repeat("no archive ", 100)), 400, "archive"},
	} {
		m.Upload("{}", c.archive).Is(c.status).Says(c.why)
		s.At("PUT /archive?path=.", string(c.archive)).Is(c.status).Says(c.why)
	}
	s.Sh("ls -A").Prints("inside")
	m.Outside(`find ` + m.Top + ` -name "work.*" -prune -o -name escaped -print; cd "$SANDPIT_HOME/server/teams/shop"; ls projects`).OK().Prints(s.ID)
}

func TestServerWantsTLSBeyondLoopback(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl", "curl")
	d := harness.NewMachine(t)
	d.Sandpit("serve", "--listen", "0.0.0.0:0").Exits(2).Says("tokens would travel in the clear", "--plain-http")
	o := d.Serve("--url", "http://sandpit.test")
	for host, want := range map[string]string{"sandpit.test": `"ok"`, "localhost": `"ok"`, "rebound.test": "doesn't go by that name"} {
		d.Outside("curl -sS -H 'Host: " + host + "' " + o.URL + "/v1/health").Says(want)
	}
	o.Kill()

	authority, err := ca.New()
	d.Must(err)
	leaf, err := authority.Leaf("sandpit.test")
	d.Must(err)
	key, err := x509.MarshalPKCS8PrivateKey(leaf.PrivateKey)
	d.Must(err)
	write := func(kind string, der []byte) string {
		return d.Write("~/"+kind, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	port := harness.PortOf(d.Serve("--tls-cert", write("CERTIFICATE", leaf.Certificate[0]), "--tls-key", write("PRIVATE KEY", key)).URL)
	d.Outside(fmt.Sprintf("curl -sS --cacert %s --resolve sandpit.test:%s:127.0.0.1 https://sandpit.test:%[2]s/v1/health", d.Write("~/ca.pem", string(authority.PEM())), port)).Says(`"ok"`)
}
