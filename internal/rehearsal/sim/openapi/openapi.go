// Package openapi reads an OpenAPI document, of version 2.0 to 3.2 and in one file or several. Start at Read.
package openapi

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
)

// reader reads one document.
type reader struct {
	*api.Description
	*files
	root        jv.Value
	names       map[string]string // in the library, by reference
	unconverted []string          // references
	links       []jv.Value
}

// Read describes the document whose first file lies at path and holds root, which it changes. It also
// returns the other files' contents, in the order of their names.
func Read(path string, root jv.Value) (_ *api.Description, others []jv.Value, _ error) {
	version := cmp.Or(root.Get("openapi").Text(), root.Get("swagger").Text())
	if !strings.HasPrefix(version, "2") && !strings.HasPrefix(version, "3") {
		return nil, nil, fmt.Errorf("OpenAPI %q is unknown to this release; use 2.0 to 3.2", version)
	}
	r := &reader{Description: api.New(), files: newFiles(path, root), root: root, names: map[string]string{}}
	info := r.resolve(root.Get("info"))
	r.Title, r.Version = info.Get("title").Text(), info.Get("version").Text()
	if err := r.readPaths(); err != nil {
		return nil, nil, err
	}
	r.followLinks()
	for _, name := range slices.Sorted(maps.Keys(r.roots)) {
		r.Idempotent = r.Idempotent || mentionsIdempotency(r.roots[name])
		if name != "" {
			others = append(others, r.roots[name])
		}
	}
	return r.Description, others, r.err
}

func (r *reader) readPaths() error {
	methods := []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}
	r.Base = cmp.Or(baseOf(r.root), strings.TrimSuffix(r.root.Get("basePath").Text(), "/"))
	taken, bases := map[string]bool{}, []string(nil)
	for _, entry := range r.resolve(r.root.Get("paths")).Members() {
		if !strings.HasPrefix(entry.Key, "/") {
			continue // an extension
		}
		item := r.resolve(entry.Value)
		operations := slices.DeleteFunc(slices.Clone(item.Members()), func(member jv.Member) bool {
			return !slices.Contains(methods, member.Key)
		})
		for _, member := range append(operations, item.Get("additionalOperations").Members()...) {
			operation, base := r.resolve(member.Value), r.Base
			for _, holder := range []jv.Value{item, operation} {
				if holder.Get("servers").Len() > 0 {
					base = baseOf(holder)
				}
			}
			var route sim.Route
			path, _, _ := strings.Cut(entry.Key, "#") // some tell two operations apart so
			if err := route.UnmarshalText([]byte(member.Key + " " + path)); err != nil {
				return err
			}
			if taken[base+route.Shape()] {
				r.Notes = append(r.Notes, route.String()+" is left out: an earlier path takes the same requests")
				continue
			}
			taken[base+route.Shape()], bases = true, append(bases, base)
			if r.addOperation(route, item, operation); r.err != nil {
				return fmt.Errorf("%s: %w", route, r.err)
			}
		}
	}
	if len(slices.Compact(slices.Clone(bases))) == 1 {
		r.Base = bases[0]
		return nil
	}
	for i, operation := range r.Operations {
		r.Base, operation.HTTP.Path = "", bases[i]+operation.HTTP.Path
	}
	return nil
}

// baseOf returns the path of the first of some servers.
func baseOf(holder jv.Value) string {
	server := holder.Get("servers").Index(0)
	address := server.Get("url").Text()
	for _, variable := range server.Get("variables").Members() {
		address = strings.ReplaceAll(address, "{"+variable.Key+"}", variable.Value.Get("default").Text())
	}
	if _, rest, absolute := strings.Cut(address, "//"); absolute {
		address = rest
	}
	if at := strings.IndexByte(address, '/'); at >= 0 {
		return strings.TrimSuffix(address[at:], "/")
	}
	return ""
}

// content picks JSON among the media types of a request or a response, or else the first.
func (r *reader) content(holder jv.Value) (mediaType string, media jv.Value) {
	offered := holder.Get("content").Members()
	if len(offered) == 0 { // as in 2.0
		example := holder.Get("examples").Get("application/json")
		return "application/json", holder.With("example", example).With("examples", jv.Value{})
	}
	chosen := slices.IndexFunc(offered, func(member jv.Member) bool { return member.Key == "application/json" })
	if chosen < 0 {
		chosen = max(slices.IndexFunc(offered, func(member jv.Member) bool {
			return strings.Contains(member.Key, "json")
		}), 0)
	}
	return strings.Replace(offered[chosen].Key, "*/*", "application/json", 1), r.resolve(offered[chosen].Value)
}

