package gitdir

import (
	"path"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// perFolder is the rules of a file, such as .gitignore, that any folder may have.
type perFolder[T any] struct {
	files *layer.Stack
	name  string
	parse func(string) T
	known map[string][]inFolder[T]
}

type inFolder[T any] struct {
	rules T
	dir   string
}

func (f inFolder[T]) relative(name string) string { return strings.TrimPrefix(name, f.dir+"/") }

// newPerFolder takes the texts of the rules that hold everywhere, weakest first.
func newPerFolder[T any](files *layer.Stack, name string, parse func(string) T, weaker []string) perFolder[T] {
	var everywhere []inFolder[T]
	for _, text := range weaker {
		everywhere = append(everywhere, inFolder[T]{parse(text), "."})
	}
	return perFolder[T]{files, name, parse, map[string][]inFolder[T]{"": everywhere}}
}

// around returns the rules that hold in a folder, weakest first.
func (p perFolder[T]) around(dir string) []inFolder[T] {
	all, known := p.known[dir]
	if known {
		return all
	}
	if all = p.known[""]; dir != "." {
		all = p.around(path.Dir(dir))
	}
	if text := p.files.Text(tree.Join(dir, p.name), gitconfig.MaxFile); text != "" {
		all = append(slices.Clip(all), inFolder[T]{p.parse(text), dir})
	}
	p.known[dir] = all
	return all
}

// Ignores says what the .gitignore files of a tree ignore.
type Ignores struct {
	perFolder[gitfmt.Ignore]
	folders map[string]bool
}

// NewIgnores takes the texts of further lists, weakest first.
func NewIgnores(files *layer.Stack, weaker ...string) *Ignores {
	return &Ignores{newPerFolder(files, ".gitignore", gitfmt.ParseIgnore, weaker), map[string]bool{}}
}

// Ignored reports whether git would pass over a path, if it didn't track it.
func (x *Ignores) Ignored(name string, isDir bool) bool {
	parent := path.Dir(name)
	if parent != "." {
		if _, known := x.folders[parent]; !known {
			x.folders[parent] = x.Ignored(parent, true)
		}
		if x.folders[parent] {
			return true
		}
	}
	if strings.Contains("/"+name+"/", "/.git/") {
		return false
	}
	for _, file := range slices.Backward(x.around(parent)) {
		if ignored, decided := file.rules.Decide(file.relative(name), isDir); decided {
			return ignored
		}
	}
	return false
}

// Attributes says what the .gitattributes files of a tree set.
type Attributes struct {
	perFolder[gitfmt.Attributes]
	strongest gitfmt.Attributes
}

// NewAttributes takes the texts of the user's own file, and of the repository's info/attributes.
func NewAttributes(files *layer.Stack, personal, info string) *Attributes {
	return &Attributes{
		newPerFolder(files, ".gitattributes", gitfmt.ParseAttributes, []string{personal}), gitfmt.ParseAttributes(info),
	}
}

// Of returns a file's attributes.
func (a *Attributes) Of(name string) gitfmt.Values {
	values := gitfmt.Values{}
	for _, file := range a.around(path.Dir(name)) {
		file.rules.Apply(file.relative(name), values)
	}
	a.strongest.Apply(name, values)
	return values
}
