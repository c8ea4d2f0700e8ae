package gitfmt

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/lazy"
)

// Link is an object that another names, and the kind that it must have.
type Link struct {
	ID   ID
	Kind string
	// Name is that of a tree's entry.
	Name string
}

// Links returns what an object names. It refuses one that `git fsck` would report as an error.
func (f Format) Links(o Object) ([]Link, error) {
	switch o.Kind {
	case "tree":
		return f.treeLinks(o.Content)
	case "commit", "tag":
		header, _, ended := bytes.Cut(o.Content, []byte("\n\n"))
		if bytes.IndexByte(header, 0) >= 0 || !ended && !bytes.HasSuffix(header, []byte("\n")) {
			return nil, errors.New("its header is damaged")
		}
		h := headerLines(strings.Split(string(header), "\n"))
		if o.Kind == "tag" {
			return f.tagLinks(h)
		}
		return f.commitLinks(h)
	}
	return nil, nil
}

type headerLines []string

// take returns the next line's value, if it has that name.
func (h *headerLines) take(name string) (value string, ok bool) {
	if len(*h) > 0 {
		if value, ok = strings.CutPrefix((*h)[0], name+" "); ok {
			*h = (*h)[1:]
			return value, true
		}
	}
	return "", false
}

var identity = lazy.Regexp(`^[^<>]* <[^<>]*> (0|[1-9][0-9]{0,17}) [+-][0-9]{4}$`)

func (f Format) commitLinks(h headerLines) ([]Link, error) {
	tree, _ := h.take("tree")
	links := []Link{{ID: ID(tree), Kind: "tree"}}
	for parent, ok := h.take("parent"); ok; parent, ok = h.take("parent") {
		links = append(links, Link{ID: ID(parent), Kind: "commit"})
	}
	if len(links) > maxParents || slices.ContainsFunc(links, func(l Link) bool { return !f.IsID(string(l.ID)) }) {
		return nil, errors.New("its tree or its parents are not valid")
	}
	for _, role := range []string{"author", "committer"} {
		if who, _ := h.take(role); !identity().MatchString(who) {
			return nil, fmt.Errorf("its %s is not valid", role)
		}
	}
	return links, nil
}

func (f Format) tagLinks(h headerLines) ([]Link, error) {
	object, _ := h.take("object")
	kind, _ := h.take("type")
	_, named := h.take("tag")
	if tagger, signed := h.take("tagger"); !f.IsID(object) || !validKind(kind) || !named ||
		signed && !identity().MatchString(tagger) {
		return nil, errors.New("it is not a valid tag")
	}
	return []Link{{ID: ID(object), Kind: kind}}, nil
}

func validKind(kind string) bool {
	return kind == "blob" || kind == "tree" || kind == "commit" || kind == "tag"
}

func (f Format) treeLinks(content []byte) (links []Link, _ error) {
	entries, err := f.parseTree(content)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i, e := range entries {
		isModules := IsModulesFile(e.Name) && e.Mode&0o170000 != ModeFile&^0o777
		if !validName(e.Name) || seen[e.Name] || i > 0 && treeOrder(entries[i-1], e) >= 0 || isModules {
			return nil, fmt.Errorf("its entry %q is not allowed there", e.Name)
		}
		if seen[e.Name] = true; e.Mode == ModeTree {
			links = append(links, Link{e.ID, "tree", e.Name})
		} else if e.Mode != ModeSubmodule {
			links = append(links, Link{e.ID, "blob", e.Name})
		}
	}
	return links, nil
}

// IsModulesFile reports whether some file system would take a name for .gitmodules.
func IsModulesFile(name string) bool {
	name, _, _ = strings.Cut(strings.ToLower(name), ":")
	name = strings.TrimRight(name, ". ")
	return name == ".gitmodules" || strings.HasPrefix(name, "gitmod~") || strings.HasPrefix(name, "gi7eba~")
}
