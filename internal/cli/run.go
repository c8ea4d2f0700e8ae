package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/relay"
	"github.com/sandpit-project/sandpit/internal/sandbox"
)

type runFlags struct {
	startFlags
	policy          policyFlags
	agent           agentFlags
	name, time      string
	suite           string
	temporary, cold bool
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command in a new sandbox",
		Long: `Run a command in a new sandbox. It sees the system's programs and this project,
and no other file of yours. It reaches no host that you haven't allowed. What it
writes to the project is staged until you apply it.

The exit status is the command's: 128+N for signal N, 124 at a time limit,
125 if Sandpit itself fails, 126 and 127 as in a shell.`,
		Example: `  sandpit run -- make test
  sandpit run --allow api.example.com --allow localhost:5432 -- ./agent
  sandpit run --name dev --detach --publish 3000 -- npm start
  sandpit run --name login --detach --tty -- claude`,
		GroupID:     groupRun,
		Annotations: map[string]string{passesStatus: ""},
		RunE:        f.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	f.policy.add(cmd)
	f.agent.add(cmd)
	f.add(cmd)
	flags.StringVar(&f.suite, "agent", "", "run the agent of `SUITE` at its stage; the arguments are its task")
	flags.StringVar(&f.name, "name", "", "call the sandbox `NAME`")
	flags.StringVar(&f.time, "timeout", "", "stop after `TIME`, such as 30m")
	flags.BoolVar(&f.temporary, "rm", false, "discard the sandbox and its changes when it ends")
	flags.BoolVar(&f.cold, "no-cache", false,
		"don't share download and build caches with the project's other sandboxes")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("agent") {
		return f.runAgent(cmd, args)
	}
	if len(args) == 0 && (!f.detach || f.tty) {
		return errors.New("name a command to run, as in `sandpit run -- make test`")
	}
	if err := f.offerEarlierSandbox(cmd, args); err != nil {
		return err
	}
	if f.inBackground() {
		if !canReopen(f.policy.file) {
			return fmt.Errorf(
				"--policy %s is a pipe or a descriptor, which the background process of --detach can't read; save the policy in a file", f.policy.file)
		}
		// Any question about the policy must be asked while there is a terminal.
		if _, _, err := f.record(cmd, args); err != nil {
			return err
		}
		return f.startInBackground(cmd)
	}
	options, err := f.options()
	if err != nil {
		return err
	}
	store, record, err := f.record(cmd, args)
	if err != nil {
		return err
	}
	if !f.detached {
		if err := offerSignIn(cmd, store, &record); err != nil {
			return err
		}
	}
	f.earlierWork = func() { mentionUnapplied(cmd, store, record.Project) }
	start := func() (*sandbox.Live, error) { return store.Create(record, options) }
	if f.detached {
		return f.superviseDetached(cmd, start, args)
	}
	options.Early = true
	return f.supervise(cmd, start, args)
}

func (f *runFlags) record(cmd *cobra.Command, args []string) (store sandbox.Store, record sandbox.Record, err error) {
	record = sandbox.Record{
		Name: f.name, Command: args, Agents: f.agent.agents(), SharedCache: !f.cold, Temporary: f.temporary,
	}
	if record.Project, err = currentProject(); err != nil {
		return store, record, err
	}
	if dir := dirInProject(record.Project); dir != record.Project {
		record.Agents.Dir = dir
	}
	if record.Host, err = plan.CurrentHost(); err != nil {
		return store, record, err
	}
	if store, err = openStore(); err != nil {
		return store, record, err
	}
	if record.Policy, err = f.policy.resolve(cmd, store, record.Project, record.Host.Home); err != nil {
		return store, record, err
	}
	return store, record, f.finishRecord(&record)
}

// finishRecord applies the flags that go with any policy.
func (f *runFlags) finishRecord(record *sandbox.Record) error {
	if f.temporary && record.Policy.Workspace == policy.Direct {
		return errors.New(
			"--rm can't discard what `workspace: direct` writes straight to the project; leave out --rm, or add --workspace staged")
	}
	if f.time != "" {
		if err := record.Policy.Limits.Time.UnmarshalText([]byte(f.time)); err != nil {
			return fmt.Errorf("--timeout: %w", err)
		}
	}
	return nil
}

func mentionUnapplied(cmd *cobra.Command, store sandbox.Store, project string) {
	const most = 3
	some, total := store.Unapplied(project, most)
	for _, earlier := range some {
		note(cmd, fmt.Sprintf("%s has unapplied work (%s) that this run doesn't see: sandpit diff %[1]s", earlier.Name,
			earlier.Summary))
	}
	if total > most {
		note(cmd, fmt.Sprintf("and so may %d more: sandpit ls", total-most))
	}
}

// startFlags are for each command that can start a sandbox.
type startFlags struct {
	publish   []string
	recordTo  string
	waiting   waitingNotice
	rehearsal rehearsal.Rehearsal
	// earlierWork, if set, mentions the project's other sandboxes.
	earlierWork  func()
	progress     func(string)
	trace, quiet bool
	// detached marks the copy of this command that stays behind as the supervisor.
	detach, tty, detached bool
}

func (f *startFlags) add(cmd *cobra.Command) {
	f.progress = func(text string) { note(cmd, text) }
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.publish, "publish", "p", nil,
		"open `[HOSTPORT:]PORT` inside to the host's loopback (repeatable)")
	flags.StringVar(&f.recordTo, "record", "",
		"keep the HTTP, MCP and model exchanges in `FILE`, without secrets; as HAR if it ends in .har")
	flags.BoolVar(&f.trace, "trace", false,
		"journal the programs started, and the paths asked for that only the host has")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "say only what was weakened, denied or stopped")
	flags.BoolVarP(&f.detach, "detach", "d", false,
		"run in the background and print the name; with no command, until stop")
	flags.BoolVarP(&f.tty, "tty", "t", false, "give the command a terminal that outlasts yours, for attach to join")
	flags.BoolVar(&f.detached, detachedFlag, false, "")
	flags.Lookup(detachedFlag).Hidden = true
}

func (f *startFlags) options() (sandbox.Options, error) {
	options := sandbox.Options{Lookup: os.LookupEnv, Trace: f.trace, Progress: f.progress}
	f.rehearsal.Record, options.Rehearsal, options.Waiting = f.recordTo, &f.rehearsal, f.waiting.tell
	for _, text := range f.publish {
		publication, err := relay.ParsePublication(text)
		if err != nil {
			return options, err
		}
		options.Publish = append(options.Publish, publication)
	}
	return options, nil
}
