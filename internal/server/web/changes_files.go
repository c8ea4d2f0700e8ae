package web

import (
	"cmp"
	"fmt"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/server/staged"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/textfile"
	"github.com/sandpit-project/sandpit/internal/workspace/patch"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

const (
	// listedFiles is how many files have a row in the list. Their boxes fit in a form.
	listedFiles = 3000
	// How many bytes of diffs a page shows: in all, for a file among others, and for one alone.
	pageDiffSize, listedDiffSize, aloneDiffSize = 768 << 10, 32 << 10, 4 << 20
	// cardCost stands for the markup around a diff.
	cardCost = 2 << 10
)

// diffPage draws changes until its room is used up. The rest get links, which open in a new tab so that ticks stay.
type diffPage struct {
	*staged.Changes
	box teamSandbox
	// picks offers boxes to tick, and alone is for a page of one file or commit.
	picks, alone bool
	room         int
}

func pathCode(path string) page.Markup { return page.Tag("code").Text(termtext.Line(path)) }

func (d *diffPage) partLink(key string, label page.Markup) page.Markup {
	return page.Tag("a").With("href", d.box.address("changes", "part", key)+"?of="+d.Digest).With("target", "_blank").
		Of(label)
}

// diff draws as much of a patch as there is room for. key names the page that has more.
func (d *diffPage) diff(text, key string) page.Markup {
	most := d.room
	if !d.alone {
		most = min(most, listedDiffSize)
	}
	drawn, leftOut := page.Diff(text, most)
	d.room -= min(page.DiffSize(text), max(most, 0)) + cardCost
	return page.Join(drawn, page.If(leftOut > 0, page.Tag("p", "finding caution").Of(
		page.Text(termtext.Count(leftOut, "more line")+" not shown. "),
		page.If(!d.alone, d.partLink(key, page.Text("Show it all in a new tab"))))))
}

func (d *diffPage) part(key string) (page.Markup, error) {
	for _, file := range d.Files {
		if staged.Key(file.Path) == key {
			changed, err := file.Patch(false)
			return d.fileCard(file, changed), err
		}
	}
	return d.historyPart(key)
}

// files returns the list of files, and their diffs.
func (d *diffPage) files() (list, diffs page.Markup, _ error) {
	var rows, cards []page.Markup
	for _, file := range d.Files[:min(len(d.Files), listedFiles)] {
		changed, err := file.Patch(false)
		if err != nil {
			return list, diffs, err
		}
		key := staged.Key(file.Path)
		link := d.partLink(key, fileName(file))
		// Half of the room is kept for the commits.
		if d.room > 0 && (len(d.Repos) == 0 || d.room > pageDiffSize/2) {
			link = page.Tag("a").With("href", "#file-"+key).Of(fileName(file))
			cards = append(cards, d.fileCard(file, changed))
		}
		box := page.Tag("span").Of()
		if d.picks && staged.Risk(file) == "" {
			box = tick("take", key, d.DeniedBy(file) == "").With("aria-label", "Apply "+file.Path).Start()
		}
		rows = append(rows,
			page.Tag("li").Of(page.If(d.picks, box), page.Tag("div").Of(link, d.fileBadges(file, changed))))
	}
	var remarks []page.Markup
	if more := len(rows) - len(cards); more > 0 {
		remarks = append(remarks, page.Textf("The diffs of the last %s don't fit here. Open each from the list.",
			termtext.Count(more, "file")))
	}
	if more := len(d.Files) - len(rows); more > 0 {
		remarks = append(
			remarks,
			page.Textf("%s not listed, and a decision here covers them too. “sandpit diff” shows all.",
				termtext.Count(more, "more file")+" changed but are"),
		)
	}
	files := page.Tag("ul", "card files").With("aria-label", "Changed files").With("tabindex", "0").Of(rows...)
	return page.If(rows != nil, files), page.Join(page.Join(cards...), page.Callout(page.Caution, remarks...)), nil
}

// tick is a box of the decision's form.
func tick(name, value string, checked bool) page.Element {
	return page.Tag("input").With("type", "checkbox").With("form", approvalForm).With("name", name).
		With("value", value).WithIf(checked, "checked", "")
}

func fileName(file *review.Change) page.Markup {
	return page.Join(page.If(file.RenamedFrom != nil, pathCode(file.OldPath()), page.Text(" → ")), pathCode(file.Path))
}

func statusBadge(status string) page.Markup {
	return page.Badge(cmp.Or(map[string]page.Tone{"added": page.Good, "deleted": page.Bad}[status], page.Info), status)
}

func (d *diffPage) fileBadges(file *review.Change, changed patch.File) page.Markup {
	status, old := file.Status(), file.Old
	if file.RenamedFrom != nil {
		status, old = "renamed", file.RenamedFrom.Old
	}
	size := fmt.Sprintf("+%d −%d", changed.Added, changed.Removed)
	if file.IsFolder() {
		size = "folder"
	} else if changed.Binary {
		size = textfile.Size(max(file.New.Size, old.Size))
	}
	executable := func(node tree.Node) bool { return node.Kind == tree.File && node.Perm&0o111 != 0 }
	return page.Tag("span", "badges").Of(statusBadge(status),
		page.If(executable(file.New) && !executable(old), page.Badge(page.Caution, "executable")),
		page.If(file.New.Kind == tree.Link, page.Badge(page.Caution, "link")),
		page.If(staged.Risk(file) != "", page.Badge(page.Caution, "risky")),
		page.If(file.Conflict != nil, page.Badge(page.Bad, "conflict")),
		page.If(d.DeniedBy(file) != "", page.Badge(page.Bad, "denied")),
		page.Tag("span", "quiet").Text(size))
}

func (d *diffPage) fileRemarks(file *review.Change) (remarks []string) {
	add := func(when bool, format string, args ...any) {
		if when {
			remarks = append(remarks, fmt.Sprintf(format, args...))
		}
	}
	old, details := cmp.Or(file.RenamedFrom, file).Old, file.Details()
	add(d.DeniedBy(file) != "", "%s denied this change.", d.DeniedBy(file))
	add(staged.Risk(file) != "", "Risky: %s.", staged.Risk(file))
	add(details.Conflict != "", "In conflict: %s.", details.Conflict)
	add(file.Merges, "It will be merged with your own edits.")
	add(file.LandsAt != "", "It goes to %s, where you moved it.", termtext.Line(file.LandsAt))
	add(file.Branch != "", "It is on the branch %s, which you haven't checked out.", termtext.Line(file.Branch))
	add(old.Kind == file.New.Kind && old.Perm != file.New.Perm, "Its permissions go from %03o to %03o.", old.Perm,
		file.New.Perm)
	add(old.Kind == tree.File && file.New.Kind == tree.Link, "A link replaces this file.")
	add(old.Kind == tree.Link && file.New.Kind == tree.File, "A file replaces this link.")
	add(file.New.Kind == tree.Link, "The link leads to the path that is added below.")
	return remarks
}

func (d *diffPage) fileCard(file *review.Change, changed patch.File) page.Markup {
	key := staged.Key(file.Path)
	var body page.Markup
	switch {
	case changed.Binary:
		body, d.room = page.Quiet("This isn't text, or is too large to show."), d.room-cardCost
	case d.picks && offersHunks(file, changed):
		body = page.Tag("input").With("type", "hidden").With("form", approvalForm).With("name", "hunks").
			With("value", key).Start()
		for n, hunk := range changed.Hunks {
			label := page.Tag("label", "check").Of(tick("hunk", fmt.Sprint(key, ".", n), true).Start(),
				page.Tag("span", "quiet").Textf("Apply part %d of %d", n+1, len(changed.Hunks)))
			drawn, _ := page.Diff(hunk.Text, listedDiffSize)
			body = page.Join(body, label, drawn)
		}
		d.room -= page.DiffSize(changed.Text) + cardCost
	default:
		body = d.diff(changed.Text, key)
	}
	if body.IsZero() && file.RenamedFrom != nil {
		body = page.Quiet("Its content is the same.")
	}
	return page.Tag("details", "card file").With("id", "file-"+key).With("open", "").Of(
		page.Tag("summary").Of(fileName(file), d.fileBadges(file, changed)),
		page.Each(d.fileRemarks(file), page.Tag("p", "finding caution").Text), body)
}

// offersHunks is true of an edit in several places, all of which are shown.
func offersHunks(file *review.Change, changed patch.File) bool {
	return len(changed.Hunks) > 1 && file.Old.Kind == file.New.Kind && page.DiffSize(changed.Text) <= listedDiffSize
}
