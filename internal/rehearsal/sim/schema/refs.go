package schema

import (
	"fmt"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// Walk visits a schema and each schema written inside it.
func Walk(node jv.Value, visit func(jv.Value)) {
	for _, item := range node.Items() {
		Walk(item, visit)
	}
	if node.Kind() == jv.Object {
		visit(node)
	}
	for _, member := range node.Members() {
		if holdsSchema(member.Key) {
			Walk(member.Value, visit)
		} else if holdsNamedSchemas(member.Key) {
			for _, named := range member.Value.Members() {
				Walk(named.Value, visit)
			}
		}
	}
}

func holdsSchema(keyword string) bool {
	switch keyword {
	case "items", "prefixItems", "additionalProperties", "not", "allOf", "anyOf", "oneOf", "if", "then", "else":
		return true
	}
	return false
}

func holdsNamedSchemas(keyword string) bool {
	return keyword == "properties" || keyword == "patternProperties" || keyword == "$defs" || keyword == "definitions"
}

// Reach visits the schema, and then each of the library's that it needs and that seen lacks. It adds those to seen.
func (s Schema) Reach(seen map[string]bool, visit func(name string, node jv.Value)) {
	for queue := []jv.Member{{Value: s.Node}}; len(queue) > 0; queue = queue[1:] {
		visit(queue[0].Key, queue[0].Value)
		Walk(queue[0].Value, func(node jv.Value) {
			name, _ := strings.CutPrefix(node.Get("$ref").Text(), DefsPrefix)
			if target, ok := s.library.Named[name]; ok && !seen[name] && !s.root.Get("$defs").Has(name) {
				seen[name], queue = true, append(queue, jv.Field(name, target))
			}
		})
	}
}

// Types lists the names of types.
func Types() []string {
	return []string{"object", "array", "string", "integer", "number", "boolean", "null"}
}

// Check fails on a reference that leads nowhere, or a type that doesn't exist. It skips the library's
// schemas that are in checked, and adds the others.
func (s Schema) Check(checked map[string]bool) (err error) {
	types := Types()
	s.Reach(checked, func(_ string, root jv.Value) {
		Walk(root, func(node jv.Value) {
			for _, name := range node.Get("type").AsList() {
				if !name.IsNull() && !slices.Contains(types, name.Text()) {
					err = fmt.Errorf("unknown type %s; use one of %s", name, strings.Join(types, ", "))
				}
			}
			if ref := node.Get("$ref").Text(); ref != "" {
				if _, ok := s.lookup(ref); !ok {
					err = fmt.Errorf("$ref %q leads nowhere; add it under `schemas`, and write %sNAME", ref, DefsPrefix)
				}
			}
		})
	})
	return err
}

// Bundle returns the schema with the library's schemas that it needs under $defs, and their number.
func (s Schema) Bundle() (bundled jv.Value, count int) {
	defs := slices.Clone(s.Node.Get("$defs").Members())
	s.Reach(map[string]bool{}, func(name string, node jv.Value) {
		if name != "" {
			defs, count = append(defs, jv.Field(name, node)), count+1
		}
	})
	if count == 0 {
		return s.Node, 0
	}
	return s.Node.With("$defs", jv.NewObject(defs...)), count
}

// Name returns the name of the library's schema that this one stands for, or "".
func (s Schema) Name() string {
	for _, part := range s.parts() {
		if name, ok := strings.CutPrefix(part.Node.Get("$ref").Text(), DefsPrefix); ok {
			return name
		}
	}
	return ""
}

// Main returns the first form that is an object with listed properties, or else the schema itself.
func (s Schema) Main() Schema {
	if len(s.Properties()) > 0 {
		return s
	}
	for _, choice := range s.Choices() {
		if main := choice.Main(); len(main.Properties()) > 0 {
			return main
		}
	}
	return s
}

// Form returns the first of the schema's forms that has a type. It is not ok if there is none.
func (s Schema) Form(kind string) (_ Schema, ok bool) {
	named := func(name jv.Value) bool { return name.Text() == kind }
	if s.Type() == kind || slices.ContainsFunc(s.Keyword("type").AsList(), named) {
		return s, true
	}
	for _, choice := range s.Choices() {
		if form, ok := choice.Form(kind); ok {
			return form, true
		}
	}
	return s, false
}

// Allows reports whether one of the schema's forms has one of these types.
func (s Schema) Allows(kinds ...string) bool {
	return slices.ContainsFunc(kinds, func(kind string) bool { _, ok := s.Form(kind); return ok })
}
