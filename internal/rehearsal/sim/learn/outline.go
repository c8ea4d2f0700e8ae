package learn

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
)

// maxSamples bounds the calls of one tool that a guess is tried on.
const maxSamples = 200

// outline gives the learner's definition a tool for each recorded route that it lacks, or leaves to do.
func (l *learner) outline(exchanges []exchange) error {
	described, byTool, outlines := l.describe(exchanges)
	unbound := sim.Definition{Version: sim.CurrentVersion, Tools: map[string]*sim.Tool{}}
	for _, o := range described.Operations {
		unbound.Tools[o.Name] = &sim.Tool{HTTP: o.HTTP, Body: o.Body, Todo: "-"}
	}
	simulator, err := (*sim.Simulator)(nil).Variant(unbound, nil)
	if err != nil {
		return err
	}
	calls := map[*api.Operation][]*call{}
	for _, o := range described.Operations {
		calls[o] = keep(read(spread(byTool[o.Name], maxSamples), simulator, unbound.Tools), func(c *call) bool {
			return c.tool != nil
		})
		describeCalls(o, keep(calls[o], func(c *call) bool { return !c.failed }))
	}
	findKeys(described.Operations, calls)
	for _, o := range described.Operations {
		o.HTTP.Path = cmp.Or(outlines[o.Name], o.HTTP.Path)
	}
	outline := draft.Outline(described)
	for name, tool := range outline.Tools {
		tool.HTTP = unbound.Tools[name].HTTP
	}
	l.adopt(outline)
	return nil
}

// describe makes an operation of each route or tool that was called, under the name that it may have already.
func (l *learner) describe(exchanges []exchange) (_ *api.Description, byTool map[string][]exchange, outlines map[string]string) {
	described, byTool, known := api.New(), map[string][]exchange{}, map[*url.URL]*sim.Tool{}
	var unrouted []exchange
	for _, e := range exchanges {
		if e.http == nil {
			continue
		} else if l.base != nil {
			known[e.url], _ = l.router.Match(e.http.Method, e.url)
		}
		if known[e.url] == nil && strings.HasPrefix(e.url.Path, l.Base+"/") {
			unrouted = append(unrouted, e)
		}
	}
	for name := range l.Tools {
		described.Reserve(name)
	}
	routes, byRoute := routesOf(exchanges, unrouted), map[string]*api.Operation{}
	for _, e := range exchanges {
		tool := &sim.Tool{Name: naming.Identifier(e.name)}
		if e.http != nil && known[e.url] != nil {
			tool.Name, tool.HTTP = known[e.url].Name, known[e.url].HTTP
			tool.HTTP.Path = l.Base + tool.HTTP.Path
		} else if e.http != nil && routes[e.url].path == "" {
			continue
		} else if e.http != nil {
			tool.HTTP = sim.Route{Method: e.http.Method, Path: routes[e.url].path}
		}
		key := cmp.Or(tool.Name, tool.HTTP.Shape())
		if byRoute[key] == nil && tool.Name != "" {
			byRoute[key] = &api.Operation{Tool: tool}
			described.Operations = append(described.Operations, byRoute[key])
		} else if byRoute[key] == nil {
			byRoute[key] = &api.Operation{Tool: tool}
			described.Add(strings.ToLower(tool.HTTP.String()), byRoute[key])
			put(&outlines, tool.Name, routes[e.url].outline)
		}
		if o := byRoute[key]; e.http != nil && !e.failed && len(e.http.Request.Body()) > 0 {
			body, _, _ := serve.ParseBody(e.http.Request.Header.Get("Content-Type"), e.http.Request.Body())
			if body.Kind() != jv.Object {
				o.Body = "body"
			}
		}
		byTool[byRoute[key].Name] = append(byTool[byRoute[key].Name], e)
	}
	return described, byTool, outlines
}

