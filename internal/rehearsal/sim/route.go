package sim

import (
	"fmt"
	"strings"
)

// Route is a tool's place in the REST API, spelled "GET /orders/{id}".
type Route struct{ Method, Path string }

func (r Route) String() string { return r.Method + " " + r.Path }

// MarshalText implements encoding.TextMarshaler.
func (r Route) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Route) UnmarshalText(text []byte) error {
	method, path, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	r.Method, r.Path = strings.ToUpper(method), strings.TrimSpace(path)
	if !isName(method) || !strings.HasPrefix(r.Path, "/") || strings.Count(path, "{") != len(r.Parameters()) {
		return fmt.Errorf("want a method and a path, such as GET /orders/{id}, not %q", text)
	}
	return nil
}

// Parameters names the path's {parameters}, in order.
func (r Route) Parameters() (names []string) {
	for _, part := range strings.Split(r.Path, "{")[1:] {
		if name, _, closed := strings.Cut(part, "}"); closed {
			names = append(names, name)
		}
	}
	return names
}

// Shape is the route without its parameters' names. Routes of one shape take the same requests.
func (r Route) Shape() string {
	shape := strings.TrimSuffix(r.String(), "/")
	for _, name := range r.Parameters() {
		shape = strings.Replace(shape, "{"+name+"}", "{}", 1)
	}
	return shape
}
