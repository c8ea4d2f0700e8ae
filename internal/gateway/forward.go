package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/sandpit-project/sandpit/internal/gateway/secret"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// forwarder sends requests to the real host. It alone handles real secrets. httputil.ReverseProxy won't
// do here: it relays interim replies and upgraded streams where they can't be scrubbed.
type forwarder struct {
	log       *log
	to        destination
	secure    bool
	rule      policy.Rule
	transport http.RoundTripper
	buffers   sync.Pool
}

func (f *forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := f.serve(w, r); err != nil {
		f.fail(w, r, err)
	}
}

// serve returns an error only while nothing has been sent.
func (f *forwarder) serve(w http.ResponseWriter, r *http.Request) error {
	fetch := f.fetch
	if !exchangeOf(r).credentials.vault.Empty() {
		fetch = f.fetchScrubbed
	}
	reply, err := fetch(r)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	f.recordResponse(r, reply.StatusCode)
	if f.rule.Credentials == policy.IssuedOnly {
		reply.Header.Del("Set-Cookie") // it would be refused when it came back
	}
	reply.Header.Del("Alt-Svc") // other ports and UDP have no route
	if reply.StatusCode == http.StatusSwitchingProtocols {
		return upgrade(w, r, reply)
	}
	f.relay(w, reply)
	return nil
}

// response is a server's reply, and the secrets to keep out of it.
type response struct {
	*http.Response
	vault secret.Vault
	// content is what the agent gets of Body.
	content io.Reader
}

func (f *forwarder) fetch(r *http.Request) (response, error) {
	out := f.outgoing(r)
	vault, err := exchangeOf(r).credentials.putIn(out, sentPath(r.URL))
	if err != nil {
		return response{}, err
	}
	out.GetBody = nil // or the transport would send a write again
	var connected atomic.Bool
	if !IsSafeMethod(r.Method) {
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
		out = out.WithContext(httptrace.WithClientTrace(out.Context(), trace))
	}
	reply, err := roundTrip(f.transport, out) //nolint:bodyclose // the caller's
	if err != nil {
		if !IsSafeMethod(r.Method) && !connected.Load() {
			err = fmt.Errorf("%s%w", NotSent, err)
		}
		return response{}, scrubbedError{err, vault}
	}
	return response{reply, vault, reply.Body}, nil
}

// scrubbedError is for an error that may quote what the server sent.
type scrubbedError struct {
	cause error
	vault secret.Vault
}

func (e scrubbedError) Error() string { return e.vault.ScrubString(e.cause.Error()) }
func (e scrubbedError) Unwrap() error { return e.cause }

// sentPath returns a URL's path in the very bytes that it came in, unless middleware has changed it.
func sentPath(u *url.URL) string {
	if decoded, err := url.PathUnescape(u.RawPath); u.RawPath != "" && err == nil && decoded == u.Path {
		return u.RawPath
	}
	if u.Path == "" {
		return "/"
	}
	return u.EscapedPath()
}

func (f *forwarder) outgoing(r *http.Request) *http.Request {
	target := &url.URL{
		Scheme: "http", Host: f.to.String(),
		Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery,
	}
	if sent := sentPath(r.URL); !strings.HasPrefix(sent, "//") {
		target.Opaque = sent
	}
	header := r.Header.Clone()
	dropHopHeaders(header)
	if r.Header["Upgrade"] != nil {
		markWebSocket(header)
	}
	if httpguts.HeaderValuesContainsToken(r.Header["Te"], "trailers") {
		header.Set("Te", "trailers")
	}
	if header["User-Agent"] == nil {
		header.Set("User-Agent", "") // or net/http adds its own
	}
	if f.secure {
		target.Scheme = "https"
	}
	out := &http.Request{
		Method: r.Method, URL: target, Host: r.Host, Header: header,
		ContentLength: r.ContentLength, Trailer: r.Trailer,
	}
	out.ProtoMajor = r.ProtoMajor
	if r.ContentLength != 0 {
		out.Body, out.GetBody = io.NopCloser(&endedReader{source: r.Body}), r.GetBody
	}
	return out.WithContext(r.Context())
}

