// Package service runs a program of the user's in a host's place, in a sandbox of its own. Start at New.
package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/mcpproxy"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

const (
	defaultReadyWithin = time.Minute
	answerTimeout      = 30 * time.Second
	stateTimeout       = time.Minute
	slowestPoll        = 100 * time.Millisecond
	// outputGrace is how long output may trickle in from what a command left running.
	outputGrace = 2 * time.Second
)

// Service is one run of a program, for one start of the agent's sandbox.
type Service struct {
	name    string
	program *policy.Program
	// path is the file that keeps its changes.
	path string

	box       *sandbox.Live
	dir       string
	lastWords isolate.Tail
	// alive ends, with the cause, when the program fails.
	alive context.Context
	fail  context.CancelCauseFunc
	start records
	ports []int
	// writes counts the requests that may write and that the program is yet to answer.
	writes atomic.Int32

	mu      sync.Mutex
	uses    int
	changes []sim.Change
	known   bool
	// printed has the collections that `state` has printed.
	printed map[string]bool
}

// New returns a service that is yet to be started.
func New(name string, program *policy.Program, path string) *Service {
	s := &Service{name: name, program: program, path: path, printed: map[string]bool{}}
	s.alive, s.fail = context.WithCancelCause(context.Background())
	return s
}

// Start returns once the program listens on all the ports, and its first records have been read.
func (s *Service) Start(agent *sandbox.Live, ports []int) (err error) {
	defer func() { err = s.named(err) }()
	p := s.program
	s.ports = ports
	walls := mcpproxy.ServerPolicy(agent.Policy, policy.Server{
		Files: policy.Files{Read: p.Read}, Env: policy.Env{Set: p.Env},
	}, agent.Plan.SecretGlobs())
	walls.Workspace = "" // a copy of its own, as most programs write beside their code
	// The dot keeps it apart from every MCP server, and so from their secrets.
	s.box, err = agent.StartChild(sandbox.Child{
		Name: fmt.Sprintf("s.%.62s", s.name), Label: "the service " + s.name, NetworkKey: "a service has no network",
		Command: p.Command, Policy: walls,
	})
	if err != nil {
		return fmt.Errorf("start its sandbox: %w", err)
	}
	shown := func(dir policy.Path) bool { return hostpath.Within(string(p.Dir), string(dir)) }
	if dir, _ := hostpath.Resolve(string(p.Dir)); hostpath.Within(dir.Real, agent.Project) {
		s.dir = dir.Real
	} else if slices.ContainsFunc(p.Read, shown) {
		s.dir = string(p.Dir)
	}
	process, err := s.box.ExecWith(sandbox.Command{Args: p.Command, Dir: s.dir}, isolate.Streams{Stdout: &s.lastWords})
	if err != nil {
		return err
	}
	go func() {
		// A command that exits with 0 may have left the program running in the background.
		if status := <-process.Exited; status != 0 {
			awaitOutput(process)
			s.fail(s.withLastWords(fmt.Errorf("it ended with status %d", status)))
		}
	}()
	if err := s.awaitPorts(ports); err != nil {
		return err
	}
	s.start, err = s.readState()
	return err
}

func (s *Service) named(err error) error {
	if err != nil {
		return fmt.Errorf("the service %s: %w", s.name, err)
	}
	return nil
}

func (s *Service) withLastWords(err error) error {
	if words := s.lastWords.String(); words != "" {
		return fmt.Errorf("%w; it printed: %s", err, words)
	}
	return err
}

func awaitOutput(process isolate.Piped) (whole bool) {
	copied := make(chan struct{})
	go func() {
		process.WaitForOutput()
		close(copied)
	}()
	select {
	case <-copied:
		return true
	case <-time.After(outputGrace):
		return false
	}
}

