package drift

import (
	"fmt"
	"slices"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
)

const maxShown = 100

// asValue reads a string that holds JSON as that JSON, since a transcript has only text.
func asValue(value jv.Value) jv.Value {
	if value.Kind() == jv.String || value.IsNull() {
		if parsed, err := jv.ParseString(value.Text()); err == nil {
			return parsed
		}
		return jv.NewString(value.Text())
	}
	return value
}

func brief(value jv.Value) string {
	if text := []rune(value.String()); len(text) > maxShown {
		return string(text[:maxShown]) + "…"
	}
	return value.String()
}

func versus(kind, path, ours, theirs string) Difference {
	return Difference{
		Kind:   kind,
		Path:   path,
		Detail: fmt.Sprintf("%s in the simulator, %s in production", ours, theirs),
	}
}

// compareValues finds nothing exactly when the two are equal as JSON, but for the secrets that a recording has lost.
func compareValues(path string, ours, theirs jv.Value) (found []Difference) {
	switch {
	case jv.Equal(ours, theirs), ours.Kind() == jv.String && theirs.Text() == recording.Redacted:
	case ours.Kind() != theirs.Kind():
		found = append(found, versus("shape", path, brief(ours), brief(theirs)))
	case ours.Kind() == jv.Array:
		if ours.Len() != theirs.Len() {
			found = append(found, versus("value", path, fmt.Sprint(ours.Len(), " items"), fmt.Sprint(theirs.Len())))
		}
		for i := range min(ours.Len(), theirs.Len()) {
			found = append(found, compareValues(path+"[]", ours.Index(i), theirs.Index(i))...)
		}
	case ours.Kind() == jv.Object:
		found = compareObjects(path, ours, theirs)
	default:
		found = append(found, versus("value", path, brief(ours), brief(theirs)))
	}
	return found
}

// compareObjects takes a field that only one side has, and whose value the other has under a name of
// its own, to be renamed.
func compareObjects(path string, ours, theirs jv.Value) (found []Difference) {
	added := slices.DeleteFunc(slices.Clone(theirs.Members()), func(member jv.Member) bool {
		return ours.Has(member.Key)
	})
	for _, member := range ours.Members() {
		at := jv.JoinKey(path, member.Key)
		if other, ok := theirs.Lookup(member.Key); ok {
			found = append(found, compareValues(at, member.Value, other)...)
		} else if i := slices.IndexFunc(added, func(other jv.Member) bool {
			return jv.Equal(other.Value, member.Value)
		}); i >= 0 {
			found = append(
				found,
				Difference{
					Kind:   "shape",
					Path:   at,
					Detail: "renamed: production calls it " + jv.JoinKey(path, added[i].Key),
				},
			)
			added = slices.Delete(added, i, i+1)
		} else {
			found = append(found, Difference{Kind: "shape", Path: at, Detail: onlyOurs})
		}
	}
	for _, member := range added {
		found = append(found, Difference{Kind: "shape", Path: jv.JoinKey(path, member.Key), Detail: onlyTheirs})
	}
	return found
}

const (
	onlyOurs   = "only in the simulator"
	onlyTheirs = "only in production"
)
