package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sandpit-project/sandpit/internal/cover"
	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/gateway/loopback"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/secrets"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/base"
)

const (
	// StatusTimeLimit is the exit status of a command that ran out of time.
	StatusTimeLimit = 124
	// gracePeriod lies between SIGTERM and SIGKILL.
	gracePeriod = 2 * time.Second
)

// Live is a running sandbox, as its supervisor sees it. The supervisor must Close it.
type Live struct {
	*Sandbox
	// Plan is what it sees. Its Notes are what the user must be told at the start.
	Plan *plan.Plan
	// Pulled says what the start brought in, from the host or an earlier sandbox, if anything.
	Pulled string

	options   Options
	resumed   bool // it has run before
	started   time.Time
	lock      filelock.Lock
	walls     isolate.Instance
	raised    func() (isolate.Sockets, error) // set while the walls are going up
	workspace *workspace.Workspace
	covers    *cover.Covers
	journal   *journal.Writer
	releases  []func() error

	gateway  *gateway.Gateway
	shared   *shared
	secrets  *secrets.Set
	handlers Handlers
	children children
	refusals isolate.Refusals
	loopback loopback.Watch

	endOnce sync.Once
	ending  chan struct{} // closed once no more commands may start
	used    isolate.Usage
	endErr  error
	pauses  sync.RWMutex // read-held by each command that has the sandbox paused

	mu        sync.Mutex
	running   map[*isolate.Process]bool
	idle      []chan struct{}
	limitsHit []LimitHit
}

// Command is a program to run in a sandbox, and its streams.
type Command struct {
	Args []string
	// Dir is a host path in the project. Empty is its top folder.
	Dir string
	// Env adds to the sandbox's environment.
	Env      map[string]string
	Terminal spec.Terminal
	// Stdio holds a descriptor for each stream that isn't on the terminal. The caller closes them after the start.
	Stdio []int
}

// Journal takes events for this sandbox.
func (l *Live) Journal() Journal { return l.journal }

// OpenSecrets returns the secret files that the agent can read all the same.
func (l *Live) OpenSecrets() (base.Opened, error) { return l.covers.OpenSecrets() }

// Exec starts a command. A command that can't be started gives a *isolate.StartError.
func (l *Live) Exec(c Command) (*isolate.Process, error) {
	c.Dir, c.Args = cmp.Or(c.Dir, l.ProjectInside()), l.secrets.Disguise(c.Args)
	request, env := isolate.Command{Args: c.Args, Dir: c.Dir, Terminal: c.Terminal, Stdio: c.Stdio},
		maps.Clone(l.Plan.Env)
	maps.Copy(env, c.Env)
	env["PWD"] = c.Dir
	for _, name := range slices.Sorted(maps.Keys(env)) {
		request.Env = append(request.Env, name+"="+env[name])
	}

	// A command that started during a pause would write under a reviewer's hands.
	l.pauses.Lock()
	defer l.pauses.Unlock()
	if err := l.covers.Refresh(l.walls.Cover); err != nil && !l.isEnding() {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isEnding() {
		return nil, isolate.ErrEnded
	}
	line := termtext.ShellLine(c.Args)
	event := journal.Event{Kind: journal.KindExec, Summary: line}
	if err := l.journal.Append(journal.WithDetail(event, CommandDetail{Command: c.Args, Dir: c.Dir})); err != nil {
		return nil, err
	}
	recordExit := func(status int) {
		event := journal.Event{Kind: journal.KindExit, Summary: fmt.Sprintf("status %d: %s", status, line)}
		// A journal that can't be written fails Close.
		_ = l.journal.Append(journal.WithDetail(event, CommandDetail{Command: c.Args, Status: &status}))
	}
	inner, err := l.walls.Start(request)
	if failure, ok := errors.AsType[*isolate.StartError](err); ok {
		recordExit(failure.Status)
		if failure.Status == 126 && l.Policy.Commands != nil {
			failure.Text += "; the policy's `commands` must list a program, and a script's interpreter"
		}
	}
	if err != nil {
		return nil, err
	}
	l.running[inner] = true
	l.covers.SetBusy(true)
	outer := *inner
	outer.Exited = make(chan int, 1)
	go func() {
		status := <-inner.Exited
		if l.hit(limitTime) {
			status = StatusTimeLimit
		}
		recordExit(status)
		l.forget(inner)
		outer.Exited <- status
	}()
	return &outer, nil
}

func (l *Live) isEnding() bool {
	select {
	case <-l.ending:
		return true
	default:
		return false
	}
}

// keepBusy holds off Idle until done is called.
func (l *Live) keepBusy() (done func()) {
	placeholder := isolate.NewProcess(func(syscall.Signal) {})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[placeholder] = true
	return func() { l.forget(placeholder) }
}

func (l *Live) forget(process *isolate.Process) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.running, process); len(l.running) == 0 {
		l.covers.SetBusy(false)
		for _, waiter := range l.idle {
			close(waiter)
		}
		l.idle = nil
	}
}

