package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/policyfile"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/sandbox/adjust"
)

type allowFlags struct {
	name, file string
	save       bool
}

func newAllow() *cobra.Command {
	var f allowFlags
	cmd := &cobra.Command{
		Use:   "allow [NAME] HOST[:PORT]",
		Short: "Let a sandbox reach another host",
		Long: `Let a sandbox reach a host: a running one until it stops, and a stopped one from
now on. With no port, that means 80 and 443. A deny in its policy still wins.
With no name, it is the project's running sandbox, or else its newest.`,
		Example: "  sandpit allow api.example.com\n  sandpit allow localhost:5432 --save",
		GroupID: groupPolicy,
		Args:    cobra.RangeArgs(1, 2),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.name, "name", "", "change the sandbox `NAME`")
	cmd.Flags().BoolVar(&f.save, "save", false, "also add the host to "+policy.FileName+", for later runs")
	cmd.Flags().StringVar(&f.file, "policy", "", "save to this policy `FILE`, not the project's")
	return cmd
}

func (f *allowFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) == 2 && f.name != "" {
		return wrongUse(cmd, "name the sandbox once")
	} else if len(args) == 2 {
		f.name = args[0]
	}
	rule, err := policy.ParseAllow(args[len(args)-1])
	if err != nil {
		return err
	}
	if f.file != "" && !f.save {
		return errors.New("--policy says where --save writes; add --save")
	}
	store, err := openStore()
	if err != nil {
		return err
	}
	s, project, err := f.find(store)
	if err != nil {
		return err
	}
	if s == nil && !f.save {
		return fmt.Errorf("there is no sandbox in %s; for later runs, add --save", project)
	} else if s != nil {
		if err := adjustSandbox(cmd, s, adjust.Change{Allow: []policy.Rule{rule}}); err != nil {
			return err
		}
	}
	if !f.save {
		return nil
	}
	return f.saveHost(cmd, store, project, rule.Host)
}

// find doesn't guess among several that run: the wrong agent would get the host.
func (f *allowFlags) find(store sandbox.Store) (_ *sandbox.Sandbox, project string, err error) {
	if f.name != "" {
		s, err := store.Open(f.name)
		if err != nil {
			return nil, "", err
		}
		return s, s.Project, nil
	}
	if project, err = currentProject(); err != nil {
		return nil, "", fmt.Errorf("give --name, as this isn't a project: %w", err)
	}
	list, _ := store.List(project) // one that can't be opened isn't running
	all := slices.Clone(list)
	switch list = slices.DeleteFunc(list, func(s *sandbox.Sandbox) bool { return !s.IsLive() }); len(list) {
	case 0:
		if len(all) > 0 && !f.save {
			return all[0], project, nil
		}
		return nil, project, nil
	case 1:
		return list[0], project, nil
	}
	var names []string
	for _, s := range list {
		names = append(names, s.Name)
	}
	return nil, "", fmt.Errorf("several sandboxes are running here (%s); choose one with --name", listSome(names, 6))
}

func (f *allowFlags) saveHost(cmd *cobra.Command, store sandbox.Store, project, host string) error {
	path := f.file
	if path == "" {
		if path = policyfile.Find(dirInProject(project), project); path == "" {
			path = filepath.Join(project, policy.FileName)
		}
	} else if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("--policy: %w", err)
	}
	home, _ := os.UserHomeDir()
	trusted, err := policyfile.AddHost(store.State, path, home, host)
	if err != nil {
		return fmt.Errorf("save %s: %w", host, err)
	}
	note(cmd, fmt.Sprintf("saved %s in %s", host, path))
	if !trusted && f.file == "" {
		note(cmd, "that file wasn't trusted, and still isn't; read it, then run `sandpit policy trust`")
	}
	return nil
}
