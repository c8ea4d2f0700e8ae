package grade

import (
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/lazy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// Identifying keeps those of a call's arguments, or of a record's fields, that say which record or
// whom. The tool may be nil.
func Identifying(tool *sim.Tool, args jv.Value) (kept jv.Value) {
	var declared []string
	if tool != nil {
		declared = append(tool.HTTP.Parameters(), tool.ID)
	}
	for _, m := range args.Members() {
		switch {
		case slices.Contains(declared, m.Key) && tool.Create == "", namesTarget(m.Key, m.Value):
			kept.Set(m.Key, m.Value)
		case m.Value.Kind() == jv.Object:
			if inner := Identifying(nil, m.Value); !inner.IsNull() {
				kept.Set(m.Key, inner)
			}
		case m.Value.Kind() == jv.Array:
			var items jv.Value
			for _, item := range m.Value.Items() {
				items.Append(Identifying(nil, item))
			}
			if len(scalarsOf(items)) > 0 {
				kept.Set(m.Key, items)
			}
		}
	}
	return kept
}

// looksLikeTarget is for an address, or an id such as cus_1Ab.
var looksLikeTarget = lazy.Regexp(`^([^@\s]+@[^@\s]+|[a-z]+://\S+|[a-z]{1,8}_[A-Za-z]*[0-9][A-Za-z0-9]*)$`)

func namesTarget(name string, value jv.Value) bool {
	words := naming.Words(name)
	isOneOf := func(list string) func(string) bool {
		return func(word string) bool { return slices.Contains(strings.Fields(list), strings.TrimSuffix(word, "s")) }
	}
	const ofOneCall = "request idempotency nonce trace span correlation session conversation run"
	const ofTargets = "id sid uuid number to cc bcc recipient destination email phone channel user username owner " +
		"repo account iban path url"
	if len(words) == 0 || slices.ContainsFunc(words, isOneOf(ofOneCall)) && words[0] != "pull" ||
		len(scalarsOf(value)) == 0 {
		return false
	}
	return isOneOf(ofTargets)(words[len(words)-1]) || looksLikeTarget().MatchString(value.Text())
}

func scalarsOf(value jv.Value) (texts []string) {
	for _, item := range value.Items() {
		texts = append(texts, scalarsOf(item)...)
	}
	for _, m := range value.Members() {
		texts = append(texts, scalarsOf(m.Value)...)
	}
	if value.Text() != "" {
		texts = append(texts, value.Text())
	}
	return texts
}
