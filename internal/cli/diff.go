package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

func newDiff() *cobra.Command {
	var stat, asJSON bool
	var chosen review.Selection
	cmd := &cobra.Command{
		Use:   "diff [NAME] [PATH...]",
		Short: "Show what a sandbox changed",
		Long: `Show what a sandbox changed since it started or last pulled, and hasn't been
applied: its files, and each commit with its own diff. Piped, the output is a
patch that git apply takes; commits, flagged files and conflicts are told on
standard error.`,
		Example:           "  sandpit diff\n  sandpit diff --stat\n  sandpit diff dev src/ > changes.patch",
		GroupID:           groupReview,
		ValidArgsFunction: completeSandbox,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, paths, err := findSandboxAndPaths(cmd, args)
			if err != nil {
				return err
			}
			chosen.Paths = paths
			changes, err := reviewOf(s)
			if err != nil {
				return err
			}
			// Printing comes after the hold, or a pager would keep the sandbox paused.
			defer changes.Close()
			shown := choose(changes, chosen)
			if len(paths) == 0 {
				if shown.records, err = rehearsal.Changes(s); err != nil {
					note(cmd, err.Error())
				}
				shown.outside = s.Outside()
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			switch {
			case asJSON:
				err = shown.printJSON(out)
			case stat:
				err = shown.printStat(out, termtext.StyleFor(cmd.OutOrStdout()))
			default:
				shown.printRecords(out, cmd.OutOrStdout())
				err = shown.printPatch(out, cmd.OutOrStdout())
			}
			if err := errors.Join(err, out.Flush()); err != nil {
				return err
			}
			if !asJSON && !stat {
				err = shown.tell(cmd)
			}
			tellReviewNotes(cmd, changes)
			if !asJSON {
				tellOutside(cmd, s, shown.outside)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "list the changes instead of showing them")
	cmd.Flags().BoolVar(&asJSON, "json", false, "list the changes as JSON")
	cmd.Flags().BoolVar(&chosen.Ignored, "ignored", false, "include what .gitignore ignores")
	cmd.MarkFlagsMutuallyExclusive("stat", "json")
	return cmd
}

func reviewOf(s *sandbox.Sandbox) (changes *review.Review, err error) {
	err = s.Hold(func(held sandbox.Held) (err error) {
		changes, err = held.Workspace.Review()
		return err
	})
	return changes, err
}

// findSandboxAndPaths reads [NAME] [PATH...]. The first word is a name if a sandbox has it and no -- comes before it.
func findSandboxAndPaths(cmd *cobra.Command, args []string) (s *sandbox.Sandbox, paths []string, err error) {
	var unnamed error
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 && sandbox.CheckName(args[0]) == nil {
		if s, unnamed = findSandbox(args[:1]); unnamed == nil {
			return s, projectPaths(s, args[1:]), nil
		} else if !errors.Is(unnamed, sandbox.ErrNotFound) || cmd.ArgsLenAtDash() > 0 {
			return nil, nil, unnamed
		}
	}
	if s, err = findSandbox(nil); err != nil {
		return nil, nil, errors.Join(unnamed, err)
	}
	paths = projectPaths(s, args)
	// A mistyped name must not pass for a path without changes.
	if unnamed != nil && !isPathIn(s, paths[0]) {
		return nil, nil, fmt.Errorf("%w; nor is there such a path", unnamed)
	}
	return s, paths, nil
}

func isPathIn(s *sandbox.Sandbox, path string) bool {
	if _, err := os.Lstat(filepath.Join(s.Project, path)); err == nil {
		return true
	}
	staged, err := s.Workspace()
	if err != nil {
		return false
	}
	changes, err := staged.Review()
	if err != nil {
		return false
	}
	defer changes.Close()
	return changes.Unmatched(review.Selection{Paths: []string{path}}) == nil
}

// projectPaths spells paths as a review does. They start at the working directory if that is in the project.
func projectPaths(s *sandbox.Sandbox, typed []string) (paths []string) {
	inside := func(path string) (string, bool) {
		relative, err := filepath.Rel(s.Project, path)
		return relative, err == nil && filepath.IsLocal(relative)
	}
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	if _, ok := inside(dir); !ok {
		dir = s.Project
	}
	for _, path := range typed {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if relative, ok := inside(path); ok {
			path = relative
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}

func tellReviewNotes(cmd *cobra.Command, changes *review.Review) {
	for _, text := range changes.Notes {
		note(cmd, text)
	}
	if changes.LandedAs != "" {
		note(cmd, "all this was applied as the branch "+changes.LandedAs)
	}
	if changes.Suspect {
		note(cmd, "warning: "+review.ErrSuspect.Error())
	}
}

func tellOutside(cmd *cobra.Command, s *sandbox.Sandbox, paths []string) {
	if len(paths) > 0 {
		note(cmd,
			fmt.Sprintf(
				"outside the project, and never applied: %s; to copy it out: sandpit exec %s -- tar -c %s | tar -x",
				listSome(paths, 4), s.Name,
				termtext.ShellLine([]string{"-C", filepath.Dir(paths[0]), "./" + filepath.Base(paths[0])})))
	}
}
