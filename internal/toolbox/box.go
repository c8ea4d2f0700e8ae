package toolbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/mcpserver"
	"github.com/sandpit-project/sandpit/internal/runcode"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

// Box is a sandbox, and what its tools need.
type Box struct {
	Sandbox   *sandbox.Sandbox
	Languages runcode.Languages
	// Start brings the sandbox to life again after a restore, and Finish closes each life that the box supervises.
	Start  func() (*sandbox.Live, error)
	Finish func(*sandbox.Live)
	// Diff writes the unapplied changes to files, as a patch or as a list.
	Diff func(out io.Writer, paths []string, list bool) error

	// live is nil while another process is the supervisor. finished is closed once it is closed.
	live     *sandbox.Live
	finished chan struct{}
	// deadline is the policy's time limit, which a restore must not renew.
	deadline time.Time
}

// Serve speaks MCP until in or ctx ends, and then closes what the box supervises. live is nil for a
// sandbox that has another supervisor.
func (b *Box) Serve(ctx context.Context, live *sandbox.Live, version string, in io.Reader, out io.Writer) error {
	if limit := time.Duration(b.Sandbox.Policy.Limits.Time); limit > 0 {
		b.deadline = time.Now().Add(limit)
	}
	if live != nil {
		b.supervise(live)
	}
	server := mcpserver.Server{Tools: b, Name: "sandpit", Version: version, Slow: true, Instructions: fmt.Sprintf(
		"These tools work in a sandbox, whose project folder is %s. Relative paths start there. It reaches only the hosts that its policy lists. "+
			"A person reviews its changes with `sandpit diff %s`, and decides whether to apply them.",
		b.Sandbox.Project, b.Sandbox.Name)}
	// Nothing interrupts a read of standard input, so the server reads from a pipe.
	messages, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, in)
		feed.CloseWithError(err)
	}()
	defer context.AfterFunc(ctx, func() { feed.Close() })()
	err := server.ServeStdio(ctx, messages, out)
	if b.live != nil {
		b.live.End()
		<-b.finished
	}
	return err
}

// supervise closes a life as soon as it ends, since whoever stopped it waits for the lock.
func (b *Box) supervise(live *sandbox.Live) {
	var timeIsUp <-chan time.Time
	if b.live != nil && !b.deadline.IsZero() { // the first life keeps its own time
		timeIsUp = time.After(time.Until(b.deadline))
	}
	finished := make(chan struct{})
	b.live, b.finished = live, finished
	go func() {
		select {
		case <-live.Ending():
		case <-timeIsUp:
		}
		b.Finish(live)
		close(finished)
	}()
}

func (b *Box) errStopped() error {
	return fmt.Errorf(
		"sandbox %s was stopped, by its user or by a limit; its files are kept, and the user can connect to it again",
		b.Sandbox.Name)
}

func (b *Box) exec(c sandbox.Command) (*isolate.Process, error) {
	start := b.Sandbox.Join
	if b.live != nil {
		start = b.live.Exec
	}
	process, err := start(c)
	if errors.Is(err, isolate.ErrEnded) || errors.Is(err, sandbox.ErrStopped) {
		return nil, b.errStopped()
	}
	return process, err
}

func (b *Box) checkRunning() error {
	if b.live == nil && b.Sandbox.IsLive() {
		return nil
	} else if b.live != nil {
		select {
		case <-b.live.Ending():
		default:
			return nil
		}
	}
	return b.errStopped()
}

func (b *Box) restoreTo(label string) error {
	if b.live == nil {
		return fmt.Errorf(
			"another command runs sandbox %s, and a restore would end it; ask the user for `sandpit restore %[1]s`",
			b.Sandbox.Name)
	}
	wasLive, err := b.Sandbox.Restore(label)
	if !wasLive {
		return err
	}
	<-b.finished
	live, failure := b.Start()
	if failure == nil {
		b.supervise(live)
	}
	return errors.Join(err, failure)
}
