package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sandpit-project/sandpit/internal/jail"
	"github.com/sandpit-project/sandpit/internal/jail/doctor"
	"github.com/sandpit-project/sandpit/internal/jail/wire"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// Options are for one start of a sandbox. None of them widens its walls.
type Options struct {
	// Lookup supplies the host variables that the policy names. Without it there are none.
	Lookup  func(name string) (string, bool)
	Publish []Publication
	Trace   bool
	// Progress, if set, is told how a long copy of the project is going.
	Progress func(string)
	// Ready, if set, is called while init is still raising the walls. A command that it starts
	// waits for them, and so begins a round trip sooner. If they fail, so does the start.
	Ready func(*Live) error
	notes []string
	DoorOptions
}

// Create makes a sandbox and starts it. If that fails, nothing is left of it.
func (st Store) Create(record Record, options Options) (*Live, error) {
	record, err := st.withProfiles(record, options.Lookup)
	if err != nil {
		return nil, err
	}
	s, lock, err := st.reserve(record)
	if err != nil {
		return nil, err
	}
	live, err := s.start(lock, options, s.createWorkspace)
	if err != nil {
		err = errors.Join(err, s.removeLocked())
		lock.Close()
	}
	if errors.Is(err, jail.ErrNoIDMap) && record.Policy.Workspace == "" {
		record.Policy.Workspace = policy.Copy
		options.notes = []string{"using `workspace: copy`: the state folder's file system has no idmapped mounts, which root needs"}
		return st.Create(record, options)
	}
	return live, err
}

func asStrings[T ~string](list []T) []string {
	out := make([]string, len(list))
	for i, item := range list {
		out[i] = string(item)
	}
	return out
}

// Start brings a stopped sandbox to life again, behind the same walls. It returns ErrLive if it has a supervisor.
func (s *Sandbox) Start(options Options) (*Live, error) {
	lock, supervisor, err := s.reach()
	if supervisor != nil {
		supervisor.Close()
		return nil, fmt.Errorf("start sandbox %s: %w", s.Name, ErrLive)
	} else if err != nil {
		return nil, err
	}
	live, err := s.start(lock, options, func() (*workspace.Workspace, error) {
		if err := s.finishRestore(); err != nil {
			return nil, err
		}
		return s.stoppedWorkspace()
	})
	if err != nil {
		lock.Close()
	}
	return live, err
}

// start leaves the lock to the caller if it fails.
func (s *Sandbox) start(lock *os.File, options Options, open func() (*workspace.Workspace, error)) (*Live, error) {
	if options.Lookup == nil {
		options.Lookup = func(string) (string, bool) { return "", false }
	}
	l := &Live{
		Sandbox: s, lock: lock, started: time.Now(),
		env: s.environment(options.Lookup), ending: make(chan struct{}), running: map[*jail.Process]bool{},
		door: door{options: options.DoorOptions},
	}
	if options.Trace {
		l.jail = jail.LaunchTracing((&tracer{live: l}).record)
	} else {
		l.jail = jail.Launch()
	}
	if err := l.raise(options, open); err != nil {
		l.end(0)
		return nil, errors.Join(err, l.release())
	}
	return l, nil
}

// raise puts each part in place. Init works beside it, and no command can start before it returns.
func (l *Live) raise(options Options, open func() (*workspace.Workspace, error)) error {
	view := jail.NewView()
	plan, mode, err := l.plan(view, options, open)
	if err != nil {
		return err
	}
	if err := l.makeGateway(view, options); err != nil {
		return err
	}
	if err := l.setUpAgents(view); err != nil {
		return err
	}
	l.Notes = append(l.Notes, options.notes...)
	raised, err := l.jail.Raise(view, plan)
	if err != nil {
		return withAdvice(err)
	}
	if err = l.prepareSupervisor(mode); err == nil {
		err = l.openDoors(options)
	}
	if err == nil && options.Ready != nil {
		err = options.Ready(l)
	}
	sockets, failure := raised()
	if failure != nil {
		return withAdvice(failure)
	}
	if err != nil {
		sockets.Close()
		return err
	}
	l.serveNetwork(sockets)
	go l.keepCovering()
	return l.serveControl()
}

