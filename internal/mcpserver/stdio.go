package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// ServeStdio speaks MCP, a message a line, until in ends. Calls take effect in the order sent.
// A dropped connection is an error for that one call.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	var writing sync.Mutex
	var writeErr error
	send := func(message jv.Value) {
		writing.Lock()
		defer writing.Unlock()
		if writeErr == nil && !message.IsNull() {
			_, writeErr = out.Write(append(message.Bytes(), '\n'))
		}
	}
	slow := newQueue(ctx, s, send)
	// A call that waits for the client's answer steps aside, so that the answer can be read.
	ctx, inputEnded := context.WithCancel(ctx)
	var calls sync.WaitGroup
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, MaxRequestSize)
	for lines.Scan() && ctx.Err() == nil {
		line := bytes.TrimSpace(textfile.DecodeUTF8(lines.Bytes()))
		if len(line) == 0 || s.Slow && slow.takes(line) {
			continue
		}
		turn, stepAside := context.WithCancel(ctx)
		calls.Go(func() {
			defer stepAside()
			reply, _ := s.handleText(ctx, line, nil, request{send: func(message jv.Value) {
				if send(message); message.Has("id") {
					stepAside()
				}
			}})
			send(reply)
		})
		<-turn.Done()
	}
	inputEnded()
	calls.Wait()
	<-slow.last
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a message is larger than the limit of %s", textfile.Size(MaxRequestSize))
	}
	return errors.Join(lines.Err(), writeErr)
}

// queue makes slow calls one after another, while the client's other messages are still read.
type queue struct {
	ctx    context.Context
	server *Server
	send   func(jv.Value)
	// last is closed when the latest call has ended.
	last    chan struct{}
	places  chan struct{}
	cancels sync.Map // by id
}

func newQueue(ctx context.Context, s *Server, send func(jv.Value)) *queue {
	const maxWaiting = 16 // past which the client isn't read
	q := &queue{ctx: ctx, server: s, send: send, last: make(chan struct{}), places: make(chan struct{}, maxWaiting)}
	close(q.last)
	return q
}

// takes deals with a call or its cancellation, and reports whether the line was one.
func (q *queue) takes(line []byte) bool {
	message, _ := jv.Parse(line) // what isn't JSON has no method
	r := request{message: message, send: q.send}
	if r.method() == "notifications/cancelled" {
		if cancel, ok := q.cancels.Load(r.params().Get("requestId").String()); ok {
			cancel.(context.CancelFunc)()
		}
		return true
	} else if r.method() != "tools/call" {
		return false
	}
	q.places <- struct{}{}
	ctx, cancel := context.WithCancel(q.ctx)
	id, before, ended := message.Get("id").String(), q.last, make(chan struct{})
	q.cancels.Store(id, cancel)
	q.last = ended
	go func() {
		if <-before; ctx.Err() == nil {
			if reply, _ := q.server.handle(ctx, r); ctx.Err() == nil {
				q.send(reply)
			}
		}
		q.cancels.Delete(id)
		cancel()
		<-q.places
		close(ended)
	}()
	return true
}
