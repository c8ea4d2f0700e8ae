package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// Limits on a document that is spread over files.
const (
	MaxFileSize       = 128 << 20
	maxFiles          = 10_000
	maxReferenceChain = 20
)

// Parse reads a file's JSON or YAML.
func Parse(path string, text []byte) (jv.Value, error) {
	value, err := jv.Parse(text)
	if err == nil {
		return value, nil
	}
	var document sim.Data
	err = config.Parse(path, text, &document)
	return document.Value, err
}

// files follows references within a document's first file, which is named "", and into others.
type files struct {
	first string
	roots map[string]jv.Value
	// members holds the objects that references have passed through, by key, since some are large.
	members map[string]map[string]jv.Value
	err     error
}

func newFiles(path string, root jv.Value) *files {
	f := &files{first: filepath.Clean(path), roots: map[string]jv.Value{}, members: map[string]map[string]jv.Value{}}
	f.roots[""] = root
	f.anchor(root, "")
	return f
}

// anchor respells a file's references, in place, so that they start at the first file's folder.
func (f *files) anchor(node jv.Value, file string) {
	for _, item := range node.Items() {
		f.anchor(item, file)
	}
	for i, member := range node.Members() {
		if member.Key != "$ref" || member.Value.Kind() != jv.String {
			f.anchor(member.Value, file)
			continue
		}
		other, pointer, _ := strings.Cut(member.Value.Text(), "#")
		if other == "" {
			other = file
		} else if !strings.Contains(other, ":") && !path.IsAbs(other) {
			other = path.Join(path.Dir(file), other)
		}
		if filepath.Join(filepath.Dir(f.first), other) == f.first {
			other = ""
		}
		node.Members()[i].Value = jv.NewString(other + "#" + pointer)
	}
}

func (f *files) root(file string) (jv.Value, error) {
	if root, loaded := f.roots[file]; loaded {
		return root, nil
	}
	name, err := url.PathUnescape(file)
	switch extension := strings.ToLower(path.Ext(name)); {
	case err != nil || strings.Contains(name, ":") || path.IsAbs(name):
		return jv.Value{},
			errors.New("isn't a relative path, and Sandpit fetches nothing; save that file beside the document")
	case extension != ".json" && extension != ".yaml" && extension != ".yml":
		return jv.Value{}, errors.New("names no .json or .yaml file")
	case len(f.roots) > maxFiles:
		return jv.Value{}, fmt.Errorf("is past the limit of %d files", maxFiles)
	}
	name = filepath.Join(filepath.Dir(f.first), name)
	text, err := textfile.Read(name, MaxFileSize)
	var root jv.Value
	if err == nil {
		root, err = Parse(name, text)
	}
	if err != nil {
		return root, fmt.Errorf("can't be read: %w", err)
	}
	f.roots[file] = root
	f.anchor(root, file)
	return root, nil
}

// follow returns null for a reference that leads nowhere, and keeps the first such error.
func (f *files) follow(ref string) jv.Value {
	file, pointer, _ := strings.Cut(ref, "#")
	node, err := f.root(file)
	parent, last := path.Split(pointer)
	if pointer != "" && err == nil {
		key, found := file+"#"+parent, false
		if f.members[key] == nil {
			holder, _ := schema.Pointer(node, "#"+strings.TrimSuffix(parent, "/"))
			f.members[key] = map[string]jv.Value{}
			for _, member := range holder.Members() {
				f.members[key][member.Key] = member.Value
			}
		}
		if target, ok := f.members[key][last]; ok {
			return target
		} else if node, found = schema.Pointer(node, "#"+pointer); !found || parent == "" {
			err = errors.New("leads nowhere; mend it")
		}
	}
	if err != nil && f.err == nil {
		f.err = fmt.Errorf("$ref %q %w", strings.TrimSuffix(ref, "#"), err)
	}
	return node
}

func (f *files) resolve(node jv.Value) jv.Value {
	for i := 0; i < maxReferenceChain && node.Get("$ref").Kind() == jv.String; i++ {
		node = f.follow(node.Get("$ref").Text())
	}
	return node
}
