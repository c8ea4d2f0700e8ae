package repo

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
	"github.com/sandpit-project/sandpit/internal/workspace/gitdir"
	"github.com/sandpit-project/sandpit/internal/workspace/gitfmt"
	"github.com/sandpit-project/sandpit/internal/workspace/layer"
	"github.com/sandpit-project/sandpit/internal/workspace/transaction"
	"github.com/sandpit-project/sandpit/internal/workspace/tree"
)

// maxUnpacked is how many objects are taken out of a pack. Past that, the whole pack is copied.
const maxUnpacked = 2000

// gatherer finds the objects that the host lacks for what is to land. No other object is copied.
type gatherer struct {
	*Repo
	needed map[gitfmt.ID]gitfmt.Place
	// kinds are those of the objects seen.
	kinds map[gitfmt.ID]string
	// shallow are the commits whose parents a clone doesn't have, and partial means that it fetches files on demand.
	shallow tree.Set
	partial bool
}

func (r *Repo) newGatherer() *gatherer {
	g := &gatherer{Repo: r, needed: map[gitfmt.ID]gitfmt.Place{}, kinds: map[gitfmt.ID]string{}, shallow: tree.Set{}}
	for _, line := range r.owner().Lines("shallow") {
		g.shallow[strings.TrimSpace(line)] = true
	}
	g.partial = r.owner().IsPartial()
	return g
}

// sideOf returns the side that a source belongs to, or nil for the host's own and what it borrows.
func (g *gatherer) sideOf(source *gitfmt.Source) *gitdir.Dir {
	last := len(g.store.Sources) - 1
	return map[*gitfmt.Source]*gitdir.Dir{g.store.Sources[last-1]: g.sandbox, g.store.Sources[last]: g.base}[source]
}

// add follows links until it reaches what the host has. If it fails, it adds nothing.
func (g *gatherer) add(links ...gitfmt.Link) error {
	needed, kinds := map[gitfmt.ID]gitfmt.Place{}, map[gitfmt.ID]string{}
	for len(links) > 0 {
		link := links[len(links)-1]
		links = links[:len(links)-1]
		kind := kinds[link.ID] + g.kinds[link.ID]
		if kind == "" {
			place, err := g.store.Locate(link.ID)
			if err != nil && g.partial && link.Kind != "commit" {
				continue
			} else if err != nil {
				return fmt.Errorf("%s: %w", link.ID, err)
			}
			if kind, err = g.store.Kind(link.ID); err != nil {
				return transaction.Unsound(string(link.ID), err)
			}
			if kinds[link.ID] = kind; place.Source == nil || g.sideOf(place.Source) != nil {
				more, err := g.linksOf(link.ID, kind)
				if needed[link.ID], links = place, append(links, more...); err != nil {
					return transaction.Unsound(string(link.ID), err)
				}
			}
		}
		if link.Kind != "" && link.Kind != kind {
			return transaction.Unsound(string(link.ID), fmt.Errorf("it is a %s where a %s belongs", kind, link.Kind))
		}
	}
	maps.Copy(g.needed, needed)
	maps.Copy(g.kinds, kinds)
	return nil
}

func (g *gatherer) linksOf(id gitfmt.ID, kind string) ([]gitfmt.Link, error) {
	if kind == "blob" {
		return nil, nil
	}
	object, err := g.store.Read(id, gitfmt.MaxInMemory)
	if err != nil {
		return nil, err
	}
	links, err := g.store.Format.Links(object)
	for _, link := range links {
		if gitfmt.IsModulesFile(link.Name) {
			err = errors.Join(err, g.checkModules(link.ID))
		}
	}
	if g.shallow[string(id)] && len(links) > 0 {
		links = links[:1]
	}
	return links, err
}