func (s *Service) awaitPorts(ports []int) error {
	limit := cmp.Or(s.program.ReadyWithin, policy.Duration(defaultReadyWithin))
	late := time.After(time.Duration(limit))
	for pause := time.Millisecond; len(ports) > 0; pause = min(pause*5/4, slowestPoll) {
		if conn, err := s.box.Dial(ports[0]); err == nil {
			conn.Close()
			ports = ports[1:]
			continue
		}
		select {
		case <-s.alive.Done():
			return context.Cause(s.alive)
		case <-late:
			const problem = "nothing listened on port %d within %s; check its `port`, or raise `ready_within`"
			return s.withLastWords(fmt.Errorf(problem, ports[0], limit))
		case <-time.After(pause):
		}
	}
	return nil
}

// boundedBuffer fails past MaxState, which closes the command's pipe.
type boundedBuffer struct{ text bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > MaxState {
		return 0, fmt.Errorf("it printed more than the limit of %s", textfile.Size(MaxState))
	}
	return b.text.Write(p)
}

func (s *Service) readState() (_ records, err error) {
	if s.program.State == nil {
		return records{}, nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("its `state` command: %w", err)
		}
	}()
	var printed boundedBuffer
	var complaints isolate.Tail
	process, err := s.box.ExecWith(sandbox.Command{Args: s.program.State, Dir: s.dir},
		isolate.Streams{Stdout: &printed, Stderr: &complaints})
	if err != nil {
		return nil, err
	}
	select {
	case <-time.After(stateTimeout):
		process.Signal(syscall.SIGKILL)
		return nil, fmt.Errorf("it took more than %s", policy.Duration(stateTimeout))
	case status := <-process.Exited:
		switch {
		case !awaitOutput(process):
			return nil, errors.New("it left a process running that holds its output")
		case process.OutputErr() != nil:
			return nil, process.OutputErr()
		case status != 0:
			return nil, fmt.Errorf("it ended with status %d: %s", status, complaints.String())
		}
	}
	found, err := parseRecords(printed.text.Bytes())
	for collection := range found {
		s.printed[collection] = true
	}
	return found, err
}

// Collections are those that its `state` command has printed so far.
func (s *Service) Collections() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.printed))
}

// dial is one use. From the first, the changes of an earlier start are no longer the service's.
func (s *Service) dial(port int) (net.Conn, error) {
	s.mu.Lock()
	if s.uses++; s.uses == 1 && s.program.State != nil {
		if err := (saved{}).write(s.path); err != nil {
			s.fail(err)
		}
	}
	s.mu.Unlock()
	conn, err := s.box.Dial(port)
	if err != nil {
		s.fail(s.withLastWords(fmt.Errorf("it no longer listens on port %d", port)))
	}
	return conn, err
}

// settle waits for the writes that are under way, which the agent may have given up on, and sees that it still listens.
func (s *Service) settle() {
	if uses, _, _ := s.Use(); uses == 0 {
		return
	}
	for deadline := time.Now().Add(answerTimeout); s.writes.Load() > 0; time.Sleep(slowestPoll) {
		if time.Now().After(deadline) {
			s.fail(fmt.Errorf("it hasn't answered a write within %s", policy.Duration(answerTimeout)))
			return
		}
	}
	for _, port := range s.ports {
		conn, err := s.box.Dial(port)
		if err != nil {
			s.fail(s.withLastWords(fmt.Errorf("it no longer listens on port %d", port)))
			return
		}
		conn.Close()
	}
}

// Save reads the records and stores their changes, if the service has been used. It fails if the service has.
func (s *Service) Save(final bool) error {
	s.settle()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known = false
	if err := context.Cause(s.alive); err != nil || s.uses == 0 || s.program.State == nil {
		return s.named(err)
	}
	now, err := s.readState()
	if err != nil {
		return s.named(err)
	}
	s.changes, s.known = s.start.changesTo(now), true
	return s.named(saved{Changes: s.changes, Final: final}.write(s.path))
}

// Use returns the number of requests and connections so far, and the changes if the last Save has read them.
func (s *Service) Use() (uses int, _ []sim.Change, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.uses, s.changes, s.uses == 0 || s.known
}
