package scenario

import (
	"fmt"
	"path"
	"strings"
)

// Ref names a tool or a collection as SIMULATOR.NAME, a request to a host that has no simulator as
// "POST HOST/PATH", or files as ./PATTERN or ~/PATTERN. Where calls are matched, * stands for any text.
type Ref string

// RequestRef names an HTTP request.
func RequestRef(method, host, path string) Ref {
	return Ref(strings.ToUpper(method) + " " + strings.ToLower(host) + strings.TrimSuffix(path, "/"))
}

// UnmarshalText spells a request as RequestRef does, so that a pasted URL matches.
func (r *Ref) UnmarshalText(text []byte) error {
	*r = Ref(text)
	if method, host, path, ok := r.Request(); ok && !strings.Contains(method+host, "{") {
		*r = RequestRef(method, host, path)
	}
	return nil
}

// Request returns the parts of a reference to an HTTP request.
func (r Ref) Request() (method, host, path string, ok bool) {
	method, address, ok := strings.Cut(string(r), " ")
	if !ok || strings.ContainsAny(method, "./") {
		return "", "", "", false
	}
	address = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(address), "https://"), "http://")
	host, _, _ = strings.Cut(address, "/")
	path = address[len(host):]
	host, _, _ = strings.Cut(host, ":")
	return method, host, path, true
}

// Files returns the pattern of a reference to files, which starts at the suite's folder, at ~ or at the root.
func (r Ref) Files() (pattern string, ok bool) {
	start, _, ok := strings.Cut(string(r), "/")
	return path.Clean(string(r)), ok && (start == "." || start == ".." || start == "~" || start == "")
}

// Split returns the two halves.
func (r Ref) Split() (simulator, name string) {
	simulator, name, _ = strings.Cut(string(r), ".")
	return simulator, name
}

// Validate implements config.Validator.
func (r Ref) Validate() error {
	_, _, _, isRequest := r.Request()
	_, isFiles := r.Files()
	if simulator, name := r.Split(); (simulator == "" || name == "") && !isRequest && !isFiles &&
		!strings.Contains(string(r), "{") {
		return fmt.Errorf("%q lacks its simulator's name; write it like shop.orders or shop.get_order", string(r))
	}
	return nil
}

// IsPattern reports whether the reference may stand for several names.
func (r Ref) IsPattern() bool { return strings.ContainsAny(string(r), "*?[") }

// Matches reports whether the reference, in which * stands for any text, covers a full name.
func (r Ref) Matches(name string) bool {
	if string(r) == name || !r.IsPattern() {
		return string(r) == name
	}
	matched, _ := path.Match(strings.ReplaceAll(string(r), "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}
