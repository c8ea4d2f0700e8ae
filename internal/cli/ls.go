package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sandpit-project/sandpit/internal/cli/overview"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

type lsFlags struct {
	all, asJSON, watch bool
	watcher            overview.Watcher
}

func newLs() *cobra.Command {
	var f lsFlags
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List this project's sandboxes, and what each waits for",
		Long: `List this project's sandboxes, newest first. Outside a project, list all.

WAITING is what needs you: approvals, a detached agent that rang its bell or has
been quiet for ten seconds, or the review of a stopped sandbox's work.`,
		Example: "  sandpit ls --watch\n  sandpit ls --all --json",
		GroupID: groupRun,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	cmd.Flags().BoolVarP(&f.all, "all", "a", false, "list the sandboxes of every project")
	cmd.Flags().BoolVar(&f.watch, "watch", false, "keep the list current, until Ctrl-C")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON; with --watch, a line for each change")
	return cmd
}

func (f *lsFlags) run(cmd *cobra.Command) error {
	store, err := openStore()
	if err != nil {
		return err
	}
	var project string
	if !f.all {
		project, _ = currentProject()
	}
	for last, first := "", true; ; first = false {
		began := time.Now()
		list, err := store.List(project)
		if err != nil && first {
			note(cmd, err.Error())
		}
		rows := f.watcher.Describe(list)
		switch {
		case f.watch:
			if last, err = f.redraw(cmd.OutOrStdout(), rows, project == "", last); err != nil {
				return err
			}
			time.Sleep(max(time.Second, 2*time.Since(began)))
		case f.asJSON:
			return printJSONList(cmd.OutOrStdout(), rows)
		case len(rows) == 0:
			note(cmd, "no sandboxes here; `sandpit run -- COMMAND` starts one, "+
				"and `sandpit ls --all` lists other projects'")
			return nil
		default:
			return printSandboxes(cmd.OutOrStdout(), rows, project == "")
		}
	}
}

// redraw prints the list unless it is as it was last, and returns what to compare the next one with.
func (f *lsFlags) redraw(out io.Writer, rows []overview.Row, withProject bool, last string) (string, error) {
	encoded, err := json.Marshal(append([]overview.Row{}, rows...))
	now, text := string(encoded), termtext.JSON(encoded)+"\n"
	if !f.asJSON {
		var table strings.Builder
		err = printSandboxes(&table, rows, withProject)
		text = table.String() + "\n"
		if cols, lines, none := term.GetSize(int(os.Stdout.Fd())); none == nil && cols > 0 && lines > 1 {
			text = "\x1b[H" + fit(table.String(), cols, lines-1) + "\x1b[J"
			now = text
		}
	}
	if err == nil && now != last {
		_, err = io.WriteString(out, text)
	}
	return now, err
}

// fit cuts text to a terminal's size, and has each line erase what was there.
func fit(text string, cols, most int) string {
	var out strings.Builder
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for _, line := range lines[:min(len(lines), most)] {
		out.WriteString("\x1b[K" + shorten(line, cols) + "\n")
	}
	return out.String()
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

func printSandboxes(out io.Writer, listed []overview.Row, withProject bool) error {
	headings := strings.Fields("NAME STATE AGE WAITING CHANGES DENIED COST DISK BRANCH TASK PROJECT")
	if !withProject {
		headings = headings[:len(headings)-1]
	}
	var rows [][]string
	for _, s := range listed {
		row := []string{
			s.ID, s.State, age(time.Since(s.Created)), cmp.Or(s.Waiting, "-"), cmp.Or(s.Changes, "none"),
			s.DeniedText(),
			s.CostText(), textfile.Size(s.Disk), shorten(cmp.Or(s.Branch, "-"), 24), shorten(s.Task, 40), s.Project,
		}
		rows = append(rows, row[:len(headings)])
	}
	return printTable(out, headings, rows)
}

func age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}
