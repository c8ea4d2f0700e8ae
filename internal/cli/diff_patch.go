package cli

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

// shownChanges is the part of a review that was asked for.
type shownChanges struct {
	files, ignored []*review.Change
	repos          []*review.Repo
	records        []rehearsal.Change
	outside        []string
}

func choose(changes *review.Review, chosen review.Selection) (shown shownChanges) {
	wanted := changes.WantsIgnored(chosen)
	for _, c := range changes.Changes {
		switch {
		case c.Implied || !chosen.CoversChange(c):
		case c.Ignored && !wanted(c):
			shown.ignored = append(shown.ignored, c)
		default:
			shown.files = append(shown.files, c)
		}
	}
	shown.repos = slices.DeleteFunc(slices.Clone(changes.Repos), func(one *review.Repo) bool {
		return !chosen.CoversRepo(one)
	})
	return shown
}

// printPatch writes exact bytes to a pipe, and safe, coloured text to a terminal.
func (shown shownChanges) printPatch(out, destination io.Writer) error {
	terminal := termtext.IsTerminal(destination)
	for _, c := range shown.files {
		file, err := c.Patch(!terminal && c.Portable())
		switch {
		case err != nil:
			return err
		case terminal:
			printColoured(out, termtext.StyleFor(destination), file.Text)
		case c.Portable():
			fmt.Fprint(out, file.Text)
		default: // git apply refuses a whole patch over such a file, but skips comments
			for line := range strings.Lines(file.Text) {
				fmt.Fprint(out, "# ", line)
			}
		}
	}
	return nil
}

func printColoured(out io.Writer, style termtext.Style, patch string) {
	paint := style.Bold
	for line := range strings.Lines(patch) {
		switch line = termtext.Block(strings.TrimSuffix(line, "\n")); {
		case strings.HasPrefix(line, "@@"):
			line, paint = style.Cyan(line), nil
		case paint != nil:
			line = paint(line)
		case strings.HasPrefix(line, "+"):
			line = style.Green(line)
		case strings.HasPrefix(line, "-"):
			line = style.Red(line)
		}
		fmt.Fprintln(out, line)
	}
}

// tell says what a patch can't. On a terminal, commits follow the files on standard output, where a pager has them.
func (shown shownChanges) tell(cmd *cobra.Command) error {
	terminal, destination := termtext.IsTerminal(cmd.OutOrStdout()), cmd.ErrOrStderr()
	if terminal {
		destination = cmd.OutOrStdout()
	}
	out := bufio.NewWriter(destination)
	if err := shown.printHistory(out, termtext.StyleFor(destination), true); err != nil || out.Flush() != nil {
		return err
	}
	for _, c := range shown.files {
		if !c.Portable() && !c.IsFolder() && c.Flag == "" && !terminal {
			note(cmd, c.Path+" is in the patch only as a comment, since git apply would refuse it")
		}
		if remarks := remarksOn(c); (remarks != "" || c.IsFolder()) && c.RenamedTo == nil {
			note(cmd, strings.TrimSpace(changeStatus(c)+" "+changeName(c)+"  "+remarks))
		}
	}
	for _, conflict := range review.Conflicts(shown.files, shown.repos) {
		tellConflict(cmd, conflict)
	}
	if line := shown.ignoredLine(); line != "" {
		note(cmd, line)
	}
	if len(shown.files)+len(shown.repos)+len(shown.records)+len(shown.ignored) == 0 {
		note(cmd, "no changes")
	}
	return nil
}

// printHistory lists each ref, each of its commits and each of their files, and then what is only staged.
func (shown shownChanges) printHistory(out io.Writer, style termtext.Style, withPatches bool) error {
	above := map[string]*review.Change{}
	for _, c := range shown.files {
		above[c.Path] = c
	}
	list := func(files []repo.File) {
		for _, file := range files {
			fmt.Fprintf(out, "    %-8s  %s  %s\n", file.Status, termtext.Line(renamed(file.From, file.Path)),
				sizeOf(style, file.Added, file.Removed, file.Binary)+modeOf(file))
			if c := above[file.Path]; withPatches && (c == nil || !hasPatch(c, file.Patch)) {
				printColoured(out, style, file.Patch)
			}
		}
	}
	for _, one := range shown.repos {
		where := ""
		if one.Path != ".git" {
			where = " in " + one.Path
		}
		for _, ref := range one.Refs {
			fmt.Fprintln(out, termtext.Line(ref.Title()+where+": "+ref.Describe()))
			commits, leftOut := one.Commits(ref)
			for commit := range commits {
				fmt.Fprintf(out, "  %.7s %s\n", commit.ID, termtext.Line(commit.Subject))
				for line := range strings.Lines(commit.Body) {
					if withPatches {
						fmt.Fprintln(out, "  | "+termtext.Line(strings.TrimSuffix(line, "\n")))
					}
				}
				list(commit.Files)
			}
			if leftOut > 0 {
				fmt.Fprintf(out, "  and %s that it fetched\n", termtext.Count(leftOut, "older commit"))
			}
		}
		staged, err := one.Staged()
		if err != nil {
			return err
		} else if len(staged) > 0 || one.Index() && len(one.Refs) == 0 {
			fmt.Fprintln(out, termtext.Line("git's index"+where+": changed"))
			list(staged)
		}
		for _, carried := range one.Carried {
			fmt.Fprintln(out, termtext.Line("  with a change to "+carried.Path+"  flagged: "+carried.Flag))
		}
		if why := one.Stuck(); why != "" {
			fmt.Fprintln(out, termtext.Line("can't be applied yet: "+why))
		}
	}
	return nil
}

// hasPatch reports whether a file's change is just that of a commit, so that it has been shown.
func hasPatch(c *review.Change, text string) bool {
	file, err := c.Patch(false)
	return err == nil && file.Text == text
}

func tellConflict(cmd *cobra.Command, conflict merge.Conflict) {
	note(cmd, fmt.Sprintf("conflict in %s: %s", conflict.Path, conflict.Reason))
	for _, hunk := range conflict.Hunks {
		printHunk(cmd.ErrOrStderr(), hunk)
	}
}

func printHunk(out io.Writer, hunk merge.Hunk) {
	style := termtext.StyleFor(out)
	side := func(sign, text string, paint func(string) string) {
		for line := range strings.Lines(text) {
			fmt.Fprintln(out, paint(sign+termtext.Block(strings.TrimRight(line, "\r\n"))))
		}
	}
	fmt.Fprintln(out, style.Cyan(strings.TrimSuffix(fmt.Sprint("<<<<<<< yours, at line ", hunk.Line), ", at line 0")))
	side("-", hunk.Host, style.Red)
	fmt.Fprintln(out, style.Cyan("======="))
	side("+", hunk.Sandbox, style.Green)
	fmt.Fprintln(out, style.Cyan(">>>>>>> the sandbox's"))
}