func (r *reader) addOperation(route sim.Route, item, stated jv.Value) {
	summary, description := stated.Get("summary").Text(), stated.Get("description").Text()
	operation := &api.Operation{
		Tool: &sim.Tool{HTTP: route, Description: cmp.Or(summary, description)}, Text: summary + "\n" + description,
	}
	r.readInput(operation, slices.Concat(item.Get("parameters").Items(), stated.Get("parameters").Items()), stated)
	responses := slices.Clone(stated.Get("responses").Members())
	slices.SortStableFunc(responses, func(a, b jv.Member) int { return strings.Compare(a.Key, b.Key) })
	for _, member := range responses {
		status, err := strconv.Atoi(strings.ReplaceAll(strings.ToUpper(member.Key), "X", "0"))
		if err != nil && member.Key != "default" {
			continue // an extension
		}
		response := r.resolve(member.Value)
		mediaType, media := r.content(response)
		switch {
		case status >= 400 || status == 0:
			failure := api.Failure{Status: status, Schema: r.schema(media.Get("schema")), Example: r.example(media)}
			failure.Text = response.Get("description").Text()
			operation.Failures = append(operation.Failures, failure)
		case status < 200:
		case operation.Statuses == nil:
			operation.Output.Value, operation.Example = r.schema(media.Get("schema")), r.example(media)
			operation.ReplyHeaders = naming.Keys(response.Get("headers"))
			if status != http.StatusOK {
				operation.Status = sim.Status(status)
			}
			if mediaType != "application/json" {
				operation.ContentType = mediaType
			}
			for _, link := range response.Get("links").Members() {
				r.links = append(r.links, r.resolve(link.Value))
			}
			fallthrough
		default:
			operation.Statuses = append(operation.Statuses, status)
		}
	}
	r.Add(cmp.Or(stated.Get("operationId").Text(), strings.ToLower(route.String())), operation)
}

// example returns the first that a media type gives.
func (r *reader) example(media jv.Value) jv.Value {
	offered := []jv.Value{media.Get("example")}
	for _, named := range media.Get("examples").Members() {
		offered = append(offered, r.resolve(named.Value).Get("value"), r.resolve(named.Value).Get("dataValue"))
	}
	for _, value := range offered {
		if value.Len() == 1 && strings.HasPrefix(value.Get("$ref").Text(), "#/components/examples/") {
			value = r.resolve(value).Get("value") // not allowed here, but written
		}
		if parsed, err := jv.ParseString(value.Text()); err == nil && parsed.Len() > 0 {
			return parsed
		} else if !value.IsNull() {
			return value
		}
	}
	return jv.Value{}
}

// followLinks notes the fields that links pass to an operation's parameters.
func (r *reader) followLinks() {
	byName := map[string]*api.Operation{}
	for _, operation := range r.Operations {
		byName[operation.Name] = operation
	}
	for _, link := range r.links {
		name := link.Get("operationId").Text()
		if _, pointer, ok := strings.Cut(link.Get("operationRef").Text(), "#"); ok {
			target, _ := schema.Pointer(r.root, "#"+pointer)
			name = target.Get("operationId").Text()
		}
		for _, parameter := range link.Get("parameters").Members() {
			pointer, ok := strings.CutPrefix(parameter.Value.Text(), "$response.body#/")
			if target := byName[naming.Identifier(name)]; ok && target != nil {
				if target.Keys == nil {
					target.Keys = map[string]string{}
				}
				target.Keys[strings.TrimPrefix(parameter.Key, "path.")] = path.Base(pointer)
			}
		}
	}
}

func mentionsIdempotency(node jv.Value) bool {
	text := node.Text()
	return strings.Contains(text, "Idempotency-Key") || strings.Contains(text, "idempotency key") ||
		slices.ContainsFunc(node.Items(), mentionsIdempotency) ||
		slices.ContainsFunc(node.Members(), func(member jv.Member) bool { return mentionsIdempotency(member.Value) })
}
