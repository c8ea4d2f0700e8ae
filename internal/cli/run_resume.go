package cli

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/profile/history"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

// offerEarlierSandbox is for a command that goes on with a conversation whose files a new sandbox wouldn't have.
// If the user takes the offer, this process becomes `sandpit exec` there.
func (f *runFlags) offerEarlierSandbox(cmd *cobra.Command, args []string) error {
	if f.detached || f.agent.fresh {
		return nil
	}
	s := holderOfConversation(args)
	if s == nil {
		return nil
	}
	changes, unapplied, err := s.Changes()
	if !unapplied || err != nil {
		return nil //nolint:nilerr // the start mentions work that can't be read
	}
	found := fmt.Sprintf("that conversation's files are in %s, and not applied (%s)", s.Name, changes)
	if s.IsLive() {
		note(cmd, found+"; it is still running: sandpit attach "+s.Name)
		return nil
	}
	line, fits := []string{"sandpit", "exec", s.Name}, true
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if list, ok := flag.Value.(pflag.SliceValue); ok && flag.Name != "profile" {
			for _, item := range list.GetSlice() {
				line = append(line, "--"+flag.Name, item)
			}
		} else if slices.Contains([]string{"tty", "detach", "quiet", "trace", "record", "policy"}, flag.Name) {
			line = append(line, "--"+flag.Name+"="+flag.Value.String())
		} else {
			fits = fits && flag.Name == "skip-prompts" && s.Agents.SkipPrompts
		}
	})
	line = slices.Concat(line, []string{"--"}, args)
	if !fits || !canAsk(cmd) {
		note(cmd, found+"; this run won't see them; to go on there: "+termtext.ShellLine(line))
		return nil
	}
	note(cmd, found)
	if answer, ok := ask(cmd, "Go on in "+s.Name+"? [Y/n]"); !ok || answer != "" && answer != "y" {
		return nil
	}
	return syscall.Exec("/proc/self/exe", line, os.Environ())
}

// holderOfConversation returns the sandbox in which the conversation that a command resumes last went on, or nil.
func holderOfConversation(args []string) (holder *sandbox.Sandbox) {
	agent, ok := profile.ForCommand(args)
	if !ok {
		return nil
	}
	ids, resumes := agent.Resumes(args)
	if !resumes {
		return nil
	}
	store, err := openStore()
	if err != nil || store.Project == "" {
		return nil
	}
	// The project's own copy is later where the sandbox has been discarded.
	latest := history.Latest(store.HistoryDir(store.Project, agent.Name), ".", ids).Add(-time.Nanosecond)
	list, _ := store.List(store.Project) // one that can't be opened can't be offered
	for _, s := range list {
		// What a sandbox was given at its start keeps its earlier time.
		written := history.Latest(s.HomeDir(), agent.History, ids)
		if written.After(latest) && written.After(s.Created) {
			holder, latest = s, written
		}
	}
	return holder
}
