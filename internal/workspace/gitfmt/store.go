package gitfmt

import (
	"errors"
	"fmt"
	"math"
	"os"
)

// ErrNoObject reports that a store doesn't hold an object.
var ErrNoObject = errors.New("no such object")

// Source is one objects folder.
type Source struct {
	Open func(name string) (*os.File, error)
	// Packs are the paths of its packs, without an extension.
	Packs []string

	opened []*pack
}

// Store reads the objects of one repository from several folders, and holds new ones in memory.
type Store struct {
	Format  Format
	Sources []*Source

	added     map[ID]Object
	commits   map[ID]Commit
	trees     map[ID][]TreeEntry
	treeBytes int
}

// Close releases the packs.
func (s *Store) Close() {
	for _, source := range s.Sources {
		for _, p := range source.opened {
			p.close()
		}
		source.opened = nil
	}
}

// Add makes an object readable.
func (s *Store) Add(o Object) ID {
	if s.added == nil {
		s.added = map[ID]Object{}
	}
	id := s.Format.ID(o)
	s.added[id] = o
	return id
}

// Place is where an object lies: in the first source that has it.
type Place struct {
	// Source is nil for one that was added.
	Source *Source
	// Pack is empty for a loose one.
	Pack string

	pack   *pack
	offset int64
}

// Locate finds an object without reading it.
func (s *Store) Locate(id ID) (Place, error) {
	if !s.Format.IsID(string(id)) {
		return Place{}, ErrNoObject
	}
	for _, source := range s.Sources {
		for i, name := range source.Packs {
			if i == len(source.opened) {
				p := &pack{format: s.Format, limit: MaxInMemory}
				p.index, _ = source.Open(name + ".idx") // a pack that can't be read holds nothing
				p.data, _ = source.Open(name + ".pack")
				p.budget = p.allowance()
				source.opened = append(source.opened, p)
			}
			if offset, err := source.opened[i].find(id); err == nil {
				return Place{source, name, source.opened[i], offset}, nil
			}
		}
		if file, err := source.Open(id.LoosePath()); err == nil {
			return Place{Source: source}, file.Close()
		}
	}
	if _, ok := s.added[id]; ok {
		return Place{}, nil
	}
	return Place{}, ErrNoObject
}

// Has reports whether an object is there.
func (s *Store) Has(id ID) bool {
	_, err := s.Locate(id)
	return err == nil
}

// Kind returns an object's kind, without reading more than it must.
func (s *Store) Kind(id ID) (string, error) {
	place, err := s.Locate(id)
	switch {
	case err != nil || place.Source == nil:
		return s.added[id].Kind, err
	case place.pack != nil:
		return place.pack.kindAt(place.offset)
	}
	file, err := place.Source.Open(id.LoosePath())
	if err != nil {
		return "", err
	}
	defer file.Close()
	kind, _, _, err := openLoose(file)
	return kind, err
}

// Read returns an object of at most limit bytes, checked against its name.
func (s *Store) Read(id ID, limit int64) (found Object, err error) {
	if o, ok := s.added[id]; ok {
		return o, nil
	}
	place, err := s.Locate(id)
	if err != nil {
		return found, fmt.Errorf("%s: %w", id, err)
	} else if place.pack != nil {
		place.pack.limit = min(max(limit, maxMetadata), MaxInMemory)
		found, err = place.pack.read(place.offset, 0)
	} else {
		found, err = readLoose(place.Source, id, limit)
	}
	if err == nil && int64(len(found.Content)) > limit {
		err = tooLarge(int64(len(found.Content)), limit)
	}
	if err == nil && s.Format.ID(found) != id {
		err = errors.New("its content doesn't match its name")
	}
	if err != nil {
		return Object{}, fmt.Errorf("%s: %w", id, err)
	}
	return found, nil
}

func readLoose(source *Source, id ID, limit int64) (Object, error) {
	file, err := source.Open(id.LoosePath())
	if err != nil {
		return Object{}, err
	}
	defer file.Close()
	kind, size, in, err := openLoose(file)
	if err != nil {
		return Object{}, err
	}
	content, err := readExactly(in, size, limit)
	return Object{kind, content}, err
}

// Blob returns a file's content.
func (s *Store) Blob(id ID, limit int64) ([]byte, error) { return s.read(id, "blob", limit) }

func (s *Store) read(id ID, kind string, limit int64) ([]byte, error) {
	found, err := s.Read(id, limit)
	if err == nil && found.Kind != kind {
		err = fmt.Errorf("%s is not a %s", id, kind)
	}
	return found.Content, err
}

// allowance bounds all that is inflated from a pack, since deltas can multiply without end.
func (p *pack) allowance() int64 {
	info, err := p.data.Stat()
	if err != nil {
		return 0
	}
	return maxObject + 500*min(info.Size(), math.MaxInt64/1000)
}

func (p *pack) kindAt(offset int64) (string, error) {
	for range maxDeltaDepth {
		kind, size, base, _, err := p.open(offset)
		if p.budget += size; kind != "" || err != nil { // nothing was inflated
			return kind, err
		}
		offset = base
	}
	return "", errDamagedPack
}
