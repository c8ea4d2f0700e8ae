package gateway

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/sandpit-project/sandpit/internal/journal"
)

const realKey = "sk-made/up+key-0123456789abcdef"

func withKey(t *testing.T, handler http.HandlerFunc, rule string) (r *rig, placeholder string) {
	r = newRig(t).serve(handler)
	r.config.Secrets = map[string]string{"KEY": realKey + "\n"}
	r.start("network: [%s, {host: other.test, mode: read-only}, spliced.test]\nsecrets: {KEY: {hosts: [api.test], headers: [x-shop]}}", rule)
	t.Cleanup(func() {
		if written := string(must(json.Marshal(r.journal()))); strings.Contains(written, "0123456789abcdef") {
			t.Errorf("the journal holds the key: %s", written)
		}
	})
	return r, r.Placeholders()["KEY"]
}

func basicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func TestASecretGoesOnlyToItsOwnHosts(t *testing.T) {
	r, placeholder := withKey(t, nil, "api.test")
	for _, c := range []struct{ host, header, sent, want string }{
		{"api.test", "Authorization", "Bearer " + placeholder, "Bearer " + realKey},
		{"api.test", "Authorization", basicAuth("git", placeholder), basicAuth("git", realKey)},
		{"api.test", "Authorization", basicAuth(placeholder, ""), basicAuth(realKey, "")},
		{"api.test", "Authorization", basicAuth(placeholder, placeholder), basicAuth(realKey, realKey)},
		{"api.test", "Authorization", strings.TrimRight(basicAuth("ab", placeholder), "="), basicAuth("ab", realKey)},
		{"api.test", "Authorization", "Bearer  " + placeholder, "Bearer  " + realKey},
		{"api.test", "Authorization", "Token token=" + placeholder, "Token token=" + realKey},
		{"api.test", "Authorization", `Token a="1", token="` + placeholder + `", b=2`, `Token a="1", token="` + realKey + `", b=2`},
		{"api.test", "Authorization", "ApiKey ada:" + placeholder, "ApiKey ada:" + realKey},
		{"api.test", "Authorization", "PVEAPIToken=ada@pam!ci=" + placeholder, "PVEAPIToken=ada@pam!ci=" + realKey},
		{"api.test", "X-Shop", "a=1; session=" + placeholder + "; b=2", "a=1; session=" + realKey + "; b=2"},
		{"api.test", "Authorization", "Token token=" + placeholder + "x", "Token token=" + placeholder + "x"},
		{"api.test", "Authorization", "Say some words " + placeholder, "Say some words " + placeholder},
		{"api.test", "X-Api-Key", placeholder, realKey},
		{"api.test", "X-Shop", placeholder, realKey},
		{"api.test", "User-Agent", placeholder, placeholder},
		{"api.test", "X-Api-Key", "echo" + placeholder, "echo" + placeholder},
		{"other.test", "Authorization", "Bearer " + placeholder, "Bearer " + placeholder},
		{"spliced.test", "X-Api-Key", placeholder, placeholder},
	} {
		r.want(r.send("GET https://"+c.host+"/?k="+placeholder, placeholder, c.header+": "+c.sent), 200, "ok")
		if got := r.requests()[len(r.requests())-1]; got.Header.Get(c.header) != c.want || got.body != placeholder || got.URL.RawQuery != "k="+placeholder {
			t.Errorf("%v: arrived with %v", c, got.Header)
		}
	}
	r.event(journal.KindRequest, journal.Allow, `"secrets":["KEY"]`)
	r.want(r.send("GET http://api.test/", "", "X-Api-Key: "+placeholder), 403, "only sent over TLS")
	r.want(r.send("GET https://api.test/", "", "X-Api-Key: "+placeholder, "Host: other.test"), 403, "Host header")
	r.want(r.send("GET https://other.test/"+realKey, ""), 200, "ok") // an agent that found the key still can't put it in the journal
}

func TestASecretIsTakenOutOfReplies(t *testing.T) {
	r, placeholder := withKey(t, func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Api-Key")
		w.Header().Set("Echo", key)
		switch r.URL.Path {
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			fmt.Fprint(zipped, key)
			zipped.Close()
		case "/brotli":
			w.Header().Set("Content-Encoding", "br")
			fmt.Fprint(w, "opaque")
		case "/slowly":
			w.WriteHeader(http.StatusEarlyHints)
			for _, c := range key {
				fmt.Fprintf(w, "%c", c)
				w.(http.Flusher).Flush()
			}
			w.Header().Set(http.TrailerPrefix+"Late", key)
		default:
			fmt.Fprint(w, key)
		}
	}, "api.test")
	for _, path := range []string{"/", "/gzip", "/slowly"} {
		request := must(http.NewRequest(http.MethodGet, "https://api.test"+path, nil))
		request.Header.Set("X-Api-Key", placeholder)
		response, err := r.client(true).Do(request)
		check(t, err)
		recorder := httptest.NewRecorder()
		must(recorder.Body.ReadFrom(response.Body))
		response.Body.Close()
		if recorder.Body.String() != placeholder || response.Header.Get("Echo") != placeholder || path == "/slowly" && response.Trailer.Get("Late") != placeholder {
			t.Errorf("%s: got %q, %v, %v", path, recorder.Body, response.Header, response.Trailer)
		}
	}
	r.want(r.send("GET https://api.test/brotli", "", "X-Api-Key: "+placeholder), 502, "can't be searched for secrets")
}

