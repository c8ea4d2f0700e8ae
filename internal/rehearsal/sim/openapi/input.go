package openapi

import (
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// input gathers an operation's parameters and its body's fields into one object's schema.
type input struct {
	*api.Operation
	properties jv.Value
	required   []string
}

func (in *input) add(name string, node jv.Value, needed bool) {
	if node.IsNull() {
		node = jv.NewObject()
	}
	in.properties.Set(name, node)
	if in.required = slices.DeleteFunc(in.required, func(other string) bool { return other == name }); needed {
		in.required = append(in.required, name)
	}
}

func (in *input) style(name string, style sim.Style) {
	if in.Styles == nil && style != "" {
		in.Styles = map[string]sim.Style{}
	}
	if style != "" {
		in.Styles[name] = style
	}
}

func (r *reader) readInput(operation *api.Operation, parameters []jv.Value, stated jv.Value) {
	in, body := &input{Operation: operation, properties: jv.NewObject()}, r.resolve(stated.Get("requestBody"))
	for _, parameter := range parameters {
		if parameter = r.resolve(parameter); parameter.Get("in").Text() == "body" {
			body = parameter
		} else {
			r.readParameter(in, parameter)
		}
	}
	for _, name := range operation.HTTP.Parameters() {
		if !in.properties.Has(name) {
			in.add(name, jv.Value{}, true)
		}
	}
	node := r.readBody(in, body)
	node = jv.NewObject(append([]jv.Member{
		jv.Field("type", jv.NewString("object")), jv.Field("properties", in.properties),
	}, node.Members()...)...)
	if len(in.required) > 0 {
		node.Set("required", jv.NewStrings(in.required...))
	}
	operation.Input.Value = node
}

func (r *reader) readParameter(in *input, parameter jv.Value) {
	name, place := parameter.Get("name").Text(), parameter.Get("in").Text()
	node, described := parameter.Lookup("schema")
	if _, media := r.content(parameter); parameter.Has("content") {
		node, described = media.Get("schema"), true
	}
	for _, key := range []string{
		"type", "format", "items", "enum", "default", "minimum", "maximum", "pattern", "description",
	} {
		if parameter.Has(key) && (!described || key == "description") {
			node = node.With(key, parameter.Get(key))
		}
	}
	value := r.Library.Schema(r.schema(node))
	switch style := styleOf(parameter, value); {
	case (place == "header" || place == "cookie") && strings.Contains(naming.Bare(name), "idempoten"):
		in.Idempotency = name
	case place == "header" || place == "cookie":
		if !isPlumbing(name) {
			in.add(name, value.Node, parameter.Get("required").Bool())
			in.style(name, sim.Style(place))
		}
	case style == "" && place == "query" && len(value.Properties()) > 0 &&
		parameter.Get("style").Text() != "deepObject" && !parameter.Has("content"):
		for _, member := range value.Properties() { // each is sent under its own name
			in.add(member, value.Property(member).Node, false)
		}
	default:
		in.add(name, value.Node, place == "path" || parameter.Get("required").Bool() && !naming.IsCredential(name))
		in.style(name, style)
	}
}

// isPlumbing reports whether a header says who calls or how to talk, rather than what is asked for.
func isPlumbing(header string) bool {
	return naming.Has(header, "authorization auth token key apikey secret signature session csrf xsrf cookie version "+
		"accept content agent trace traceparent correlation") || strings.HasSuffix(naming.Bare(header), "requestid")
}

func styleOf(parameter jv.Value, value schema.Schema) sim.Style {
	style, place := parameter.Get("style").Text(), parameter.Get("in").Text()
	if style == "label" || style == "matrix" {
		return sim.Style(style)
	}
	explode, stated := parameter.Lookup("explode")
	if !value.Allows("array", "object") || parameter.Has("content") || style == "deepObject" {
		return ""
	} else if !parameter.Has("schema") { // as in 2.0
		formats := map[string]sim.Style{
			"": sim.Commas, "csv": sim.Commas, "ssv": sim.Spaces, "tsv": sim.Tabs, "pipes": sim.Pipes,
		}
		return formats[parameter.Get("collectionFormat").Text()]
	}
	switch {
	case style == "spaceDelimited":
		return sim.Spaces
	case style == "pipeDelimited":
		return sim.Pipes
	case place == "path" || stated && !explode.Bool():
		return sim.Commas
	}
	return ""
}

// readBody adds the body's fields, and returns the further keywords that the input needs.
func (r *reader) readBody(in *input, body jv.Value) (keywords jv.Value) {
	mediaType, media := r.content(body)
	if strings.Contains(mediaType, "merge-patch") {
		in.Merge = sim.Patch
	}
	whole := r.Library.Schema(r.schema(media.Get("schema")))
	names, others := whole.Properties(), whole.Keyword("additionalProperties")
	if closed := others.Kind() == jv.Bool && !others.Bool(); len(names) == 0 && !closed && !whole.Node.IsNull() {
		in.Body = "body"
		in.add(in.Body, whole.Node, body.Get("required").Bool())
		return keywords
	}
	if others.Bool() || others.Kind() == jv.Object {
		keywords.Set("additionalProperties", others)
	}
	properties := jv.NewObject()
	for _, form := range append([]schema.Schema{whole}, whole.Choices()...) {
		for _, name := range form.Properties() {
			if form.Property(name).Keyword("readOnly").Bool() && !in.properties.Has(name) {
				in.Ignore = append(in.Ignore, name)
			} else if !properties.Has(name) && !form.Property(name).Keyword("readOnly").Bool() {
				properties.Set(name, form.Property(name).Node)
			}
		}
	}
	required := slices.DeleteFunc(whole.Required(), func(name string) bool {
		return !properties.Has(name) || naming.IsCredential(name)
	})
	if !body.Get("required").Bool() && len(required) > 0 {
		in.OptionalBody = required
	}
	for _, member := range properties.Members() {
		if in.makeRoom(member.Key); slices.Contains(in.HTTP.Parameters(), member.Key) {
			continue
		}
		in.add(member.Key, member.Value, slices.Contains(required, member.Key))
		in.style(member.Key,
			styleOf(media.Get("encoding").Get(member.Key).With("schema", member.Value), whole.Property(member.Key)))
	}
	return keywords
}

// makeRoom renames a path's parameter that has the name of a body's field, which it would otherwise hide.
func (in *input) makeRoom(name string) {
	if slices.Contains(in.HTTP.Parameters(), name) && !naming.Has(name, "id") {
		renamed := "current_" + name
		in.HTTP.Path = strings.Replace(in.HTTP.Path, "{"+name+"}", "{"+renamed+"}", 1)
		in.add(renamed, in.properties.Get(name), true)
	}
}
