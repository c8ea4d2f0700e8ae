package fuzz

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/sandpit-project/sandpit/internal/gateway/framing"
	"github.com/sandpit-project/sandpit/internal/gateway/mcp"
	"github.com/sandpit-project/sandpit/internal/gateway/reads"
	"github.com/sandpit-project/sandpit/internal/gateway/secret"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sse"
)

// However the bytes arrive, the watcher sees each request with two lengths that net/http would serve.
func FuzzHTTPFraming(f *testing.F) {
	const plain, twice = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nhi", "POST / HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"
	seed(f, plain, twice, plain+twice, "GET / HTTP/1.0\nTransfer-Encoding: chunked\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		var whole, bytewise framing.Watcher
		whole.Watch([]byte(stream))
		for i := range len(stream) {
			bytewise.Watch([]byte{stream[i]})
		}
		if whole.Ambiguous() != bytewise.Ambiguous() {
			t.Fatal("the verdict depends on how the bytes arrive")
		}
		for rest := stream; !whole.Ambiguous(); {
			in := bufio.NewReader(strings.NewReader(rest))
			request, err := http.ReadRequest(in)
			if err != nil || request.Method == "PRI" {
				return
			}
			_, head, _ := strings.Cut(rest, "\n")
			sent, _ := textproto.NewReader(bufio.NewReader(strings.NewReader(head))).ReadMIMEHeader()
			if sent["Transfer-Encoding"] != nil && (sent["Content-Length"] != nil || request.Proto == "HTTP/1.0") {
				t.Fatalf("missed %q", rest)
			}
			if _, err := io.Copy(io.Discard, request.Body); err != nil || sent["Transfer-Encoding"] != nil || sent["Upgrade"] != nil {
				return
			}
			left, _ := io.ReadAll(in)
			rest = string(left)
		}
	})
}

// What passes for a read holds nothing but queries for a full parser.
func FuzzGraphQLReads(f *testing.F) {
	seed(f, "{ a }", "query Q($v: [In] = [{a: 1}]) @d { a(b: \"}\") } fragment F on T { b }", "# c\nmutation { a }", `{ a(b: """x""") } subscription { b }`)
	at, err := policy.ParsePath("/graphql")
	must(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		request := httptest.NewRequest(http.MethodPost, "/graphql", nil)
		request.Header.Set("Content-Type", "application/graphql")
		isRead, _ := reads.IsRead(request, at, func() ([]byte, error) { return []byte(text), nil })
		document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, 10_000)
		if isRead && err == nil && slices.ContainsFunc(document.Operations, func(op *ast.OperationDefinition) bool { return op.Operation != ast.Query }) {
			t.Fatal("a write passes for a read")
		}
	})
}

// A server that ignores letter case, and takes the last of two keys, reads the same method and tool.
func FuzzMCPMessage(f *testing.F) {
	seed(f, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get","arguments":{}}}`,
		`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"get","Name":"drop"}}`, `{"jsonrpc":"2.0","id":1,"result":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		ours, err := mcp.Parse([]byte(text))
		if !json.Valid(ours.Refusal(errors.New(text))) {
			t.Fatal("the refusal is not JSON")
		}
		var theirs struct {
			Method string
			Params struct{ Name string }
		}
		if err != nil || json.Unmarshal([]byte(text), &theirs) != nil {
			return
		}
		if ours.Method != theirs.Method || ours.Method == "tools/call" && ours.Tool != theirs.Params.Name {
			t.Fatalf("read %+v, where a server reads %+v", ours, theirs)
		}
	})
}

func FuzzServerSentEvents(f *testing.F) {
	seed(f, "event: a\r\ndata: one\r\ndata:two\r\n\r\n: note\n\ndata: cut", "data: 1\r\rdata: 2\r\r")
	f.Fuzz(func(t *testing.T, stream string) {
		split := func(in io.Reader) (all []string) {
			events := &sse.Splitter{Limit: 40, Handle: func(event sse.Event) { all = append(all, string(event)) }}
			_, _ = io.Copy(events, in)
			events.End()
			return all
		}
		if whole, bytewise := split(strings.NewReader(stream)), split(iotest.OneByteReader(strings.NewReader(stream))); !slices.Equal(whole, bytewise) {
			t.Fatalf("%q at once, but %q a byte at a time", whole, bytewise)
		}
	})
}

// A secret reaches the agent in no frame, and what is passed on is frames again.
func FuzzWebSocketFrames(f *testing.F) {
	const value = "made-up-value"
	seed(f, "\x81\x0d"+value, "\x01\x05made-\x89\x00\x80\x08up-value", "\x82\x7e\x00\x0f<"+value+">")
	rules, err := policy.Parse(policyPath, []byte("{version: 1, network: [a.example], secrets: {KEY: {hosts: [a.example]}}}"), home)
	must(f, err)
	vault, err := secret.Open(rules.Secrets, map[string]string{"KEY": value})
	must(f, err)
	f.Fuzz(func(t *testing.T, stream string) {
		var once, twice bytes.Buffer
		_ = vault.CopyWebSocket(&once, strings.NewReader(stream))
		if err := vault.CopyWebSocket(&twice, bytes.NewReader(once.Bytes())); !errors.Is(err, io.EOF) {
			t.Fatalf("passed on %q: %v", &once, err)
		}
		for frames := once.Bytes(); len(frames) > 1 && frames[1] < 126; frames = frames[2+frames[1]:] {
			if bytes.Contains(frames[2:2+frames[1]], []byte(value)) {
				t.Fatalf("the secret is in %q", &once)
			}
		}
	})
}

func FuzzRequestPath(f *testing.F) {
	seed(f, "/a/b", "/a/%2e%2e/b;c", `/a\..%2fb/%252e`, "//a/./")
	f.Fuzz(func(t *testing.T, sent string) {
		parsed, err := policy.ParsePath(sent)
		if err == nil && (!strings.HasPrefix(parsed.String(), "/") || strings.Contains(parsed.String()+"/", "/../") || strings.Contains(parsed.String(), "//")) {
			t.Fatalf("%q is not normalised", parsed)
		}
	})
}
