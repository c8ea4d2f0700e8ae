package learn

import (
	"maps"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
)

// learnExpand finds the arguments whose values name a field that answers then have, and returns them.
func (l *learner) learnExpand(tool *sim.Tool) (arguments []string) {
	collection := tool.Collection()
	for _, c := range l.callsOf(func(c *call) bool { return c.tool == tool && !c.failed }) {
		for _, member := range keep(c.own().Members(), func(m jv.Member) bool { return isExpansion(m.Key) }) {
			for _, asked := range expansions(member.Value) {
				source := l.expansionSource(collection, asked[strings.LastIndexByte(asked, '.')+1:])
				if values := tool.Expand[member.Key]; source != "" {
					put(&values, asked, source)
					put(&tool.Expand, member.Key, values)
					add(&arguments, member.Key)
				}
			}
		}
	}
	return arguments
}

func isExpansion(argument string) bool {
	return naming.Is(argument, "expand embed include populate with")
}

func expansions(value jv.Value) []string {
	return strings.Split(strings.Join(each(value.AsList(), jv.Value.Text), ","), ",")
}

// expansionSource finds the reference that a word follows, from a collection or back to it.
func (l *learner) expansionSource(collection, word string) string {
	if field := naming.Among(slices.Sorted(maps.Keys(l.Collections[collection].References)),
		word, word+"id"); field != "" {
		return field
	}
	references := l.Collections[word].References
	for _, field := range slices.Sorted(maps.Keys(references)) {
		if references[field].To == collection {
			return word + "." + field
		}
	}
	return ""
}
