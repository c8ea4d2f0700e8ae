package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/jail/cgroup"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace"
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
	// Notes are what the user must be told at the start: weakenings, and choices made for them.
	Notes []string
	// Pulled says what a later start brought in from the host, if anything.
	Pulled string
	// Hidden are the files that the agent doesn't see: by their paths in the project, or in full in a granted folder.
	Hidden []string
	// Shown are the host paths that it does see, beyond its project. It changes those in WriteThrough for real.
	Shown, WriteThrough []string

	lock      *os.File
	jail      *jail.Jail
	workspace *workspace.Workspace
	journal   *journal.Writer
	gateway   *gateway.Gateway
	door      door
	covers    covers
	group     *cgroup.Group
	loopback  loopbackWatch
	env       map[string]string
	started   time.Time
	releases  []func() error

	endOnce sync.Once
	ending  chan struct{} // closed once no more commands may start
	used    wire.Usage
	pauses  sync.RWMutex // read-held by each command that has the sandbox paused

	mu        sync.Mutex
	running   map[*jail.Process]bool
	idle      []chan struct{}
	limitsHit []LimitHit
}

// Command is a program to run in a sandbox, and its streams.
type Command struct {
	Args []string
	// Dir is a host path in the project. Empty is its top folder.
	Dir string
	// Env adds to the sandbox's environment.
	Env map[string]string
	// Streams says which streams are on a terminal of the command's own. Its other fields are ignored.
	Streams wire.Command
	// Stdio holds a descriptor for each of the others. The caller closes them after the start.
	Stdio []int
}

// Journal takes events for this sandbox.
func (l *Live) Journal() Journal { return l.journal }

// Exec starts a command. A command that can't be started gives a *jail.StartError.
func (l *Live) Exec(c Command) (*jail.Process, error) {
	request, env := c.Streams, maps.Clone(l.env)
	c.Dir, c.Args = cmp.Or(c.Dir, l.ProjectInside()), l.door.secrets.disguise(c.Args)
	maps.Copy(env, c.Env)
	env["PWD"] = c.Dir
	request.Dir, request.Args, request.Env = []byte(c.Dir), asBytes(c.Args), nil
	for _, name := range slices.Sorted(maps.Keys(env)) {
		request.Env = append(request.Env, []byte(name+"="+env[name]))
	}

	// A command that started during a pause would write under a reviewer's hands.
	l.pauses.Lock()
	defer l.pauses.Unlock()
	if err := l.coverAgain(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isEnding() {
		return nil, jail.ErrEnded
	}
	line := termtext.ShellLine(c.Args)
	if err := l.journal.Append(journal.WithDetail(journal.Event{Kind: KindExec, Summary: line}, CommandDetail{Command: c.Args, Dir: c.Dir})); err != nil {
		return nil, err
	}
	recordExit := func(status int) {
		// A journal that can't be written fails Close.
		_ = l.journal.Append(journal.WithDetail(journal.Event{Kind: KindExit, Summary: fmt.Sprintf("status %d: %s", status, line)}, CommandDetail{Command: c.Args, Status: &status}))
	}
	inner, err := l.jail.Start(request, c.Stdio)
	if failure, ok := errors.AsType[*jail.StartError](err); ok {
		recordExit(failure.Status)
		if failure.Status == 126 && l.Policy.Commands != nil {
			failure.Text += "; the policy's `commands` must list a program, and a script's interpreter"
		}
	}
	if err != nil {
		return nil, err
	}
	l.running[inner] = true
	l.covers.idleSince.Store(0)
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

func asBytes(words []string) [][]byte {
	out := make([][]byte, len(words))
	for i, word := range words {
		out[i] = []byte(word)
	}
	return out
}

// keepBusy holds off Idle until done is called.
func (l *Live) keepBusy() (done func()) {
	placeholder := jail.NewProcess(func(unix.Signal) {})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[placeholder] = true
	return func() { l.forget(placeholder) }
}

func (l *Live) forget(process *jail.Process) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.running, process); len(l.running) == 0 {
		l.covers.idleSince.Store(time.Now().UnixNano())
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
	thaw, err := l.jail.Pause()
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
				process.Signal(unix.SIGTERM)
			}
			select {
			case <-l.Idle():
			case <-time.After(grace):
			}
		}
		l.used = l.jail.Close()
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

	var outcome Outcome
	var err error
	outcome.Denials, outcome.Traffic, err = l.closeNetwork()
	err = errors.Join(err, l.workspace.Stopped())
	outcome.Usage, outcome.LimitsHit = l.measure()
	stop := journal.Event{Kind: KindStop, Summary: outcome.Usage.String()}
	err = errors.Join(err, l.journal.Append(journal.WithDetail(stop, outcome.Usage)), l.release())
	if l.Temporary {
		return outcome, errors.Join(err, l.removeLocked())
	}
	var failure error
	outcome.Changes, outcome.Unapplied, failure = l.noteChanges()
	return outcome, errors.Join(err, failure)
}

func (u Usage) String() string {
	round := func(seconds float64) time.Duration {
		if d := time.Duration(seconds * float64(time.Second)); d < time.Second {
			return d.Round(time.Millisecond)
		} else {
			return d.Round(100 * time.Millisecond)
		}
	}
	return fmt.Sprintf("ran %s, CPU %s, peak memory %s", round(u.Seconds), round(u.CPUSeconds), textfile.Size(u.PeakMemory))
}

// onRelease adds something to undo when the sandbox ends or fails to start. The last added is undone first.
func (l *Live) onRelease(release func() error) { l.releases = append(l.releases, release) }

func (l *Live) release() (err error) {
	for _, release := range slices.Backward(l.releases) {
		err = errors.Join(err, release())
	}
	return err
}
