package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policyfile"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/sandbox/adjust"
)

// adjustFlags change the policy of a sandbox that exists.
type adjustFlags struct {
	file  string
	allow []string
}

func (f *adjustFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.file, "policy", "", "give the sandbox this policy `FILE` in the place of its own")
	flags.StringSliceVar(&f.allow, "allow", nil, "also allow `HOST[:PORT]`; with no port, 80 and 443 (repeatable)")
}

func (f *adjustFlags) given() bool { return f.file != "" || len(f.allow) > 0 }

func (f *adjustFlags) change(s *sandbox.Sandbox) (change adjust.Change, _ error) {
	for _, host := range f.allow {
		rule, err := policy.ParseAllow(host)
		if err != nil {
			return change, fmt.Errorf("--allow: %w", err)
		}
		change.Allow = append(change.Allow, rule)
	}
	if f.file == "" {
		return change, nil
	}
	file, err := policyfile.Read(f.file, s.Host.Home)
	change.Policy = &file.Policy
	return change, err
}

// adjustSandbox makes a change and announces it. A running sandbox can only be given hosts, until it stops.
func adjustSandbox(cmd *cobra.Command, s *sandbox.Sandbox, change adjust.Change) error {
	if change.IsEmpty() {
		return nil
	}
	change.By = whoDecides()
	for { // another command may start or stop it at any moment
		changes, err := s.Adjust(change, os.LookupEnv)
		if errors.Is(err, sandbox.ErrLive) {
			if err = allowWhileRunning(cmd, s, change); errors.Is(err, sandbox.ErrStopped) {
				continue
			}
		} else if err == nil {
			announceChanges(cmd, s, change, changes)
		}
		if err != nil {
			return fmt.Errorf("change the policy of %s: %w", s.Name, err)
		}
		return nil
	}
}

func allowWhileRunning(cmd *cobra.Command, s *sandbox.Sandbox, change adjust.Change) error {
	if change.Policy != nil {
		return fmt.Errorf("a policy works from a sandbox's start, and it is running; first run `sandpit stop %s`",
			s.Name)
	}
	for _, rule := range change.Allow {
		if err := s.Allow(rule, change.By); err != nil {
			return err
		}
		note(cmd, fmt.Sprintf("%s may reach %s until it stops", s.Name, rule.Host))
	}
	return nil
}

func announceChanges(cmd *cobra.Command, s *sandbox.Sandbox, change adjust.Change, changes []string) {
	switch {
	case change.Policy == nil:
		for _, rule := range change.Allow {
			note(cmd, fmt.Sprintf("%s may reach %s from now on", s.Name, rule.Host))
		}
	case changes == nil:
		note(cmd, s.Name+" has that policy already")
	default:
		for _, text := range changes {
			note(cmd, fmt.Sprintf("policy of %s: %s", s.Name, text))
		}
	}
}

// policyCure says how an edited policy reaches a sandbox. It is empty where none can.
func policyCure(s *sandbox.Sandbox) string {
	if s.Temporary || s.CheckAdjustable() != nil {
		return ""
	}
	return fmt.Sprintf("; to give this sandbox the edited policy: sandpit exec %s --policy FILE", s.Name)
}
