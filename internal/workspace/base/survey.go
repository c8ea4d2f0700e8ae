package base

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/stamp"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// What a picture remembers of each file.
const (
	markShown    = 1 << iota
	markSearched // and so markSecret and markCleaned hold
	markSecret
	markCleaned // it enters without some of its content
	markStandIn
	markUnread
)

// treatment is how a path enters a picture.
type treatment int

const (
	copyIt treatment = iota
	searchIt
	cleanIt
	shareIt
	restampIt
	replaceIt
	hideIt
	// omitIt is for what nobody would miss.
	omitIt
)

// item is one path of a root.
type item struct {
	*stamp.Entry
	path      string
	treatment treatment
	origin    credential.Origin
	// inGit marks a file in a git folder, and tracked one that git holds.
	inGit, tracked bool
}

// survey sorts the paths of one root.
type survey struct {
	Root
	host       *tree.Tree
	index      stamp.Index
	hide, show gitfmt.Patterns
	items      []item
	// workTrees are the repositories in the root, by their folders.
	workTrees map[string]gitconfig.Repository
}

// place is what a folder hands down.
type place struct {
	origin credential.Origin
	// installed is when the package around it was.
	installed int64
	workTree  string
	tracked   tree.Set
	// gitDir is the innermost git folder around it, or "".
	gitDir string
}

func newSurvey(root Root, host *tree.Tree, index stamp.Index, show []string) *survey {
	s := &survey{Root: root, host: host, index: index, workTrees: map[string]gitconfig.Repository{}}
	s.hide, s.show = gitfmt.ParsePatterns(root.Hide), gitfmt.ParsePatterns(show)
	top := place{}
	if root.IsGit {
		top.gitDir = "."
	}
	s.visit(".", top)
	s.hideWhatLinksLeadTo()
	return s
}

func (s *survey) enter(dir string, at place) place {
	if credential.CacheName(path.Base(dir)) {
		at.origin = max(at.origin, credential.Tool)
	}
	for _, e := range s.index[dir].Entries {
		switch {
		case at.gitDir != "":
			if e.Name == "objects" && s.index.Find(tree.Join(dir, "HEAD")) != nil {
				at.gitDir = dir
			}
		case e.Name == ".git":
			if repo := gitdir.Locate(s.hostPath(dir)); repo.Own != "" {
				s.workTrees[dir], at.workTree, at.tracked = repo, dir, gitdir.Tracked(repo)
			}
		case credential.MarksPackage(s.hostPath(dir), e.Name):
			at.origin, at.installed = credential.Package, max(at.installed, e.Mtime)
		case slices.Contains(credential.CacheMarks, e.Name):
			at.origin = max(at.origin, credential.Tool)
		}
	}
	return at
}

func (s *survey) visit(dir string, at place) {
	at = s.enter(dir, at)
	folder := s.index[dir]
	for i := range folder.Entries {
		it := item{Entry: &folder.Entries[i], path: tree.Join(dir, folder.Entries[i].Name), origin: at.origin, inGit: at.gitDir != ""}
		if it.tracked = at.tracked[it.path]; at.workTree != "." && at.workTree != "" {
			it.tracked = at.tracked[it.path[len(at.workTree)+1:]]
		}
		// What was written well after its package is somebody's own.
		if it.origin == credential.Package && it.Mtime > at.installed+int64(time.Minute) {
			it.origin = credential.Tool
		}
		it.treatment = s.treat(it, at)
		s.items = append(s.items, it)
		if below := at; it.Kind == tree.Dir && it.treatment == copyIt && s.index[it.path] != nil {
			if it.Name == ".git" {
				below.gitDir, below.origin = it.path, credential.Person
			}
			s.visit(it.path, below)
		}
	}
}

