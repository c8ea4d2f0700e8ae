package openapi

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// convert turns any version's schema into JSON Schema 2020-12 that refers to the library.
func (r *reader) convert(root jv.Value) jv.Value {
	return schema.Rewrite(root, func(node jv.Value) jv.Value {
		nullable := node.Get("nullable").Bool() || node.Get(schema.Nullable).Bool()
		node = jv.NewObject(slices.DeleteFunc(slices.Clone(node.Members()), isForeign)...)
		if ref := node.Get("$ref").Text(); ref != "" {
			node.Set("$ref", jv.NewString(schema.DefsPrefix+r.name(ref)))
		}
		if items := node.Get("items"); items.Kind() == jv.Array && node.Delete("items") {
			// With no type, it is how a conversion to 2.0, which lacks anyOf, leaves one.
			if node.Has("type") {
				node.Set("prefixItems", items)
			} else {
				node.Set("anyOf", items)
			}
		}
		kind := node.Get("type")
		if nullable && kind.Kind() == jv.String {
			node.Set("type", jv.NewArray(kind, jv.NewString("null")))
		}
		if nullable && (kind.Kind() != jv.String || node.Has("enum") ||
			node.Has("allOf") || node.Has("oneOf") || node.Has("anyOf")) {
			node.Set(schema.Nullable, jv.NewBool(true))
		}
		for _, bound := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
			flag := node.Get(bound[0])
			if flag.Kind() == jv.Bool && node.Delete(bound[0]) && flag.Bool() && node.Has(bound[1]) {
				node.Set(bound[0], node.Get(bound[1]))
			}
		}
		return node
	})
}

// isForeign reports whether a keyword is OpenAPI's own, or is written as JSON Schema doesn't allow.
func isForeign(keyword jv.Member) bool {
	switch keyword.Key {
	case "xml", "externalDocs", "discriminator", "nullable", "$id", "$schema", "$defs", "definitions":
		return true
	case "required":
		return keyword.Value.Kind() != jv.Array
	case "type":
		return keyword.Value.Kind() == jv.String && !slices.Contains(schema.Types(), keyword.Value.Text())
	}
	return strings.HasPrefix(keyword.Key, "x-")
}

// name gives a referenced schema its place in the library, which convertNamed fills.
func (r *reader) name(ref string) string {
	if r.names[ref] == "" {
		last := path.Base(ref)
		if file, whole := strings.CutSuffix(last, "#"); whole {
			last = strings.TrimSuffix(file, path.Ext(file))
		}
		name := cmp.Or(naming.Identifier(last), "schema")
		for n, stem := 2, name; r.Library.Named[name].Kind() != jv.Null; n++ {
			name = fmt.Sprintf("%s_%d", stem, n)
		}
		r.names[ref], r.Library.Named[name], r.unconverted = name, jv.NewObject(), append(r.unconverted, ref)
	}
	return r.names[ref]
}

// schema converts a node, and all that it refers to.
func (r *reader) schema(node jv.Value) jv.Value {
	converted := r.convert(node)
	for ; len(r.unconverted) > 0; r.unconverted = r.unconverted[1:] {
		if target := r.convert(r.follow(r.unconverted[0])); !target.IsNull() {
			r.Library.Named[r.names[r.unconverted[0]]] = target
		}
	}
	return converted
}
