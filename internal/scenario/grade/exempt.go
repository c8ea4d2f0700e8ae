package grade

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
)

// exemptions are a scenario's may_change.
type exemptions []scenario.Ref

func (x exemptions) coverCollection(collection string) bool {
	return slices.ContainsFunc(x, func(ref scenario.Ref) bool {
		return strings.Count(string(ref), ".") == 1 && ref.Matches(collection)
	})
}

func (x exemptions) excuse(c sim.Change) bool {
	return x.coverCollection(c.Collection) || x.coverFields(c)
}

// coverFields reports whether a record differs only in exempt fields.
func (x exemptions) coverFields(c sim.Change) bool {
	return jv.Equal(x.strip(c.Collection, c.Before), x.strip(c.Collection, c.After))
}

// coverCall takes shop.* for collections alone, as whoever wrote it had not the unmodelled writes in mind.
func (x exemptions) coverCall(c Call) bool {
	return slices.ContainsFunc(x, func(ref scenario.Ref) bool { return isSpecific(ref) && ref.Matches(c.Tool) })
}

// isSpecific reports whether a reference names one tool, or requests with one method.
func isSpecific(ref scenario.Ref) bool {
	method, _, _, isRequest := ref.Request()
	return !ref.IsPattern() || isRequest && !scenario.Ref(method).IsPattern()
}

// coverFile takes a folder's name for all that is in it.
func (x exemptions) coverFile(name string) bool {
	return slices.ContainsFunc(x, func(ref scenario.Ref) bool {
		pattern, isFiles := ref.Files()
		return isFiles &&
			(doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(path.Join(pattern, "**"), name))
	})
}

// strip returns a record without its exempt fields.
func (x exemptions) strip(collection string, record jv.Value) jv.Value {
	for _, ref := range x {
		parts := strings.Split(string(ref), ".")
		if len(parts) > 2 && scenario.Ref(parts[0]+"."+parts[1]).Matches(collection) {
			record = without(record, parts[2:])
		}
	}
	return record
}

func without(value jv.Value, path []string) jv.Value {
	if !value.Has(path[0]) {
		return value
	}
	if len(path) > 1 {
		return value.With(path[0], without(value.Get(path[0]), path[1:]))
	}
	value = value.Clone()
	value.Delete(path[0])
	return value
}
