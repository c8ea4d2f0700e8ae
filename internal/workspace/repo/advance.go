package repo

import (
	"bytes"

	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Advance finds commits that both sides have gained, as when the user merged the sandbox's branch, or both pulled.
// It returns the files that bring the base up to those. Without them, going on from such a commit would conflict with
// it.
func (c *Checkout) Advance() (files []layer.File) {
	r := c.repo
	if r.Purpose == Mirror || c.host.ID == "" || c.sandbox.ID == "" || c.host.ID == c.base.ID ||
		c.sandbox.ID == c.base.ID {
		return nil
	}
	common := r.store.MergeBase(c.sandbox.ID, c.host.ID)
	bothSwitched := c.sandbox.Ref == c.host.Ref && c.sandbox.Ref != c.base.Ref
	if common == "" || common == c.base.ID || !bothSwitched && c.base.ID != "" && r.store.Reaches(c.base.ID, common) {
		return nil
	}
	changes, err := r.store.CompareCommits(c.base.ID, common)
	if err != nil {
		return nil
	}
	c.base.ID, c.advanced = common, changes
	for _, change := range changes {
		if file, ok := c.checkedOut(change.Path, change.New); ok {
			files = append(files, file)
		}
	}
	return files
}

// checkedOut returns a file of a commit as a work tree has it. One of the two sides usually holds just that.
func (c *Checkout) checkedOut(name string, file gitfmt.File) (layer.File, bool) {
	name = c.At(name)
	if file.Mode == 0 {
		return layer.File{Path: name}, !c.Root.Sandbox.Is(name, tree.Dir)
	}
	for _, side := range []*layer.Stack{c.Root.Sandbox, c.Root.Host} {
		if e, _ := side.Find(name); e.Kind != tree.Absent && c.matches(e, file) {
			return layer.FileOf(e), true
		}
	}
	content, err := c.repo.store.Blob(file.ID, merge.MaxText)
	made := layer.File{Path: name, Kind: tree.File, Perm: file.Mode & 0o777, Content: content}
	if file.Mode == gitfmt.ModeLink {
		made.Kind = tree.Link
	} else if e, _ := c.Root.Sandbox.Find(name); e.Kind == tree.File && gitfmt.FileMode(e.Perm) == file.Mode {
		made.Perm = e.Perm
	}
	if made.Kind == tree.File && c.hasCarriageReturns(name, content, file) {
		made.Content = bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))
	}
	return made, err == nil
}

// hasCarriageReturns reports whether the work tree has a file with CRLF, where git stores it with LF.
func (c *Checkout) hasCarriageReturns(name string, stored []byte, file gitfmt.File) bool {
	text, attributes := []byte(c.Root.Sandbox.Text(name, merge.MaxText)), c.repo.Settings(c.Root).sandbox.Of(name)
	return !bytes.Contains(stored, []byte("\r")) && c.losesCarriageReturns(attributes, text, file)
}
