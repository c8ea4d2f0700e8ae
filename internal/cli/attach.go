package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/console/attach"
	"github.com/sandpit-project/sandpit/internal/outputlog"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func newAttach() *cobra.Command {
	return &cobra.Command{
		Use:   "attach [NAME]",
		Short: "Join an agent that was started with --tty",
		Long: `Join an agent that was started with --tty, with its screen redrawn. Ctrl-\ detaches.
The agent goes on if you detach or lose your terminal. Attaching from another
terminal detaches this one. If the agent ends, the exit status is as for run.`,
		Example:           "  sandpit run --name login --detach --tty -- claude\n  sandpit attach login",
		GroupID:           groupRun,
		Args:              cobra.MaximumNArgs(1),
		Annotations:       map[string]string{passesStatus: ""},
		ValidArgsFunction: completeSandbox,
		RunE:              attachTo,
	}
}

func attachTo(cmd *cobra.Command, args []string) error {
	s, err := findSandbox(args)
	if err != nil {
		return err
	}
	ending, err := attach.Join(s.Dir())
	switch {
	case errors.Is(err, attach.ErrNoScreen) && s.IsLive():
		return fmt.Errorf("%s has no command that was started with --tty; for a shell there: sandpit exec %[1]s -- sh",
			s.Name)
	case errors.Is(err, attach.ErrNoScreen):
		return fmt.Errorf("%s has stopped; see what it printed with `sandpit log %[1]s --printed`, "+
			"or go on with `sandpit exec %[1]s --tty -- COMMAND`", s.Name)
	case err != nil:
		return fmt.Errorf("attach to %s: %w", s.Name, err)
	case ending.Exited:
		fmt.Fprint(cmd.ErrOrStderr(), ending.Summary)
		return commandResult(ending.Status, nil)
	case ending.Replaced:
		note(cmd, s.Name+" was attached from another terminal")
	default:
		note(cmd, fmt.Sprintf("%s goes on; to join it again: sandpit attach %[1]s", s.Name))
	}
	return nil
}

// superviseTerminal runs a detached command on a terminal that this process keeps.
func (f *startFlags) superviseTerminal(
	cmd *cobra.Command, live *sandbox.Live, args []string, interrupted <-chan os.Signal,
) error {
	host, err := attach.Listen(live.Dir())
	if err != nil {
		return f.finish(cmd, live, 0, err)
	}
	f.waiting.user = host
	command := commandOf(live.Project, args)
	command.Terminal, command.Env["TERM"] = host.Terminal(), cmp.Or(command.Env["TERM"], "xterm-256color")
	process, err := live.Exec(command)
	if err != nil {
		host.Close()
		return f.finish(cmd, live, 0, err)
	}
	done := make(chan struct{})
	go func() {
		select {
		case <-interrupted:
			live.End()
		case <-done:
		}
	}()
	err = releaseCaller(cmd, live.Name)
	status := host.Attend(process, !f.detach)
	host.Close()
	var summary strings.Builder
	cmd.SetErr(&summary)
	select {
	case <-live.Idle():
	case <-live.Ending():
	default:
		note(cmd, fmt.Sprintf("%s goes on until its other commands end", live.Name))
		host.End(status, summary.String())
		<-live.Idle()
	}
	close(done)
	err = f.finish(cmd, live, 0, err)
	if err != nil {
		note(cmd, err.Error())
	}
	if !live.Temporary {
		_ = appendTo(live.OutputPath(), termtext.Block(host.Text())+"\n"+summary.String()) // nobody is left to tell
	}
	host.End(status, summary.String())
	return err
}

func appendTo(path, text string) error {
	file, err := outputlog.Append(path, outputlog.MaxPart)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte(text))
	return errors.Join(err, file.Close())
}
