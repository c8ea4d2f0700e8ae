package draft

import (
	"cmp"
	"slices"

	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// holder names the argument that wraps the fields to write, as in {"order": {...}}.
func (o *operation) holder(r *resource) string {
	if o.role == getRole || o.role == listRole || o.role == deleteRole {
		return ""
	}
	name := naming.Among(o.input.fields(), "data", r.noun, "input")
	if name == "" || name == o.Body || o.input.field(name).kind() != "object" ||
		slices.Contains(r.record.fields(), name) {
		return ""
	}
	return name
}

// arguments lists an operation's, with the fields of its body and of its holder among them.
func (o *operation) arguments(r *resource) []string {
	names := o.input.Properties()
	for _, holder := range []string{o.Body, o.holder(r)} {
		if held := o.input.field(holder); holder != "" && held.kind() != "array" {
			names = append(slices.DeleteFunc(names, func(name string) bool { return name == holder }), held.fields()...)
		}
	}
	return names
}

func (o *operation) argument(r *resource, name string) shape {
	if holder := cmp.Or(o.holder(r), o.Body); holder != "" && !slices.Contains(o.input.Properties(), name) {
		return o.input.field(holder).field(name)
	}
	return o.input.field(name)
}

func (o *operation) requires(r *resource, name string) bool {
	holder := cmp.Or(o.holder(r), o.Body)
	return o.input.requires(name) || holder != "" && o.input.field(holder).requires(name)
}
