package mcpserver

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// maxBatch limits a batch, which only the oldest revisions have.
const maxBatch = 100

// ServeHTTP gives out no session ids: the state is the sandbox's, whichever client asks.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "send MCP messages by POST", http.StatusMethodNotAllowed)
		return
	}
	streaming := false
	event := func(message jv.Value) {
		if !streaming {
			w.Header().Set("Content-Type", "text/event-stream")
			streaming = true
		}
		fmt.Fprintf(w, "event: message\ndata: %s\n\n", message)
		_ = http.NewResponseController(w).Flush() // the client may have gone
	}
	body, err := ReadBody(r)
	reply, failure := s.handleText(r.Context(), body, err, request{header: r.Header, send: event})
	if failure == nil {
		failure = &Error{}
	}
	switch {
	case failure.Code == CodeDropped:
		panic(http.ErrAbortHandler)
	case streaming:
		event(reply)
	case reply.IsNull():
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(cmp.Or(failure.status, http.StatusOK))
		_, _ = w.Write(reply.Bytes())
	}
}

// handleText is handle for a message or a batch as it was read, or failed to be.
func (s *Server) handleText(ctx context.Context, body []byte, err error, r request) (reply jv.Value, failure *Error) {
	if err == nil {
		r.message, err = jv.Parse(body)
	}
	if err != nil {
		failure = badRequest(codeParse, err.Error())
		return failure.reply(jv.Value{}), failure
	}
	batch := r.message.Items()
	if len(batch) == 0 || len(batch) > maxBatch {
		return s.handle(ctx, r)
	}
	for _, r.message = range batch {
		if one, _ := s.handle(ctx, r); !one.IsNull() {
			reply.Append(one)
		}
	}
	return reply, nil
}

// headerText undoes the encoding that MCP gives text which a header can't hold.
func headerText(value string) string {
	value = strings.TrimSpace(value)
	if encoded, ok := strings.CutPrefix(value, "=?base64?"); ok {
		if decoded, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, "?=")); err == nil {
			return string(decoded)
		}
	}
	return value
}

// ReadBody reads a request of at most MaxRequestSize.
func ReadBody(r *http.Request) ([]byte, error) {
	if r.Body == nil || r.Body == http.NoBody {
		return nil, nil
	}
	tooLarge := fmt.Errorf("the request is larger than the limit of %s", textfile.Size(MaxRequestSize))
	if r.ContentLength > MaxRequestSize {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, MaxRequestSize))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = tooLarge
	}
	return body, err
}
