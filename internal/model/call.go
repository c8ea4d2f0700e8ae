package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/wire"
	"github.com/sandpit-project/sandpit/internal/policy"
)

func (m *meterAt) serveCall(w http.ResponseWriter, r *http.Request, q *request, unread error) {
	e, body := EndpointOf(r.URL.Path), q.body
	call := Call{API: e.API}
	if unread != nil {
		m.refuse(w, call, fmt.Errorf("the model request can't be read: %w", unread))
		return
	}
	if lacksUsage(e.API, body) {
		// The counts come in a chunk with no choices, which breaks a client that didn't ask for them.
		filter := &wire.EventFilter{ResponseWriter: w, Unwanted: isOnlyUsage}
		defer func() { _ = filter.Release() }() // the client may have gone
		w = filter
	}
	host, _, _ := policy.ParseAuthority(r.Host)
	r = m.prepare(r, e, providerOf(host), q, &call)
	quote := m.quote(host, e, call.Model, len(q.raw), e.Inner(body, "request"))
	if err := m.admit(r, body, quote); err != nil {
		m.refuse(w, call, err)
		return
	}
	if call.SwappedFrom != "" {
		w.Header().Set("Sandpit-Model", call.Model)
	}
	reply := &replyReader{Endpoint: e}
	tap := &wire.Tap{ResponseWriter: w, Begin: func(int) io.Writer { return reply.begin(w.Header()) }}
	// Deferred, because a proxy panics when a stream breaks off.
	defer func() {
		reply.end(&call)
		if call.Status = tap.Status; call.Status >= http.StatusMultipleChoices && r.Context().Err() == nil {
			call.Incomplete, call.Cost = false, new(0.0)
		} else {
			m.charge(quote, reply, &call)
		}
		for _, budget := range m.Budgets {
			budget.settle(quote.ceiling, call.Charged)
		}
		m.report(call)
	}()
	m.next.ServeHTTP(tap, r)
}

// lacksUsage reports whether a request is for a stream that would end without its token counts.
func lacksUsage(api API, body jsonvalue.Value) bool {
	return api == Chat && body.Get("stream").Bool() && !body.Get("stream_options").Get("include_usage").Bool()
}

func isOnlyUsage(event []byte) bool {
	chunk, _ := jsonvalue.Parse(event) // [DONE] is null
	return chunk.Get("usage").Len() > 0 && chunk.Get("choices").Len() == 0 && !chunk.Has("error")
}

// prepare returns the request to send on: decoded, with its model swapped, and asking for a reply
// that can be read as it streams.
func (m *Meter) prepare(r *http.Request, e Endpoint, provider string, q *request, call *Call) *http.Request {
	r, raw, body := r.Clone(r.Context()), q.raw, q.body
	call.Model = strings.Clone(e.Requested(body))
	if to := m.swapped(call.Model, e, provider); to != call.Model {
		call.Model, call.SwappedFrom = to, call.Model
		e.rename(r.URL, &body, to)
		r.RequestURI = r.URL.RequestURI()
	}
	m.swapFallbacks(&body, e, provider)
	unasked := lacksUsage(call.API, body)
	if unasked {
		body.Set("stream_options", body.Get("stream_options").With("include_usage", jsonvalue.NewBool(true)))
	}
	// Under a constraint, what is sent is what was read, even if the request repeats a key.
	if unasked || m.constraint() != "" {
		raw = body.Bytes()
	}
	r.Header.Del("Content-Encoding")
	r.Header.Del("Content-Length")
	r.Header.Set("Accept-Encoding", "identity")
	r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(raw)), nil }
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(raw)), int64(len(raw)), nil
	return r
}

func (m *Meter) admit(r *http.Request, body jsonvalue.Value, q quote) error {
	for i, budget := range m.Budgets {
		if !q.list.Known() {
			return fmt.Errorf("the price of %.100q is unknown, so the cost limit can't be kept; "+
				"give it under models.prices in the policy", q.model)
		}
		if body.Get("background").Bool() {
			return errors.New("a background response can't be metered, so it is refused under a cost limit")
		}
		if err := budget.reserve(r.Context(), q.ceiling); err != nil {
			for _, admitted := range m.Budgets[:i] {
				admitted.settle(q.ceiling, 0)
			}
			return err
		}
	}
	return nil
}
