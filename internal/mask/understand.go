package mask

import (
	"fmt"
	"slices"

	"github.com/sandpit-project/sandpit/internal/mask/detect"
	"github.com/sandpit-project/sandpit/internal/mask/screen"
	"github.com/sandpit-project/sandpit/internal/mask/words"
)

// understand gives every field its rule, and learns the originals.
func (r *run) understand() error {
	if err := r.each(r.fields.sources, nil, true, func() visitor { return observe }); err != nil {
		return err
	}
	var unplanned []*field
	for _, f := range r.fields.list {
		if f.implicit {
			continue
		}
		if rule, ok := r.plan.rule(f, r.oneFile()); ok {
			r.follow(f, rule)
		} else if f.settle(classify(f)); f.listed() {
			if r.fresh = append(r.fresh, f); r.plan != nil && (r.plan.Version > 1 || !f.novel) {
				unplanned = append(unplanned, f)
			}
		}
	}
	if len(unplanned) > 0 && r.Output != "" && !r.UpdatePlan {
		return &NewFieldsError{r.Plan, describe(unplanned)}
	}
	if err := r.followKeys(); err != nil {
		return err
	}
	if err := r.everyCore(r.fields.sources, nil, func() visitor { return r.known.learn }); err != nil {
		return err
	}
	r.known.followValues(r.fresh)
	return r.followKeys()
}

// follow gives a field the plan's rule. The first version of plans said scan of whatever wasn't
// recognised, which was no one's decision, so it doesn't let through what is now seen to be personal.
func (r *run) follow(f *field, rule Rule) {
	if f.settle(rule, byPlan); rule != Scan || r.plan.Version > 1 {
		return
	}
	if now, why := classify(f); missedBefore(f, now) {
		f.settle(now, why)
		r.note(fmt.Sprintf("%s is replaced, though the plan says scan; to leave it, make that keep", f))
	} else if kind, _ := personalKind(f); kind == "" && now == Replace && f.values > 0 {
		r.note("the plan is of version 1, and leaves fields that aren't shown to be harmless; remove it to have " +
			"them replaced")
	}
}

// missedBefore reports whether a field that the first release left holds personal data for certain.
func missedBefore(f *field, rule Rule) bool {
	if !rule.replacesAll() || f.values == 0 {
		return false
	} else if kind, _ := personalKind(f); kind != "" {
		return f.novel && f.why != byValues
	}
	sensitive, _ := sensitiveRule(f)
	return sensitive != "" || f.novel && f.parent.parent == nil || f.share(func(value string) bool {
		return slices.ContainsFunc(detect.Prose(value, nil), func(span detect.Span) bool {
			return span.Kind == detect.Address || span.Kind == detect.Name && isFullName(value[span.Start:span.End])
		})
	}) >= 0.5
}

// followKeys gives both ends of a foreign key one rule, or their pseudonyms would differ.
func (r *run) followKeys() error {
	for changed := true; changed; {
		changed = false
		for _, f := range r.fields.list {
			leader, follower := f.refers, f
			if leader == nil || leader.rule == follower.rule {
				continue
			}
			replaced := leader.rule.replacesAll() || follower.rule.replacesAll()
			if follower.why == byPlan && leader.why == byPlan {
				if !replaced {
					continue
				}
				const problem = "%s gives %s the rule %s, but it refers to %s, which has %s; give both the same rule"
				return fmt.Errorf(problem, r.Plan, follower, follower.rule, leader, leader.rule)
			}
			// A column that is merely called "address" or "login" may hold the number of a row.
			personal := follower.rule.Whole() && !leader.rule.Whole() ||
				follower.rule == Replace && follower.topic.Sensitive() && !leader.rule.replacesAll()
			if follower.why == byPlan || personal && !follower.numeric() && leader.why != byPlan && !follower.followed {
				leader, follower = follower, leader
			}
			follower.rule, follower.why, follower.codes, changed = leader.rule, "as "+leader.String(), leader.codes,
				true
			if follower.followed = follower == f; leader.why == byPlan {
				follower.why = byPlan
			}
		}
	}
	return nil
}

// followValues finds references that no schema declares: a field whose values are another's.
func (k *known) followValues(list []*field) {
	for _, f := range list {
		if f.rule.Whole() || f.implicit || f.rule == Text && f.share(screen.IsSentence) >= 0.2 ||
			f.label == detect.FreeText {
			continue
		}
		if kind := k.repeatedKind(f); kind != "" {
			f.settle(Rule(kind), "it repeats another field's values")
		} else if f.rule == Replace && f.why != byName && f.share(k.kept.has) >= 0.3 &&
			(!f.numeric() || f.share(k.kept.has) >= 0.9) {
			f.settle(Code, "it repeats another field's codes")
			if f.share(screen.IsPlainID) >= 0.9 &&
				f.share(func(value string) bool { return digitsIn(value) > 0 }) >= 0.5 {
				f.settle(RowID, "it repeats another field's ids")
			}
		}
	}
}

func (k *known) repeatedKind(f *field) detect.Kind {
	repeats := func(share float64, isOriginal func(sum fingerprint, value string) bool) bool {
		return f.share(func(value string) bool {
			sum, _, _ := fingerprintOf(value)
			return isOriginal(sum, value)
		}) >= share
	}
	for _, kind := range searchedKinds {
		if repeats(0.8, func(sum fingerprint, _ string) bool { return k.kindOf(sum) == kind }) {
			return kind
		}
	}
	// These are too short to be hunted through text, but a whole column of them is no accident.
	isName := func(sum fingerprint, value string) bool {
		return len(value) > 3 && k.has(sum, nameWord) && !words.Of(words.Fold(value)).Is(words.English|words.Place)
	}
	switch {
	case k.repeatsNumbers(f):
		return detect.ID
	case f.numeric():
	case repeats(0.9, func(sum fingerprint, _ string) bool { return k.has(sum, anyLogin) }):
		return detect.Username
	case repeats(0.6, isName):
		return detect.Name
	}
	return ""
}
