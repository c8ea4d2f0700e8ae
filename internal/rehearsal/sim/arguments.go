package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/schema"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

// unmodelledError says that Sandpit doesn't know how production would answer, and what to add.
type unmodelledError struct{ message string }

func (e *unmodelledError) Error() string { return e.message }

func unmodelled(format string, args ...any) error {
	return &unmodelledError{fmt.Sprintf(format, args...)}
}

// Flatten returns a call's arguments with the fields of the tool's `body` and `fields` among them.
func (t *Tool) Flatten(args jv.Value) jv.Value {
	for _, holder := range []string{t.Body, t.Fields} {
		if held := args.Get(holder); holder != "" && held.Kind() == jv.Object {
			args = merge(held, without(args, holder))
		}
	}
	return args
}

// argumentIn finds a name such as created.gte. The empty name is never sent.
func argumentIn(args jv.Value, name string) jv.Value {
	if name == "" {
		return jv.Value{}
	}
	return query.Dig(args, name)
}

func (in *invocation) argument(name string) jv.Value {
	if value := argumentIn(in.given, name); !value.IsNull() {
		return value
	}
	return argumentIn(in.call.Args, name)
}

// noteUses works out which arguments the definition gives a meaning, and which of them a write doesn't store.
func (s *Simulator) noteUses(t *Tool) {
	t.spent = slices.Concat(slices.Collect(maps.Keys(t.Within)),
		slices.Collect(maps.Keys(t.Expand)), t.Ignore, t.Unmodelled)
	if t.Idempotency != "" {
		t.spent = append(t.spent, t.Idempotency)
	}
	if t.Create == "" {
		t.spent = append(t.spent, t.ID)
	}
	for _, fields := range []Data{t.Set, t.Add, t.Remove} {
		for _, member := range fields.Members() {
			t.spent = append(t.spent, s.argumentsIn(member.Value)...)
		}
	}
	used := slices.Concat(t.spent, t.HTTP.Parameters(), slices.Collect(maps.Keys(t.Filters)), t.Paging.Arguments(),
		[]string{t.Sorting.By, t.Sorting.Direction})
	for _, when := range t.When {
		used = append(used, naming.Keys(when.Args.Value)...)
	}
	if t.List == "" {
		for _, name := range template.Mentioned(jv.NewArray(t.Reply.Value, t.Defaults.Value, jv.NewString(t.Says))) {
			used = append(used, strings.TrimPrefix(name, "args."))
		}
	}
	t.used = map[string]bool{}
	for _, name := range used {
		t.used[name] = true
		for outer, _ := cutLast(name); outer != ""; outer, _ = cutLast(outer) {
			t.used[outer+"."] = true
		}
	}
}

// checkArguments fails on an argument whose effect isn't modelled.
func (in *invocation) checkArguments() error {
	t := in.tool
	for _, member := range in.given.Members() {
		declared := in.declared(member.Key)
		switch {
		case member.Value.IsNull():
		case slices.Contains(t.Unmodelled, member.Key):
			if !jv.Equal(member.Value, declared.Keyword("default")) {
				const problem = "the effect of %s is not modelled; " +
					"take it out of `unmodelled` and say what it does, or move it to `ignore`"
				return unmodelled(problem, member.Key)
			}
		case in.takesAsItComes(declared), naming.IsCredential(member.Key), member.Key == "_":
		default:
			name := t.unused(member.Key, member.Value)
			if name != "" && !jv.Equal(member.Value, declared.Keyword("default")) {
				return unmodelled("the effect of %s is not modelled; add it to the tool's %s or `ignore`",
					name, t.placesForArguments())
			}
		}
	}
	if misfit := t.covers.Validate(in.given); misfit != nil {
		return unmodelled("what production does is known only where %s; widen the tool's `covers` or its `input`",
			misfit)
	}
	return nil
}

// holder is the schema of the object whose fields are the arguments that a write stores.
func (in *invocation) holder() schema.Schema {
	if name := cmp.Or(in.tool.Fields, in.tool.Body); name != "" {
		return in.tool.input.Property(name).Main()
	}
	return in.tool.input
}

// checkedArguments leaves out the wrapped fields that are read-only: their schemas say how answers show them.
func (in *invocation) checkedArguments() jv.Value {
	name := in.tool.Fields
	fields := in.call.Args.Get(name)
	if name == "" || fields.Kind() != jv.Object || in.state.sim.Version == 1 {
		return in.call.Args
	}
	holder := in.holder()
	isReadOnly := func(m jv.Member) bool { return holder.Property(m.Key).Keyword("readOnly").Bool() }
	return in.call.Args.With(name, jv.NewObject(slices.DeleteFunc(slices.Clone(fields.Members()), isReadOnly)...))
}

func (in *invocation) declared(name string) schema.Schema {
	if property := in.tool.input.Property(name); !property.Node.IsNull() {
		return property
	}
	return in.holder().Property(name)
}

// takesAsItComes reports whether an argument needs no mention besides that of the input's schema.
func (in *invocation) takesAsItComes(declared schema.Schema) bool {
	t, listed, released := in.tool, !declared.Node.IsNull(), in.state.sim.Version == 1
	switch {
	case t.List != "":
		return false
	case t.Get != "" || t.Delete != "":
		return listed && released
	}
	holder := in.holder()
	others := holder.Keyword("additionalProperties")
	return listed || released || others.Bool() || others.Kind() == jv.Object || holder.Keyword("properties").IsNull()
}

// unused returns the first part of an argument that has no meaning, or "".
func (t *Tool) unused(name string, value jv.Value) string {
	if value.Kind() == jv.Object && t.used[name+"."] {
		for _, member := range value.Members() {
			if inner := t.unused(name+"."+member.Key, member.Value); inner != "" {
				return inner
			}
		}
		return ""
	}
	if t.used[name] {
		return ""
	}
	return name
}

func (t *Tool) placesForArguments() string {
	switch {
	case t.List != "":
		return "`filters`, `sorting`, `paging`"
	case t.Get != "" || t.Delete != "":
		return "`filters`, `expand`"
	}
	return "`input`"
}
