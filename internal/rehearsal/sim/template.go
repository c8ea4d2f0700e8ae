package sim

import (
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
)

func (in *invocation) fill(value jv.Value) jv.Value { return template.Names(in.lookup).Fill(value) }

func (in *invocation) fillText(text string) string { return template.Names(in.lookup).Text(text) }

// lookup finds a dotted name. It is not ok for one that the tool could never have.
func (in *invocation) lookup(name string) (jv.Value, bool) {
	first, rest, _ := strings.Cut(name, ".")
	isArgument := in.call.Args.Has(first) || !in.tool.input.Property(first).Node.IsNull()
	value, ok := in.known.Lookup(first)
	if in.state.sim.Version == 1 && isArgument && naming.Is(first, "record old parent paging origin value") {
		return query.Dig(in.call.Args, name), true // these names came later
	}
	switch {
	case ok:
	case name == "now":
		return jv.NewString(in.state.clock.Format(time.RFC3339)), true
	case name == "today":
		return jv.NewString(in.state.clock.Format(time.DateOnly)), true
	case name == "unix":
		return jv.NewInt(in.state.clock.Unix()), true
	case name == "unix_ms":
		return jv.NewInt(in.state.clock.UnixMilli()), true
	case name == "origin" && in.call.URL != nil:
		return jv.NewString(in.call.URL.Scheme + "://" + in.call.URL.Host), true
	case name == "origin":
		return jv.NewString(""), true
	case first == "linked" && !isArgument:
		return in.linked(rest), true
	case name == "args":
		return in.call.Args, true
	case first == "args":
		return in.argument(rest), true
	default:
		value, ok = in.call.Args.Get(first), isArgument || first == "parent" && in.tool.Within != nil
	}
	return query.Dig(value, rest), ok
}

// linked finds FIELD.PATH in the record that a reference of the one being written names.
func (in *invocation) linked(path string) jv.Value {
	field, rest, _ := strings.Cut(path, ".")
	record := in.known.Get("record")
	row, _ := in.follow(in.state.sim.Collections[in.tool.Collection()].References[field], record.Get(field), record)
	return query.Dig(row.Record, rest)
}
