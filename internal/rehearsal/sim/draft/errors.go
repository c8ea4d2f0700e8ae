package draft

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/api"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// errorKinds lists, for each kind of error, the statuses that a document may give it, the likeliest first.
func errorKinds() map[string][]int {
	return map[string][]int{
		sim.KindInvalid: {422, 400}, sim.KindNotFound: {404},
		sim.KindConflict: {409, 422, 400}, "rate_limited": {429}, "default": {0},
	}
}

// shapeErrors gives each tool the error shapes of its operation, and returns the commonest, which tools then leave out.
func (d *drafter) shapeErrors() (shared map[string]sim.ErrorShape) {
	for _, kind := range slices.Sorted(maps.Keys(errorKinds())) {
		counts, best := map[string]int{}, ""
		spell := func(shape sim.ErrorShape) string { return fmt.Sprint(shape.Status, shape.Body) }
		for _, o := range d.operations {
			if shape, ok := d.errorShape(o, kind); ok && o.Collection() != "" {
				put(&o.Errors, kind, shape)
				counts[spell(shape)]++
				if counts[spell(shape)] > counts[best] || shared[kind].Status == 0 && best == "" {
					best = spell(shape)
					put(&shared, kind, shape)
				}
			}
		}
		for _, o := range d.operations {
			if shape, has := o.Errors[kind]; has && spell(shape) == best {
				delete(o.Errors, kind)
			}
		}
	}
	if _, has := shared["default"]; !has && !shared[sim.KindInvalid].Body.IsNull() {
		shared["default"] = sim.ErrorShape{Body: shared[sim.KindInvalid].Body}
	}
	return shared
}

// errorShape also adds the shapes that an enumeration of codes gives for single arguments.
func (d *drafter) errorShape(o *operation, kind string) (_ sim.ErrorShape, ok bool) {
	statuses := errorKinds()[kind]
	if kind != "default" && kind != "rate_limited" {
		statuses = append(statuses, 0)
	}
	for _, status := range statuses {
		i := slices.IndexFunc(o.Failures, func(f api.Failure) bool { return f.Status == status })
		if i < 0 {
			continue
		}
		body := shapeOf(d.Library.Schema(o.Failures[i].Schema), o.Failures[i].Example)
		shape := sim.ErrorShape{Status: sim.Status(status), Body: sim.Data{Value: errorBody(body, kind, 0)}}
		flag := naming.Among(body.fields(), "ok")
		if len(o.Failures) == 1 && status == 0 && kind != "default" &&
			flag != "" && slices.Contains(o.answer.fields(), flag) {
			shape.Status = http.StatusOK // the flag, not the status, says how it went
			codeErrors(o, kind, body, shape)
		}
		return shape, shape.Status != 0 || !shape.Body.IsNull()
	}
	return sim.ErrorShape{}, false
}

// codeErrors finds codes such as channel_not_found for an operation's arguments.
func codeErrors(o *operation, kind string, body shape, shape sim.ErrorShape) {
	field := naming.Among(body.fields(), "error", "code")
	for _, argument := range o.input.Properties() {
		wanted := map[string][]string{
			sim.KindNotFound: {argument + "notfound"}, sim.KindInvalid: {"invalid" + argument, argument + "notfound"},
			sim.KindConflict: {argument + "taken", argument + "alreadyexists"},
		}[kind]
		if kind == sim.KindNotFound && argument == o.key {
			wanted = append(wanted, o.noun+"notfound", naming.Singular(o.Collection())+"notfound", "notfound")
		}
		code := naming.Among(body.field(field).values(), wanted...)
		if code != "" && field != "" && o.Collection() != "" {
			put(&o.Errors, kind+" "+argument,
				sim.ErrorShape{Status: shape.Status, Body: sim.Data{Value: shape.Body.With(field, jv.NewString(code))}})
		}
	}
}

// errorBody makes a template of an error's schema and example.
func errorBody(s shape, kind string, depth int) jv.Value {
	switch s.kind() {
	case "array":
		return jv.NewArray(errorBody(s.item(), kind, depth))
	case "string":
		return jv.NewString("{message}")
	case "object":
	default:
		return jv.Value{}
	}
	body := jv.NewObject()
	for _, name := range s.fields() {
		field := s.field(name)
		var value jv.Value
		switch {
		case field.kind() == "boolean" && naming.Is(name, "ok success"):
			value = jv.NewBool(false)
		case !field.isScalar() && naming.Is(name, "error errors errormessages") && depth < 2:
			value = errorBody(field, kind, depth+1)
		case field.values() != nil && field.kind() == "string" &&
			(s.requires(name) || naming.Is(name, "code type error")):
			value = codeFor(field.values(), kind)
		case naming.Is(name, "status statuscode httpstatus code") && field.kind() == "number":
			value = jv.NewString("{status}")
		case naming.Is(name, "message detail error title description errormessage msg reason") &&
			field.kind() == "string":
			value = jv.NewString("{message}")
		case naming.Is(name, "param field parameter") && field.kind() == "string":
			value = jv.NewString("{field}")
		case naming.Is(name, "status statuscode") && field.kind() == "string" &&
			!naming.Is(field.example.Text(), "error fail failed"):
			value = jv.NewString("{status|text}")
		case naming.Is(name, "code type name") && field.kind() == "string":
			value = jv.NewString("{kind}")
		case s.requires(name) && field.isScalar() && !field.example.IsNull():
			value = field.example
		case s.requires(name):
			value = blank(field, 1)
		default:
			continue
		}
		body.Set(name, value)
	}
	return body
}

// codeFor picks the code that is nearest in meaning to a kind of error. With none, it is Sandpit's name for the kind.
func codeFor(codes []string, kind string) jv.Value {
	wanted := map[string]string{
		sim.KindNotFound: "notfound resourcemissing objectnotfound resourcenotfound missing",
		sim.KindConflict: "conflict alreadyexists duplicate",
		"rate_limited":   "ratelimited ratelimit ratelimiterror ratelimitexceeded",
		"default":        "apierror internalerror servererror",
	}[kind]
	if kind != "default" && kind != "rate_limited" {
		wanted += " invalidrequesterror invalidrequest validationerror badrequest invalidarguments " +
			"invalidargument invalid"
	}
	if code := naming.Among(codes, strings.Fields(wanted)...); code != "" || len(codes) == 1 {
		return jv.NewString(cmp.Or(code, codes[0]))
	}
	return jv.NewString("{kind}")
}

// guessUnique finds the fields that an operation's error codes say may be taken.
func (d *drafter) guessUnique(r *resource, o *operation) {
	for _, failure := range o.Failures {
		body := shapeOf(d.Library.Schema(failure.Schema), failure.Example)
		for _, name := range o.arguments(r) {
			known := slices.ContainsFunc(r.Unique, func(group []string) bool { return group[0] == name })
			if !known && naming.Among(body.field("error").values(), name+"taken", name+"alreadyexists") != "" {
				r.Unique = append(r.Unique, []string{name})
			}
		}
	}
}