// endedReader remembers a body's end. The transport reads once more, by when the server may have closed the body.
type endedReader struct {
	source io.Reader
	err    error
}

func (r *endedReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = r.source.Read(p)
	}
	return n, r.err
}

func (f *forwarder) relay(w http.ResponseWriter, reply response) {
	ofThisHop := dropHopHeaders(reply.Header)
	maps.Copy(w.Header(), reply.Header)
	if reply.Header["Content-Type"] == nil {
		w.Header()["Content-Type"] = nil // or net/http guesses one
	}
	w.WriteHeader(reply.StatusCode)
	flusher := http.NewResponseController(w)
	if reply.ContentLength < 0 {
		_ = flusher.Flush() // a failure shows at the next write
	}
	buffer, ok := f.buffers.Get().(*[32 << 10]byte)
	if !ok {
		buffer = new([32 << 10]byte)
	}
	defer f.buffers.Put(buffer)
	var err error
	for sent := int64(0); err == nil; {
		var n int
		n, err = reply.content.Read(buffer[:])
		if _, unsent := w.Write(buffer[:n]); n > 0 && unsent != nil || err != nil && !errors.Is(err, io.EOF) {
			panic(http.ErrAbortHandler) // the client must not take a part for the whole
		}
		if sent += int64(n); err == nil && sent != reply.ContentLength {
			_ = flusher.Flush()
		}
	}
	dropFields(reply.Trailer, ofThisHop)
	reply.vault.ScrubHeader(reply.Trailer)
	for name, values := range reply.Trailer {
		w.Header()[http.TrailerPrefix+name] = values
	}
}

// upgrade carries a WebSocket until either side ends it.
func upgrade(w http.ResponseWriter, r *http.Request, reply response) error {
	server, ok := reply.Body.(io.ReadWriteCloser)
	if !ok || r.Header["Upgrade"] == nil || !strings.EqualFold(reply.Header.Get("Upgrade"), "websocket") {
		return errors.New("the server switched to a protocol that wasn't asked for")
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return fmt.Errorf("take over the connection: %w", err)
	}
	defer client.Close()
	dropHopHeaders(reply.Header)
	markWebSocket(reply.Header)
	// A failure of either side ends both copies, and is the peers' to see.
	_, _ = buffered.WriteString("HTTP/1.1 101 Switching Protocols\r\n")
	_ = reply.Header.Write(buffered)
	_, _ = buffered.WriteString("\r\n")
	_ = buffered.Flush()
	go func() {
		_, _ = io.Copy(server, buffered.Reader)
		server.Close()
	}()
	defer context.AfterFunc(r.Context(), func() { server.Close() })()
	if reply.vault.Empty() {
		_, _ = io.Copy(client, server)
	} else {
		_ = reply.vault.CopyWebSocket(client, server)
	}
	return nil
}

func (f *forwarder) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	event := f.to.event(journal.KindRequest, termtext.Clip(r.Method, 32))
	event.Summary += termtext.Clip(sentPath(r.URL), maxJournaledURL)
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		err = refusal{reason: "the server's certificate can't be verified; " +
			"if it has a private CA, name that with `ca:` (" + err.Error() + ")"}
	}
	if _, refused := errors.AsType[refusal](err); refused {
		why := asRefusal(err, f.rule)
		f.log.deny(event, why)
		answer(w, r, http.StatusForbidden, journal.Deny, "refused: "+why.reason)
		return
	}
	event.Summary, event.Reason = "could not finish "+event.Summary, termtext.Clip(err.Error(), 512)
	_ = f.log.Append(event) // nothing follows from it
	answer(w, r, http.StatusBadGateway, "", "no usable reply from "+f.to.String()+": "+event.Reason)
}

// NotSent starts the reason for which a write failed, if there never was a connection to send it on.
const NotSent = "it was not sent: "
