package e2b

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/fleet"
)

const (
	streamType = "application/connect+json"
	// keepAliveEvery keeps a proxy from dropping a quiet stream.
	keepAliveEvery = 30 * time.Second
)

// stream is the answer to a server-streaming call.
type stream struct {
	*call
	// ctx ends when the client leaves, its timeout passes or its token stops being valid.
	ctx     context.Context
	timeout time.Duration

	mu        sync.Mutex
	keepAlive json.RawMessage // nil until the first message, which the SDK wants to be a start
}

func streaming[T any](serve func(*stream, T) error) func(*call) error {
	return func(c *call) error {
		message, err := readOnlyEnvelope(c.r.Body)
		if err != nil {
			return err
		}
		request, err := decode[T](message)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(c.r.Context())
		s := &stream{call: c, ctx: ctx}
		if ms, _ := strconv.ParseInt(c.r.Header.Get("Connect-Timeout-Ms"), 10, 64); ms > 0 {
			s.timeout = time.Duration(min(ms, fleet.MaxTimeout.Milliseconds())) * time.Millisecond
			var release context.CancelFunc
			s.ctx, release = context.WithTimeout(ctx, s.timeout)
			defer release()
		}
		var tending sync.WaitGroup
		tending.Go(s.tend)
		if err = serve(s, request); s.ctx.Err() != nil && err != nil {
			err = context.Cause(s.ctx)
		}
		cancel()
		if tending.Wait(); err != nil {
			s.end(c.sort(err))
		} else {
			s.end(nil)
		}
		return nil
	}
}

func (s *stream) tend() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(keepAliveEvery):
		}
		s.mu.Lock()
		if s.keepAlive != nil {
			_ = s.write(0, s.keepAlive) // a client that has gone ends ctx
		}
		s.mu.Unlock()
	}
}

func (s *stream) write(flags byte, message []byte) error {
	s.w.Header().Set("Content-Type", streamType)
	if _, err := s.w.Write(appendEnvelope(nil, flags, message)); err != nil {
		return context.Canceled
	}
	_ = http.NewResponseController(s.w).Flush() // the next write fails too
	return nil
}

// event is a message of a stream, which knows the keep-alive of its kind.
type event interface{ keepAlive() string }

func (s *stream) send(e event) error {
	message, err := json.Marshal(e)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keepAlive = json.RawMessage(e.keepAlive())
	return s.write(0, message)
}

func (s *stream) end(f *failure) {
	message, _ := json.Marshal(struct { // only strings
		Error *failure `json:"error,omitempty"`
	}{f})
	_ = s.write(flagEndOfStream, message) // the client may have gone
}
