package control

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/relay"
)

// Session is the supervisor's end of one client's connection.
type Session struct {
	conn  ipc.Conn[response, request]
	atEnd []func()
}

// Handler serves one request, and replies itself. The descriptors are closed when it returns. An error hangs up.
type Handler func(body json.RawMessage, fds []int) error

// Serve listens in dir until the result is closed. handlers gives those of each new session.
func Serve(dir *os.File, handlers func(*Session) map[Op]Handler) (io.Closer, error) {
	_ = os.Remove(address(dir).Name) // a killed supervisor leaves one
	listener, err := net.ListenUnix("unix", address(dir))
	if err != nil {
		return nil, fmt.Errorf("open the control socket: %w", err)
	}
	go relay.AcceptAll(listener, func(conn net.Conn) {
		s := &Session{conn: ipc.Conn[response, request]{Socket: conn.(*net.UnixConn)}}
		byOp := handlers(s)
		for err := s.conn.Send(response{}); err == nil; {
			err = s.serveOne(byOp)
		}
		for _, undo := range s.atEnd {
			undo()
		}
	})
	return listener, nil
}

func (s *Session) serveOne(byOp map[Op]Handler) error {
	r, fds, err := s.conn.Receive()
	if err != nil {
		return err
	}
	defer ipc.CloseAll(fds...)
	if handle := byOp[r.Op]; handle != nil {
		return handle(r.Body, fds)
	}
	return s.Fail(fmt.Errorf("the sandbox was started by a release that doesn't know %q; stop it first", r.Op))
}

// AtEnd has undo run when the client is gone, however it went. Call it from a Handler.
func (s *Session) AtEnd(undo func()) { s.atEnd = append(s.atEnd, undo) }

// Fail answers with an error.
func (s *Session) Fail(err error) error { return s.conn.Send(response{Error: err.Error()}) }

// Reply answers with a value. The caller keeps its descriptors.
func Reply[Out any](s *Session, out Out, fds ...int) error {
	body, err := json.Marshal(out)
	if err != nil {
		return s.Fail(err)
	}
	return s.conn.Send(response{Body: body}, fds...)
}

// Decoded is a Handler whose request has a type.
func Decoded[In any](s *Session, handle func(in In, fds []int) error) Handler {
	return func(body json.RawMessage, fds []int) error {
		var in In
		if err := json.Unmarshal(body, &in); err != nil {
			return s.Fail(err)
		}
		return handle(in, fds)
	}
}

// Answering is a Handler that replies with what answer returns.
func Answering[In, Out any](s *Session, answer func(In) Out) Handler {
	return Decoded(s, func(in In, _ []int) error { return Reply(s, answer(in)) })
}

// Doing is a Handler that replies once do has succeeded or failed.
func Doing[In any](s *Session, do func(In) error) Handler {
	return Decoded(s, func(in In, _ []int) error {
		if err := do(in); err != nil {
			return s.Fail(err)
		}
		return Reply(s, None{})
	})
}
