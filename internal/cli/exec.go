package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/console"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

func newExec() *cobra.Command {
	var f startFlags
	var adjusting adjustFlags
	cmd := &cobra.Command{
		Use:   "exec [NAME] [flags] -- COMMAND [ARG...]",
		Short: "Run another command in a sandbox",
		Long: `Run another command in a sandbox, with its home and staged changes. If the
sandbox is running, the command joins it. If not, it is started again behind the
same walls. The exit status is as for run.

--allow and --policy change a stopped sandbox's walls for good, and keep its work.
With them the command may be left out. A running one takes --allow, until it stops.`,
		Example:           "  sandpit exec -- git status\n  sandpit exec dev --allow pypi.org -- make",
		GroupID:           groupRun,
		Annotations:       map[string]string{passesStatus: ""},
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			if dash < 0 && adjusting.given() {
				dash = len(args)
			}
			if dash < 0 || dash > 1 || dash == len(args) && !adjusting.given() {
				return errors.New("put the command after --, as in `sandpit exec NAME -- git status`")
			}
			s, err := findSandbox(args[:dash])
			if err != nil {
				return err
			}
			if args = args[dash:]; f.detached {
				return f.exec(cmd, s, args)
			}
			change, err := adjusting.change(s)
			if err == nil {
				err = adjustSandbox(cmd, s, change)
			}
			if err != nil {
				return err
			} else if len(args) == 0 {
				note(cmd, fmt.Sprintf("next: sandpit exec %s -- COMMAND", s.Name))
				return nil
			}
			mentionMissingProfile(cmd, s, args)
			return f.exec(cmd, s, args)
		},
	}
	f.add(cmd)
	adjusting.add(cmd)
	return cmd
}

func (f *startFlags) exec(cmd *cobra.Command, s *sandbox.Sandbox, args []string) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	start := func() (*sandbox.Live, error) { return s.Start(options) }
	switch {
	case f.detached:
		return f.superviseDetached(cmd, start, args)
	case f.inBackground() && s.IsLive():
		return fmt.Errorf("--detach and --tty work from a sandbox's start, and %s is running; "+
			"leave them out, or join its agent with `sandpit attach %[1]s`", s.Name)
	case f.inBackground():
		return f.startInBackground(cmd)
	}
	options.Early = true
	for { // another command may start or stop it at any moment
		if !s.IsLive() {
			if err := f.supervise(cmd, start, args); !errors.Is(err, sandbox.ErrLive) {
				return err
			}
		}
		if f.trace || len(f.publish) > 0 || f.recordTo != "" {
			return fmt.Errorf(
				"--trace, --publish and --record work from a sandbox's start, and %s is running; stop it first", s.Name)
		}
		if status, err := join(s, args); !errors.Is(err, sandbox.ErrStopped) {
			return commandResult(status, err)
		}
	}
}

func join(s *sandbox.Sandbox, args []string) (int, error) {
	user, err := console.Open()
	if err != nil {
		return 0, err
	}
	defer user.PassOnInterrupt()
	process, err := begin(user, s.Join, s.Project, args)
	if err != nil {
		user.Close()
		return 0, err
	}
	// The supervisor is another process, so the sandbox can go on while this one is suspended.
	status := user.Attend(process, func() func() { return func() {} })
	user.Close()
	return status, user.Err()
}
