package sandbox

import (
	"errors"
	"fmt"

	"github.com/sandpit-project/sandpit/internal/control"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/journal"
)

// The operations of the control socket.
const (
	opExec    control.Op = "exec"
	opSignal  control.Op = "signal"
	opPause   control.Op = "pause" // lasts as long as its connection
	opAppend  control.Op = "append"
	opSync    control.Op = "sync"
	opStop    control.Op = "stop"
	opFolder  control.Op = "folder"
	opSave    control.Op = "save"
	opPending control.Op = "pending"
	opDecide  control.Op = "decide"
	opAllow   control.Op = "allow"
)

// session is the supervisor's side of one client.
type session struct {
	*control.Session
	live *Live
	// process is the command that the client has started, if any.
	process *isolate.Process
}

func (l *Live) serveControl() error {
	socket, err := control.Serve(l.lock.File, func(c *control.Session) map[control.Op]control.Handler {
		s := &session{Session: c, live: l}
		return map[control.Op]control.Handler{
			opExec:    control.Decoded(c, s.exec),
			opSignal:  control.Decoded(c, s.signal),
			opFolder:  control.Decoded(c, s.openFolder),
			opPause:   control.Doing(c, s.pause),
			opAppend:  control.Doing(c, l.journal.Append),
			opSync:    control.Doing(c, func(control.None) error { return l.journal.Sync() }),
			opSave:    control.Doing(c, l.saveState),
			opStop:    control.Doing(c, func(control.None) error { l.End(); return nil }),
			opPending: control.Answering(c, l.Waiting),
			opDecide:  control.Doing(c, l.Answer),
			opAllow:   control.Doing(c, func(a allowRequest) error { return l.AddRule(a.Rule, a.By) }),
		}
	})
	if err == nil {
		l.onRelease(socket.Close)
	}
	return err
}

func (s *session) pause(control.None) error {
	resume, err := s.live.Pause()
	if err == nil {
		s.AtEnd(resume)
	} else if s.live.isEnding() {
		return control.ErrHungUp
	}
	return err
}

func (l *Live) saveState(control.None) error {
	if l.handlers.Save == nil {
		return nil
	}
	return l.handlers.Save()
}

// SaveState brings StateDir up to date, if the sandbox is live and has a service.
func (s *Sandbox) SaveState() error {
	if !s.Policy.HasServices() {
		return nil
	}
	if _, err := ask[control.None](s, opSave, control.None{}); !errors.Is(err, ErrStopped) { // one that ends has saved
		return err
	}
	return nil
}

// ask puts one request to the sandbox's supervisor. It returns ErrStopped if there is none.
func ask[Out, In any](s *Sandbox, op control.Op, in In) (out Out, err error) {
	supervisor, err := control.Dial(s.Dir())
	if errors.Is(err, control.ErrSuspended) {
		return out, fmt.Errorf("reach sandbox %s: %w", s.Name, err)
	} else if err != nil {
		return out, ErrStopped
	}
	defer supervisor.Close()
	if out, err = control.Call[Out](supervisor, op, in); errors.Is(err, control.ErrHungUp) {
		err = ErrStopped
	}
	return out, err
}

type remoteJournal struct{ supervisor *control.Client }

func (j remoteJournal) Append(event journal.Event) error {
	return control.Do(j.supervisor, opAppend, event)
}
func (j remoteJournal) Sync() error { return control.Do(j.supervisor, opSync, control.None{}) }
