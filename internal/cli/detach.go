package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/console/attach"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

const detachedFlag = "detached"

// canReopen reports whether a path will mean the same to a background copy.
func canReopen(path string) bool {
	info, err := os.Stat(path)
	piped := err == nil && info.Mode()&os.ModeNamedPipe != 0
	return !piped && path != "/dev/stdin" && !strings.HasPrefix(path, "/dev/fd/") &&
		!strings.HasPrefix(path, "/proc/self/")
}

// inBackground reports whether this command leaves the work to a copy of itself.
func (f *startFlags) inBackground() bool { return (f.detach || f.tty) && !f.detached }

// startInBackground prints the sandbox's name or, for --tty alone, attaches to it.
func (f *startFlags) startInBackground(cmd *cobra.Command) error {
	if !f.detach && !attach.HasTerminal() {
		return errors.New("--tty needs a terminal to attach; add --detach, or leave it out")
	}
	name, err := detach(cmd)
	if err != nil {
		return err
	} else if !f.detach {
		return attachTo(cmd, []string{name})
	}
	if fmt.Fprintln(cmd.OutOrStdout(), name); f.tty && !f.quiet {
		note(cmd, fmt.Sprintf("to join it: sandpit attach %s; %s detaches", name, attach.DetachKey))
	}
	return nil
}

// detach repeats this command line in the background. That copy prints the name once the command
// has started, and then closes its streams.
func detach(cmd *cobra.Command) (name string, _ error) {
	args := os.Args[1:]
	child := backgroundSelf(slices.Insert(slices.Clone(args), slices.Index(args, cmd.Name())+1, "--"+detachedFlag)...)
	child.Env = append(os.Environ(), attach.SizeVariable())
	stdout, errOut := child.StdoutPipe()
	stderr, errErr := child.StderrPipe()
	if err := errors.Join(errOut, errErr); err != nil {
		return "", err
	}
	if err := child.Start(); err != nil {
		return "", fmt.Errorf("start in the background: %w", err)
	}
	_, errErr = io.Copy(cmd.ErrOrStderr(), stderr)
	printed, errOut := io.ReadAll(stdout)
	if len(printed) > 0 {
		return strings.TrimSuffix(string(printed), "\n"), errors.Join(errOut, errErr)
	}
	_ = child.Wait() // it has said why
	return "", exitError{status: max(child.ProcessState.ExitCode(), 1)}
}

// releaseCaller prints the one line that detach waits for, and lets go of its streams and folder.
func releaseCaller(cmd *cobra.Command, line string) error {
	fmt.Fprintln(cmd.OutOrStdout(), line)
	return errors.Join(os.Chdir("/"), dropOutput())
}

func (f *startFlags) superviseDetached(cmd *cobra.Command, start func() (*sandbox.Live, error), args []string) error {
	live, err := start()
	if err != nil {
		return err
	}
	f.announce(cmd, live)
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	if f.tty {
		return f.superviseTerminal(cmd, live, args, interrupted)
	}
	var exited <-chan int
	if len(args) > 0 {
		if exited, err = live.ExecToLog(sandbox.Command{Args: args, Dir: dirInProject(live.Project)}); err != nil {
			return f.finish(cmd, live, 0, err)
		}
	}
	if err := releaseCaller(cmd, live.Name); err != nil {
		return f.finish(cmd, live, 0, err)
	}
	select {
	case <-exited:
		select {
		case <-live.Idle():
		case <-interrupted:
		}
	case <-live.Ending():
	case <-interrupted:
	}
	return f.finish(cmd, live, 0, nil)
}

// syncInBackground keeps the wait for the disk off the exit path. If it fails, the changes are
// merely marked as suspect after a reboot.
func syncInBackground(name string) {
	if child := backgroundSelf("sync", name); child.Start() == nil {
		_ = child.Process.Release()
	}
}

func newSync() *cobra.Command {
	return &cobra.Command{
		Use: "sync NAME", Short: "Put a stopped sandbox's staged changes on disk", Hidden: true,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := findSandbox(args)
			if err != nil {
				return err
			}
			staged, err := s.Workspace()
			if err != nil {
				return err
			}
			return staged.Sync()
		},
	}
}
