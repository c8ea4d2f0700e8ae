package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/journal"
)

// The control socket lies in the sandbox's folder, which only its user can enter.
const controlName = "control"

type op string

const (
	opExec   op = "exec"
	opSignal op = "signal"
	opPause  op = "pause" // lasts as long as its connection
	opAppend op = "append"
	opSync   op = "sync"
	opStop   op = "stop"
	opFolder op = "folder"

	opPending op = "pending"
	opDecide  op = "decide"
	opAllow   op = "allow"
)

type request struct {
	Op   op
	Body json.RawMessage
}

type response struct {
	Error string
	Body  json.RawMessage
}

type none struct{}

// errHungUp is a supervisor that ended before it answered.
var errHungUp = errors.New("the sandbox has ended")

// client is another process's line to a supervisor.
type client struct {
	wire.Conn[request, response]
}

func (c *client) Close() { c.Socket.Close() }

// controlAddress goes through a descriptor, since a socket's path may have only 107 bytes.
func controlAddress(dir *os.File) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), controlName)}
}

func (s *Sandbox) connect() (*net.UnixConn, error) {
	dir, err := os.Open(s.Dir())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return net.DialUnix("unix", nil, controlAddress(dir))
}

// dial returns once the supervisor has picked up. One that was suspended with Ctrl-Z doesn't.
func (s *Sandbox) dial() (*client, error) {
	const patience = 20 * time.Second
	socket, err := s.connect()
	if err != nil {
		return nil, err
	}
	c := &client{wire.Conn[request, response]{Socket: socket}}
	_ = socket.SetReadDeadline(time.Now().Add(patience))
	if _, _, err = c.Receive(); errors.Is(err, os.ErrDeadlineExceeded) {
		err = errSuspended
	}
	if err := errors.Join(err, socket.SetReadDeadline(time.Time{})); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

var errSuspended = errors.New("its `sandpit run` doesn't answer; if you suspended it with Ctrl-Z, resume it with `fg` or `bg`")

func send[In any](c *client, name op, in In, fds ...int) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	if c.Send(request{name, body}, fds...) != nil {
		return errHungUp
	}
	return nil
}

func receive[Out any](c *client) (out Out, fds []int, err error) {
	answer, fds, err := c.Receive()
	switch {
	case err != nil, answer.Error == errHungUp.Error():
		return out, nil, errHungUp
	case answer.Error != "":
		return out, nil, errors.New(answer.Error)
	}
	return out, fds, json.Unmarshal(answer.Body, &out)
}

func call[Out, In any](c *client, name op, in In) (out Out, err error) {
	if err = send(c, name, in); err == nil {
		out, _, err = receive[Out](c)
	}
	return out, err
}

type remoteJournal struct{ supervisor *client }

func (j remoteJournal) Append(event journal.Event) error {
	_, err := call[none](j.supervisor, opAppend, event)
	return err
}

func (j remoteJournal) Sync() error {
	_, err := call[none](j.supervisor, opSync, none{})
	return err
}

// session is the supervisor's end of one client's line.
type session struct {
	wire.Conn[response, request]
	live *Live
	// atEnd runs when the client is gone, however it went.
	atEnd []func()
	joined
}

func (l *Live) serveControl() error {
	address := controlAddress(l.lock)
	_ = os.Remove(address.Name) // a killed supervisor leaves one
	listener, err := net.ListenUnix("unix", address)
	if err != nil {
		return fmt.Errorf("open the control socket: %w", err)
	}
	l.onRelease(listener.Close)
	go acceptAll(listener, func(conn net.Conn) {
		s := &session{Conn: wire.Conn[response, request]{Socket: conn.(*net.UnixConn)}, live: l}
		for err := s.Send(response{}); err == nil; {
			err = s.serveOne()
		}
		for _, undo := range s.atEnd {
			undo()
		}
	})
	return nil
}

// acceptAll serves each connection until the listener is closed.
func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, for now
			time.Sleep(50 * time.Millisecond)
			continue
		}
		go func() {
			defer conn.Close()
			serve(conn)
		}()
	}
}

func (s *session) serveOne() error {
	r, fds, err := s.Receive()
	if err != nil {
		return err
	}
	defer wire.CloseAll(fds)
	switch r.Op {
	case opExec:
		return s.exec(r, fds)
	case opSignal:
		return s.signal(r)
	case opPause:
		return answer(s, r, s.pause)
	case opFolder:
		return s.openFolder(r)
	case opAppend:
		return answer(s, r, func(event journal.Event) (none, error) { return none{}, s.live.journal.Append(event) })
	case opSync:
		return answer(s, r, func(none) (none, error) { return none{}, s.live.journal.Sync() })
	case opPending:
		return answer(s, r, func(id string) ([]Pending, error) { return s.live.Waiting(id), nil })
	case opDecide:
		return answer(s, r, func(d Decision) (none, error) { return none{}, s.live.Answer(d) })
	case opAllow:
		return answer(s, r, func(a allowRequest) (none, error) { return none{}, s.live.AddRule(a.Rule, a.By) })
	case opSave:
		return answer(s, r, s.live.saveDatabases)
	case opStop:
		return answer(s, r, func(none) (none, error) { s.live.End(); return none{}, nil })
	}
	return reply(s, none{}, fmt.Errorf("the sandbox was started by a release that doesn't know %q; stop it first", r.Op))
}

func answer[In, Out any](s *session, r request, handle func(In) (Out, error)) error {
	var in In
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return reply(s, none{}, err)
	}
	out, err := handle(in)
	return reply(s, out, err)
}

func reply[Out any](s *session, out Out, failure error, fds ...int) error {
	body, err := json.Marshal(out)
	if err := errors.Join(failure, err); err != nil {
		return s.Send(response{Error: err.Error()})
	}
	return s.Send(response{Body: body}, fds...)
}

func (s *session) pause(none) (none, error) {
	resume, err := s.live.Pause()
	if err == nil {
		s.atEnd = append(s.atEnd, resume)
		return none{}, nil
	}
	select {
	case <-s.live.ending:
		return none{}, errHungUp
	default:
		return none{}, err
	}
}
