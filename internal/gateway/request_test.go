package gateway

import (
	"bufio"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
)

func derOf(certificate []byte) []byte {
	block, _ := pem.Decode(certificate)
	return block.Bytes
}

// raw sends bytes as they are, and returns all that comes back.
func (r *rig) raw(request string) string {
	conn := r.connect("api.test:80")
	fmt.Fprint(conn, request)
	got, _ := io.ReadAll(conn)
	return string(got)
}

func TestReadOnly(t *testing.T) {
	r := newRig(t).serve(nil).start("network: [{host: api.test, mode: read-only}]")
	const asJSON, write = "Content-Type: application/json", "the host is read-only"
	for _, origin := range []struct {
		url   string
		http2 bool
	}{{"http://api.test", false}, {"https://api.test", false}, {"https://api.test", true}} {
		client := r.client(origin.http2)
		for _, c := range []struct{ method, path, body, header, refusal string }{
			{"GET", "/a?query=plain+words", "", "A: b", ""},
			{"OPTIONS", "/a", "", "A: b", ""},
			{"POST", "/a", "{}", asJSON, write},
			{"DELETE", "/a", "", "A: b", write},
			{"get", "/a", "", "A: b", write},
			{"GET", "/a", "", "X-HTTP-Method-Override: DELETE", "another method"},
			{"GET", "/a?_method=DELETE", "", "A: b", "another method"},
			{"GET", "/a?%5Fmethod=DELETE", "", "A: b", "another method"},
			{"GET", "/a", "", "Host: other.test", "Host header"},
			{"GET", "/a", "", "Host: api.test:8443", "Host header"},
			{"POST", "/graphql", `{"query":"query Q { mutation(a: \"mutation {\") { id } }","variables":{}}`, asJSON, ""},
			{"POST", "/graphql", `[{"query":"{a}"},{"query":"{b}"}]`, asJSON, ""},
			{"POST", "/graphql", `{a}`, "Content-Type: application/graphql", ""},
			{"POST", "/graphql", `{"query":"query A {a} mutation B {b}","operationName":"B"}`, asJSON, write},
			{"POST", "/graphql", `[{"query":"{a}"},{"query":"mutation {b}"}]`, asJSON, write},
			{"POST", "/graphql", `{"query":"mutation {b}","Query":"{a}"}`, asJSON, write},
			{"POST", "/graphql", `{"query":"# x\rmutation {b}\n{a}"}`, asJSON, write},
			{"POST", "/graphql", `{"query":"{a}","extensions":{"persistedQuery":{}}}`, asJSON, write},
			{"POST", "/graphql?query=mutation{b}", `{"query":"{a}"}`, asJSON, write},
			{"GET", "/graphql?query=mutation{b}", "", "A: b", write},
			{"POST", "/delete", `{"query":"{a}"}`, asJSON, write},
			{"POST", "/delete/../graphql", `{"query":"{a}"}`, asJSON, write},
			{"POST", "/r/git-upload-pack", "0014command=ls-refs\n", "Content-Type: application/x-git-upload-pack-request", ""},
			{"POST", "/kv/git-upload-pack", "my own value", "Content-Type: application/x-git-upload-pack-request", write},
			{"POST", "/r/info/lfs/objects/batch", `{"operation":"download"}`, "Content-Type: application/vnd.git-lfs+json", ""},
			{"POST", "/r/info/lfs/objects/batch", `{"operation":"upload"}`, "Content-Type: application/vnd.git-lfs+json", write},
			{"POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping"}`, asJSON, ""},
			{"POST", "/repos/acme/mcp/forks", `{"jsonrpc":"2.0","id":1,"method":"ping"}`, asJSON, write},
		} {
			before := len(r.requests())
			got := send(t.Context(), client, c.method+" "+origin.url+c.path, c.body, c.header)
			arrived := r.requests()[before:]
			if c.refusal == "" && (got.status != 200 || len(arrived) != 1 || arrived[0].body != c.body) ||
				c.refusal != "" && (got.status != 403 || !strings.Contains(got.body, c.refusal) || len(arrived) > 0) {
				t.Errorf("%v %v: got %+v, and %d arrived", origin, c, got, len(arrived))
			}
		}
	}
	r.want(r.send("GET https://api.test/", "", "Connection: Upgrade", "Upgrade: websocket"), 403, "WebSocket")
	if event := r.event(journal.KindRequest, journal.Deny, "DELETE https://api.test/a"); event.Rule != "api.test (read-only)" {
		t.Errorf("event: %+v", event)
	}
}

func TestPathsAreNormalisedToMatchAndForwardedAsSent(t *testing.T) {
	r := newRig(t).serve(nil).start(`network: [{host: api.test, paths: ["/open/**", "/@scope/**"]}, {host: api.test, mode: deny, paths: ["/open/admin/**"]}]`)
	get := func(target string) string {
		return r.raw("GET " + target + " HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\n\r\n")
	}
	for _, target := range []string{"/@scope%2fpkg", "/open/a%2Fb|c?x=%7e;y&&z", "/open/./%61//b?", "//open/a"} {
		if got := get(target); !strings.HasSuffix(got, "ok") || r.requests()[len(r.requests())-1].RequestURI != target {
			t.Errorf("%s: got %q", target, got)
		}
	}
	for target, reason := range map[string]string{
		"/closed": "no rule allows", "/open/%2e%2e/closed": "no rule allows", "/closed/../open/a": "different ways",
		"/open/x/../admin": "denies", "/open/%41dmin/x": "denies", "http://other.test/open/a": "Host header",
	} {
		if got := get(target); !strings.Contains(got, " 403 ") || !strings.Contains(got, reason) {
			t.Errorf("%s: got %q", target, got)
		}
	}
}

func TestAmbiguousFramingIsRefused(t *testing.T) {
	r := newRig(t).serve(nil).start(`network: [{host: api.test, methods: [POST]}]`)
	const head, chunks = "POST / HTTP/1.1\r\nHost: api.test\r\n", "\r\n2\r\nhi\r\n0\r\n\r\n"
	both := head + "Content-Length: 4\r\nTransfer-Encoding: chunked\r\n" + chunks
	for _, request := range []string{
		both,
		head + "X: y\r\n Transfer-Encoding: chunked\r\n" + chunks,
		"POST / HTTP/1.0\r\nHost: api.test\r\nTransfer-Encoding: chunked\r\n" + chunks,
	} {
		if got := r.raw(request); !strings.Contains(got, "framing is ambiguous") || len(r.requests()) > 0 {
			t.Errorf("%q: got %q", request, got)
		}
	}
	asBody := fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", head, len(both), both)
	r.raw(asBody + head + "Transfer-Encoding: chunked\r\n" + chunks + both)
	if got := r.requests(); len(got) != 2 || got[0].body != both || got[1].body != "hi" {
		t.Errorf("arrived: %v", got)
	}
}

func TestTunnelsAreRefusedAndAnOfferOfH2CIgnored(t *testing.T) {
	r := newRig(t).serve(nil).start(`network: [{host: api.test, paths: ["/**"]}]`)
	if got := r.raw("CONNECT api.test:80 HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\n\r\n"); !strings.Contains(got, "tunnel") {
		t.Errorf("got %q", got)
	}
	r.want(r.send("GET http://api.test/", "", "Connection: Upgrade", "Upgrade: SPDY/3.1"), 403, "tunnel")
	r.want(r.send("GET http://api.test/", "", "Connection: Upgrade", "Upgrade: h2c"), 200, "ok")
	if got := r.requests(); len(got) != 1 || got[0].Header.Get("Upgrade") != "" {
		t.Errorf("arrived: %v", got)
	}
}

func TestTheRealServerIsVerified(t *testing.T) {
	r := newRig(t).serve(nil)
	clear(r.env)
	r.file("windows.pem", []byte("\ufeff"+strings.ReplaceAll(string(r.internet.PEM()), "\n", "\r\n")))
	r.file("binary.cer", derOf(r.internet.PEM()))
	r.start("network: [{host: api.test, mode: read-only}, {host: pem.test, ca: windows.pem}, {host: der.test, ca: binary.cer}]")
	if r.want(r.send("GET https://api.test/", ""), 403, "certificate can't be verified"); len(r.requests()) > 0 {
		t.Error("the request arrived")
	}
	r.want(r.send("GET https://pem.test/", ""), 200, "ok")
	r.want(r.send("GET https://der.test/", ""), 200, "ok")
	r.config.Policy.Network[1].CA = policy.Path(r.file("key.pem", []byte("no certificate")))
	if _, err := New(r.config); err == nil || !strings.Contains(err.Error(), "key.pem holds no certificate") {
		t.Errorf("got %v", err)
	}
}

func TestAClientThatDistrustsTheCAIsExplained(t *testing.T) {
	r := newRig(t).start("network: [{host: api.test, mode: read-only}]")
	if tls.Client(r.connect("api.test:443"), &tls.Config{ServerName: "api.test"}).Handshake() == nil {
		t.Error("the handshake passed")
	}
	r.event(journal.KindConnect, journal.Deny, "may not trust the sandbox's CA")
}

func TestEventsArriveAtOnceAndACutReplyShows(t *testing.T) {
	r, seen := newRig(t), make(chan bool)
	r.config.Secrets = map[string]string{"KEY": realKey}
	r.serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range []string{"one", "two"} {
			fmt.Fprintf(w, "data: %s\n", event)
			w.(http.Flusher).Flush()
			<-seen
		}
		panic(http.ErrAbortHandler)
	}).start("network: [api.test]\nsecrets: {KEY: {hosts: [api.test]}}")
	for _, http2 := range []bool{false, true} {
		response, err := r.client(http2).Get("https://api.test/")
		check(t, err)
		lines := bufio.NewReader(response.Body)
		for _, want := range []string{"data: one\n", "data: two\n"} {
			if got, err := lines.ReadString('\n'); got != want || (response.ProtoMajor == 2) != http2 {
				t.Fatalf("got %q over %s, %v", got, response.Proto, err)
			}
			seen <- true
		}
		if _, err := io.ReadAll(lines); err == nil {
			t.Error("a cut reply ended cleanly")
		}
		response.Body.Close()
	}
}

func TestWritesAreCapped(t *testing.T) {
	r := newRig(t).serve(nil).start(`network: [{host: "*.test", max_writes: 2}]`)
	r.want(r.send("POST https://a.test/", ""), 200, "ok")
	r.want(r.send("GET https://a.test/", ""), 200, "ok")
	r.want(r.send("PUT https://b.test/", ""), 200, "ok")
	r.want(r.send("POST https://c.test/", ""), 403, "`max_writes: 2` is used up")
	r.want(r.send("GET https://c.test/", ""), 200, "ok")
}

func TestABackendAnswersBehindTheRules(t *testing.T) {
	r := newRig(t).serve(nil)
	r.config.Backend = func(rule policy.Rule) http.Handler {
		if rule.Simulate == "" {
			return nil
		}
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, filepath.Base(string(rule.Simulate)), " ", r.URL)
		})
	}
	r.start(`network:
  - {host: shop.test, simulate: sims/shop}
  - {host: "shop.test:8080", simulate: sims/shop}
  - {host: shop.test, paths: ["/refunds"], mode: read-only}
  - {host: past.test, replay: incident.jsonl}`)
	for _, address := range []string{"https://shop.test/refunds", "http://shop.test/a", "http://shop.test:8080/a", "https://shop.test:8080/a"} {
		r.want(r.send("GET "+address, ""), 200, "shop "+address)
	}
	r.want(r.send("POST https://shop.test/refunds", ""), 403, "read-only")
	r.want(r.send("GET https://past.test/", ""), 403, "nothing is there to answer")
	if len(r.dialled)+len(r.resolved) > 0 {
		t.Errorf("dialled %v, resolved %v", r.dialled, r.resolved)
	}
}

func TestClientMeetsTheSameRules(t *testing.T) {
	r := newRig(t).serve(nil)
	r.config.Secrets = map[string]string{"KEY": realKey}
	r.start("network: [{host: api.test, mode: read-only, upstream: inner.test}]\nsecrets: {KEY: {hosts: [api.test]}}")
	r.want(send(t.Context(), r.Client(), "GET https://api.test/", "", "X-Api-Key: "+r.Placeholders()["KEY"]), 200, "ok")
	r.want(send(t.Context(), r.Client(), "POST https://api.test/", "x"), 403, "read-only")
	r.want(send(t.Context(), r.Client(), "GET https://other.test/", ""), 403, "no rule allows")
	if got := r.requests(); len(got) != 1 || got[0].Header.Get("X-Api-Key") != realKey || r.resolved[0] != "inner.test" {
		t.Errorf("arrived: %v", got)
	}
}

func TestNeedsCA(t *testing.T) {
	for text, want := range map[string]bool{
		"network: [a.test]": false, "network: [model.test]": true, `network: ["*.test"]`: true, "limits: {cost: 1}": true,
		"network: [{host: a.test, mode: ask}]": true, "network: [{host: model.test, mode: deny}]": false,
	} {
		t.Run(text, func(t *testing.T) {
			r := newRig(t)
			r.config.Inspect = func(host string) bool { return host == "model.test" }
			if got := r.start("%s", text).NeedsCA(); got != want {
				t.Errorf("got %v", got)
			}
		})
	}
}
