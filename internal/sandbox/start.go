package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/cover"
	"github.com/sandpit-project/sandpit/internal/filelock"
	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/profile/home"
	"github.com/sandpit-project/sandpit/internal/relay"
	"github.com/sandpit-project/sandpit/internal/toolchain"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// Options are for one start of a sandbox. None of them widens its walls.
type Options struct {
	// Lookup supplies the host variables that the policy names. Without it there are none.
	Lookup  func(name string) (string, bool)
	Publish []relay.Publication
	Trace   bool
	// Progress, if set, is told how a long copy of the project is going.
	Progress func(string)
	// Waiting is told, on a goroutine of its own, when something starts to wait for a person.
	Waiting func(*Live, gateway.Pending)
	// Budget is a cost limit shared with other sandboxes, beside the policy's own.
	Budget *model.Budget
	// Rehearsal answers in the place of hosts. Without one, the rules that need it refuse.
	Rehearsal Rehearsal
	// Middleware goes around all that answers for an inspected host. It sees admitted requests, with placeholders.
	Middleware func(host string, next http.Handler) http.Handler
	// InspectAll inspects every host, though the policy doesn't need it.
	InspectAll bool
	// Early has Create and Start return while the walls are still going up, so that the first command can be on its
	// way and begin a round trip sooner. The caller must then call Live.Raised before anything but Exec.
	Early bool

	notes []string
	// inherited is set for a child.
	inherited *inherited
}

// Create makes a sandbox and starts it. If that fails, nothing is left of it.
func (st Store) Create(record Record, options Options) (_ *Live, err error) {
	backend, err := isolate.Find()
	if err != nil {
		return nil, err
	}
	if record.Policy, err = record.Agents.Apply(st.userOf(record, options.Lookup)); err != nil {
		return nil, err
	}
	s, lock, err := st.reserve(record)
	if err != nil {
		return nil, err
	}
	live, err := s.start(backend, lock, options, s.createWorkspace)
	if errors.Is(err, isolate.ErrNoIDMap) && record.Policy.Workspace == "" {
		record.Policy.Workspace = policy.Copy
		options.notes = []string{
			"using `workspace: copy`: the state folder's file system has no idmapped mounts, which root needs",
		}
		return st.Create(record, options)
	}
	return live, err
}

// Start brings a stopped sandbox to life again, behind the same walls. It returns ErrLive if it has a supervisor.
func (s *Sandbox) Start(options Options) (*Live, error) {
	backend, err := isolate.Find()
	if err != nil {
		return nil, err
	}
	lock, supervisor, err := s.reach()
	if supervisor != nil {
		supervisor.Close()
		return nil, fmt.Errorf("start sandbox %s: %w", s.Name, ErrLive)
	} else if err != nil {
		return nil, err
	}
	return s.start(backend, lock, options, s.resumeWorkspace)
}

type workspaceOpener func() (*workspace.Workspace, error)

