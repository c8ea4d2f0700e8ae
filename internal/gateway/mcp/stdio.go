package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// maxWaiting bounds the calls of one stdio client that wait for a person.
const maxWaiting = 16

// ServeStdio carries lines between a client and a server. When the client's input ends, it calls the
// server's CloseWrite, if there is one, and waits for the last replies. It returns when the server's
// output or ctx ends; the caller then closes both.
func (f *Filter) ServeStdio(ctx context.Context, client, server io.ReadWriter) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &stdio{filter: f, client: lineWriter{to: client}, server: lineWriter{to: server}}
	s.waiting = map[string]context.CancelFunc{}
	ended := make(chan error, 2)
	go func() {
		ended <- eachLine(server, func(line []byte) error {
			line, err := f.FromServer(line)
			if err != nil {
				return err
			}
			return s.client.write(line)
		})
	}()
	go func() {
		present, gone := context.WithCancel(ctx)
		err := eachLine(client, func(line []byte) error { return s.fromClient(present, line) })
		gone()
		if half, ok := server.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
			ended <- err
		}
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type stdio struct {
	filter         *Filter
	client, server lineWriter

	mu      sync.Mutex
	waiting map[string]context.CancelFunc // by id
}

func (s *stdio) fromClient(ctx context.Context, line []byte) error {
	m, err := Parse(line)
	if err != nil {
		return s.client.write(m.Refusal(s.filter.Refuse(m, err)))
	}
	// To JSON it is white space, but a server that ends lines there would find a second message inside this one.
	line = bytes.ReplaceAll(line, []byte{'\r'}, nil)
	if m.Method == "notifications/cancelled" {
		s.release(idKey(m.params["requestid"]))
	}
	if m.Tool == "" || s.filter.mode(m.Tool) != policy.Ask {
		return s.pass(ctx, m, line)
	}
	// Other messages go on while this one waits.
	ctx, ok := s.hold(ctx, idKey(m.ID))
	if !ok {
		why := errors.New("too many calls, or another with this id, are waiting for approval")
		return s.client.write(m.Refusal(s.filter.Refuse(m, why)))
	}
	go func() {
		defer s.release(idKey(m.ID))
		_ = s.pass(ctx, m, line) // a broken pipe also ends the loop that reads from it
	}()
	return nil
}

func (s *stdio) pass(ctx context.Context, m Message, line []byte) error {
	err := s.filter.Admit(ctx, m)
	if err == nil {
		return s.server.write(line)
	}
	if m.ID != nil && ctx.Err() == nil {
		return s.client.write(m.Refusal(err))
	}
	return nil
}

func (s *stdio) hold(ctx context.Context, id string) (context.Context, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting[id] != nil || len(s.waiting) >= maxWaiting {
		return nil, false
	}
	ctx, s.waiting[id] = context.WithCancel(ctx)
	return ctx, true
}

func (s *stdio) release(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.waiting[id]; cancel != nil {
		cancel()
		delete(s.waiting, id)
	}
}

func eachLine(source io.Reader, visit func([]byte) error) error {
	lines := bufio.NewScanner(source)
	lines.Buffer(nil, MaxMessage)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := visit(bytes.Clone(line)); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("an MCP message is over the limit of %d MiB", MaxMessage>>20)
	}
	return lines.Err()
}

type lineWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lineWriter) write(line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.to.Write(append(line, '\n'))
	return err
}
