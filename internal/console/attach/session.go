package attach

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/sandpit-project/sandpit/internal/control"
	"github.com/sandpit-project/sandpit/internal/ipc"
)

// session is the host's side of one client.
type session struct {
	*control.Session
	host   *Host
	viewer *viewer
}

func (h *Host) handlers(c *control.Session) map[control.Op]control.Handler {
	s := &session{Session: c, host: h}
	return map[control.Op]control.Handler{
		opAttach: control.Decoded(c, s.attach),
		opResize: control.Decoded(c, s.resize),
		opDetach: control.Decoded(c, func(control.None, []int) error { s.detach(); return nil }),
		opStatus: control.Answering(c, h.status),
	}
}

func (s *session) attach(size Size, _ []int) error {
	h := s.host
	<-h.started
	pair, err := socketPair()
	if err != nil {
		return s.Fail(err)
	}
	defer ipc.CloseAll(pair[1])
	stream, err := streamOf(pair[0])
	if err != nil {
		return s.Fail(err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended {
		stream.Close()
		return s.Fail(control.ErrHungUp)
	} else if err := control.Reply(s.Session, control.None{}, pair[1]); err != nil {
		return errors.Join(err, stream.Close())
	}
	h.drop(h.viewer, Ending{Replaced: true})
	s.viewer = newViewer(stream, func(ending Ending) { _ = control.Reply(s.Session, ending) }) // it may be lost
	s.AtEnd(s.detach)
	h.viewer = s.viewer
	h.attached.Store(true)
	h.resize(size)
	h.show(h.screen.enter(true))
	h.joinOnce.Do(func() { close(h.joined) })
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := stream.Read(buffer)
			if err != nil {
				return
			}
			h.keys <- slices.Clone(buffer[:n])
		}
	}()
	return nil
}

func (s *session) resize(size Size, _ []int) error {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.viewer != nil && s.viewer == s.host.viewer {
		s.host.resize(size)
	}
	return nil
}

func (s *session) detach() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.host.drop(s.viewer, Ending{})
}

// Status is what can be told of a command without attaching.
type Status struct {
	Attached bool
	// Rang is set if it has rung the bell, or sent a notification, that no terminal got.
	Rang bool
	// Quiet is how long it has printed nothing.
	Quiet time.Duration
	// Title is what it calls its window.
	Title string
}

func (h *Host) status(control.None) Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Status{h.viewer != nil, h.screen.rang, time.Since(h.active), h.screen.title}
}

// ErrNoScreen is a sandbox in which no command has a terminal to attach to.
var ErrNoScreen = errors.New("nothing there has a terminal to attach to")

func dial(dir string) (*control.Client, error) {
	host, err := control.Dial(filepath.Join(dir, folder))
	if err != nil && !errors.Is(err, control.ErrSuspended) {
		err = ErrNoScreen
	}
	return host, err
}

// StatusOf asks the supervisor of the sandbox whose folder is dir.
func StatusOf(dir string) (Status, error) {
	host, err := dial(dir)
	if err != nil {
		return Status{}, err
	}
	defer host.Close()
	return control.Call[Status](host, opStatus, control.None{})
}
