package learn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

// adopt joins the outline of the recorded routes to the definition that the learner began with.
func (l *learner) adopt(outline sim.Definition) {
	names, fields := map[string]string{}, map[[2]string]string{} // the outline's, as the definition has them
	for _, name := range slices.Sorted(maps.Keys(outline.Tools)) {
		if found, known := outline.Tools[name], l.Tools[name]; known != nil &&
			known.Collection() != "" && found.Collection() != "" {
			names[found.Collection()] = known.Collection()
			for argument, field := range found.Within {
				fields[[2]string{found.Collection(), field}] = cmp.Or(known.Within[argument], field)
			}
		}
	}
	var added []string
	for _, name := range slices.Sorted(maps.Keys(outline.Collections)) {
		if names[name] != "" {
			continue
		}
		names[name], added = name, append(added, name)
		for n := 2; l.hasCollection(names[name]) && !l.isSameCollection(name, outline); n++ {
			names[name] = fmt.Sprintf("%s_%d", name, n)
		}
	}
	for _, name := range added {
		if c := outline.Collections[name]; !l.hasCollection(names[name]) {
			for field, reference := range c.References {
				for ours, theirs := range reference.With {
					reference.With[ours] = cmp.Or(fields[[2]string{reference.To, theirs}], theirs)
				}
				reference.To = names[reference.To]
				c.References[field] = reference
			}
			l.Collections[names[name]] = c
		}
	}
	for name, found := range outline.Tools {
		collection := found.Collection()
		for argument, field := range found.Within {
			found.Within[argument] = cmp.Or(fields[[2]string{collection, field}], field)
		}
		if key := cmp.Or(found.By, outline.Collections[collection].IDField()); found.ID != "" {
			if found.By = key; key == l.Collections[names[collection]].IDField() {
				found.By = ""
			}
		}
		for _, action := range []*string{&found.Get, &found.List, &found.Create, &found.Update, &found.Delete} {
			*action = names[*action]
		}
		found.HTTP.Path = strings.TrimPrefix(found.HTTP.Path, l.Base)
		l.adoptTool(name, found)
	}
}

func (l *learner) hasCollection(name string) bool {
	_, has := l.Collections[name]
	return has
}

// isSameCollection reports whether the definition's collection of a name lies on the same path as the outline's.
func (l *learner) isSameCollection(name string, outline sim.Definition) bool {
	for _, known := range l.Tools {
		for _, found := range outline.Tools {
			ours, theirs := sim.Route{Path: l.Base + known.HTTP.Path}.Shape(), sim.Route{Path: found.HTTP.Path}.Shape()
			if known.Collection() == name && found.Collection() == name &&
				strings.TrimSuffix(ours, "/{}") == strings.TrimSuffix(theirs, "/{}") {
				return true
			}
		}
	}
	return false
}

func (l *learner) adoptTool(name string, found *sim.Tool) {
	known := l.Tools[name]
	switch {
	case known == nil:
		found.Input.Value, found.Output.Value = untyped(found), jv.Value{}
		l.Tools[name], l.undescribed[name] = found, true
	case l.fixed[name]:
	case known.Todo != "" && known.Collection() == "" && found.Todo == "":
		found.Description, found.Input = known.Description, known.Input
		found.Output, found.Styles, found.ReadOnly = known.Output, known.Styles, known.ReadOnly
		l.Tools[name], l.undescribed[name] = found, true
	case known.Collection() == found.Collection() && found.Todo == "":
		if known.Todo != "" { // these calls may show what the earlier ones didn't
			known.Todo, l.undescribed[name] = "", true
		}
		_, stated := known.Input.Get("properties").Lookup(found.ID)
		if found.ID == known.ID || stated && known.ID == "" {
			known.By = found.By
		}
		_, _, shown := resultIn(found.Reply.Value)
		if known.Status = found.Status; shown && l.Version > 1 {
			known.Reply = found.Reply
		}
	}
}

// untyped names a route's arguments and says no more, since a recording doesn't show what production would refuse.
func untyped(tool *sim.Tool) jv.Value {
	if tool.HTTP.Method == "" {
		return tool.Input.Value // an MCP server checks types
	}
	var strip func(node jv.Value, holder string) jv.Value
	strip = func(node jv.Value, holder string) jv.Value {
		properties := jv.NewObject()
		for _, member := range node.Get("properties").Members() {
			if properties.Set(member.Key, jv.NewObject()); member.Key == holder {
				properties.Set(member.Key, strip(member.Value, ""))
			}
		}
		return jv.NewObject(jv.Field("type", jv.NewString("object")), jv.Field("properties", properties))
	}
	return strip(tool.Input.Value, tool.Fields)
}

// constrain sets a keyword in the schema of one of a tool's arguments. With no keyword, it only declares the argument.
func constrain(tool *sim.Tool, argument, keyword string, value jv.Value) {
	changeInput(tool, func(node jv.Value) jv.Value {
		return withKeyword(node, argument, keyword, value)
	})
}

// changeInput changes the schema of the object that holds a tool's fields.
func changeInput(tool *sim.Tool, change func(jv.Value) jv.Value) {
	if properties := tool.Input.Get("properties"); tool.Fields != "" {
		tool.Input.Value = tool.Input.With("properties",
			properties.With(tool.Fields, change(properties.Get(tool.Fields))))
	} else {
		tool.Input.Value = change(tool.Input.Value)
	}
}

func withKeyword(node jv.Value, argument, keyword string, value jv.Value) jv.Value {
	property := over(node.Get("properties").Get(argument), jv.Value{})
	if keyword != "" {
		property.Set(keyword, value)
	}
	return node.With("properties", node.Get("properties").With(argument, property))
}

func withRequired(node jv.Value, argument string) jv.Value {
	if required := node.Get("required").Items(); !holds(required, jv.NewString(argument)) {
		return node.With("required", jv.NewArray(append(slices.Clip(required), jv.NewString(argument))...))
	}
	return node
}
