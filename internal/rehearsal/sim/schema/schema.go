// Package schema is the part of JSON Schema that simulators need: check a value, make one up, and
// bend one to fit. Start at Library.Schema. It validates by itself because a misfit becomes the API's
// error, which must name the argument. google/jsonschema-go names only the keyword, rounds numbers (so that 19.99
// is no multiple of 0.01), and refuses to load the look-aheads that real documents hold.
package schema

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// DefsPrefix starts a reference to a library's schema.
const DefsPrefix = "#/$defs/"

// Library holds named schemas that others refer to. The zero value is empty and ready.
type Library struct {
	Named    map[string]jv.Value
	patterns sync.Map
}

// Schema is one node of a schema. That of a null node accepts anything.
type Schema struct {
	Node    jv.Value
	root    jv.Value
	library *Library
	// via holds the references followed since the last step into a value, to end a cycle.
	via []string
}

// Schema returns root, whose references lead into itself or the library.
func (l *Library) Schema(root jv.Value) Schema { return Schema{Node: root, root: root, library: l} }

func (s Schema) at(node jv.Value) Schema { s.Node = node; return s }

func (s Schema) inside(node jv.Value) Schema { s.Node, s.via = node, nil; return s }

// Pointer follows a reference such as #/a/b from root.
func Pointer(root jv.Value, ref string) (jv.Value, bool) {
	path, found := strings.CutPrefix(ref, "#")
	for _, step := range strings.Split(path, "/")[1:] {
		if !found {
			break
		}
		step = strings.NewReplacer("~1", "/", "~0", "~", "%7B", "{", "%7D", "}", "%20", " ").Replace(step)
		if index, ok := jv.NewNumber(step); ok && root.Kind() == jv.Array {
			i, _ := index.Int()
			root, found = root.Index(int(i)), i >= 0 && int(i) < root.Len()
		} else {
			root, found = root.Lookup(step)
		}
	}
	return root, found
}

func (s Schema) lookup(ref string) (jv.Value, bool) {
	if name, ok := strings.CutPrefix(ref, DefsPrefix); ok && !s.root.Get("$defs").Has(name) {
		if node, ok := s.library.Named[name]; ok {
			return node, true
		}
	}
	return Pointer(s.root, ref)
}

// parts lists the schemas that all apply to a value: this one, its $ref and its allOf.
func (s Schema) parts() []Schema {
	parts := []Schema{s}
	if ref := s.Node.Get("$ref").Text(); ref != "" && !slices.Contains(s.via, ref) {
		target := s
		target.Node, _ = s.lookup(ref)
		target.via = append(slices.Clip(s.via), ref)
		parts = append(parts, target.parts()...)
	}
	for _, node := range s.Node.Get("allOf").Items() {
		parts = append(parts, s.at(node).parts()...)
	}
	return parts
}

// Keyword returns a keyword's value, looking through $ref and allOf.
func (s Schema) Keyword(name string) jv.Value {
	if value, ok := s.Node.Lookup(name); ok {
		return value
	}
	for _, part := range s.parts()[1:] {
		if value, ok := part.Node.Lookup(name); ok {
			return value
		}
	}
	return jv.Value{}
}

// Choices lists the forms of oneOf and anyOf.
func (s Schema) Choices() (choices []Schema) {
	for _, part := range s.parts() {
		for _, node := range slices.Concat(part.Node.Get("oneOf").Items(), part.Node.Get("anyOf").Items()) {
			choices = append(choices, part.at(node))
		}
	}
	return choices
}

// Type is the first type other than null that the schema states or implies, or "".
func (s Schema) Type() string {
	for _, name := range s.Keyword("type").AsList() {
		if name.Text() != "null" {
			return name.Text()
		}
	}
	switch {
	case !s.Keyword("properties").IsNull():
		return "object"
	case !s.Keyword("items").IsNull():
		return "array"
	}
	return ""
}

// Properties names an object's listed properties, in order.
func (s Schema) Properties() (names []string) {
	for _, part := range s.parts() {
		earlier := names
		for _, member := range part.Node.Get("properties").Members() {
			if !slices.Contains(earlier, member.Key) {
				names = append(names, member.Key)
			}
		}
	}
	return names
}

// Required names the properties that an object must have.
func (s Schema) Required() (names []string) {
	for _, part := range s.parts() {
		for _, name := range part.Node.Get("required").Items() {
			if !slices.Contains(names, name.Text()) {
				names = append(names, name.Text())
			}
		}
	}
	return names
}

// Property returns one property's schema, whose Node is null if the property isn't listed.
func (s Schema) Property(name string) Schema {
	var nodes []jv.Value
	for _, part := range s.parts() {
		if node, ok := part.Node.Get("properties").Lookup(name); ok {
			nodes = append(nodes, node)
		}
	}
	if len(nodes) > 1 {
		return s.inside(jv.NewObject(jv.Field("allOf", jv.NewArray(nodes...))))
	}
	return s.inside(jv.NewArray(nodes...).Index(0))
}

// Values returns the schema of the properties that aren't listed.
func (s Schema) Values() Schema { return s.inside(s.Keyword("additionalProperties")) }

// Items returns the schema of an array's items.
func (s Schema) Items() Schema { return s.inside(s.Keyword("items")) }

// Rewrite returns node with change applied to it and then to each schema inside it.
func Rewrite(node jv.Value, change func(jv.Value) jv.Value) jv.Value {
	if node.Kind() == jv.Array {
		rewritten := jv.NewArray()
		for _, item := range node.Items() {
			rewritten.Append(Rewrite(item, change))
		}
		return rewritten
	}
	if node.Kind() != jv.Object {
		return node
	}
	members := slices.Clone(change(node).Members())
	for i, member := range members {
		switch {
		case holdsSchema(member.Key):
			members[i].Value = Rewrite(member.Value, change)
		case holdsNamedSchemas(member.Key):
			named := slices.Clone(member.Value.Members())
			for j := range named {
				named[j].Value = Rewrite(named[j].Value, change)
			}
			members[i].Value = jv.NewObject(named...)
		}
	}
	return jv.NewObject(members...)
}

// matches passes text when the pattern needs more than RE2, such as a look-ahead.
func (l *Library) matches(pattern, text string) bool {
	cached, ok := l.patterns.Load(pattern)
	if !ok {
		cached, _ = regexp.Compile(pattern)
		l.patterns.Store(pattern, cached)
	}
	compiled := cached.(*regexp.Regexp)
	return compiled == nil || compiled.MatchString(text)
}
