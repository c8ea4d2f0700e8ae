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
)

func init() { register(newAllow) }

type allowFlags struct {
	name, file string
	save       bool
}

func newAllow() *cobra.Command {
	var f allowFlags
	cmd := &cobra.Command{
		Use:   "allow HOST[:PORT]",
		Short: "Let a running sandbox reach another host",
		Long: `Let the project's running sandbox reach a host, until it stops. With no port,
that means 80 and 443. A deny in its policy still wins.`,
		Example: "  sandpit allow api.example.com\n  sandpit allow localhost:5432 --save",
		GroupID: groupPolicy,
		Args:    cobra.ExactArgs(1),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.name, "name", "", "change the sandbox `NAME`, where several are running")
	cmd.Flags().BoolVar(&f.save, "save", false, "also add the host to "+policy.FileName+", for later runs")
	cmd.Flags().StringVar(&f.file, "policy", "", "save to this policy `FILE`, not the project's")
	return cmd
}

func (f *allowFlags) run(cmd *cobra.Command, args []string) error {
	rule, err := policy.ParseAllow(args[0])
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
	s, project, err := f.findRunning(store)
	if err != nil {
		return err
	}
	if s == nil && !f.save {
		return fmt.Errorf("no sandbox is running in %s; for later runs, add --save", project)
	} else if s != nil {
		if err := s.Allow(rule, whoDecides()); err != nil {
			return fmt.Errorf("allow %s in %s: %w", rule.Host, s.Name, err)
		}
		note(cmd, fmt.Sprintf("%s may reach %s until it stops", s.Name, rule.Host))
	}
	if !f.save {
		return nil
	}
	return f.saveHost(cmd, store, project, rule.Host)
}

// findRunning doesn't guess among several: the wrong agent would get the host.
func (f *allowFlags) findRunning(store sandbox.Store) (_ *sandbox.Sandbox, project string, err error) {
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
	switch list = slices.DeleteFunc(list, func(s *sandbox.Sandbox) bool { return !s.IsLive() }); len(list) {
	case 0:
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
