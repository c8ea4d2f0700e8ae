package sandbox

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/control"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
)

// ErrStopped is a sandbox that has no supervisor.
var ErrStopped = errors.New("it isn't running")

// joinRequest is a Command on its way to the supervisor. Words are bytes, as JSON would mend those that aren't UTF-8.
type joinRequest struct {
	spec.Terminal
	Args  [][]byte
	Dir   []byte
	Extra map[string]string
}

type joinReply struct{ Failure *isolate.StartError }

// joinEvent follows it when the command is stopped, or exits.
type joinEvent struct {
	Exited bool
	Status int
}

// Join starts a command in a sandbox that another process supervises. The command dies with the
// caller. It returns ErrStopped if there is no supervisor.
func (s *Sandbox) Join(c Command) (*isolate.Process, error) {
	lock, supervisor, err := s.reach()
	if err != nil {
		return nil, err
	} else if supervisor == nil {
		lock.Close()
		return nil, ErrStopped
	}
	asked := joinRequest{Terminal: c.Terminal, Dir: []byte(c.Dir), Extra: c.Env}
	for _, arg := range c.Args {
		asked.Args = append(asked.Args, []byte(arg))
	}
	var started joinReply
	var fds []int
	if err = control.Send(supervisor, opExec, asked, c.Stdio...); err == nil {
		started, fds, err = control.Receive[joinReply](supervisor)
	}
	switch {
	case errors.Is(err, control.ErrHungUp):
		supervisor.Close()
		time.Sleep(endingPause)
		return s.Join(c)
	case started.Failure != nil:
		err = started.Failure
	}
	if err != nil {
		supervisor.Close()
		return nil, err
	}
	process := isolate.NewProcess(func(signal syscall.Signal) { _ = control.Send(supervisor, opSignal, signal) }) // a lost connection shows as an exit
	if len(fds) > 0 {
		process.Terminal = os.NewFile(uintptr(fds[0]), "terminal")
	}
	go func() {
		defer supervisor.Close()
		for {
			event, _, err := control.Receive[joinEvent](supervisor)
			if err != nil {
				event = joinEvent{true, isolate.StatusKilled}
			}
			if process.Report(event.Exited, event.Status); event.Exited {
				return
			}
		}
	}()
	return process, nil
}

func (s *session) exec(asked joinRequest, stdio []int) error {
	c := Command{Dir: string(asked.Dir), Env: asked.Extra, Terminal: asked.Terminal, Stdio: stdio}
	for _, arg := range asked.Args {
		c.Args = append(c.Args, string(arg))
	}
	// The supervisor must outlast the news of the exit.
	reported := s.live.keepBusy()
	process, err := s.live.Exec(c)
	if err != nil {
		defer reported()
		if failure, ok := errors.AsType[*isolate.StartError](err); ok {
			return control.Reply(s.Session, joinReply{failure})
		} else if errors.Is(err, isolate.ErrEnded) {
			err = control.ErrHungUp
		}
		return s.Fail(err)
	}
	s.process = process
	gone := make(chan struct{})
	s.AtEnd(func() { close(gone) })
	err = s.sendStarted(process.Terminal)
	go func() {
		defer reported()
		for {
			select {
			case <-process.Stopped:
				_ = control.Reply(s.Session, joinEvent{}) // a lost connection closes gone
			case status := <-process.Exited:
				_ = control.Reply(s.Session, joinEvent{true, status})
				return
			case <-gone:
				process.Signal(syscall.SIGKILL)
				return
			}
		}
	}()
	return err
}

func (s *session) sendStarted(terminal *os.File) (err error) {
	if terminal == nil {
		return control.Reply(s.Session, joinReply{})
	}
	defer terminal.Close()
	raw, err := terminal.SyscallConn()
	if err != nil {
		return err
	}
	return errors.Join(raw.Control(func(fd uintptr) { err = control.Reply(s.Session, joinReply{}, int(fd)) }), err)
}

func (s *session) signal(signal syscall.Signal, _ []int) error {
	if s.process != nil {
		s.process.Signal(signal)
	}
	return nil
}
