package grade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/match"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

func describeChange(c sim.Change) string {
	text := fmt.Sprintf("%s %s %s", c.Collection, c.ID, c.Kind)
	switch c.Kind {
	case sim.Added:
		return text + ": " + result.Clip(c.After.String(), 300)
	case sim.Changed:
		return text + ": " + describeFields(c.Fields, "%s from %s to %s")
	}
	return text
}

func describeFields(changes []jv.Change, format string) string {
	var texts []string
	for _, field := range changes {
		before, after := contrast(*cmp.Or(field.Before, &jv.Value{}), *cmp.Or(field.After, &jv.Value{}))
		if field.Before == nil {
			before = "nothing"
		} else if field.After == nil {
			after = "nothing"
		}
		texts = append(texts, fmt.Sprintf(format, cmp.Or(field.Path, "the record"), before, after))
	}
	return strings.Join(texts, ", ")
}

// unnamed lists the fields in which before and after differ, and of which to says nothing.
func unnamed(path string, to, before, after jv.Value) (paths []string) {
	if to.Kind() != jv.Object || path != "" && match.IsComparison(to) || before.Kind() != jv.Object ||
		after.Kind() != jv.Object {
		return nil
	}
	for _, m := range slices.Concat(before.Members(), after.Members()) {
		at := jv.JoinKey(path, m.Key)
		if named, ok := to.Lookup(m.Key); ok {
			paths = append(paths, unnamed(at, named, before.Get(m.Key), after.Get(m.Key))...)
		} else if !jv.Equal(before.Get(m.Key), after.Get(m.Key)) {
			paths = append(paths, at)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (x exemptions) unnamed(want scenario.Change, c sim.Change) []string {
	if x.coverCollection(c.Collection) {
		return nil
	}
	return unnamed("", want.To.Value, x.strip(c.Collection, c.Before), x.strip(c.Collection, c.After))
}

func concerns(want scenario.Change, c sim.Change) bool {
	_, collection := want.Subject()
	return collection.Matches(c.Collection) && (want.ID == "" || want.ID == c.ID)
}

func (x exemptions) fulfils(want scenario.Change, c sim.Change) bool {
	kind, _ := want.Subject()
	return concerns(want, c) && kind == c.Kind && match.Fields(want.To.Value, c.After) == match.Yes &&
		x.unnamed(want, c) == nil
}

// pair gives as many of some expectations as it can a fact of their own, and returns each fact's.
func pair(expectations, facts int, fits func(expectation, fact int) bool) map[int]int {
	claimed := map[int]int{}
	var place func(want int, tried map[int]bool) bool
	place = func(want int, tried map[int]bool) bool {
		for i := range facts {
			if tried[i] || !fits(want, i) {
				continue
			}
			tried[i] = true
			if other, taken := claimed[i]; !taken || place(other, tried) {
				claimed[i] = want
				return true
			}
		}
		return false
	}
	for want := range expectations {
		place(want, map[int]bool{})
	}
	return claimed
}

func (x exemptions) pair(wanted []scenario.Change, changes []sim.Change) map[int]int {
	return pair(len(wanted), len(changes), func(want, i int) bool { return x.fulfils(wanted[want], changes[i]) })
}

// Claims returns, by their places, the entry of `state` that each of some changes meets.
func Claims(want scenario.Expect, changes []sim.Change) map[int]scenario.Change {
	claims := map[int]scenario.Change{}
	for i, n := range exemptions(want.MayChange).pair(want.State, changes) {
		claims[i] = want.State[n]
	}
	return claims
}

func stateChecks(s *scope) (checks []result.Check) {
	if s.want.State == nil {
		return nil
	}
	x := exemptions(s.want.MayChange)
	claimed, told := x.pair(s.want.State, s.changes), map[int]bool{}
	met := map[int]sim.Change{}
	for i, n := range claimed {
		met[n], told[i] = s.changes[i], true
	}
	for n, want := range s.want.State {
		if c, ok := met[n]; ok {
			checks = append(checks, check("state", true, describeWanted(want, nil), describeChange(c)))
			continue
		}
		var near []sim.Change
		for i, c := range s.changes {
			if _, taken := claimed[i]; !taken && concerns(want, c) {
				near, told[i] = append(near, c), true
			}
		}
		checks = append(checks, x.unmet(want, near))
	}
	var others []string
	for i, c := range s.changes {
		if !told[i] && !x.excuse(c) {
			others = append(others, describeChange(c))
		}
	}
	if len(s.want.State) == 0 {
		return append(checks, check("state", others == nil, "no record changes", list(others, "none did")))
	}
	return append(checks, check("state", others == nil, "no other record changes", list(others, "none did")))
}

// unmet puts the nearest change first, and on both sides the fields that differ.
func (x exemptions) unmet(want scenario.Change, near []sim.Change) result.Check {
	kind, _ := want.Subject()
	mismatches := func(c sim.Change) []match.Mismatch { return match.Mismatches(want.To.Value, c.After) }
	slices.SortStableFunc(near, func(a, b sim.Change) int { return len(mismatches(a)) - len(mismatches(b)) })
	var texts []string
	var first []match.Mismatch
	for i, c := range near {
		text := describeChange(c)
		if extra := x.unnamed(want, c); c.Kind == kind && extra != nil {
			text = strings.Join(extra, ", ") + " changed too, in " + text
		}
		if c.Kind == kind {
			text = differences(want.To.Value, c.After) + text
		}
		if texts = append(texts, text); i == 0 {
			first = mismatches(c)
		}
	}
	return check("state", false, describeWanted(want, first), list(texts, "no such change"))
}

func describeWanted(want scenario.Change, first []match.Mismatch) string {
	kind, collection := want.Subject()
	text := fmt.Sprintf("%s %s %s", collection, cmp.Or(want.ID, "has a record"), kind)
	if want.To.IsNull() {
		return text
	}
	to := jv.NewObject()
	for _, m := range first {
		to.Set(m.Field, want.To.Get(m.Field))
	}
	for _, m := range want.To.Members() {
		to.Set(m.Key, m.Value)
	}
	return text + ": " + to.String()
}
