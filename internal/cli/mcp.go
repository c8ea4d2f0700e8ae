package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/runcode"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/toolbox"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

type mcpFlags struct {
	runFlags
	project string
}

func newMCP() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp [NAME]",
		Short: "Offer a sandbox to an MCP client as tools",
		Long: `Speak MCP on standard input and output, with tools that run commands and code,
read and write files, diff, snapshot and restore, all in one sandbox. That is
the sandbox NAME if there is one, and otherwise a new one.

No tool applies, approves or widens the policy. When the client leaves, its
work stays staged for sandpit diff and sandpit apply.`,
		Example: `  claude mcp add sandbox -- sandpit mcp
  sandpit mcp dev --project ~/src/shop --allow api.example.com`,
		GroupID:           groupRun,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSandbox,
		RunE:              f.serve,
	}
	f.policy.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.project, "project", "", "start in `FOLDER`, for a client that starts its servers elsewhere")
	flags.StringVar(&f.time, "timeout", "", "stop after `TIME`, such as 30m")
	flags.BoolVar(&f.cold, "no-cache", false,
		"don't share download and build caches with the project's other sandboxes")
	return cmd
}

func (f *mcpFlags) serve(cmd *cobra.Command, args []string) error {
	if f.project != "" {
		if err := os.Chdir(f.project); err != nil {
			return fmt.Errorf("--project: %w", err)
		}
	}
	store, err := openStore()
	if err != nil {
		return err
	}
	box := toolbox.Box{}
	if box.Languages, err = runcode.Load(string(store.State)); err != nil {
		return err
	}
	options, err := f.options()
	if err != nil {
		return err
	}
	// SIGPIPE is a client that has died.
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	s, live, err := f.open(cmd, store, args, options)
	if err != nil {
		return err
	}
	if live != nil {
		f.announce(cmd, live)
	}
	note(cmd, "offering sandbox "+s.Name+" over MCP")
	box.Sandbox = s
	box.Start = func() (*sandbox.Live, error) {
		live, err := s.Start(options)
		if err == nil {
			f.announce(cmd, live)
		}
		return live, err
	}
	box.Finish = func(live *sandbox.Live) {
		if err := f.finish(cmd, live, 0, nil); err != nil {
			note(cmd, err.Error())
		}
	}
	box.Diff = func(out io.Writer, paths []string, list bool) error { return diffForAgent(s, out, paths, list) }
	return box.Serve(ctx, live, version(), cmd.InOrStdin(), cmd.OutOrStdout())
}

// open gives no Live for a sandbox that is running already.
func (f *mcpFlags) open(cmd *cobra.Command, store sandbox.Store, args []string,
	options sandbox.Options) (*sandbox.Sandbox, *sandbox.Live, error) {
	if len(args) > 0 {
		f.name = args[0]
		if s, err := store.Open(f.name); err == nil {
			live, err := f.resume(cmd, s, options)
			return s, live, err
		} else if !errors.Is(err, sandbox.ErrNotFound) {
			return nil, nil, err
		}
	}
	_, record, err := f.record(cmd, nil)
	if err != nil {
		return nil, nil, err
	}
	live, err := store.Create(record, options)
	if err != nil {
		return nil, nil, err
	}
	s, err := store.Open(live.Name)
	if err != nil {
		return nil, nil, f.finish(cmd, live, 0, err)
	}
	return s, live, nil
}

// resume accepts the flags that made the sandbox, since a client gives the same ones each time.
func (f *mcpFlags) resume(cmd *cobra.Command, s *sandbox.Sandbox, options sandbox.Options) (*sandbox.Live, error) {
	if slices.ContainsFunc([]string{"policy", "profile", "allow", "workspace", "timeout", "project"},
		cmd.Flags().Changed) {
		store, record, err := f.record(cmd, nil)
		if err != nil {
			return nil, err
		}
		asked, err := store.ResolvePolicy(record, options)
		if err != nil {
			return nil, err
		}
		want, _ := json.Marshal(asked) // as it is stored
		have, _ := json.Marshal(s.Policy)
		if record.Project != s.Project || !bytes.Equal(want, have) {
			return nil,
				fmt.Errorf(
					"%s was made with another project or policy, and keeps it; leave out the flags, or choose a new name", s.Name)
		}
	}
	live, err := s.Start(options)
	if errors.Is(err, sandbox.ErrLive) {
		return nil, nil
	}
	return live, err
}

// diffForAgent leaves out simulators' records, which hold more than their APIs show.
func diffForAgent(s *sandbox.Sandbox, out io.Writer, paths []string, list bool) error {
	changes, err := reviewOf(s)
	if err != nil {
		return err
	}
	defer changes.Close()
	shown := choose(changes, review.Selection{Paths: paths})
	if list {
		return shown.printStat(out, termtext.StyleFor(out))
	}
	for _, c := range shown.files {
		file, err := c.Patch(false)
		if err != nil {
			return err
		}
		fmt.Fprint(out, file.Text)
	}
	var rest strings.Builder
	err = shown.printHistory(&rest, termtext.StyleFor(&rest), true)
	for line := range strings.Lines(rest.String() + shown.ignoredLine()) {
		fmt.Fprintln(out, "#", strings.TrimSuffix(line, "\n"))
	}
	return err
}
