package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policyfile"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace"
)

// workingDir is the real path of the working directory.
func workingDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the working directory: %w", err)
	}
	return filepath.EvalSymlinks(dir)
}

func currentProject() (string, error) {
	dir, err := workingDir()
	if err != nil {
		return "", err
	}
	home, _ := os.UserHomeDir()
	return workspace.FindProject(dir, home)
}

// dirInProject is where a command starts: here, or at the project's top if this is outside it.
func dirInProject(project string) string {
	if dir, err := workingDir(); err == nil && hostpath.Within(dir, project) {
		return dir
	}
	return project
}

// agentFlags say how a profile sets up its agent.
type agentFlags struct{ skipPrompts, signIn, fresh bool }

func (f *agentFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.skipPrompts, "skip-prompts", false, "turn off the agent's own permission prompts")
	flags.BoolVar(&f.signIn, "sign-in", false,
		"let the agent sign in to a subscription, and keep that for this project")
	flags.BoolVar(&f.fresh, "fresh", false, "start the agent without your settings or the project's history")
}

func (f *agentFlags) agents() profile.Agents {
	return profile.Agents{Personal: !f.fresh, SkipPrompts: f.skipPrompts, SignIn: f.signIn}
}

// mentionMissingProfile explains why an agent may fail in a sandbox whose walls were raised for something else.
func mentionMissingProfile(cmd *cobra.Command, s *sandbox.Sandbox, args []string) {
	if p, ok := profile.ForCommand(args); ok && !slices.Contains(s.Policy.Profiles, p.Name) {
		note(cmd, fmt.Sprintf("%s was made without %s's hosts and key; "+
			"for a sandbox that has them: sandpit run --profile %s -- %s",
			s.Name, p.Command, p.Name, termtext.ShellLine(args)))
	}
}

// policyFlags choose the policy for a new sandbox.
type policyFlags struct {
	file      string
	profiles  []string
	allow     []string
	workspace string
}

func (f *policyFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.file, "policy", "", "use this policy `FILE`, not the project's "+policy.FileName)
	flags.StringSliceVar(&f.profiles, "profile", nil,
		"set up the agent `NAME`: claude-code, codex, gemini-cli, pi or none (repeatable; default: by the command's name)")
	flags.StringSliceVar(&f.allow, "allow", nil, "allow `HOST[:PORT]`; with no port, 80 and 443 (repeatable)")
	flags.StringVar(&f.workspace, "workspace", "",
		"how the project is written: staged, copy, direct or read-only `MODE`")
}

// resolve merges the flags over the policy file.
func (f *policyFlags) resolve(cmd *cobra.Command, store sandbox.Store, project, home string) (policy.Policy, error) {
	fromFile, err := f.load(cmd, store, project, home)
	if err != nil {
		return policy.Policy{}, err
	}
	return f.over(fromFile)
}

func (f *policyFlags) over(fromFile policy.Policy) (policy.Policy, error) {
	var fromFlags policy.Policy
	for _, host := range f.allow {
		rule, err := policy.ParseAllow(host)
		if err == nil {
			err = fromFile.Network.CheckAdding(rule)
		}
		if err != nil {
			return policy.Policy{}, fmt.Errorf("--allow: %w", err)
		}
		fromFlags.Network = append(fromFlags.Network, rule)
	}
	if f.workspace != "" {
		if err := fromFlags.Workspace.UnmarshalText([]byte(f.workspace)); err != nil {
			return policy.Policy{}, fmt.Errorf("--workspace: %w", err)
		}
	}
	merged := fromFile.Merge(fromFlags)
	if f.profiles != nil {
		merged.Profiles = f.profiles
	}
	return merged, nil
}

func (f *policyFlags) load(cmd *cobra.Command, store sandbox.Store, project, home string) (policy.Policy, error) {
	path, named := f.file, f.file != ""
	if !named {
		if path = policyfile.Find(dirInProject(project), project); path == "" {
			return policy.Policy{Version: 1}, nil
		}
	}
	file, err := policyfile.Read(path, home)
	if err != nil || named || file.IsTrusted(store.State) {
		return file.Policy, err
	}
	if termtext.IsTerminal(os.Stdin) && termtext.IsTerminal(cmd.ErrOrStderr()) {
		note(cmd, path+" is new or has changed:")
		fmt.Fprintf(cmd.ErrOrStderr(), "\n%s\n", termtext.Block(file.Text()))
	}
	switch yes, err := confirm(cmd, "Trust this policy?"); {
	case yes:
		return file.Policy, file.Trust(store.State)
	case errors.Is(err, errCannotAsk):
		return policy.Policy{},
			fmt.Errorf(
				"%s is not trusted yet, and a clone or an agent may have written it; read it, then run `sandpit policy trust`, or name it with --policy", path)
	}
	return policy.Policy{}, fmt.Errorf("%s is not trusted; change it, or name another with --policy", path)
}
