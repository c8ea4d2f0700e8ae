// Package policytool helps a person to a policy: it writes a first one (Starter), warns of dangerous grants
// (Check), explains decisions (ExplainURL, ExplainPath), and makes rules from a run's denials (Suggest)
// or from another sandbox's settings (Import). It enforces nothing.
package policytool

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandpit-project/sandpit/internal/policy"
)

// Format writes a policy as YAML. Without a version it is a fragment to add to a file.
func Format(p policy.Policy) (string, error) {
	encoded, err := json.Marshal(p)
	if err != nil {
		return "", err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(encoded, &document); err != nil {
		return "", err
	}
	root := document.Content[0]
	if p.Version == 0 {
		if root.Content = root.Content[2:]; len(root.Content) == 0 {
			return "", nil
		}
	}
	restyle(root)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = encoder.Encode(root)
	return text.String(), err
}

// restyle drops JSON's braces and needless quotes. A short list stays on its line.
func restyle(node *yaml.Node) {
	node.Style = 0
	if node.Kind == yaml.SequenceNode && len(node.Content) <= 3 &&
		!slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode }) {
		node.Style = yaml.FlowStyle
	}
	for _, child := range node.Content {
		restyle(child)
	}
}

// Place is where a policy is used.
type Place struct{ Project, Home string }

// short spells a path as a policy would.
func (p Place) short(path string) string {
	if within(path, p.Home) {
		return "~" + strings.TrimPrefix(path, p.Home)
	}
	return path
}

func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// realPath follows the links in as much of a path as exists.
func realPath(path string) string {
	real, err := filepath.EvalSymlinks(path)
	if dir := filepath.Dir(path); err != nil && dir != path {
		return filepath.Join(realPath(dir), filepath.Base(path))
	}
	return real
}

// Omission is something that didn't become a rule, or not exactly.
type Omission struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// Draft is a policy for a person to read before using it.
type Draft struct {
	Policy  policy.Policy `json:"policy"`
	Omitted []Omission    `json:"omitted"`
}

func (d *Draft) omit(what, why string) { d.Omitted = appendNew(d.Omitted, Omission{what, why}) }

func (d *Draft) addRule(rule policy.Rule) {
	if !slices.ContainsFunc(d.Policy.Network, func(r policy.Rule) bool { return r.String() == rule.String() }) {
		d.Policy.Network = append(d.Policy.Network, rule)
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
