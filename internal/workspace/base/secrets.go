package base

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/credential"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// search reports whether a file, as it lies in a tree, is to be hidden. One that can't be read is.
func (s *survey) search(it item, in *tree.Tree) bool {
	if source := s.index.Find(credential.SourceOf(it.path)); source != nil {
		return s.hasSecretSource(it)
	}
	kind, err := credential.File(it.path, it.origin, func() (io.ReadCloser, error) { return in.OpenFile(it.path) })
	switch {
	case err != nil:
		return true
	case kind != "":
		return !s.isPublished(it)
	case it.inGit, it.Name == "config" && s.index.Find(tree.Join(path.Dir(it.path), "HEAD")) != nil:
		text, _ := in.ReadFile(it.path, gitconfig.MaxFile)
		return gitconfig.HoldsCredentials(string(text)) || path.Base(path.Dir(it.path)) == "keys" ||
			len(credential.Remove(text)) < len(text)
	}
	return false
}

// hasSecretSource judges a compiled file by the one that it was compiled from.
func (s *survey) hasSecretSource(compiled item) bool {
	source := item{path: credential.SourceOf(compiled.path), at: compiled.at, origin: compiled.at.origin}
	if source.Entry = s.index.Find(source.path); source.origin == credential.Tool {
		source.origin = credential.Person // its own folder made it a tool's
	}
	switch _, tracked := source.indexEntry(); {
	case s.hide.Match(source.path, false):
		return true
	case s.isShown(source.path):
		return false
	case tracked:
		return s.addsSecret(source)
	}
	return s.search(source, s.host)
}

// isPublished reports whether a package manager lists the file as part of a package.
func (s *survey) isPublished(it item) bool {
	return slices.ContainsFunc(it.at.manifests, func(manifest string) bool {
		name := tree.Join(it.at.packageDir, manifest)
		text, known := s.manifests.Load(name)
		if !known {
			content, _ := s.host.ReadFile(name, gitdir.MaxList) // one that can't be read lists nothing
			text = string(content)
			s.manifests.Store(name, text)
		}
		// Only Python's manifest tells by itself whether a file has been changed since.
		return (it.origin == credential.Package || path.Base(manifest) == "RECORD") &&
			credential.Lists(manifest, text.(string), below(it.at.packageDir, it.path), it.Size)
	})
}

// hideWhatLinksLeadTo hides a hidden file's other names, and the file behind a hidden link. One that git tracks stays,
// unless the policy named the link.
func (s *survey) hideWhatLinksLeadTo() {
	type identity struct {
		inode uint64
		ctime int64
	}
	named := map[identity]bool{}
	for _, it := range s.items {
		if it.treatment != hideIt {
			continue
		}
		file := it.Entry
		if it.Kind == tree.Link {
			if target, ok := s.inside(it.path); ok {
				file = s.index.Find(target)
			}
		}
		if file != nil && file.Kind == tree.File {
			id := identity{file.Inode, file.Ctime}
			named[id] = named[id] || s.hide.Match(it.path, false)
		}
	}
	for i := 0; len(named) > 0 && i < len(s.items); i++ {
		it := &s.items[i]
		byPolicy, led := named[identity{it.Inode, it.Ctime}]
		if led && it.Kind == tree.File && it.treatment != replaceIt &&
			(byPolicy || !it.tracked && !s.isShown(it.path)) {
			it.treatment = hideIt
		}
	}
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
