package infer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/sim"
)

// flowWidth is the longest JSON that is written on one line.
const flowWidth = 70

// Write makes the folder dir, which must be new or empty. It appears whole and loadable, or not at all.
func (d *Draft) Write(dir string) (*sim.Simulator, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("%s already has files; name a new folder", dir)
	}
	target, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(target), 0o755)
	}
	if err != nil {
		return nil, err
	}
	staging, err := os.MkdirTemp(filepath.Dir(target), ".sim-new-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(staging)
	d.Name = cmp.Or(strings.ReplaceAll(identifier(filepath.Base(target)), ".", "-"), "api")
	staged := filepath.Join(staging, d.Name)
	if err := d.writeFiles(staged); err != nil {
		return nil, err
	}
	if _, err := sim.Load(staged); err != nil {
		if placed, ok := errors.AsType[*config.Error](err); ok {
			err = placed.Err // its place is in a file that the user never sees
		}
		return nil, fmt.Errorf("the source gives no working simulator: %s", strings.ReplaceAll(err.Error(), staged+string(filepath.Separator), ""))
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		os.Remove(target) // it is empty; if it stays, the rename says why
	}
	if err := os.Rename(staged, target); err != nil {
		return nil, err
	}
	return sim.Load(dir)
}

func (d *Draft) writeFiles(dir string) error {
	files := map[string][]byte{SourceFileName: []byte(strings.Join(d.source, "\n") + "\n")}
	for name := range d.Collections {
		d.Seed = "data/"
		files[filepath.Join("data", name+".json")] = append(firstOf(d.Seeds[name], jv.NewArray()).Indented("  "), '\n')
	}
	encoded, err := json.Marshal(d.Definition)
	if err != nil {
		return err
	}
	tree, err := jv.Parse(encoded)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(toYAML(tree)); err != nil {
		return err
	}
	files[sim.FileName] = text.Bytes()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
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
