package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// MaxCases limits one scenario's matrix.
const MaxCases = 100_000

// Matrix holds each variable's values. A value with fields keeps them together: {order.id}.
type Matrix map[string][]sim.Data

// Validate implements config.Validator.
func (m Matrix) Validate() error {
	cases := 1
	for name, values := range m {
		if name == "" || strings.ContainsAny(name, ".{} ") || len(values) == 0 {
			return fmt.Errorf("%q: a variable has a name without dots or spaces, and a list of values", name)
		}
		if cases *= len(values); cases > MaxCases {
			return fmt.Errorf("more than %d combinations; split the scenario", MaxCases)
		}
	}
	return nil
}

// Cases counts the combinations. No matrix is one case.
func (m Matrix) Cases() int {
	cases := 1
	for _, values := range m {
		cases *= len(values)
	}
	return cases
}

// Row returns the nth combination. The last variable by name changes fastest.
func (m Matrix) Row(n int) map[string]jv.Value {
	if len(m) == 0 {
		return nil
	}
	row := map[string]jv.Value{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(m))) {
		row[name], n = m[name][n%len(m[name])].Value, n/len(m[name])
	}
	return row
}

// Case returns the scenario with the nth row of its matrix filled in. Leave it unchanged.
func (s *Scenario) Case(n int) (*Scenario, error) {
	if len(s.Matrix) == 0 {
		return s, nil
	}
	template := *s
	template.Matrix = nil
	text, err := json.Marshal(template)
	if err != nil {
		return nil, err
	}
	tree, err := jv.Parse(text)
	if err != nil {
		return nil, err
	}
	filled := &Scenario{Name: s.Name, File: s.File, Hash: s.Hash}
	return filled, config.Parse(fmt.Sprintf("%s (case %d of its matrix)", s.File, n+1),
		Variables(s.Matrix.Row(n)).Fill(tree).Bytes(), filled)
}

// Variables are the values that {name} stands for.
type Variables map[string]jv.Value

func (v Variables) lookup(path string) (jv.Value, bool) {
	names := strings.Split(path, ".")
	value, found := v[names[0]]
	for _, name := range names[1:] {
		value, found = value.Lookup(name)
	}
	return value, found
}

// Fill keeps the type of a value that stands alone in a text.
func (v Variables) Fill(tree jv.Value) jv.Value {
	switch tree.Kind() {
	case jv.String:
		if text := tree.Text(); strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
			if value, found := v.lookup(text[1 : len(text)-1]); found {
				return value
			}
		}
		return jv.NewString(v.FillText(tree.Text()))
	case jv.Array:
		filled := jv.NewArray()
		for _, item := range tree.Items() {
			filled.Append(v.Fill(item))
		}
		return filled
	case jv.Object:
		filled := jv.NewObject()
		for _, member := range tree.Members() {
			filled.Set(v.FillText(member.Key), v.Fill(member.Value))
		}
		return filled
	}
	return tree
}

// FillText leaves alone braces that name no variable.
func (v Variables) FillText(text string) string {
	pieces := strings.Split(text, "{")
	for i, piece := range pieces[1:] {
		name, rest, closed := strings.Cut(piece, "}")
		switch value, found := v.lookup(name); {
		case !closed || !found:
			pieces[i+1] = "{" + piece
		case value.Kind() == jv.String:
			pieces[i+1] = value.Text() + rest
		default:
			pieces[i+1] = value.String() + rest
		}
	}
	return strings.Join(pieces, "")
}