func (s *Sandbox) start(backend isolate.Backend, lock filelock.Lock, options Options,
	open workspaceOpener) (*Live, error) {
	if options.Lookup == nil {
		options.Lookup = func(string) (string, bool) { return "", false }
	}
	l := &Live{
		Sandbox: s, options: options, lock: lock, resumed: s.saved, started: time.Now(),
		ending: make(chan struct{}), running: map[*isolate.Process]bool{},
	}
	launch := isolate.Options{Name: s.Name}
	if options.Trace {
		launch.OnTrace = newTracer(func(event journal.Event) error { return l.journal.Append(event) })
	}
	l.walls = backend.Launch(launch)
	if err := l.raise(backend.Facts(), open); err != nil {
		return nil, l.abandon(err)
	} else if !options.Early || l.Policy.HasServices() { // those must be listening before the first command
		if err := l.Raised(); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// Raised waits for the walls of an Early start, and opens the way out of them. After an error the start has
// failed, and there is nothing to Close.
func (l *Live) Raised() error {
	raised := l.raised
	if l.raised = nil; raised == nil {
		return nil
	}
	sockets, err := raised()
	if err == nil {
		l.serveNetwork(sockets)
		err = call(l.handlers.Started)
	}
	if err == nil {
		go l.keepCovering()
		err = l.serveControl()
	}
	if err != nil {
		return l.abandon(err)
	}
	return nil
}

// abandon undoes a start that has failed, and the sandbox too if it is new.
func (l *Live) abandon(cause error) error {
	defer l.lock.Close()
	l.end(0)
	<-l.Idle()
	_, failure := l.closeChildren()
	err := errors.Join(cause, failure, l.endErr, l.closeHandlers(false), l.release())
	if !l.resumed {
		return errors.Join(err, l.removeLocked())
	}
	return err
}

// raise puts each part in place. The back end works beside it, and no command can start before it is done.
func (l *Live) raise(facts isolate.Facts, open workspaceOpener) (err error) {
	if l.Plan, err = plan.New(l.request(), facts, l.options.Lookup); err != nil {
		return err
	}
	l.walls.Begin(l.Plan.System)
	mode, err := l.planFiles(open)
	if err != nil {
		return err
	}
	// The walls hold the gateway's placeholders and its CA, and the home holds those placeholders too.
	routes, err := l.openGateway()
	if err != nil {
		return err
	}
	if err := l.furnishHome(routes); err != nil {
		return err
	}
	if err := l.lendSSHAgent(); err != nil {
		return err
	}
	l.Plan.Notes = append(l.Plan.Notes, l.options.notes...)
	walls, err := l.Plan.Spec(2 * gracePeriod)
	if err != nil {
		return err
	}
	if err := l.writePlanned(); err != nil {
		return err
	}
	raised, err := l.walls.Raise(walls)
	if err != nil {
		return err
	}
	if err = l.beginJournal(mode); err == nil {
		err = l.openPorts()
	}
	if err == nil {
		err = l.watchLimits()
	}
	if l.raised = raised; err == nil {
		return nil
	}
	sockets, failure := raised()
	sockets.Close()
	return cmp.Or(failure, err)
}

// planFiles completes the view.
func (l *Live) planFiles(open workspaceOpener) (_ workspace.Mode, err error) {
	// In a large project the look at its files is the longest step, so the rest runs beside it.
	var hostErr error
	var beside sync.WaitGroup
	beside.Go(func() { hostErr = l.planHost() })
	var layout workspace.Layout
	if l.workspace, err = open(); err == nil {
		l.workspace.Progress = l.options.Progress
		layout, err = l.workspace.Prepare()
	}
	if beside.Wait(); hostErr != nil || err != nil {
		return "", cmp.Or(hostErr, err)
	}
	if l.Policy.Limits.Disk > 0 && !l.resumed {
		l.BaseSize = l.DiskUse()
	}
	if layout.Garbage {
		l.onRelease(func() error { _, err := l.store.sweepBases(l.bases(), false); return err })
	}
	if err := l.Plan.AddWorkspace(layout); err != nil {
		return "", err
	}
	l.covers.Follow(layout)
	l.Plan.AddGit(layout)
	l.Pulled = layout.Pulled
	return layout.Mode, nil
}

func (l *Live) planHost() (err error) {
	if err := l.Plan.AddHost(); err != nil {
		return err
	}
	for _, dir := range l.Plan.Folders {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if !l.resumed {
		if err := os.Mkdir(l.Plan.HomeDir(), 0o700); err != nil {
			return err
		}
		for _, dir := range l.Plan.MountPoints() {
			_ = os.MkdirAll(dir, 0o755) // the back end tries again
		}
	}
	toolchain.Add(l.Plan)
	l.covers, err = cover.Add(l.Plan)
	l.onRelease(l.covers.Close)
	return err
}

func (l *Live) furnishHome(routes []profile.Route) error {
	h := &home.Home{Plan: l.Plan, Agents: l.Agents, Kept: l.store.kept(l.Project), Sandbox: l.Name, Resumed: l.resumed}
	l.onRelease(func() error { return h.Close(l.saved) })
	err := h.Furnish(routes)
	if l.Policy.Limits.Disk > 0 {
		l.BaseSize += h.Seeded
	}
	return err
}

func (l *Live) writePlanned() error {
	for path, content := range l.Plan.Files {
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path),
			os.WriteFile(path, content, 0o644))
		if err != nil {
			return err
		}
	}
	return nil
}

// beginJournal also makes the sandbox one that other commands can find.
func (l *Live) beginJournal(mode workspace.Mode) (err error) {
	if l.journal, err = l.openJournal(); err != nil {
		return err
	}
	l.onRelease(l.journal.Close)
	if l.options.inherited == nil {
		l.shared.journal = l.journal
	}
	if err := l.journal.Append(l.startEvent(mode)); err != nil {
		return err
	}
	if !l.Temporary {
		if err := l.writeNote(""); err != nil {
			return err
		}
	}
	// Saving comes last, so that other commands find only whole sandboxes.
	if !l.saved {
		return l.save()
	}
	return nil
}
