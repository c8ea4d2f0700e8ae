package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func openStore() (sandbox.Store, error) {
	dir, err := state.Open()
	project, _ := currentProject() // a sandbox can be named from anywhere
	return sandbox.Store{State: dir, Project: project}, err
}

// findSandbox opens the sandbox that args name, or with no args the project's latest.
func findSandbox(args []string) (*sandbox.Sandbox, error) {
	store, err := openStore()
	if err != nil {
		return nil, err
	}
	if len(args) > 0 {
		return store.Open(args[0])
	}
	project, err := currentProject()
	if err != nil {
		return nil, fmt.Errorf("name a sandbox, as this isn't a project: %w", err)
	}
	return store.Latest(project)
}

// checkOwnProject keeps a command that is typed in one project from changing another, whose sandbox has that name.
func checkOwnProject(s *sandbox.Sandbox) error {
	store, err := openStore()
	if _, gone := os.Stat(s.Project); err != nil || gone != nil || store.Project == "" ||
		hostpath.Within(store.Project, s.Project) {
		return err
	}
	own, _ := store.List(store.Project)
	if _, err := os.Lstat(filepath.Join(store.Project, ".git")); err != nil && len(own) == 0 {
		return nil //nolint:nilerr // this folder is nobody's project
	}
	return fmt.Errorf("%s is a sandbox of %s, and you are in %s; run the command there", s.Name, s.Project,
		store.Project)
}

// completeSandbox offers the project's sandboxes for a command's first argument.
func completeSandbox(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	store, err := openStore()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	project, _ := currentProject()
	list, _ := store.List(project)
	var names []cobra.Completion
	for _, s := range list {
		names = append(names, s.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// errCannotAsk is a question with no terminal to put it to.
var errCannotAsk = errors.New("there is no terminal to ask on")

func canAsk(cmd *cobra.Command) bool {
	return termtext.IsTerminal(os.Stdin) && termtext.IsTerminal(cmd.ErrOrStderr())
}

// ask returns the first letter of an answer, in lower case. ok is false at the end of the input.
// It reads no further than the line, since more questions or a command may follow.
func ask(cmd *cobra.Command, question string) (letter string, ok bool) {
	fmt.Fprint(cmd.ErrOrStderr(), termtext.Line(question), " ")
	var line []byte
	for next := make([]byte, 1); len(line) < 1<<10 && next[0] != '\n'; line = append(line, next[0]) {
		if n, _ := os.Stdin.Read(next); n == 0 {
			break
		}
	}
	if !termtext.IsTerminal(os.Stdin) {
		fmt.Fprintln(cmd.ErrOrStderr())
	}
	answer := strings.ToLower(strings.TrimSpace(string(line)))
	return answer[:min(len(answer), 1)], len(line) > 0
}

// confirm asks a question whose default is no.
func confirm(cmd *cobra.Command, question string) (bool, error) {
	if !canAsk(cmd) {
		return false, errCannotAsk
	}
	answer, _ := ask(cmd, question+" [y/N]")
	return answer == "y", nil
}

// currentHost is for the commands in which `plan` is a test's.
var currentHost = plan.CurrentHost
