package draft

import (
	"net/http"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// role is what an operation does to a resource.
type role string

const (
	getRole    role = "get"
	listRole   role = "list"
	createRole role = "create"
	updateRole role = "update"
	deleteRole role = "delete"
	// actionRole is a verb on one record, such as cancel.
	actionRole role = "action"
)

// operation is an api.Operation with its place among the resources.
type operation struct {
	*api.Operation
	input, answer shape

	role role
	// place is the path of its resource, in singular words and with {} for each parameter.
	place string
	noun  string
	// verb holds an action's words.
	verb []string
	// key is the argument that names the record, and parents the path's other parameters.
	key     string
	parents []parent
	// item is the argument that names one item of a list in the record.
	item string
	// named marks a role that comes from the operation's name, not from its method.
	named bool
	// singular marks a path such as /check, which alone may not make anything.
	singular bool
	// record is the one in the answer, and at the path that leads to it.
	record shape
	at     string
}

// parent is a path's parameter that names something above the resource. Its place ends with its own {}.
type parent struct{ argument, place string }

func roleOfVerb(word string) role {
	for found, words := range map[role]string{
		getRole: "get fetch read retrieve info show describe", listRole: "list history find search query",
		createRole: "create add post new insert",
		updateRole: "update edit modify patch", deleteRole: "delete remove destroy",
	} {
		if naming.Is(word, words) {
			return found
		}
	}
	return ""
}

func placeOf(words []string) (place string) {
	for _, word := range words {
		place += "/" + naming.Singular(word)
	}
	return place
}

// nounOf is the last of a place's words.
func nounOf(place string) string {
	place = strings.TrimRight(place, "/{}")
	return place[strings.LastIndexByte(place, '/')+1:]
}

// readPath sets the place and the parents from all of the path. It returns the last segment if that is
// no parameter, and the verb after a colon.
func (o *operation) readPath() (last, verb string) {
	path := strings.Trim(o.HTTP.Path, "/")
	for _, suffix := range []string{".json", ".{format}"} {
		path = strings.TrimSuffix(path, suffix)
	}
	if at := strings.LastIndexByte(path, ':'); at > strings.LastIndexByte(path, '/') {
		path, verb = path[:at], path[at+1:]
	}
	for segment := range strings.SplitSeq(path, "/") {
		names := sim.Route{Path: segment}.Parameters()
		if last = segment; len(names) == 0 {
			o.place += "/" + naming.Singular(naming.Snake(segment))
		} else if literal, _, _ := strings.Cut(segment, "{"); naming.Bare(literal) != "" { // as in Orders({id})
			o.place += "/" + naming.Singular(naming.Snake(literal))
		}
		for _, name := range names {
			o.place, last = o.place+"/{}", ""
			o.parents = append(o.parents, parent{name, o.place})
		}
	}
	return last, verb
}

func lastWord(noun string) string { return noun[strings.LastIndexByte(noun, '_')+1:] }

func dropLast(place string) string { return place[:max(strings.LastIndexByte(place, '/'), 0)] }

// takeKey makes the last parameter the key.
func (o *operation) takeKey() {
	last := len(o.parents) - 1
	o.key, o.place, o.parents = o.parents[last].argument, dropLast(o.parents[last].place), o.parents[:last]
}

// assignRoles reads each operation's role from its route or its name.
func assignRoles(operations []*operation) {
	itemPlaces, segments := map[string]bool{}, map[*operation]string{}
	for _, o := range operations {
		last, verb := o.Name, ""
		if o.HTTP.Method == "" {
			o.place = "/"
		} else {
			last, verb = o.readPath()
		}
		switch {
		case last != "" && verb != "":
		case last != "":
			segments[o] = last
		case len(o.parents) == 0:
		case verb != "":
			o.takeKey()
			o.role, o.verb = actionRole, naming.Words(verb)
		default:
			o.takeKey()
			itemPlaces[o.place] = true
			o.role = map[string]role{
				"GET": getRole, "POST": updateRole, "PUT": updateRole, "PATCH": updateRole, "DELETE": deleteRole,
			}[o.HTTP.Method]
		}
	}
	for _, o := range operations {
		if last, ok := segments[o]; ok && (itemPlaces[o.place] || !o.readName(last)) {
			o.readCollection(last, itemPlaces)
		}
		o.noun = nounOf(o.place)
		o.locateRecord()
	}
}

// readName takes the role from a verb in a name such as orders.create or getOrder, or in /orders/list.
func (o *operation) readName(segment string) bool {
	words, above := naming.Words(segment), dropLast(o.place)
	at := slices.IndexFunc(words, func(word string) bool { return roleOfVerb(word) != "" })
	if last := len(words) - 1; at >= 0 && roleOfVerb(words[last]) != "" && strings.Contains(segment, ".") {
		at = last // as in post.delete
	}
	if at < 0 || strings.HasSuffix(above, "{}") || len(words) == 1 && (above == "" || words[0] == "post") {
		return false
	}
	o.role, o.named = roleOfVerb(words[at]), true
	rest := slices.Delete(slices.Clone(words), at, at+1)
	if by := slices.Index(rest, "by"); by >= 0 {
		rest = rest[:by]
	}
	rest = slices.DeleteFunc(rest, func(word string) bool { return naming.Is(word, "all details detail info") })
	if words[at] == "history" {
		rest = append(rest, "history")
	}
	if o.place = above; len(rest) > 0 && strings.Contains(segment, ".") {
		o.place += placeOf(rest)
	} else if noun := naming.Singular(strings.Join(rest, "_")); noun != "" && noun != nounOf(above) {
		o.place += "/" + noun
	}
	if _, lists := recordsIn(o.answer, nounOf(o.place)); o.role == getRole && lists && len(rest) > 0 {
		if last := rest[len(rest)-1]; naming.Singular(last) != last && at == 0 {
			o.role = listRole
		}
	}
	return true
}

// readCollection takes the role of a path that ends in a word.
func (o *operation) readCollection(segment string, itemPlaces map[string]bool) {
	_, lists := recordsIn(o.answer, nounOf(o.place))
	words := naming.Words(segment)
	plural := len(words) > 0 && naming.Singular(words[len(words)-1]) != words[len(words)-1]
	onRecord := strings.HasSuffix(dropLast(o.place), "{}")
	if shown := o.answer.typeName(); onRecord && shown != "" &&
		naming.Has(shown, naming.Bare(lastWord(nounOf(dropLast(o.place))))) && len(words) > 1 {
		plural = naming.Has(shown, naming.Singular(words[len(words)-1])) // or else it answers with the record above
	}
	switch method := o.HTTP.Method; {
	case method == "" || strings.Contains(segment, "."):
		o.role, o.named, o.place, o.verb = actionRole, true, dropLast(o.place), words
	case method == http.MethodGet && (lists || !o.answer.known() && itemPlaces[o.place]):
		o.role = listRole
	case method == http.MethodPost && (itemPlaces[o.place] || plural ||
		slices.Contains(o.Statuses, http.StatusCreated) && !onRecord):
		o.role, o.singular = createRole, !plural
	case method == http.MethodPut && itemPlaces[o.place] && !onRecord: // the body names the record
		o.role, o.named = updateRole, true
	case method != http.MethodGet && onRecord && !itemPlaces[o.place]:
		o.takeKey()
		o.role, o.verb = actionRole, words
	}
}

func (o *operation) locateRecord() {
	if o.ContentType != "" && !strings.Contains(o.ContentType, "json") && o.role != deleteRole {
		o.role = ""
	}
	if o.role != listRole {
		o.at = recordIn(o.answer, o.noun)
		o.record = o.answer.field(o.at)
	} else if at, ok := recordsIn(o.answer, o.noun); ok || !o.answer.known() {
		o.at, o.record = at, o.answer.field(at).item()
	} else {
		o.role = ""
	}
	wrapper := naming.Singular(naming.Snake(o.at))
	if o.named && o.at != "" && !isWrapper(o.at) && !strings.Contains(o.at, ".") {
		o.noun = wrapper
	}
}

// showsRecord reports whether the answer holds more than word of success.
func (o *operation) showsRecord() bool {
	return o.record.kind() == "object" && slices.ContainsFunc(o.record.fields(), func(name string) bool {
		return !isFraming(name)
	})
}