// describeCalls states what an operation's successful calls show.
func describeCalls(o *api.Operation, calls []*call) {
	o.Input.Value = schema.Infer(append(each(calls, func(c *call) jv.Value { return c.Args }), jv.NewObject())...)
	plain := keep(calls, func(c *call) bool { return !slices.ContainsFunc(naming.Keys(c.Args), isExpansion) })
	if len(plain) == 0 {
		plain = calls
	}
	answers := keep(each(plain, func(c *call) jv.Value { return c.answer }), func(answer jv.Value) bool {
		return !answer.IsNull()
	})
	if len(answers) > 0 {
		o.Output.Value = schema.Infer(answers...)
		o.Example = slices.MaxFunc(answers, func(a, b jv.Value) int { return len(a.Bytes()) - len(b.Bytes()) })
	}
	counts := map[int]int{}
	for _, c := range calls {
		if counts[c.status]++; counts[c.status] == 1 {
			o.Statuses = append(o.Statuses, c.status)
		}
		if c.http != nil && c.answer.Kind() == jv.String && c.http.Response.Text == c.answer.Text() {
			o.ContentType = cmp.Or(c.replyHeader().Get("Content-Type"), "text/plain")
		}
	}
	slices.SortStableFunc(o.Statuses, func(a, b int) int { return counts[b] - counts[a] })
	if len(calls) > 0 && o.Statuses[0] != http.StatusOK {
		o.Status = sim.Status(o.Statuses[0])
	}
}

// findKeys notes the fields that always hold an argument. Routes that start alike share what one of them shows.
func findKeys(operations []*api.Operation, calls map[*api.Operation][]*call) {
	prefix := func(o *api.Operation, argument string) string {
		before, _, inPath := strings.Cut(o.HTTP.Path, "{"+argument+"}")
		if !inPath {
			return o.Name + " " + argument
		}
		return sim.Route{Path: before}.Shape()
	}
	keys := map[string][]string{}
	for _, o := range operations {
		inPath := o.HTTP.Parameters()
		for _, c := range keep(calls[o], func(c *call) bool { return !c.failed }) {
			arguments := keep(naming.Keys(c.Args), func(name string) bool {
				return slices.Contains(inPath, name) || naming.Has(name, "id")
			})
			for _, argument := range arguments {
				_, after, _ := strings.Cut(o.HTTP.Path, "{"+argument+"}")
				if c.answer.Len() < 2 && c.answer.Index(0).Len() < 2 &&
					!strings.Contains(c.answer.String(), c.Args.Get(argument).Text()) ||
					strings.Contains(after, "/") || c.answer.Kind() != jv.Object {
					continue
				}
				fields := fieldsWith(c.answer, c.Args.Get(argument).Text())
				if earlier, seen := keys[prefix(o, argument)]; seen &&
					(fields != nil || o.HTTP.Method == http.MethodGet) {
					fields = keep(earlier, func(field string) bool { return slices.Contains(fields, field) })
				}
				if fields != nil || o.HTTP.Method == http.MethodGet || o.HTTP.Method == "" {
					keys[prefix(o, argument)] = fields
				}
			}
		}
	}
	for _, o := range operations {
		for _, argument := range slices.Concat(o.HTTP.Parameters(), naming.Keys(o.Input.Get("properties"))) {
			fields, seen := keys[prefix(o, argument)]
			if preferred := []string{"id"}; seen && len(fields) > 0 {
				if strings.Count(o.HTTP.Path, "/") > 3 {
					preferred = []string{"number", "iid", "index", "id"}
				}
				put(&o.Keys, argument,
					cmp.Or(naming.Among(fields, append([]string{argument}, preferred...)...), fields[0]))
			} else if seen {
				put(&o.Keys, argument, "_"+naming.Snake(argument))
			}
		}
		findHolders(o, calls[o])
	}
}

// findHolders notes the field, named for a parent in the path, in which each record of the answers has it.
func findHolders(o *api.Operation, calls []*call) {
	for _, argument := range o.HTTP.Parameters() {
		var fields []string
		seen := false
		for _, c := range keep(calls, func(c *call) bool { return !c.failed }) {
			for _, record := range recordsIn(c.answer) {
				found := keep(fieldsWith(record, c.Args.Get(argument).Text()), func(field string) bool {
					return naming.Has(field, naming.Words(argument + " x")[0]) &&
						(!seen || slices.Contains(fields, field))
				})
				fields, seen = found, true
			}
		}
		if seen {
			put(&o.Holds, argument, append(fields, "")[0])
		}
	}
}

// recordsIn finds the outermost objects that have an id.
func recordsIn(value jv.Value) (found []jv.Value) {
	if draft.IDAmong(naming.Keys(value), "") != "" {
		return []jv.Value{value}
	}
	for _, item := range value.Items() {
		found = append(found, recordsIn(item)...)
	}
	for _, member := range value.Members() {
		found = append(found, recordsIn(member.Value)...)
	}
	return found
}
