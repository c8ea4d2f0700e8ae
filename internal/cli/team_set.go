package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/plan"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policyfile"
	"github.com/sandpit-project/sandpit/internal/profile"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// teamSetting is a flag of `team add` and `team set`.
type teamSetting struct {
	flag, usage string
	apply       func(s *team.Settings, value string) error
}

func teamSettings() []teamSetting {
	return []teamSetting{
		{
			"policy", "the team's policy in `FILE`, which its admins may replace",
			func(s *team.Settings, path string) error { return readTeamPolicy(&s.Policy, path) },
		},
		{"grants", "your own policy for the team in `FILE`, which may name the host's files, variables and ports",
			func(s *team.Settings, path string) error {
				return readTeamPolicy(&s.Grants, path)
			}},
		{"sandboxes", "at most `N` live sandboxes (at first 100)", func(s *team.Settings, value string) error {
			return setQuota(&s.Quotas.Sandboxes, value, func(n *int, text []byte) (err error) {
				if *n, err = strconv.Atoi(string(text)); err != nil || *n < 1 {
					return errors.New("want a whole number above zero, or none")
				}
				return nil
			})
		}},
		{"memory", "at most `SIZE` of memory for all live sandboxes", func(s *team.Settings, value string) error {
			return setQuota(&s.Quotas.Memory, value, (*policy.Bytes).UnmarshalText)
		}},
		{"disk", "at most `SIZE` stored", func(s *team.Settings, value string) error {
			return setQuota(&s.Quotas.Disk, value, (*policy.Bytes).UnmarshalText)
		}},
		{"spend", "at most `DOLLARS` of model calls in a month", func(s *team.Settings, value string) error {
			return setQuota(&s.Quotas.Spend, value, func(d *policy.Dollars, text []byte) error {
				dollars, err := strconv.ParseFloat(strings.TrimPrefix(string(text), "$"), 64)
				if *d = policy.Dollars(dollars); err != nil || !(dollars > 0) || math.IsInf(dollars, 0) {
					return errors.New("want an amount above zero, as in 250.00, or none")
				}
				return nil
			})
		}},
		{
			"idle", "stop a sandbox after `TIME` without a command (at first 15m)",
			func(s *team.Settings, value string) error { return s.Idle.UnmarshalText([]byte(value)) },
		},
		{"retention", "remove a sandbox and its journal `TIME` after its last event (at first 90d)",
			func(s *team.Settings, value string) error {
				return s.Retention.UnmarshalText([]byte(value))
			}},
	}
}

func setQuota[T any](quota *T, value string, parse func(*T, []byte) error) error {
	if strings.EqualFold(value, "none") {
		*quota = *new(T)
		return nil
	}
	return parse(quota, []byte(value))
}

func readTeamPolicy(p *policy.Policy, path string) error {
	if path == "none" {
		*p = policy.Policy{Version: 1}
		return nil
	}
	host, err := plan.CurrentHost()
	if err != nil {
		return err
	}
	file, err := policyfile.Read(path, host.Home)
	if err != nil {
		return err
	}
	*p = file.Policy
	_, err = profile.Choose(p.Profiles, nil)
	return err
}

func addTeamSettings(cmd *cobra.Command) *cobra.Command {
	for _, setting := range teamSettings() {
		cmd.Flags().String(setting.flag, "", setting.usage)
	}
	return cmd
}

func givenTeamSettings(cmd *cobra.Command) (flags []string) {
	for _, setting := range teamSettings() {
		if cmd.Flags().Changed(setting.flag) {
			flags = append(flags, setting.flag)
		}
	}
	return flags
}

func applyTeamSettings(cmd *cobra.Command, s *team.Settings) error {
	for _, setting := range teamSettings() {
		if flag := cmd.Flags().Lookup(setting.flag); flag.Changed {
			if err := setting.apply(s, flag.Value.String()); err != nil {
				return fmt.Errorf("--%s: %w", setting.flag, err)
			}
		}
	}
	// The server may run in another cgroup than this command, so this is only a warning.
	if cmd.Flags().Changed("memory") && s.Quotas.Memory > 0 {
		if err := checkLimits(spec.Limits{Memory: int64(s.Quotas.Memory)}); err != nil {
			note(cmd,
				fmt.Sprintf(
					"warning: unless the server has a cgroup delegated to it, it will start none of this team's sandboxes: %v", err))
		}
	}
	return nil
}

func newTeamAdd() *cobra.Command {
	return addTeamSettings(&cobra.Command{
		Use:     "add NAME",
		Short:   "Add a team",
		Long:    "Add a team. Its sandboxes reach no host until it has a policy.",
		Example: "  sandpit team add payments\n  sandpit team add support --policy support.yaml --sandboxes 20 --spend 250",
		Args:    cobra.ExactArgs(1),
		RunE: withTeams(func(cmd *cobra.Command, args []string, db *team.DB) error {
			settings := team.DefaultSettings()
			if err := applyTeamSettings(cmd, &settings); err != nil {
				return err
			}
			if err := db.AddTeam(args[0], settings); err != nil {
				return err
			}
			note(cmd, fmt.Sprintf("added; next: sandpit token create --team %s --role admin", args[0]))
			return nil
		}),
	})
}

func newTeamSet() *cobra.Command {
	return addTeamSettings(&cobra.Command{
		Use:   "set NAME",
		Short: "Change a team's policy, quotas or retention",
		Long: `Change a team's settings. A running server follows within a second, and stops
the live sandboxes whose walls would change. "none" clears a policy or a quota.`,
		Example: "  sandpit team set payments --policy payments.yaml\n  sandpit team set payments --memory 16GiB --disk 50GiB --spend none",
		Args:    cobra.ExactArgs(1),
		RunE: withTeams(func(cmd *cobra.Command, args []string, db *team.DB) error {
			given := givenTeamSettings(cmd)
			if given == nil {
				return errors.New("say what to change; see `sandpit team set --help`")
			}
			return db.Configure(args[0], strings.Join(given, ", "), func(s *team.Settings) error {
				return applyTeamSettings(cmd, s)
			})
		}),
	})
}

func checkLimits(limits spec.Limits) error {
	backend, err := isolate.Find()
	if err != nil {
		return err
	}
	return backend.CheckLimits(limits)
}
