package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/rehearsal"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

func renamed(from, to string) string {
	if from == "" {
		return to
	}
	return from + " -> " + to
}

func changeName(c *review.Change) string {
	if c.IsFolder() {
		return c.Path + "/"
	}
	return renamed(c.OldPath(), c.Path)
}

func changeStatus(c *review.Change) string {
	if c.RenamedFrom != nil {
		return "renamed"
	}
	return c.Status()
}

func remarksOn(c *review.Change) string { return strings.Join(c.Remarks(), "; ") }

func sizeOf(style termtext.Style, added, removed int, binary bool) string {
	if binary {
		return "binary"
	}
	return style.Green(fmt.Sprint("+", added)) + " " + style.Red(fmt.Sprint("-", removed))
}

func modeOf(file repo.File) string {
	if file.OldMode != "" && file.NewMode != "" {
		return "  mode " + file.OldMode + " to " + file.NewMode
	} else if file.NewMode != "" && file.NewMode != "100644" {
		return "  mode " + file.NewMode
	}
	return ""
}

// printStat lists each change on a line, and then the totals.
func (shown shownChanges) printStat(out io.Writer, style termtext.Style) error {
	lines := slices.DeleteFunc(slices.Clone(shown.files), func(c *review.Change) bool { return c.RenamedTo != nil })
	width := 0
	for _, c := range lines {
		width = min(max(width, len(changeName(c))), 60)
	}
	for _, c := range lines {
		file, err := c.Patch(false)
		if err != nil {
			return err
		}
		size := sizeOf(style, file.Added, file.Removed, file.Binary)
		if c.IsFolder() {
			size = "folder"
		}
		if remarks := remarksOn(c); remarks != "" {
			size += "  " + style.Yellow(termtext.Line(remarks))
		}
		fmt.Fprintf(out, "%-8s  %-*s  %s\n", changeStatus(c), width, termtext.Line(changeName(c)), size)
	}
	if err := shown.printHistory(out, style, false); err != nil {
		return err
	}
	if line := shown.ignoredLine(); line != "" {
		fmt.Fprintln(out, termtext.Line(line))
	}
	var totals []string
	if len(shown.files)+len(shown.repos) > 0 || len(shown.records)+len(shown.ignored) == 0 {
		totals = append(totals, review.Summarize(shown.files, shown.repos).String())
	}
	for _, c := range shown.records {
		fmt.Fprintf(out, "%-8s  %s\n", c.Kind, termtext.Line(recordName(c)))
	}
	if len(shown.records) > 0 {
		totals = append(totals, termtext.Count(len(shown.records), "simulated record"))
	}
	if len(totals) == 0 {
		return nil
	}
	_, err := fmt.Fprintln(out, strings.Join(totals, "; "))
	return err
}

func (shown shownChanges) ignoredLine() string {
	if len(shown.ignored) == 0 {
		return ""
	}
	return fmt.Sprintf("%s left out, as in %s; --ignored includes them",
		termtext.Count(len(shown.ignored), "ignored file"), listSome(review.Tops(shown.ignored), 3))
}

// diffItem is one element of `diff --json`. Kind tells which fields it has.
type diffItem struct {
	ID     string    `json:"id"`
	Kind   string    `json:"kind"`
	Status string    `json:"status,omitempty"`
	Path   string    `json:"path,omitempty"`
	Old    tree.Node `json:"old,omitzero"`
	New    tree.Node `json:"new,omitzero"`
	review.Details
	Added   int               `json:"added,omitempty"`
	Removed int               `json:"removed,omitempty"`
	Binary  bool              `json:"binary,omitempty"`
	Patch   string            `json:"patch,omitempty"`
	Ref     *repo.Ref         `json:"ref,omitempty"`
	Files   []repo.File       `json:"files,omitempty"`
	Count   int               `json:"count,omitempty"`
	Paths   []string          `json:"paths,omitempty"`
	Record  *rehearsal.Change `json:"record,omitempty"`
}

func (shown shownChanges) printJSON(out io.Writer) error {
	var items []diffItem
	for _, c := range shown.files {
		file, err := c.Patch(false)
		if err != nil {
			return err
		}
		items = append(items, diffItem{
			ID: c.Path, Kind: "file", Status: c.Status(), Path: c.Path, Old: c.Old, New: c.New, Details: c.Details(),
			Added: file.Added, Removed: file.Removed, Binary: file.Binary, Patch: file.Text,
		})
	}
	for _, one := range shown.repos {
		more, err := itemsOfRepo(one)
		if items = append(items, more...); err != nil {
			return err
		}
	}
	for _, c := range shown.records {
		items = append(items, diffItem{ID: recordName(c), Kind: "record", Status: string(c.Kind), Record: &c})
	}
	if len(shown.ignored) > 0 {
		items = append(items,
			diffItem{ID: ":ignored", Kind: "ignored", Count: len(shown.ignored), Paths: review.Tops(shown.ignored)})
	}
	for _, path := range shown.outside {
		items = append(items, diffItem{ID: path, Kind: "outside", Path: path})
	}
	return printJSONList(out, items)
}

func itemsOfRepo(one *review.Repo) (items []diffItem, _ error) {
	for _, ref := range one.Refs {
		items = append(items,
			diffItem{ID: one.Path + "/" + ref.Name, Kind: "ref", Path: one.Path, Ref: new(one.Described(ref))})
	}
	for _, carried := range one.Carried {
		items = append(items, diffItem{
			ID: one.Path + ":" + carried.Path, Kind: "committed", Path: carried.Path,
			Details: review.Details{Flagged: carried.Flag},
		})
	}
	conflicts := one.Conflicts
	if why := one.Stuck(); why != "" {
		conflicts = append([]merge.Conflict{{Path: one.Path, Reason: why}}, conflicts...)
	}
	for _, c := range conflicts {
		items = append(items, diffItem{
			ID: one.Path + "!" + c.Path, Kind: "conflict", Path: c.Path,
			Details: review.Details{Conflict: c.Reason, Hunks: c.Hunks},
		})
	}
	staged, err := one.Staged()
	if one.Index() || len(staged) > 0 {
		items = append(items, diffItem{ID: one.Path + "/index", Kind: "index", Path: one.Path, Files: staged})
	}
	return items, err
}
