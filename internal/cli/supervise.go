package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/console"
	"github.com/sandpit-project/sandpit/internal/gateway"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// supervise starts a sandbox, runs a command in it and closes it.
func (f *startFlags) supervise(cmd *cobra.Command, start func() (*sandbox.Live, error), args []string) error {
	user, err := console.Open()
	if err != nil {
		return err
	}
	defer user.PassOnInterrupt()
	defer user.Close()
	if termtext.IsTerminal(os.Stderr) {
		f.waiting.user = user
	}
	live, err := start()
	if err != nil {
		return err
	}
	f.announce(cmd, live)
	process, err := begin(user, live.Exec, live.Project, args)
	if failure := live.Raised(); failure != nil {
		return failure
	} else if err != nil {
		return f.finish(cmd, live, 0, err)
	}
	status := user.Attend(process, func() func() {
		if resume, err := live.Pause(); err == nil {
			return resume
		}
		live.End() // nothing may run while its supervisor is stopped
		return func() {}
	})
	user.Close()
	select {
	case <-live.Idle():
	case <-live.Ending():
	default:
		note(cmd, fmt.Sprintf("waiting for the other commands in %s; Ctrl-C ends them", live.Name))
		select {
		case <-live.Idle():
		case <-user.Interrupted():
		}
	}
	return f.finish(cmd, live, status, user.Err())
}

// begin starts a command on the user's streams.
func begin(user *console.Console, start func(sandbox.Command) (*isolate.Process, error), project string,
	args []string) (*isolate.Process, error) {
	command := commandOf(project, args)
	command.Terminal, command.Stdio = user.Terminal, user.Stdio
	user.CatchSignals()
	return start(command)
}

// commandOf is a command that starts in the user's folder, and knows their kind of terminal.
func commandOf(project string, args []string) sandbox.Command {
	command := sandbox.Command{Args: args, Dir: dirInProject(project), Env: map[string]string{}}
	for _, name := range strings.Fields(plan.TerminalVariables) {
		if value, set := os.LookupEnv(name); set {
			command.Env[name] = value
		}
	}
	return command
}

// commandResult turns how a command went into how Sandpit exits.
func commandResult(status int, err error) error {
	if failure, ok := errors.AsType[*isolate.StartError](err); ok {
		return exitError{failure.Status, err}
	}
	if err == nil && status != 0 {
		return exitError{status: status}
	}
	return err
}

func (f *startFlags) announce(cmd *cobra.Command, live *sandbox.Live) {
	if f.earlierWork != nil && !f.quiet {
		f.earlierWork()
	}
	for _, text := range live.Plan.Notes {
		note(cmd, text)
	}
	if f.quiet {
		return
	}
	if live.Pulled != "" {
		note(cmd, live.Pulled)
	}
	tellHidden(cmd, live.Sandbox, live.Plan.Hidden)
}

func tellHidden(cmd *cobra.Command, s *sandbox.Sandbox, hidden []string) {
	if len(hidden) > 0 {
		note(cmd, fmt.Sprintf("hidden from the agent: %s (%s; to show one, list it under files.show in %s%s)",
			listSome(hidden, 4), termtext.Count(len(hidden), "file"), policy.FileName, policyCure(s)))
	}
}

func listSome(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// finish closes the sandbox and says what came of it.
func (f *startFlags) finish(cmd *cobra.Command, live *sandbox.Live, status int, failure error) error {
	outcome, err := live.Close()
	f.waiting.end()
	if outcome.Changes != "" {
		syncInBackground(live.Name)
	}
	if failure == nil {
		f.summarize(cmd, live, outcome, status)
	}
	return commandResult(status, errors.Join(failure, err))
}

func (f *startFlags) summarize(cmd *cobra.Command, live *sandbox.Live, outcome sandbox.Outcome, status int) {
	summarizeDenials(cmd, live.Sandbox, outcome)
	summarizeTraffic(cmd, live, outcome.Traffic, f.rehearsal.Use(), f.quiet)
	for _, hit := range outcome.LimitsHit {
		note(cmd, fmt.Sprintf("%s (limits.%s)%s", hit.Text, hit.Name, policyCure(live.Sandbox)))
	}
	if f.quiet {
		return
	}
	switch name := live.Name; {
	case live.Temporary:
		note(cmd, fmt.Sprintf("%s %s; discarded", name, outcome.Usage))
	case outcome.Changes == "" && slices.ContainsFunc(f.rehearsal.Use().Simulators,
		func(use rehearsal.SimulatorUse) bool { return len(use.Changes) > 0 }):
		note(cmd, fmt.Sprintf("%s %s; no files changed; to see the records: sandpit diff %[1]s", name, outcome.Usage))
	case outcome.Changes == "":
		note(cmd, fmt.Sprintf("%s %s; no changes", name, outcome.Usage))
	case live.Policy.Workspace == policy.Direct:
		note(cmd, fmt.Sprintf("%s %s; written to the project: %s", name, outcome.Usage, outcome.Changes))
		note(cmd, fmt.Sprintf("next: sandpit diff %s, or sandpit undo %[1]s", name))
	default:
		note(cmd, fmt.Sprintf("%s %s; staged: %s", name, outcome.Usage, outcome.Changes))
		note(cmd, fmt.Sprintf("next: sandpit diff %s, then sandpit apply %[1]s", name))
	}
	if !live.Temporary {
		tellOutside(cmd, live.Sandbox, live.Outside())
	}
	if f.trace && !live.Temporary {
		note(cmd,
			fmt.Sprintf("what it asked for and couldn't see: sandpit log %s --kind %s", live.Name, journal.KindUnseen))
	} else if status == 127 {
		note(cmd, "if something is missing inside, --trace shows what; grant it under files.read"+
			policyCure(live.Sandbox))
	}
}

func summarizeDenials(cmd *cobra.Command, s *sandbox.Sandbox, outcome sandbox.Outcome) {
	const most = 10
	for i, denial := range outcome.Denials {
		if i == most && !s.Temporary { // nothing is left of a temporary one to look into
			note(cmd, fmt.Sprintf("and %d more: sandpit log %s --denied", len(outcome.Denials)-most, s.Name))
			break
		}
		text := "denied " + denial.Host
		if denial.Port != 0 {
			text = "denied " + policy.JoinHostPort(denial.Host, uint16(denial.Port))
		}
		if denial.Count > 1 {
			text += " (" + termtext.Count(denial.Count, "time") + ")"
		}
		note(cmd, text+denialCure(s, denial))
	}
}

func denialCure(s *sandbox.Sandbox, denial gateway.Denial) string {
	flag := termtext.ShellLine(strings.Fields(denial.Flag))
	if denial.Port == 0 && !strings.Contains(flag, ":") {
		flag += " # add :PORT unless it is 80 or 443"
	}
	switch fixed := s.CheckAdjustable(); {
	case denial.Flag == "":
		return ": " + denial.Reason
	case fixed != nil:
		return ": " + fixed.Error()
	case s.Temporary:
		return "; to allow it, run again with " + flag
	}
	return fmt.Sprintf("; to allow it: sandpit exec %s %s", s.Name, flag)
}
