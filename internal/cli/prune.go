package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

type pruneFlags struct {
	all, unapplied, caches, history, runs, yes, dryRun, asJSON bool
	olderThan                                                  string
}

type prunedItem struct {
	ID   string `json:"id"`
	Kind string `json:"kind"` // sandbox or run
	Disk int64  `json:"disk"`
}

func newPrune() *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove stopped sandboxes that have nothing left to apply",
		Long: `Remove this project's stopped sandboxes that have nothing left to apply, with
their homes, journals and undo records. Those with unapplied work or snapshots
stay, unless you pass --unapplied and confirm. The copies of the project that no
sandbox works on any more go too. It ends with what still takes the space.

--runs keeps each suite's runs from its latest full pass on, or its last run if it
has no such pass. Of a suite that is gone, it keeps none.`,
		Example: "  sandpit prune\n  sandpit prune --all --older-than 7d",
		GroupID: groupReview,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.BoolVarP(&f.all, "all", "a", false, "prune every project's sandboxes")
	flags.StringVar(&f.olderThan, "older-than", "", "only those made longer ago than `TIME`, such as 24h")
	flags.BoolVar(&f.unapplied, "unapplied", false, "also remove those with unapplied work or snapshots")
	flags.BoolVar(&f.caches, "caches", false, "also empty this project's shared download and build caches")
	flags.BoolVar(&f.history, "history", false, "also forget the conversations and sign-ins of this project's agents")
	flags.BoolVar(&f.runs, "runs", false, "also remove the stored results of earlier test runs")
	flags.BoolVarP(&f.yes, "yes", "y", false, "don't ask about --unapplied")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only list what would go")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func (f *pruneFlags) run(cmd *cobra.Command) error {
	var minAge policy.Duration
	if f.olderThan != "" {
		if err := minAge.UnmarshalText([]byte(f.olderThan)); err != nil {
			return fmt.Errorf("--older-than: %w", err)
		}
	}
	store, err := openStore()
	if err != nil {
		return err
	}
	project, err := currentProject()
	if err != nil && (!f.all || f.caches || f.history) {
		return fmt.Errorf("%w; --all prunes every project's sandboxes", err)
	}
	scope := project
	if f.all {
		scope = ""
	}
	list, err := store.List(scope)
	var pruned []prunedItem
	var freed int64
	for _, s := range list {
		if time.Since(s.Created) < time.Duration(minAge) {
			continue
		}
		size := s.DiskUse()
		gone, failure := f.prune(cmd, s)
		if err = errors.Join(err, failure); gone {
			pruned, freed = append(pruned, prunedItem{s.Name, "sandbox", size}), freed+size
		}
	}
	counts, kept := termtext.Count(len(pruned), "sandbox"), len(list)-len(pruned)
	if f.runs {
		runs, failure := f.pruneRuns(store.State, scope, time.Duration(minAge))
		for _, run := range runs {
			freed += run.Disk
		}
		pruned, err = append(pruned, runs...), errors.Join(err, failure)
		counts += " and " + termtext.Count(len(runs), "test run")
	}
	verb := "would remove"
	if !f.dryRun {
		verb = "removed"
		store.Sweep()
		size, failure := store.RemoveUnusedBases(scope)
		freed, err = freed+size, errors.Join(err, failure)
		inUse := slices.ContainsFunc(list, func(s *sandbox.Sandbox) bool { return s.Project == project && s.IsLive() })
		for _, kept := range []struct {
			unwanted bool
			name     string
			remove   func(string) (int64, error)
		}{{f.caches, "caches", store.RemoveCache}, {f.history, "history", store.RemoveHistory}} {
			if kept.unwanted && inUse {
				err = errors.Join(err,
					fmt.Errorf("kept the %s, which a running sandbox uses; stop it first", kept.name))
			} else if kept.unwanted {
				size, failure := kept.remove(project)
				freed, err = freed+size, errors.Join(err, failure)
			}
		}
	}
	note(cmd, fmt.Sprintf("%s %s (%s), and kept %d", verb, counts, textfile.Size(freed), kept))
	if f.asJSON {
		return errors.Join(err, printJSONList(cmd.OutOrStdout(), pruned))
	}
	for _, s := range pruned {
		fmt.Fprintln(cmd.OutOrStdout(), s.ID)
	}
	return errors.Join(err, tellSpace(cmd, store, scope))
}

func (f *pruneFlags) prune(cmd *cobra.Command, s *sandbox.Sandbox) (gone bool, err error) {
	if s.IsLive() {
		return false, nil
	}
	unwanted := func() (bool, error) {
		switch {
		case !s.HoldsWork():
			return true, nil
		case !f.unapplied:
			note(cmd, fmt.Sprintf("kept %s, which has unapplied work or snapshots", s.Name))
			tellOutside(cmd, s, s.Outside())
			return false, nil
		case f.yes || f.dryRun:
			return true, nil
		}
		yes, err := confirm(cmd, s.Name+" has unapplied work or snapshots. Remove it?")
		if err != nil {
			err = fmt.Errorf("kept %s: %w; pass --yes", s.Name, err)
		}
		return yes, err
	}
	if f.dryRun {
		return unwanted()
	}
	return s.DiscardIf(unwanted)
}
