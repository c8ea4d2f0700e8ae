package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/sandbox"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
	"github.com/sandpit-project/sandpit/internal/sim"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// How many files a page shows, and how much of each among others and alone.
const filesOnPage, listedDiffSize, shownDiffSize = 50, 32 << 10, 4 << 20

var errChangesMoved error = &refusal.Error{Kind: refusal.Conflict, Message: "the files have changed since they were shown, so nothing was done; go back, reload the page and read them again"}

// shownChanges leaves out what .gitignore does, and puts the risky files first.
func shownChanges(found *review.Review) []*review.Change {
	changes := slices.DeleteFunc(slices.Clone(found.Changes), func(c *review.Change) bool { return c.Ignored || c.Implied || c.RenamedTo != nil })
	slices.SortStableFunc(changes, func(a, b *review.Change) int {
		return cmp.Or(min(len(b.Flag), 1)-min(len(a.Flag), 1), min(len(b.Details().Conflict), 1)-min(len(a.Details().Conflict), 1))
	})
	return changes
}

// riskyPaths are those that are applied only if accepted by name, be it as files or in commits.
func riskyPaths(found *review.Review) (paths []string) {
	for _, c := range found.Changes {
		if c.Flag != "" && !c.Ignored && !c.Implied {
			paths = append(paths, cmp.Or(c.Group, c.Path))
		}
	}
	for _, repo := range found.Repos {
		for _, carried := range repo.Carried {
			paths = append(paths, carried.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// summaryWords avoids "flagged", which on these pages is what people do to a moment.
func summaryWords(summary review.Summary) string {
	summary.Flagged = 0
	return summary.String()
}

// withReview holds a sandbox still while work runs, so that what is drawn or applied is what the digest stands for.
// With a digest that was shown earlier, it refuses any other content.
func withReview(box teamSandbox, shown string, work func(held sandbox.Held, found *review.Review, digest string) error) error {
	return box.Hold(func(held sandbox.Held) error {
		found, err := held.Workspace.Review()
		if err != nil {
			return err
		}
		defer found.Close()
		digest, err := found.Digest()
		if err != nil {
			return err
		} else if shown != "" && shown != digest {
			return errChangesMoved
		}
		return work(held, found, digest)
	})
}

func (s *Site) changesPage(v *visit) (reply, error) {
	box, err := v.sandbox(v.PathValue("sandbox"))
	if err != nil {
		return nil, err
	}
	var files page.Markup
	if !box.JournalOnly {
		err = withReview(box, v.FormValue("hash"), func(held sandbox.Held, found *review.Review, digest string) (err error) {
			if files = leftOutSection(box, found); len(shownChanges(found))+len(found.Repos) == 0 {
				return nil
			}
			leftOut := files
			files, err = v.fileSection(found, digest)
			files = page.Join(files, leftOut, page.If(held.Workspace.Mode() != workspace.Direct && !box.isRehearsal(), v.verdictSection(box, found, digest)))
			return err
		})
	}
	body := page.Join(files, recordSection(box))
	if body.IsZero() {
		body = empty("No changes", "This run has changed no file and no simulated record, or its changes have been applied.")
	}
	changes := sandboxView(box, "Changes", body)
	changes.frozen = true
	return changes, box.team.Tell(err)
}

// leftOutSection names what no decision here applies.
func leftOutSection(box teamSandbox, found *review.Review) page.Markup {
	var lines []string
	for _, c := range found.Changes {
		if c.Ignored && !c.Implied {
			lines = append(lines, termtext.Line(c.Path)+", which git ignores")
		}
	}
	if more := len(lines) - filesOnPage; more > 0 {
		lines = append(lines[:filesOnPage], "and "+termtext.Count(more, "more ignored file"))
	}
	for _, path := range box.Outside() {
		lines = append(lines, termtext.Line(path)+", which lies outside the project")
	}
	return page.If(lines != nil, page.Section("Stays in the sandbox", card(page.List(lines))))
}

func recordSection(box teamSandbox) page.Markup {
	if box.JournalOnly {
		return page.Markup{}
	}
	found, err := box.RecordChanges()
	var changes []sim.Change
	for _, change := range found {
		changes = append(changes, change.Change)
	}
	return page.If(changes != nil || err != nil, page.Section("Simulated records",
		page.If(err != nil, alert("Some of the records couldn't be read.")),
		page.If(changes != nil, card(page.Each(plain.Records(changes), plain.Record.HTML)))))
}

func (v *visit) fileSection(found *review.Review, digest string) (page.Markup, error) {
	all := shownChanges(found)
	first, _ := strconv.Atoi(cmp.Or(v.FormValue("only"), v.FormValue("from")))
	first, count, most := min(max(first, 0), len(all)), filesOnPage, listedDiffSize
	if v.FormValue("only") != "" {
		count, most = 1, shownDiffSize
	}
	to := func(key string, index int) string { return fmt.Sprintf("?hash=%s&%s=%d", digest, key, index) }
	last := min(first+count, len(all))
	var cards, notes []page.Markup
	for i := first; i < last; i++ {
		drawn, err := fileCard(all[i], most, to("only", i))
		if err != nil {
			return page.Markup{}, err
		}
		cards = append(cards, drawn)
	}
	for _, note := range found.Notes {
		notes = append(notes, page.Text(sentence(note)))
	}
	if found.Suspect {
		notes = append(notes, page.Text(sentence(review.ErrSuspect.Error())))
	}
	pager := page.If(last-first < len(all), page.Tag("div", "row pager").Of(
		page.Quiet(fmt.Sprintf("Files %d to %d of %d.", first+1, last, len(all))),
		page.If(first > 0, linkButton(to("from", max(first-filesOnPage, 0)), "Earlier files", "small")),
		page.If(last < len(all), linkButton(to("from", last), "Later files", "small"))))
	return page.Section(plain.Capital(summaryWords(review.Summarize(all, found.Repos))),
		page.Callout(page.Caution, notes...), page.Join(cards...), pager, page.Each(found.Repos, repoCard)), nil
}

func fileCard(c *review.Change, most int, whole string) (page.Markup, error) {
	patch, err := c.Patch(false)
	diff, leftOut := page.Diff(patch.Text, most)
	var remarks []string
	if c.Flag != "" {
		remarks = append(remarks, "Risky: "+c.Flag+".")
	}
	if c.Conflict != nil {
		remarks = append(remarks, "In conflict: "+c.Conflict.Reason+".")
	}
	if from := c.OldPath(); from != "" {
		remarks = append(remarks, "Renamed from "+termtext.Line(from)+".")
	}
	if c.Old.Kind == c.New.Kind && c.Old.Perm != c.New.Perm {
		remarks = append(remarks, fmt.Sprintf("Its permissions go from %03o to %03o.", c.Old.Perm, c.New.Perm))
	}
	if c.New.Kind == tree.Link {
		remarks = append(remarks, "This is a link, which leads to the path below.")
	}
	size := fmt.Sprintf("+%d −%d", patch.Added, patch.Removed)
	if c.IsFolder() {
		size = "folder"
	} else if patch.Binary {
		size, diff = textfile.Size(max(c.New.Size, c.Old.Size)), page.Quiet("This isn't text, or is too large to show.")
	}
	tone := map[string]page.Tone{"added": page.Good, "deleted": page.Bad, "modified": page.Info}[c.Status()]
	return page.Tag("details", "card file").With("open", "").Of(
		page.Tag("summary").Of(page.Tag("code").Text(termtext.Line(c.Path)), page.Text(" "), page.Badge(tone, c.Status()), page.Text(" "),
			page.If(c.Flag != "", page.Badge(page.Caution, "risky")), page.Text(" "), page.Tag("span", "quiet").Text(size)),
		page.Each(remarks, page.Tag("p", "finding caution").Text), diff,
		page.If(leftOut > 0, page.Tag("p", "finding caution").Of(page.Text(termtext.Count(leftOut, "more line")+" not shown. "),
			page.If(most < shownDiffSize, page.Link(whole, "Show the whole file"))))), err
}

func repoCard(one *review.Repo) page.Markup {
	var parts []page.Markup
	diffs := func(files []repo.File) {
		for _, file := range files {
			diff, leftOut := page.Diff(file.Patch, listedDiffSize)
			parts = append(parts, page.Tag("p").Of(page.Tag("code").Text(termtext.Line(file.Path)), page.Text(" "+file.Status)), diff,
				page.If(leftOut > 0, page.Tag("p", "finding caution").Text(termtext.Count(leftOut, "more line")+" not shown.")))
		}
	}
	for _, ref := range one.Refs {
		parts = append(parts, page.Tag("p").Text(plain.Capital(ref.Title())+": "+ref.Describe()))
		commits, _ := one.Commits(ref)
		for commit := range commits {
			parts = append(parts, page.Tag("h4").Text(commit.Subject))
			diffs(commit.Files)
		}
	}
	if staged, err := one.Staged(); err != nil || len(staged) > 0 {
		parts = append(parts, page.Tag("h4").Text("Staged, and not committed"), page.If(err != nil, alert("This couldn't be read.")))
		diffs(staged)
	}
	for _, carried := range one.Carried {
		parts = append(parts, page.Tag("p", "finding caution").Text("Risky: a commit changes "+termtext.Line(carried.Path)+": "+carried.Flag+"."))
	}
	return card(page.Tag("h3", "title").Text("Git history in "+termtext.Line(one.Path)), page.Join(parts...))
}
