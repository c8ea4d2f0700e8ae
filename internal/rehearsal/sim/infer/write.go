package infer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

const (
	// flowWidth is the longest JSON that is written on one line.
	flowWidth = 90
	// maxInlineSchemas is the size from which schemas go in a file of their own, so that sim.yaml stays readable.
	maxInlineSchemas = 200 << 10
)

// Write makes the folder dir, which must be new, empty, or the simulator that is being improved. Nothing
// is written unless the result loads.
func (d *Draft) Write(dir string) (*sim.Simulator, error) {
	here, _ := os.Stat(dir)
	inPlace := false
	if d.earlier != nil && here != nil {
		there, _ := os.Stat(d.earlier.Dir)
		inPlace = os.SameFile(here, there)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && !inPlace {
		return nil, fmt.Errorf("%s already has files; name a new folder or, to improve a simulator there, "+
			"add --from %[1]s", dir)
	}
	target, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	d.Name = cmp.Or(d.Name, strings.ReplaceAll(naming.Identifier(filepath.Base(target)), ".", "-"), "api")
	files, err := d.files()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(target), 0o755)
	}
	if err != nil {
		return nil, err
	}
	// It lies beside the target, so that paths which lead out of it lead to the same place.
	staged, err := os.MkdirTemp(filepath.Dir(target), ".sim-new-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(staged)
	if err := d.stage(staged, files); err != nil {
		return nil, err
	}
	if inPlace {
		err = writeFiles(target, files)
	} else {
		if here != nil && here.IsDir() {
			os.Remove(target) // it is empty; if it stays, the rename says why
		}
		err = os.Rename(staged, target)
	}
	if err != nil {
		return nil, err
	}
	return sim.Load(dir)
}

func (d *Draft) stage(dir string, files map[string][]byte) error {
	if d.earlier != nil {
		if err := os.CopyFS(dir, os.DirFS(d.earlier.Dir)); err != nil {
			return err
		}
	}
	if err := cmp.Or(os.Chmod(dir, 0o755), writeFiles(dir, files)); err != nil {
		return err
	}
	if _, err := sim.Load(dir); err != nil {
		return errors.New(strings.ReplaceAll(noSimulator(err).Error(), dir+string(filepath.Separator), ""))
	}
	return nil
}

func writeFiles(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.Write(path, files[name], 0o644))
		if err != nil {
			return err
		}
	}
	return nil
}

// files returns what is to be written, by path within the folder.
func (d *Draft) files() (map[string][]byte, error) {
	slices.Sort(d.source)
	files := map[string][]byte{SourceFileName: []byte(strings.Join(slices.Compact(d.source), "\n") + "\n")}
	d.addSeeds(files)
	if apart := d.setSchemasApart(); apart.Len() > 0 {
		files[sim.SchemasFileName] = byLines(apart, 1)
	}
	tree, err := treeOf(d.Definition)
	if err != nil {
		return nil, err
	}
	document, sums := toYAML(tree), digests(nil, tree)
	if e := d.earlier; e != nil {
		tree, sums = merge(nil, e.written, tree, e.generated)
		if document = new(yaml.Node); yaml.Unmarshal(e.text, document) != nil {
			// JSON that YAML doesn't take
			document = &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{toYAML(e.written)}}
		}
		patch(document.Content[0], e.written, tree)
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = encoder.Encode(document)
	files[sim.FileName], files[GeneratedFileName] = text.Bytes(), byLines(sums, 2)
	return files, err
}

// byLines writes JSON with a line for each member, down to some depth.
func byLines(value jv.Value, depth int) []byte {
	if depth == 0 || value.Kind() != jv.Object {
		return value.Bytes()
	}
	var lines [][]byte
	for _, member := range value.Members() {
		lines = append(lines,
			fmt.Appendf(nil, "%s: %s", jv.NewString(member.Key), bytes.TrimSpace(byLines(member.Value, depth-1))))
	}
	return fmt.Appendf(nil, "{\n%s\n}\n", bytes.Join(lines, []byte(",\n")))
}

// setSchemasApart takes out of a large definition the schemas that weren't in sim.yaml before, and returns them.
func (d *Draft) setSchemasApart() jv.Value {
	size, inline, kept := 0, jv.Value{}, jv.Value{}
	if d.earlier != nil {
		inline, kept = d.earlier.written.Get("schemas"), d.earlier.written.Get("tools")
		size = (len(d.earlier.Schemas) - inline.Len()) * maxInlineSchemas
	}
	for _, node := range d.Schemas {
		size += len(node.Bytes())
	}
	for _, tool := range d.Tools {
		size += len(tool.Input.Bytes()) + len(tool.Output.Bytes())
	}
	if size < maxInlineSchemas || d.Version == 1 {
		return jv.Value{}
	}
	all := with(d.Schemas, "", sim.Data{})
	for name, tool := range d.Tools {
		for suffix, node := range map[string]*sim.Data{".input": &tool.Input, ".output": &tool.Output} {
			if _, taken := all[name+suffix]; !taken && len(node.Bytes()) > flowWidth && !kept.Has(name) {
				all[name+suffix] = *node
				node.Value = jv.NewObject(jv.Field("$ref", jv.NewString(schema.DefsPrefix+name+suffix)))
			}
		}
	}
	var apart []jv.Member
	d.Schemas = map[string]sim.Data{}
	for _, name := range slices.Sorted(maps.Keys(all))[1:] {
		if inline.Has(name) {
			d.Schemas[name] = all[name]
		} else {
			apart = append(apart, jv.Field(name, all[name].Value))
		}
	}
	return jv.NewObject(apart...)
}

func toYAML(value jv.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	switch value.Kind() {
	case jv.String:
		node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value.Text()}
		if strings.ContainsAny(value.Text(), "\n\t") { // block scalars don't survive every indentation
			node.Style = yaml.DoubleQuotedStyle
		}
		return node
	case jv.Null, jv.Bool, jv.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}
	case jv.Object:
		node.Kind = yaml.MappingNode
	}
	for _, item := range value.Items() {
		node.Content = append(node.Content, toYAML(item))
	}
	for _, member := range value.Members() {
		node.Content = append(node.Content, toYAML(jv.NewString(member.Key)), toYAML(member.Value))
	}
	if len(value.Bytes()) <= flowWidth {
		node.Style = yaml.FlowStyle
	}
	return node
}