// Idle is closed as soon as no command is running. What they left in the background doesn't count.
func (l *Live) Idle() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiter := make(chan struct{})
	if len(l.running) == 0 {
		close(waiter)
	} else {
		l.idle = append(l.idle, waiter)
	}
	return waiter
}

// Ending is closed when a limit, `stop` or End has begun to end the sandbox.
func (l *Live) Ending() <-chan struct{} { return l.ending }

// Pause stops every process until resume is called.
func (l *Live) Pause() (resume func(), err error) {
	l.pauses.RLock()
	thaw, err := l.walls.Pause()
	if err != nil {
		l.pauses.RUnlock()
		return nil, err
	}
	return func() {
		thaw()
		l.pauses.RUnlock()
	}, nil
}

// End asks the commands to end, and returns when no process is left.
func (l *Live) End() { l.end(gracePeriod) }

func (l *Live) end(grace time.Duration) {
	l.endOnce.Do(func() {
		l.mu.Lock()
		close(l.ending)
		running := slices.Collect(maps.Keys(l.running))
		l.mu.Unlock()
		if len(running) > 0 && grace > 0 {
			for _, process := range running {
				process.Signal(syscall.SIGTERM)
			}
			select {
			case <-l.Idle():
			case <-time.After(grace):
			}
		}
		l.used, l.endErr = l.walls.Close()
	})
}

// Outcome is what a start of a sandbox came to.
type Outcome struct {
	Usage     Usage
	LimitsHit []LimitHit
	Denials   []gateway.Denial
	Traffic
	// Changes sums up what is unapplied, or in direct mode what was changed. It is empty if nothing is.
	Changes   string
	Unapplied bool
}

// Close ends the sandbox, completes its journal and gives up its lock. A temporary one is discarded.
func (l *Live) Close() (Outcome, error) {
	l.End()
	<-l.Idle()
	// Whoever paused it is reviewing its files, and may still have events to add.
	l.pauses.Lock()
	defer l.pauses.Unlock()
	defer l.lock.Close()

	denials, err := l.closeNetwork()
	outcome := Outcome{Denials: denials, Traffic: l.shared.traffic()}
	err = errors.Join(err, l.endErr, l.workspace.Stopped(), l.keepWarm())
	outcome.Usage, outcome.LimitsHit = l.measure()
	stop := journal.Event{Kind: journal.KindStop, Summary: outcome.Usage.String()}
	err = errors.Join(err, l.journal.Append(journal.WithDetail(stop, outcome.Usage)), l.release())
	if l.Temporary {
		return outcome, errors.Join(err, l.removeLocked())
	}
	var failure error
	outcome.Changes, outcome.Unapplied, failure = l.noteChanges()
	return outcome, errors.Join(err, failure)
}

// onRelease adds something to undo when the sandbox ends or fails to start. The last added is undone first.
func (l *Live) onRelease(release func() error) { l.releases = append(l.releases, release) }

func (l *Live) release() (err error) {
	for _, release := range slices.Backward(l.releases) {
		err = errors.Join(err, release())
	}
	return err
}
