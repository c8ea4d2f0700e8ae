package base

import (
	"os"
	"path"
	"slices"
	"sync"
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
	markReplacement
	markUnread
	markInHistory // a ref reaches the object, so git needs it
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
	// revertIt shows git's version of a tracked file.
	revertIt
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
	// doubted marks a tracked file that may hold more than git does, and isObject a loose object.
	doubted, isObject bool
	at                *place
}

// isJudged reports whether the survey has read the file, so that its marks hold even if it has changed.
func (it item) isJudged() bool { return it.isObject || it.doubted && it.treatment != searchIt }

// survey sorts the paths of one root.
type survey struct {
	Root
	host       *tree.Tree
	index      stamp.Index
	hide, show gitfmt.Patterns
	items      []item
	// workTrees are the repositories in the root, by their folders.
	workTrees map[string]gitconfig.Repository
	// manifests has the text of those that were read, by their paths.
	manifests sync.Map
	inPacks   int
}

// place is what a folder hands down.
type place struct {
	origin credential.Origin
	// installed is when the package around it was.
	installed int64
	workTree  string
	tracked   map[string]gitfmt.IndexEntry
	// manifests list what package managers put in packageDir.
	packageDir string
	manifests  []string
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
	s.revertAddedSecrets()
	s.hideWhatLinksLeadTo()
	s.hideLooseSecrets()
	return s
}

func (s *survey) enter(dir string, at place) place {
	if credential.CacheName(path.Base(dir)) {
		at.origin = max(at.origin, credential.Tool)
	}
	for _, e := range s.index[dir].Entries {
		if manifest := credential.Manifest(e.Name); manifest != "" && at.packageDir == dir {
			at.manifests = append(at.manifests, manifest)
		} else if manifest != "" {
			at.packageDir, at.manifests = dir, []string{manifest}
		}
		switch {
		case at.gitDir != "":
			if e.Name == "objects" && s.index.Find(tree.Join(dir, "HEAD")) != nil {
				at.gitDir = dir
			}
		case e.Name == ".git":
			if repo := gitdir.Locate(s.hostPath(dir)); repo.Own != "" {
				s.workTrees[dir], at.workTree, at.tracked = repo, dir, entriesOf(repo)
			}
		case credential.MarksPackage(s.hostPath(dir), e.Name):
			at.origin, at.installed = credential.Package, max(at.installed, e.Mtime)
		case slices.Contains(credential.CacheMarks, e.Name) && s.index.Find(tree.Join(dir, ".git")) == nil:
			at.origin = max(at.origin, credential.Tool)
		}
	}
	return at
}

func (s *survey) visit(dir string, at place) {
	at = s.enter(dir, at)
	folder := s.index[dir]
	for i := range folder.Entries {
		e := &folder.Entries[i]
		it := item{Entry: e, path: tree.Join(dir, e.Name), origin: at.origin, inGit: at.gitDir != "", at: &at}
		if entry, tracked := it.indexEntry(); tracked {
			known := entry.Stat()
			it.tracked, it.doubted = true, known.Size != uint32(e.Size) || known.Mtime != e.Mtime
		}
		// What was written well after its package is somebody's own.
		if it.origin == credential.Package && it.Mtime > at.installed+int64(time.Minute) {
			it.origin = credential.Tool
		}
		it.treatment = s.treat(&it)
		s.items = append(s.items, it)
		if inner := at; it.Kind == tree.Dir && it.treatment == copyIt && s.index[it.path] != nil {
			if it.Name == ".git" {
				inner.gitDir, inner.origin = it.path, credential.Person
			}
			s.visit(it.path, inner)
		}
	}
}

func (s *survey) treat(it *item) treatment {
	switch {
	case it.Kind == tree.Special:
		return omitIt
	case s.Replace[it.path] != "":
		return replaceIt
	case s.hide.Match(it.path, it.Kind == tree.Dir), s.isCompanion(it.path):
		return hideIt
	case it.Kind == tree.Dir:
		if folder := s.index[it.path]; folder != nil && folder.Unread != nil {
			return hideIt
		}
		return copyIt
	case it.inGit && it.Kind == tree.File:
		name := below(it.at.gitDir, it.path)
		it.isObject = gitdir.RoleOf(name) == gitdir.Object && path.Dir(name) != "objects/pack"
		return treatInGit(name)
	case it.tracked || it.Name == ".git" || s.isShown(it.path):
		return copyIt
	case credential.IsSecretByName(it.path, it.origin):
		if s.isPublished(*it) {
			return copyIt
		}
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
	case gitdir.Operation:
		// These have messages and commands, and the rest have patches and the names of commits.
		if slices.Contains([]string{"MERGE_MSG", "SQUASH_MSG", "git-rebase-todo", "git-rebase-todo.backup", "done"},
			path.Base(name)) {
			return cleanIt
		}
		return copyIt
	case gitdir.Ref, gitdir.PackedRefs, gitdir.RefTable:
		return copyIt
	case gitdir.Cache:
		if path.Dir(name) != "lfs/logs" {
			return copyIt
		}
	}
	return searchIt
}

// below returns a path from a folder around it.
func below(dir, name string) string {
	if dir == "." || dir == "" {
		return name
	}
	return name[len(dir)+1:]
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

// isPrivate reports whether root could read a file that the root's owner can't, so that a copy would hand it over.
func isPrivate(info, top tree.Info) bool {
	return info.UID != top.UID && info.Perm&0o004 == 0 && (info.GID != top.GID || info.Perm&0o040 == 0) &&
		os.Geteuid() == 0
}