func TestWebSocketsStreamWithoutTheSecret(t *testing.T) {
	r, placeholder := withKey(t, func(w http.ResponseWriter, r *http.Request) {
		conn := must(websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover}))
		defer conn.Close(websocket.StatusNormalClosure, "")
		conn.SetReadLimit(-1)
		key := r.Header.Get("X-Api-Key")
		for _, said, err := conn.Read(r.Context()); err == nil; _, said, err = conn.Read(r.Context()) {
			fragments := must(conn.Writer(r.Context(), websocket.MessageText))
			for _, part := range []string{string(said), key[:9], key[9:], " sk-"} {
				fmt.Fprint(fragments, part)
			}
			fragments.Close()
		}
	}, "api.test")
	conn, _, err := websocket.Dial(t.Context(), "wss://api.test/", &websocket.DialOptions{ //nolint:bodyclose // the connection owns it
		HTTPClient: r.client(false), HTTPHeader: http.Header{"X-Api-Key": {placeholder}}, CompressionMode: websocket.CompressionContextTakeover,
	})
	check(t, err)
	conn.SetReadLimit(-1)
	for _, said := range []string{"hi", strings.Repeat("long", 100_000)} {
		check(t, conn.Write(t.Context(), websocket.MessageText, []byte(said)))
		if _, got, err := conn.Read(t.Context()); string(got) != said+placeholder+" sk-" {
			t.Errorf("got %.80q, %v", got, err)
		}
	}
	check(t, conn.Close(websocket.StatusNormalClosure, ""))
}

func TestForeignCredentialsCanBeRefused(t *testing.T) {
	r, placeholder := withKey(t, nil, "{host: api.test, credentials: issued}")
	own := "X-Api-Key: " + placeholder
	for _, headers := range [][]string{nil, {own, "Idempotency-Key: 1"}, {"Authorization: " + basicAuth("x-access-token", placeholder)},
		{"Authorization: Token token=" + placeholder}} {
		r.want(r.send("POST https://api.test/files?pageToken=2", "", headers...), 200, "ok")
	}
	for _, foreign := range []string{
		"X-Api-Key: theirs", "Authorization: Bearer theirs", "Cookie: session=theirs", "X-Shop: theirs", "X-Other-Token: theirs",
		"Authorization: " + basicAuth(strings.Repeat("theirs", 6), placeholder),
		"Authorization: Token token=" + strings.Repeat("theirs", 6) + ", other=" + placeholder,
	} {
		r.want(r.send("POST https://api.test/files", "", own, foreign), 403, "credential that Sandpit didn't issue")
	}
	r.want(r.send("POST https://api.test/files?%6bey=theirs", "", own), 403, "the query holds a credential")
}

func TestMiddlewareSeesOnlyPlaceholders(t *testing.T) {
	r, seen := newRig(t), make(chan string, 9)
	r.config.Secrets = map[string]string{"KEY": realKey}
	r.config.Inspect = func(host string) bool { return host == "model.test" }
	r.config.Wrap = func(host string, next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			recorder := httptest.NewRecorder()
			r.URL.Path = "/swapped"
			next.ServeHTTP(recorder, r)
			seen <- fmt.Sprintf("%s %s %s", host, r.Header.Get("X-Api-Key"), recorder.Body)
		})
	}
	r.serve(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.RequestURI, " ", r.Header.Get("X-Api-Key"), " ", r.Header.Get("X-Api-Key") == realKey)
	}).start("network: [api.test, model.test, open.test]\nsecrets: {KEY: {hosts: [api.test]}}")
	placeholder := r.Placeholders()["KEY"]
	for _, host := range []string{"open.test", "api.test", "model.test"} {
		r.want(r.send("GET https://"+host+"/a%2fb", "", "X-Api-Key: "+placeholder), 200, "")
	}
	for _, want := range []string{"api.test KEY /swapped KEY true", "model.test KEY /swapped KEY false"} {
		if got := <-seen; got != strings.ReplaceAll(want, "KEY", placeholder) {
			t.Errorf("saw %q, want %q", got, want)
		}
	}
}

func TestARenewedSecretKeepsItsPlaceholder(t *testing.T) {
	r, values := newRig(t), make(chan string, 3)
	r.serve(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, len(r.Header.Get("X-Api-Key")), " ", r.Header.Get("X-Api-Key"), " ", realKey)
	})
	r.config.Secrets = map[string]string{"KEY": realKey}
	r.config.Renewals = map[string]Renew{"KEY": func(context.Context) (map[string]string, error) {
		if value := <-values; value != "" {
			return map[string]string{"KEY": value}, nil
		}
		return nil, errors.New("the session has ended")
	}}
	placeholder := r.start("network: [api.test]\nsecrets: {KEY: {hosts: [api.test]}}").Placeholders()["KEY"]
	get := func(value string) reply {
		values <- value
		return r.send("GET https://api.test/", "", "X-Api-Key: "+placeholder)
	}
	r.want(get(realKey), 200, "31 "+placeholder+" "+placeholder)
	r.want(get("renewed-value"), 200, "13 xxxxxxxxxxxxx "+placeholder)
	r.want(get(""), 403, "KEY can't be renewed: the session has ended")
}

func TestASecretReachesThisMachineWithoutTLS(t *testing.T) {
	r := newRig(t).serve(nil)
	r.servers[4000], r.config.Secrets = r.servers[80], map[string]string{"KEY": realKey}
	r.start(`network: ["localhost:4000", {host: "localhost:4001", upstream: "far.test:80"}]` + "\nsecrets: {KEY: {hosts: [localhost]}}")
	key := "X-Api-Key: " + r.Placeholders()["KEY"]
	r.want(r.send("GET http://127.0.0.1:4001/", "", key), 403, "only sent over TLS")
	r.want(r.send("GET http://127.0.0.1:4000/", "", key), 200, "ok")
	if got := r.requests(); len(got) != 1 || got[0].Header.Get("X-Api-Key") != realKey {
		t.Errorf("the server got %v", got)
	}
}
