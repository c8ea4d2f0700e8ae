package serve

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
)

type route struct {
	tool     *sim.Tool
	method   string
	segments []string
}

func split(path string) []string { return strings.Split(strings.Trim(path, "/"), "/") }

// newRoutes puts /pets/mine before /pets/{id}.json, and that before /pets/{id}.
func newRoutes(simulator *sim.Simulator) (routes []route) {
	for _, tool := range simulator.AllTools() {
		if tool.HTTP.Method != "" {
			routes = append(routes,
				route{tool, tool.HTTP.Method, split(strings.TrimSuffix(simulator.Base, "/") + tool.HTTP.Path)})
		}
	}
	for _, own := range routes { // after those, so that a tool's own method wins
		for _, method := range own.tool.Methods {
			routes = append(routes, route{own.tool, strings.ToUpper(method), own.segments})
		}
	}
	openness := func(segment string) int {
		switch {
		case !strings.Contains(segment, "{"):
			return 0
		case strings.HasPrefix(segment, "{") && strings.Index(segment, "}") == len(segment)-1:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(routes, func(a, b route) int {
		return slices.CompareFunc(a.segments, b.segments, func(a, b string) int {
			return cmp.Compare(openness(a), openness(b))
		})
	})
	return routes
}

// Match returns the tool that takes a request, or nil, and the path's parameters.
func (s *Server) Match(method string, address *url.URL) (*sim.Tool, jv.Value) {
	segments := split(address.EscapedPath())
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // EscapedPath's escapes are valid
	}
	for _, route := range s.routes() {
		if route.method != method || len(route.segments) != len(segments) {
			continue
		}
		parameters, matched := jv.NewObject(), true
		for i := 0; i < len(segments) && matched; i++ {
			matched = matchSegment(route.segments[i], segments[i], &parameters)
		}
		if matched {
			return route.tool, parameters
		}
	}
	if method == http.MethodHead {
		return s.Match(http.MethodGet, address)
	}
	return nil, jv.Value{}
}

func matchSegment(pattern, text string, parameters *jv.Value) bool {
	literal, rest, open := strings.Cut(pattern, "{")
	if !open {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, literal)
	name, rest, _ := strings.Cut(rest, "}")
	following, _, _ := strings.Cut(rest, "{")
	end := strings.LastIndex(text, following)
	if !ok || end <= 0 {
		return false
	}
	parameters.Set(name, jv.NewString(text[:end]))
	return matchSegment(rest, text[end:], parameters)
}
