package learn

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// notAnID matches the segments with digits that are part of a route, such as v1beta1 and oauth2.
var notAnID = lazy.Regexp(`^(v\d\d?(\.\d+)?((alpha|beta)\d*)?|\d\.\d|\d{4}-\d\d-\d\d|` +
	`oauth[12]|2fa|s3|ec2|k8s|i18n|ipv[46]|sha256|base64)$`)

// router tells a path's parameters from its words.
type router struct {
	// names holds the texts by which recorded records are known, and owners those of users.
	names, owners map[string]bool
	routes        map[*url.URL]route
}

// route is a path with its parameters. Its outline leaves out the names that never varied, such as the caller's own.
type route struct{ path, outline string }

// visit is a request's path, from some segment on.
type visit struct {
	exchange
	rest []string
}

// routesOf returns the route's path for each exchange's address.
func routesOf(exchanges, unrouted []exchange) map[*url.URL]route {
	r := &router{names: map[string]bool{}, owners: map[string]bool{}, routes: map[*url.URL]route{}}
	for _, e := range exchanges {
		if !e.failed {
			r.noteNames(e.answer)
		}
	}
	r.divide(route{}, nil, each(unrouted, func(e exchange) visit {
		return visit{e, keep(strings.Split(e.url.EscapedPath(), "/"), func(segment string) bool {
			return segment != ""
		})}
	}))
	return r.routes
}

func (r *router) noteNames(value jv.Value) {
	for _, item := range value.Items() {
		r.noteNames(item)
	}
	for _, member := range value.Members() {
		if r.noteNames(member.Value); naming.Has(member.Key, "id sid name slug login username key code handle sku") {
			r.names[member.Value.Text()] = true
		}
		if naming.Is(member.Key, "login username owner") {
			r.owners[member.Value.Text()] = true
		}
	}
}

func splitSuffix(segment string) (stem, suffix string) {
	at := strings.LastIndexByte(segment, ':')
	if at > 0 && naming.Bare(segment[at+1:]) == strings.ToLower(segment[at+1:]) &&
		!strings.ContainsAny(segment[at:], "0123456789") {
		return segment[:at], segment[at:]
	}
	if stem, ok := strings.CutSuffix(segment, ".json"); ok {
		return stem, ".json"
	}
	return segment, ""
}

func plain(segment string) string {
	stem, _ := splitSuffix(segment)
	text, _ := url.PathUnescape(stem) // EscapedPath's escapes are valid
	return text
}

// divide settles the next segment of the visits that share a route so far.
func (r *router) divide(above route, taken []string, visits []visit) {
	bySegment, order := map[string][]visit{}, []string(nil)
	for _, v := range visits {
		if len(v.rest) == 0 {
			r.routes[v.url] = route{cmp.Or(above.path, "/"), cmp.Or(above.outline, "/")}
			continue
		}
		if bySegment[v.rest[0]] == nil {
			order = append(order, v.rest[0])
		}
		bySegment[v.rest[0]] = append(bySegment[v.rest[0]], visit{v.exchange, v.rest[1:]})
	}
	values := r.values(above.path, order, bySegment)
	words := strings.Split(above.outline, "/")
	name := naming.Singular(naming.Snake(words[lastWord(words)])) + "_id"
	for n, stem := 2, name; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("%s%d", stem, n)
	}
	groups, keys := map[string][]visit{}, []string(nil)
	for _, segment := range order {
		key := strings.NewReplacer("{", "%7B", "}", "%7D").Replace(plain(segment))
		if _, suffix := splitSuffix(segment); values[segment] {
			key = "{" + name + "}" + suffix
		} else {
			key += suffix
		}
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], bySegment[segment]...)
	}
	for _, key := range keys {
		below := route{above.path + "/" + key, above.outline + "/" + key}
		if noun := words[len(words)-1]; r.owners[key] && naming.Singular(noun) != noun && len(groups[key][0].rest) > 0 {
			below.outline = above.outline
		}
		r.divide(below, append(slices.Clip(taken), sim.Route{Path: key}.Parameters()...), groups[key])
	}
}

func lastWord(segments []string) (at int) {
	for i, segment := range segments {
		if !strings.Contains(segment, "{") {
			at = i
		}
	}
	return at
}

// values picks the segments that name records: those that look like ids, that their own answer repeats,
// or that are among several names of records. Beside those, so is one that only ever fails.
func (r *router) values(route string, segments []string, visits map[string][]visit) map[string]bool {
	values := map[string]bool{}
	if route == "" {
		return values
	}
	known := keep(segments, func(segment string) bool { return r.names[plain(segment)] })
	for _, segment := range segments {
		text := plain(segment)
		numbered := strings.ContainsAny(text, "0123456789@") && (!notAnID().MatchString(text) ||
			r.names[text] || len(segments) > 1 && text[0] != 'v' && !unicode.IsLetter(rune(text[0])))
		repeated := slices.ContainsFunc(visits[segment], func(v visit) bool {
			return len(v.rest) == 0 && !v.failed && v.http.Method != http.MethodPost && fieldWith(v.answer, text) != ""
		})
		holdsRecords := slices.ContainsFunc(visits[segment], func(v visit) bool {
			return len(v.rest) > 0 && strings.ContainsAny(v.rest[0], "0123456789")
		})
		values[segment] = numbered &&
			(!strings.Contains(text, ".") || r.names[text] || strings.Contains(text, "@") || repeated) ||
			repeated && !holdsRecords || r.names[text] && len(known) > 1 &&
			len(known) >= len(segments)-1-failing(segments, visits)
	}
	if slices.Contains(slices.Collect(maps.Values(values)), true) {
		for _, segment := range segments {
			values[segment] = values[segment] || failing([]string{segment}, visits) > 0 ||
				r.names[plain(segment)] && !slices.ContainsFunc(visits[segment], func(v visit) bool {
					return len(v.rest) == 0 && v.answer.Kind() == jv.Array
				})
		}
	}
	return values
}

// failing counts the segments under which nothing was found.
func failing(segments []string, visits map[string][]visit) int {
	return len(keep(segments, func(segment string) bool {
		return all(visits[segment], func(v visit) bool { return v.status == http.StatusNotFound })
	}))
}

// fieldWith finds a field that holds a text, in an answer's one record.
func fieldWith(answer jv.Value, text string) string {
	fields := fieldsWith(answer, text)
	if len(fields) == 0 {
		return ""
	}
	return fields[0]
}

func fieldsWith(answer jv.Value, text string) (fields []string) {
	for _, member := range answer.Members() {
		if member.Value.Text() == text && !naming.Is(member.Key, "object type kind status state") {
			fields = append(fields, member.Key)
		}
	}
	if draft.IDAmong(naming.Keys(answer), "") != "" {
		return fields
	}
	for _, member := range answer.Members() {
		if fields == nil && member.Value.Kind() == jv.Object {
			fields = fieldsWith(member.Value, text)
		}
	}
	return fields
}
