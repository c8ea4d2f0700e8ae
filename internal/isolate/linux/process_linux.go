package linux

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
)

func (i *instance) Start(c isolate.Command) (*isolate.Process, error) {
	streams := len(c.Stdio)
	for _, onTerminal := range c.Terminal.OnTerminal {
		if onTerminal {
			streams++
		}
	}
	if len(c.Args) == 0 || streams != 3 {
		return nil, errors.New("a command needs a program and three streams")
	}
	for _, fd := range c.Stdio {
		// This lets the agent reopen its stream as /dev/stdout. The descriptor itself works either way.
		if user := i.init.User; user.ForRoot && ipc.IsPipe(fd) {
			_ = unix.Fchown(fd, user.HostUID, user.HostGID)
		}
	}
	process, command := isolate.NewProcess(nil), wire.Command{
		Args: c.Args, Env: c.Env, Dir: c.Dir, Terminal: c.Terminal,
	}
	reply, fds, err := i.call(wire.Request{Op: wire.OpStart, Command: &command}, c.Stdio,
		func(later wire.Reply) { process.Report(later.Exited, later.Status) })
	switch errno := unix.Errno(reply.Errno); {
	case errno == unix.ENOENT:
		return nil, &isolate.StartError{Status: 127, Text: c.Args[0] + ": command not found in the sandbox"}
	case errno != 0:
		return nil, &isolate.StartError{Status: 126, Text: err.Error()}
	case err != nil:
		return nil, err
	}
	process.Signal = func(signal unix.Signal) {
		// An instance that has ended reports that through Exited.
		_, _, _ = i.call(wire.Request{Op: wire.OpSignal, Process: reply.ID, Number: int(signal)}, nil, nil)
	}
	if len(fds) > 0 {
		process.Terminal = os.NewFile(uintptr(fds[0]), "terminal")
	}
	return process, nil
}
