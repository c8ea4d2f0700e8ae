package repo

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/merge"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// Settings are how the user's git treats the files of one root.
type Settings struct {
	gitconfig.Config
	// info is the repository's folder of that name.
	info          string
	host, sandbox *gitdir.Attributes
}

// Settings reads them when they are first needed.
func (c *Context) Settings(root *Root) *Settings {
	if root.settings == nil {
		found := gitdir.Locate(root.Path)
		s := &Settings{Config: c.User.Load(found), info: found.Common + "/info"}
		personal, info := gitconfig.ReadFile(s.Get("core.attributesfile")), gitconfig.ReadFile(s.info+"/attributes")
		s.host, s.sandbox = gitdir.NewAttributes(root.Host, personal, info), gitdir.NewAttributes(root.Sandbox,
			personal, info)
		root.settings = s
	}
	return root.settings
}

// Driver is how the host's attributes have a file merged. A program of the user's is never run.
func (s *Settings) Driver(name string) merge.Driver {
	switch driver := s.host.Of(name)["merge"]; {
	case driver == "union":
		return merge.Union
	case driver == gitfmt.Unset, driver == "binary", s.Get("merge."+driver+".driver") != "":
		return merge.Whole
	}
	return merge.ByLine
}

// cleaned is a file as git would store it.
type cleaned struct {
	mode    uint32
	content []byte
	// large is its name in Git LFS, if content only points there.
	large string
}

// clean does to a file what `git add` would. It fails if that takes a program.
func (c *Checkout) clean(e layer.Entry, before gitfmt.File) (out cleaned, err error) {
	if e.Kind == tree.Link {
		out.content, err = e.Read(0)
		out.mode = gitfmt.ModeLink
		return out, err
	}
	settings := c.repo.Settings(c.Root)
	if out.mode = gitfmt.FileMode(e.Perm); settings.Get("core.filemode") != "" && !settings.Bool("core.filemode") {
		out.mode = max(before.Mode&gitfmt.ModeExecutable, gitfmt.ModeFile)
	}
	attributes := settings.sandbox.Of(e.Path)
	filter := "filter." + attributes["filter"]
	switch runs := settings.Get(filter+".clean")+settings.Get(filter+".process") != ""; {
	case runs && attributes["filter"] == "lfs" && e.Size > 0:
		return pointTo(e, out.mode)
	case runs && attributes["filter"] != "lfs", attributes["ident"] == gitfmt.Set,
		len(attributes["working-tree-encoding"]) > 0:
		return out, fmt.Errorf("git converts %s as it commits it", c.Root.Display(e.Path))
	}
	if out.content, err = e.Read(gitfmt.MaxInMemory); err == nil &&
		c.losesCarriageReturns(attributes, out.content, before) {
		out.content = bytes.ReplaceAll(out.content, []byte("\r\n"), []byte("\n"))
	}
	return out, err
}

func (c *Checkout) losesCarriageReturns(attributes gitfmt.Values, content []byte, before gitfmt.File) bool {
	settings, crlf := c.repo.Settings(c.Root), []byte("\r\n")
	text := cmp.Or(attributes["text"], attributes["crlf"])
	switch {
	case text == gitfmt.Unset || !bytes.Contains(content, crlf):
		return false
	case text == gitfmt.Set, text == "input", text == "" && attributes["eol"] != "":
		return true
	case text != "auto" && !settings.Bool("core.autocrlf") &&
		!strings.EqualFold(settings.Get("core.autocrlf"), "input"):
		return false
	}
	// Left to guess, git spares what may be binary, and what it holds with carriage returns already.
	stored, _ := c.repo.store.Blob(before.ID, gitfmt.MaxInMemory)
	return bytes.IndexByte(content, 0) < 0 && bytes.Count(content, crlf) == bytes.Count(content, crlf[:1]) &&
		!bytes.Contains(stored, crlf)
}

const pointerStart = "version https://git-lfs.github.com/spec/v1\n"

func pointTo(e layer.Entry, mode uint32) (cleaned, error) {
	const longestPointer = 1024
	if small, _ := e.Read(longestPointer); bytes.HasPrefix(small, []byte(pointerStart)) {
		return cleaned{mode: mode, content: small}, nil
	}
	file, err := e.In.OpenFile(e.Path)
	if err != nil {
		return cleaned{}, err
	}
	defer file.Close()
	name, err := largeName(file)
	return cleaned{mode, fmt.Appendf(nil, "%soid sha256:%s\nsize %d\n", pointerStart, name, e.Size), name}, err
}

func largeName(content io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, content)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

func largePath(name string) string { return path.Join("lfs/objects", name[:2], name[2:4], name) }

// asStaged returns what the sandbox's index holds for a file, if the file hasn't been written since.
func (c *Checkout) asStaged(e layer.Entry) (gitfmt.File, bool) {
	entry := c.index.find(c.relative(e.Path))
	if entry == nil || entry.Intended() || entry.Stat().Mtime != e.Mtime || entry.Stat().Size != uint32(e.Size) {
		return gitfmt.File{}, false
	}
	return gitfmt.File{Mode: entry.Mode, ID: entry.ID}, true
}

// matches reports whether git would find a file unchanged.
func (c *Checkout) matches(e layer.Entry, file gitfmt.File) bool {
	if e.Kind != tree.File && e.Kind != tree.Link || file.Mode == 0 {
		return e.Kind != tree.File && e.Kind != tree.Link && (file.Mode == 0 || file.Mode == gitfmt.ModeSubmodule)
	}
	stored, err := c.clean(e, file)
	if err != nil {
		staged, _ := c.asStaged(e)
		return staged == file
	}
	return file == gitfmt.File{Mode: stored.mode, ID: c.repo.store.Format.BlobID(stored.content)}
}

// HostHolds reports whether the host's file is as git has it: the user wrote that, or accepted it.
func (c *Checkout) HostHolds(name string, file gitfmt.File) bool {
	if committed, err := c.fileAt(c.host.ID, name); err == nil && committed == file && file.Mode != 0 {
		return true
	}
	e, err := c.Root.Host.Find(name)
	return err == nil && c.matches(e, file)
}
