package inside

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate/linux/wire"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/isolate/wall"
)

// processes starts commands, and reaps them and every orphan.
type processes struct {
	host    *supervisor
	settle  func() // returns once init itself is changing no file
	reaping sync.Once
	born    chan struct{}

	mu       sync.Mutex
	commands map[int]command // by pid

	pausing sync.Mutex
	pauses  int
	paused  []int // parents before children
}

type command struct {
	id          uint64
	hasTerminal bool
}

func newProcesses(host *supervisor, settle func()) *processes {
	return &processes{host: host, settle: settle, born: make(chan struct{}, 1), commands: map[int]command{}}
}

// start must run on the restricted thread.
func (p *processes) start(request wire.Request, fds []int, forTracing CollectorPause) {
	defer ipc.CloseAll(fds...)
	if forTracing != nil {
		// This thread can't be stopped for a collection while its child waits for the watcher.
		defer forTracing()()
	}
	// Holding the lock keeps the reaper from reporting an exit before this reports the start.
	p.mu.Lock()
	defer p.mu.Unlock()
	pid, terminal, err := spawn(request.Command, fds)
	if err == nil {
		p.commands[pid] = command{request.ID, len(terminal) > 0}
		p.reaping.Do(func() {
			go p.reap()
			time.AfterFunc(20*time.Millisecond, reserveThreads)
		})
		select {
		case p.born <- struct{}{}:
		default:
		}
	}
	send(p.host, wire.Reply{ID: request.ID}, err, terminal...)
}

// reserveThreads makes spare threads while it can: if the agent uses up the limit on processes,
// Go would end init at the next thread that it fails to make.
func reserveThreads() {
	for range 4 {
		go unix.Nanosleep(&unix.Timespec{Nsec: 30e6}, nil) //nolint:errcheck // blocking is all that matters
	}
}

func spawn(c *wire.Command, fds []int) (pid int, terminal []int, err error) {
	args, env, dir := c.Args, c.Env, c.Dir
	if err := unix.Access(dir, unix.X_OK); err != nil {
		return 0, nil, fmt.Errorf("enter %s in the sandbox: %s", dir, err.Error())
	}
	path, err := lookPath(args[0], env, dir)
	if err != nil {
		return 0, nil, err
	}
	attr := &syscall.ProcAttr{Dir: dir, Env: env, Sys: &syscall.SysProcAttr{Setsid: wall.Up(wall.Session)}}
	replica := -1
	if c.OnTerminal != [3]bool{} {
		var master int
		if master, replica, err = openTerminal(c); err != nil {
			return 0, nil, fmt.Errorf("open a terminal: %s", err.Error())
		}
		defer unix.Close(replica)
		terminal = []int{master}
		path, args = spec.SelfPath, append([]string{wire.SessionName, path}, args...)
	}
	for i, onTerminal := range c.OnTerminal {
		if onTerminal {
			attr.Files, attr.Sys.Setctty, attr.Sys.Ctty = append(attr.Files, uintptr(replica)), true, i
		} else {
			attr.Files, fds = append(attr.Files, uintptr(fds[0])), fds[1:]
		}
	}
	pid, err = forkExec(path, args, attr)
	return pid, terminal, err
}

// forkExec, like a shell, takes a file that the kernel can't run for a script.
func forkExec(path string, args []string, attr *syscall.ProcAttr) (int, error) {
	pid, err := syscall.ForkExec(path, args, attr)
	if errors.Is(err, unix.ENOEXEC) {
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, args[1:]...), attr)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", args[0], err)
	}
	return pid, nil
}

func lookPath(name string, env []string, dir string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	var search string
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	failure := unix.ENOENT
	for folder := range strings.SplitSeq(search, ":") {
		if !strings.HasPrefix(folder, "/") {
			folder = dir + "/" + folder
		}
		var stat unix.Stat_t
		if path := folder + "/" + name; unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			if unix.Access(path, unix.X_OK) == nil {
				return path, nil
			}
			failure = unix.EACCES
		}
	}
	return "", fmt.Errorf("%s: %w", name, failure)
}

func (p *processes) reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			<-p.born
		} else if err == nil {
			p.report(pid, status)
		}
	}
}

func (p *processes) report(pid int, status unix.WaitStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch c, known := p.commands[pid]; {
	case !known:
	case status.Stopped():
		if p.pauses == 0 {
			send(p.host, wire.Reply{ID: c.id, Stopped: true}, nil)
		}
	default:
		delete(p.commands, pid)
		exit := wire.Reply{ID: c.id, Exited: true, Status: shellStatus(status)}
		if errors.Is(unix.Waitid(unix.P_ALL, 0, nil, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil),
			unix.ECHILD) {
			p.settle()
			exit.Usage = usage()
		}
		send(p.host, exit, nil)
	}
}

func shellStatus(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (p *processes) signal(id uint64, signal unix.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for pid, c := range p.commands {
		switch {
		case c.id != id:
		case signal == unix.SIGKILL:
			killSession(pid)
		case c.hasTerminal: // the session's leader passes it on
			_ = unix.Kill(pid, signal)
		case signal == unix.SIGTSTP: // which the kernel drops for a group with no terminal
			_ = unix.Kill(-pid, unix.SIGSTOP)
		default:
			deliver(pid, signal)
		}
	}
}

// deliver sends a terminal's signals to the command's whole group, as a terminal would, and others to the command
// alone.
func deliver(pid int, signal unix.Signal) {
	switch signal {
	case unix.SIGINT, unix.SIGQUIT, unix.SIGHUP, unix.SIGTSTP, unix.SIGCONT:
		if unix.Kill(-pid, signal) == nil {
			return
		}
	}
	_ = unix.Kill(pid, signal) // it may have exited
}

// killAll returns once no process but init is left.
func (p *processes) killAll() {
	for {
		_ = unix.Kill(-1, unix.SIGKILL)
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		} else if err == nil {
			p.report(pid, status)
		}
	}
}
