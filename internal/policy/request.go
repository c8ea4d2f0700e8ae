package policy

import (
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// RequestPath is a request's path in each of the ways that a server might read it.
type RequestPath struct {
	// readings must all fall under one rule. The first is the usual one.
	readings []string
	// encoded keeps %2F within its segment. It counts only towards restrictions.
	encoded string
}

// ParsePath reads a path as it was sent, without its query.
func ParsePath(sent string) (RequestPath, error) {
	decoded, err := url.PathUnescape(sent)
	if err != nil || !strings.HasPrefix(sent, "/") || strings.Contains(sent, "#") ||
		strings.ContainsFunc(decoded, isControl) {
		return RequestPath{}, errors.New("the path is malformed")
	}
	if !strings.ContainsAny(sent, `%\;`) && !strings.Contains(sent, "/.") {
		clean := path.Clean(sent)
		return RequestPath{[]string{clean}, clean}, nil
	}
	slashesKept, _ := url.PathUnescape(strings.NewReplacer("%2f", "%00", "%2F", "%00").Replace(sent))
	slashesKept = path.Clean(slashesKept)
	twice, err := url.PathUnescape(decoded)
	if err != nil {
		twice = decoded
	}
	var unresolved, lenient []string
	for segment := range strings.SplitSeq(decoded, "/") {
		if segment != "" && segment != "." {
			unresolved = append(unresolved, segment)
		}
	}
	for segment := range strings.SplitSeq(strings.ReplaceAll(twice, `\`, "/"), "/") {
		segment, _, _ = strings.Cut(segment, ";")
		lenient = append(lenient, segment)
	}
	p := RequestPath{encoded: strings.ReplaceAll(slashesKept, "\x00", "%2f")}
	for _, reading := range []string{
		path.Clean(decoded),
		strings.ReplaceAll(slashesKept, "\x00", "/"),
		"/" + strings.Join(unresolved, "/"),
		path.Clean(strings.Join(lenient, "/")),
	} {
		if !slices.Contains(p.readings, reading) {
			p.readings = append(p.readings, reading)
		}
	}
	return p, nil
}

func isControl(c rune) bool { return c < ' ' || c == 0x7f }

// String returns the normalised path.
func (p RequestPath) String() string { return p.readings[0] }

// Plain reports whether every server would read the path alike.
func (p RequestPath) Plain() bool { return len(p.readings) == 1 }

// Match returns the rule that governs a request, and why it is refused if it is. A rule with methods or
// paths beats one without.
func (r Route) Match(method string, p RequestPath) (rule Rule, refusal string) {
	if r.Refusal != "" {
		return r.Rule, r.Refusal
	}
	method = strings.ToUpper(method)
	loosely := func(rule Rule) bool {
		matches := func(reading string) bool { return rule.matches(method, reading, strings.ToLower) }
		return matches(p.encoded) || slices.ContainsFunc(p.readings, matches)
	}
	if at := slices.IndexFunc(r.denies, loosely); at >= 0 {
		return r.denies[at], "a rule denies this request"
	}
	const ambiguous = "servers read this path in different ways, and the rules for them differ"
	chosen := -1
	for i, reading := range p.readings {
		at := slices.IndexFunc(r.grants, func(rule Rule) bool { return rule.matches(method, reading, asIs) })
		if i == 0 && at < 0 {
			return r.Rule, "no rule allows this method and path"
		} else if i > 0 && at != chosen {
			return r.grants[chosen], ambiguous
		}
		chosen = at
	}
	// Another letter case, or an encoded slash, is no way around a stronger rule.
	for _, stronger := range r.grants[:chosen] {
		if !stronger.restricts() || !loosely(stronger) {
			continue
		} else if r.grants[chosen].restricts() {
			return stronger, ambiguous
		}
		return stronger, ""
	}
	return r.grants[chosen], ""
}

func asIs(text string) string { return text }

func (r Rule) matches(method, reading string, fold func(string) string) bool {
	listed := r.Methods == nil || slices.Contains(r.Methods, Method(method)) ||
		method == "HEAD" && slices.Contains(r.Methods, "GET")
	return listed && (r.Paths == nil || slices.ContainsFunc(r.Paths, func(pattern URLPath) bool {
		return doublestar.MatchUnvalidated(fold(path.Clean(string(pattern))), fold(reading))
	}))
}

// Names reports whether one of the rule's paths picks out p, rather than a whole tree that holds it.
func (r Rule) Names(p RequestPath) bool {
	return slices.ContainsFunc(r.Paths, func(pattern URLPath) bool {
		return !strings.Contains(string(pattern), "**") &&
			doublestar.MatchUnvalidated(path.Clean(string(pattern)), p.String())
	})
}

// LimitsWrites reports whether the rule treats a write differently from a read.
func (r Rule) LimitsWrites() bool { return r.Mode == ReadsOnly || r.Mode == Ask || r.MaxWrites != 0 }

func (r Rule) restricts() bool { return r.LimitsWrites() || r.Tools != nil || r.Backend() != "" }

// IsReadMethod reports whether a method, by HTTP's definition, changes nothing.
func IsReadMethod(method string) bool {
	return method == "GET" || method == "HEAD" || method == "OPTIONS"
}