// checkModules refuses a .gitmodules that could make git run a command or leave its folder.
func (g *gatherer) checkModules(id gitfmt.ID) error {
	text, err := g.store.Blob(id, gitconfig.MaxFile)
	if g.partial && errors.Is(err, gitfmt.ErrNoObject) {
		return nil
	}
	modules, _ := gitconfig.Parse(string(text))
	for _, e := range modules {
		climbs := slices.Contains(strings.FieldsFunc(e.Subsection, func(r rune) bool { return r == '/' || r == '\\' }),
			"..")
		hasNewline := strings.Contains(e.Value, "\n") || strings.Contains(strings.ToLower(e.Value), "%0a")
		if climbs || (e.Name == "url" || e.Name == "path") && (strings.HasPrefix(e.Value, "-") || hasNewline) ||
			e.Name == "update" && strings.HasPrefix(e.Value, "!") {
			return fmt.Errorf("git forbids %s in its .gitmodules", e.Key())
		}
	}
	return err
}

// writes returns the files that hold the needed objects.
func (g *gatherer) writes() (writes []transaction.Write, _ error) {
	inPack := map[string]int{}
	for _, place := range g.needed {
		inPack[place.Pack]++
	}
	var reading sync.Mutex
	copied := tree.Set{}
	for _, id := range slices.Sorted(maps.Keys(g.needed)) {
		place := g.needed[id]
		side, names := g.sideOf(place.Source), []string{id.LoosePath()}
		promised := side != nil && g.partial && side.Files.Is(side.At("objects/"+place.Pack+".promisor"), tree.File)
		switch {
		case side == nil, place.Pack != "" && inPack[place.Pack] <= maxUnpacked && !promised && g.Purpose != Pull:
			w := g.objectWrite("objects/" + id.LoosePath())
			w.Content = func() ([]byte, error) {
				reading.Lock()
				defer reading.Unlock()
				object, err := g.store.Read(id, gitfmt.MaxInMemory)
				if err != nil {
					return nil, transaction.Unsound(string(id), err)
				}
				return object.Loose(), nil
			}
			writes, names = append(writes, w), nil
		case copied[place.Pack]:
			names = nil
		case place.Pack != "":
			if copied[place.Pack], names = true, []string{place.Pack + ".pack", place.Pack + ".idx"}; promised {
				w := g.objectWrite("objects/" + place.Pack + ".promisor")
				w.Content = constant(nil)
				writes = append(writes, w)
			}
		}
		for _, name := range names {
			w, err := g.copyOf(side, "objects/"+name)
			if writes = append(writes, w); err != nil {
				return nil, err
			}
		}
	}
	return writes, nil
}

func constant(content []byte) func() ([]byte, error) {
	return func() ([]byte, error) { return content, nil }
}

func (r *Repo) objectWrite(name string) transaction.Write {
	return transaction.Write{Step: transaction.Step{
		Key: r.key(name), New: tree.Node{Kind: tree.File, Perm: 0o444}, Role: transaction.Object,
		Format: r.store.Format,
	}}
}

func (r *Repo) copyOf(side *gitdir.Dir, name string) (w transaction.Write, err error) {
	w = r.objectWrite(name)
	w.From, err = side.Files.Find(side.At(name))
	return w, err
}

// largeWrites returns the objects of Git LFS that the host lacks.
func (l *Landing) largeWrites() (writes []transaction.Write) {
	files := map[string]layer.Entry{}
	for _, name := range l.touched[gitdir.LargeObject] {
		if e, _ := l.sandbox.Files.Find(l.sandbox.At(name)); e.Kind == tree.File && name == largePath(e.Name) {
			files[e.Name] = e
		}
	}
	maps.Copy(files, l.large)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if w := l.objectWrite(largePath(name)); l.host.Files.Is(l.host.At(largePath(name)), tree.Absent) {
			w.From, w.New.Perm, w.Check = files[name], 0o644, func(file *os.File) error {
				if got, err := largeName(file); got != path.Base(name) {
					return errors.Join(err, errors.New("its content doesn't match its name"))
				}
				return nil
			}
			writes = append(writes, w)
		}
	}
	return writes
}
