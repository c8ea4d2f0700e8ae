package web

import (
	"fmt"
	"strings"

	"github.com/sandpit-project/sandpit/internal/report/page"
	"github.com/sandpit-project/sandpit/internal/report/plain"
	"github.com/sandpit-project/sandpit/internal/server/staged"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/repo"
	"github.com/sandpit-project/sandpit/internal/workspace/review"
)

const longestCommitMessage = 8 << 10

func (d *diffPage) history(one *review.Repo) page.Markup {
	var parts []page.Markup
	if d.picks {
		parts = append(parts, page.Tag("label", "check").Of(
			tick("take", staged.Key(one.Path), !d.HistoryDenied(one)).Start(),
			page.Tag("span").Text("Apply the git history in "+termtext.Line(one.Path))))
	} else {
		parts = append(parts, page.Tag("h3", "title").Text("Git history in "+termtext.Line(one.Path)))
	}
	for _, carried := range one.Carried {
		parts = append(parts, page.Tag("p", "finding caution").
			Textf("Risky: a commit changes %s: %s.", termtext.Line(carried.Path), carried.Flag))
	}
	for _, ref := range one.Refs {
		parts = append(parts, page.Tag("p").Text(plain.Capital(ref.Title())+": "+ref.Describe()))
		commits, _ := one.Commits(ref)
		drawn := 0
		for commit := range commits {
			parts, drawn = append(parts, d.commit(one, commit)), drawn+1
		}
		if more := len(ref.Commits) - drawn; more > 0 {
			parts = append(parts, page.Quiet(termtext.Count(more, "older commit")+" not shown."))
		}
	}
	if index, err := indexAsCommit(one); err != nil {
		parts = append(parts, alert("What is staged in git couldn't be read."))
	} else if len(index.Files) > 0 {
		parts = append(parts, d.commit(one, index))
	}
	return card(parts...)
}

func indexAsCommit(one *review.Repo) (repo.Commit, error) {
	files, err := one.Staged()
	return repo.Commit{Subject: "Staged, and not committed", Files: files}, err
}

func commitKey(one *review.Repo, commit repo.Commit) string {
	return staged.Key(one.Path + "\x00" + string(commit.ID))
}

func (d *diffPage) historyPart(key string) (page.Markup, error) {
	for _, one := range d.Repos {
		for _, ref := range one.Refs {
			commits, _ := one.Commits(ref)
			for commit := range commits {
				if commitKey(one, commit) == key {
					return d.commit(one, commit), nil
				}
			}
		}
		if commitKey(one, repo.Commit{}) == key {
			index, err := indexAsCommit(one)
			return d.commit(one, index), err
		}
	}
	return page.Markup{}, errNotFound
}

func (d *diffPage) commit(one *review.Repo, commit repo.Commit) page.Markup {
	key := commitKey(one, commit)
	parts := []page.Markup{page.Block(plain.Clip(commit.Body, longestCommitMessage))}
	for i, file := range commit.Files {
		if d.room <= 0 {
			parts = append(parts, page.Tag("p", "finding caution").Of(
				page.Text(termtext.Count(len(commit.Files)-i, "more file")+" not shown. "),
				page.If(!d.alone, d.partLink(key, page.Text("Show this commit in a new tab")))))
			break
		}
		parts = append(parts, committedFile(file), d.diff(file.Patch, key))
	}
	about := strings.TrimPrefix(fmt.Sprintf("%.7s · %s", string(commit.ID), termtext.Count(len(commit.Files), "file")),
		" · ")
	return page.Tag("details", "commit").WithIf(d.alone, "open", "").Of(
		page.Tag("summary").Of(page.Tag("strong").Text(plain.Clip(commit.Subject, 200)), page.Text(" "),
			page.Tag("span", "quiet").Text(about)),
		page.Join(parts...))
}

func committedFile(file repo.File) page.Markup {
	status, size := file.Status, fmt.Sprintf("+%d −%d", file.Added, file.Removed)
	if file.From != "" {
		status = "renamed"
	}
	if file.Binary {
		size = "not text"
	}
	mode := "mode " + file.NewMode
	if file.OldMode != "" {
		mode = "mode " + file.OldMode + " to " + file.NewMode
	}
	return page.Tag("p").Of(page.If(file.From != "", pathCode(file.From), page.Text(" → ")), pathCode(file.Path),
		page.Tag("span", "badges").Of(statusBadge(status),
			page.If(file.NewMode != "" && file.NewMode != file.OldMode, page.Badge(page.Caution, mode)),
			page.Tag("span", "quiet").Text(size)))
}