func (s *survey) treat(it item, at place) treatment {
	switch {
	case it.Kind == tree.Special:
		return omitIt
	case s.Replace[it.path] != "":
		return replaceIt
	case s.hide.Match(it.path, it.Kind == tree.Dir), s.isCompanion(it.path):
		return hideIt
	case it.Kind == tree.Dir:
		if below := s.index[it.path]; below != nil && below.Unread != nil {
			return hideIt
		}
		return copyIt
	case it.inGit && it.Kind == tree.File:
		if at.gitDir != "." {
			it.path = it.path[len(at.gitDir)+1:]
		}
		return treatInGit(it.path)
	case it.tracked || it.Name == ".git" || s.isShown(it.path):
		return copyIt
	case credential.IsSecretByName(it.path, it.origin):
		return hideIt
	case it.Kind == tree.Link:
		return copyIt
	}
	return searchIt
}

func treatInGit(name string) treatment {
	switch gitdir.RoleOf(name) {
	case gitdir.Lock:
		return omitIt
	case gitdir.Object, gitdir.LargeObject:
		return shareIt
	case gitdir.Index:
		return restampIt
	case gitdir.Config, gitdir.Note:
		return cleanIt
	case gitdir.Ref, gitdir.PackedRefs, gitdir.RefTable, gitdir.Operation:
		return copyIt
	case gitdir.Cache:
		if path.Dir(name) != "lfs/logs" {
			return copyIt
		}
	}
	return searchIt
}

// isShown takes patterns from the root's top, and from that of the host.
func (s *survey) isShown(name string) bool {
	return len(s.show) > 0 && (s.show.Cover(name) || s.show.Cover(s.hostPath(name)[1:]))
}

func (s *survey) isCompanion(name string) bool {
	for replaced := range s.Replace {
		if len(name) > len(replaced) && slices.Contains(Companions(replaced), name) {
			return true
		}
	}
	return false
}

// hideWhatLinksLeadTo hides the file behind a hidden link. One that git tracks stays, unless the policy named the link.
func (s *survey) hideWhatLinksLeadTo() {
	named := map[string]bool{}
	for _, it := range s.items {
		if it.Kind != tree.Link || it.treatment != hideIt {
			continue
		}
		if target, ok := s.inside(it.path); ok {
			named[target] = named[target] || s.hide.Match(it.path, false)
		}
	}
	for i := 0; len(named) > 0 && i < len(s.items); i++ {
		it := &s.items[i]
		if byPolicy, led := named[it.path]; led && it.Kind == tree.File && it.treatment != replaceIt && (byPolicy || !it.tracked) {
			it.treatment = hideIt
		}
	}
}

// search reports whether a file, as it lies in a tree, is to be hidden. One that can't be read is.
func (it item) search(in *tree.Tree) bool {
	kind, err := credential.File(it.path, it.origin, func() (io.ReadCloser, error) { return in.OpenFile(it.path) })
	if kind == "" && err == nil && it.inGit {
		text, _ := in.ReadFile(it.path, gitconfig.MaxFile)
		return gitconfig.HoldsCredentials(string(text)) || path.Base(path.Dir(it.path)) == "keys" ||
			len(credential.Remove(text)) < len(text)
	}
	return kind != "" || err != nil
}

// Clean returns one of git's files as a sandbox has it, and whether that leaves anything out.
func Clean(file, home string) (content []byte, cleaned bool, err error) {
	dir, err := tree.Open(path.Dir(file))
	if err != nil {
		return nil, false, err
	}
	defer dir.Close()
	text, err := dir.ReadFile(path.Base(file), gitdir.MaxList)
	if gitdir.RoleOf(path.Base(file)) != gitdir.Config || strings.Contains(file, "/logs/refs/") {
		content = credential.Remove(text)
		return content, len(content) < len(text), err
	}
	// Writing it anew also drops its comments, where old tokens linger.
	whole, _ := gitconfig.Parse(string(text))
	content = []byte(gitconfig.Source{Dir: path.Dir(file), Home: home}.Inside(whole).String())
	return content, string(content) != whole.String() || len(credential.Remove(text)) < len(text), err
}

// isPrivate reports whether root could read a file that the root's owner can't, so that a copy would hand it over.
func isPrivate(info, top tree.Info) bool {
	return info.UID != top.UID && info.Perm&0o004 == 0 && (info.GID != top.GID || info.Perm&0o040 == 0) && os.Geteuid() == 0
}
