package fleet

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/ipc"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

// Size is a terminal's, in characters.
type Size struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

// CommandSpec describes a command.
type CommandSpec struct {
	Args []string
	// Dir starts at the project if it is relative.
	Dir string
	Env map[string]string
	// Terminal, unless nil, puts all three streams on a terminal.
	Terminal *Size
	// Stdin keeps its input open for Write. Otherwise that is empty, or the terminal.
	Stdin bool
	// Timeout, unless 0, is when it is killed. Its status is then sandbox.StatusTimeLimit.
	Timeout time.Duration
	// Tag is the caller's own name for it.
	Tag string
}

func (spec CommandSpec) validate() error {
	switch {
	case len(spec.Args) == 0 || spec.Args[0] == "":
		return refusal.Invalid.Errorf("name a program to run")
	case slices.ContainsFunc(append([]string{spec.Dir}, spec.Args...), func(word string) bool {
		return strings.ContainsRune(word, 0)
	}):
		return refusal.Invalid.Errorf("an argument or a folder can't hold a NUL character")
	}
	return errors.Join(checkEnv(spec.Env), checkTimeout(spec.Timeout))
}

func checkEnv(env map[string]string) error {
	for name, value := range env {
		if policy.EnvName(name).Validate() != nil || strings.ContainsRune(value, 0) {
			return refusal.Invalid.Errorf("%.60q can't be a variable's name, or its value holds a NUL character", name)
		}
	}
	return nil
}

// Command is a program that was started in a sandbox. It outlives the request that started it.
type Command struct {
	CommandSpec
	// ID is random, so that one from before a restart finds nothing. It fits a process id.
	ID      uint32
	Started time.Time

	process *isolate.Process
	input   *os.File
	output  *output
	done    chan struct{}
	status  int
}

// Start wakes the sandbox and starts a command. The Follower has all of its output; the caller must Close that.
func (s *Sandbox) Start(spec CommandSpec) (*Command, *Follower, error) {
	if err := spec.validate(); err != nil {
		return nil, nil, err
	}
	if err := s.reserveCommand(); err != nil {
		return nil, nil, err
	}
	c := &Command{
		CommandSpec: spec, ID: 2 + rand.Uint32N(1<<31-2), Started: time.Now().UTC(), output: newOutput(),
		done: make(chan struct{}),
	}
	request := sandbox.Command{Args: spec.Args, Dir: spec.Dir, Env: spec.Env}
	if !path.IsAbs(spec.Dir) {
		request.Dir = path.Join(Workspace, spec.Dir)
	}
	outputs, err := c.connect(request, s.Exec)
	if err != nil {
		s.releaseCommand()
		return nil, nil, err
	}
	s.commands.add(c)
	follower := c.Follow(0)
	go func() {
		c.attend(outputs)
		s.releaseCommand()
	}()
	return c, follower, nil
}

func (c *Command) attend(outputs []*tap) {
	for _, out := range outputs {
		go out.copyTo(c.output)
	}
	var late atomic.Bool
	if c.Timeout > 0 {
		defer time.AfterFunc(c.Timeout, func() {
			late.Store(true)
			c.process.Signal(syscall.SIGKILL)
		}).Stop()
	}
	if c.status = <-c.process.Exited; late.Load() && c.status == 128+int(syscall.SIGKILL) {
		c.status = sandbox.StatusTimeLimit
	}
	for _, out := range outputs {
		out.finish()
	}
	if c.input != nil {
		c.input.Close()
	}
	close(c.done)
	c.output.update(func() { c.output.ended = true })
}

// Follow reads the output from an offset, or from the oldest that is kept. OutputSize is the offset of what comes next.
func (c *Command) Follow(from int64) *Follower { return c.output.follow(from) }

// OutputSize counts the bytes of output so far.
func (c *Command) OutputSize() int64 {
	c.output.mu.Lock()
	defer c.output.mu.Unlock()
	return c.output.size
}

// Status is the exit status, as a shell gives it. What a command left in the background goes on after its exit,
// and that output is dropped.
func (c *Command) Status() (status int, exited bool) {
	select {
	case <-c.done:
		return c.status, true
	default:
		return 0, false
	}
}

// Signal does nothing to a command that has exited. SIGKILL reaches all that it started in its session.
func (c *Command) Signal(signal syscall.Signal) {
	if _, exited := c.Status(); !exited {
		c.process.Signal(signal)
	}
}

// Resize changes the size of its terminal.
func (c *Command) Resize(size Size) error {
	if c.Terminal == nil {
		return refusal.Conflict.Errorf("the command has no terminal")
	}
	raw, err := c.input.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) {
		err = ipc.Resize(fd, size.Rows, size.Cols)
	})
	if cmp.Or(closed, err) != nil {
		return refusal.Conflict.Errorf("the command has ended")
	}
	return nil
}
