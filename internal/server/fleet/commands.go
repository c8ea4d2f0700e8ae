package fleet

import (
	"slices"
	"sync"
	"syscall"

	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// Bounds on one sandbox's commands: those that run, and those that can still be looked up afterwards.
const (
	maxRunning        = 64
	maxFinished       = 32
	maxFinishedOutput = 2 * MaxKeptOutput
)

// Bounds on a team's commands, which take the server's own descriptors and memory.
const (
	// maxTeamRunning is on top of one for each live sandbox.
	maxTeamRunning       = 1024
	maxStoppedWithOutput = 32
)

// commands are the ones of a sandbox that this server remembers.
type commands struct {
	mu      sync.Mutex
	running int // with those that are starting
	list    []*Command
}

func (s *Sandbox) reserveCommand() error {
	cs, l := &s.commands, &s.team.usageMeter
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.running >= maxRunning {
		return refusal.OverQuota.Errorf("a sandbox runs at most %d commands at once; wait for one, or end one",
			maxRunning)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.commands >= maxTeamRunning+l.live {
		return refusal.OverQuota.Errorf(
			"the team runs %d commands at once, which is the most; wait for one, or end one", l.commands)
	}
	cs.running, l.commands = cs.running+1, l.commands+1
	return nil
}

// releaseCommand is for one that has ended or didn't start.
func (s *Sandbox) releaseCommand() {
	s.commands.release()
	l := &s.team.usageMeter
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commands--
}

// noteStopped has all but the latest sandboxes to stop forget their commands, as a team may keep thousands for months.
func (t *Team) noteStopped(s *Sandbox) {
	var oldest *Sandbox
	t.mu.Lock()
	t.stopped = append(slices.DeleteFunc(t.stopped, func(other *Sandbox) bool { return other == s }), s)
	if len(t.stopped) > maxStoppedWithOutput {
		oldest = t.stopped[0]
		t.stopped = slices.Delete(t.stopped, 0, 1)
	}
	t.mu.Unlock()
	if oldest == nil {
		return
	}
	oldest.mu.Lock()
	defer oldest.mu.Unlock()
	if oldest.run == nil {
		oldest.commands.forgetAll()
	}
}

func (cs *commands) add(c *Command) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.list = append(cs.list, c)
}

// release forgets the oldest that have finished.
func (cs *commands) release() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.running--
	count, size := 0, int64(0)
	for i, c := range slices.Backward(cs.list) {
		if _, exited := c.Status(); exited {
			if count, size = count+1, size+min(c.OutputSize(), MaxKeptOutput); count > maxFinished ||
				size > maxFinishedOutput {
				cs.list[i] = nil
			}
		}
	}
	cs.list = slices.DeleteFunc(cs.list, func(c *Command) bool { return c == nil })
}

func (cs *commands) all() []*Command {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.Clone(cs.list)
}

func (cs *commands) killAll() {
	for _, c := range cs.all() {
		c.Signal(syscall.SIGKILL)
	}
}

func (cs *commands) forgetAll() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.list = nil
}

// Commands lists those that run and the latest that have ended, oldest first. A server that restarts forgets them.
func (s *Sandbox) Commands() []*Command { return s.commands.all() }

// Command finds one of Commands.
func (s *Sandbox) Command(id uint32) (*Command, error) {
	for _, c := range s.Commands() {
		if c.ID == id {
			return c, nil
		}
	}
	return nil, refusal.NotFound.Errorf(
		"the sandbox has no command with that id; one that has ended is forgotten after a while")
}