// openDoors is the last that can fail before a command starts.
func (l *Live) openDoors(options Options) error {
	if err := l.openSwitchboard(); err != nil {
		return err
	}
	for _, publication := range options.Publish {
		if err := l.publish(publication); err != nil {
			return err
		}
	}
	return l.watchLimits()
}

// plan completes the view, and says what else init must enforce.
func (l *Live) plan(view *jail.View, options Options, open func() (*workspace.Workspace, error)) (plan wire.Plan, _ workspace.Mode, err error) {
	if err := l.checkApart(); err != nil {
		return plan, "", err
	}
	// Init waits for this part, so it comes first.
	view.AddSystem(l.Host.account())
	l.jail.Begin(view)
	// In a large project the look at its files is the longest step, so the rest runs beside it.
	var around *surroundings
	var viewErr error
	var building sync.WaitGroup
	building.Go(func() {
		if around, viewErr = l.buildView(view); viewErr == nil && !l.saved {
			viewErr = l.makeHome(around)
		}
		if viewErr == nil {
			viewErr = errors.Join(l.hideInGrants(around), l.hideInTools(around))
		}
	})
	var layout workspace.Layout
	if l.workspace, err = open(); err == nil {
		l.workspace.Progress = options.Progress
		layout, err = l.workspace.Prepare()
	}
	if building.Wait(); l.covers.files != nil {
		l.onRelease(l.covers.close)
	}
	if viewErr != nil || err != nil {
		return plan, "", cmp.Or(viewErr, err)
	}
	if err := l.coverSecretFiles(around); err != nil {
		return plan, "", err
	}
	if l.Policy.Limits.Disk > 0 && !l.saved {
		l.BaseSize = l.DiskUse()
	}
	if layout.Garbage {
		l.onRelease(func() error { _, err := l.store.sweepBases(l.bases(), false); return err })
	}
	l.addWorkspace(around, layout)
	for _, root := range layout.Roots {
		if root.Live != nil && l.covers.files != nil {
			l.covers.watch(liveFolder{*root.Live, true}, root.Cover)
		}
	}
	l.addGit(around, layout)
	l.Hidden, l.Notes, l.Pulled = slices.Concat(layout.Hidden, around.hidden), slices.Concat(layout.Notes, around.notes), layout.Pulled
	l.Shown, l.WriteThrough = view.Shown(), around.writeThrough
	plan.Doors = doorsFor(l.Policy.Network)
	if plan.Executables, err = l.executables(); err != nil {
		return plan, "", err
	}
	if limit := time.Duration(l.Policy.Limits.Time); limit > 0 {
		plan.Deadline = limit + 2*gracePeriod
	}
	plan.MaxProcesses, err = l.confine()
	return plan, layout.Mode, err
}

// prepareSupervisor sets up what stays outside.
func (l *Live) prepareSupervisor(mode workspace.Mode) (err error) {
	if l.journal, err = l.openJournal(); err != nil {
		return err
	}
	l.onRelease(l.journal.Close)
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

func (l *Live) startEvent(mode workspace.Mode) journal.Event {
	detail := StartDetail{
		User: l.Host.User, UID: os.Geteuid(), Sandbox: l.Name, Project: l.ProjectInside(), Command: l.Command,
		Policy: l.Policy.ForJournal(), Workspace: mode, Hidden: l.Hidden, Notes: l.Notes,
	}
	if len(l.Command) > 0 {
		detail.Agent = filepath.Base(l.Command[0])
	}
	summary := fmt.Sprintf("%s started %s in %s (%s, %s)", cmp.Or(l.Host.User, fmt.Sprint("uid ", detail.UID)), l.Name, l.ProjectInside(),
		mode, termtext.Count(len(l.Policy.Network), "network rule"))
	return journal.WithDetail(journal.Event{Kind: KindStart, Summary: summary}, detail)
}

func withAdvice(err error) error {
	if advice := doctor.Advise(err); advice != "" {
		return fmt.Errorf("%w\n%s", err, advice)
	}
	return fmt.Errorf("%w; `sandpit doctor` checks this host", err)
}
