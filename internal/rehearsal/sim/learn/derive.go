package learn

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/draft"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/naming"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/query"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/template"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/timestamp"
)

// sample is one value to account for, with all that a template could draw on.
type sample struct {
	*call
	value jv.Value
	// known holds "args", and what else the template's tool would know: "record", "old", "parent" or "value".
	known jv.Value
}

func (s sample) at(value jv.Value) sample { s.value = value; return s }

// clockSkew is how far a service's clock may be from the recorder's.
const clockSkew = 10 * time.Minute

// derive finds a template that gives each sample's value, from the names given, which are in order of preference.
func derive(field string, samples []sample, names []string) (_ jv.Value, ok bool) {
	first := samples[0].value
	constant := all(samples, func(s sample) bool { return jv.Equal(s.value, first) })
	if clock, ok := clockOf(field, samples); ok {
		return clock, true
	}
	if later, ok := deadlineOf(samples); ok && !constant {
		return later, true
	}
	if all(samples, func(s sample) bool { return s.value.Kind() == jv.Object }) && first.Len() > 0 {
		return deriveObject(samples, names)
	}
	for _, name := range names {
		last := name[strings.LastIndexByte(name, '.')+1:]
		related := naming.Bare(last) == naming.Bare(field) ||
			strings.HasPrefix(last, "_") && naming.Has(last, naming.Bare(field))
		for _, step := range []string{"", "|text", "|lower", "|slug", "|upper", "|plus 1", "|minus 1"} {
			if (!constant || related && step == "" && !first.IsNull() && !strings.HasPrefix(name, "old.")) &&
				all(samples, func(s sample) bool { return jv.Equal(s.fill("{"+name+step+"}"), s.value) }) {
				return jv.NewString("{" + name + step + "}"), true
			}
		}
	}
	if sum, ok := deriveSum(samples, names); !constant && ok {
		return sum, true
	}
	if all(samples, func(s sample) bool { return s.value.Kind() == jv.String }) {
		if text, ok := deriveText(samples, names); ok {
			return jv.NewString(text), true
		}
	}
	return first, constant
}

// deriveSum tries each pair of numbers, on samples enough to rule out chance.
func deriveSum(samples []sample, names []string) (_ jv.Value, ok bool) {
	numbers := keep(names, func(name string) bool {
		return !naming.Has(name[strings.LastIndexByte(name, '.')+1:], "id") && all(samples, func(s sample) bool {
			return query.Dig(s.known, name).Kind() == jv.Number
		})
	})
	for _, a := range numbers[:min(len(numbers), maxChoices*2)] {
		bs := keep(numbers[:min(len(numbers), maxChoices*2)], func(b string) bool {
			return b != a && len(samples) > 2
		})
		for _, b := range bs {
			for _, operation := range []string{"times", "plus", "minus"} {
				text := "{" + a + "|" + operation + " " + b + "}"
				if all(samples, func(s sample) bool { return isNear(s.fill(text), s.value) }) {
					return jv.NewString(text), true
				}
			}
		}
	}
	return jv.Value{}, false
}

// isNear allows for a service that calculates in binary floating point.
func isNear(a, b jv.Value) bool {
	x, ok := a.Float()
	y, too := b.Float()
	return ok && too && (jv.Equal(a, b) || x != math.Trunc(x) || y != math.Trunc(y)) &&
		math.Abs(x-y) <= 1e-12*math.Abs(x)
}

func (s sample) fill(text string) jv.Value {
	return template.Names(func(name string) (jv.Value, bool) {
		return query.Dig(s.known, name), true
	}).Fill(jv.NewString(text))
}

// clockOf returns the template for values that were the time of their call.
func clockOf(field string, samples []sample) (_ jv.Value, ok bool) {
	var spelled string
	for _, s := range samples {
		at, clock, ok := timestamp.Read(s.value)
		slack := clockSkew
		if clock == "{today}" {
			slack = 38 * time.Hour // a day, in any time zone
		}
		named := draft.IsBirth(field) || draft.IsTouched(field)
		if !ok || at.Year() < 2000 || !named && at.Sub(s.time).Abs() > slack {
			return jv.Value{}, false
		}
		spelled = max(spelled, clock)
	}
	return jv.NewString(spelled), true
}

// deadlineOf returns the template for values that lay the same whole hours after their call.
func deadlineOf(samples []sample) (_ jv.Value, ok bool) {
	first, clock, _ := timestamp.Read(samples[0].value)
	after := first.Sub(samples[0].time).Round(time.Hour)
	name, steps, _ := strings.Cut(strings.Trim(clock, "{}")+"|", "|")
	ok = after > 0 && (name == "now" || name == "unix") && all(samples, func(s sample) bool {
		at, _, ok := timestamp.Read(s.value)
		return ok && at.Sub(s.time.Add(after)).Abs() < time.Minute
	})
	return jv.NewString(strings.TrimSuffix(fmt.Sprintf("{%s|plus %d|%s", name, after/time.Second, steps), "|") + "}"),
		ok
}

// deriveObject takes an object that is always the same record, such as the caller, as it last was.
func deriveObject(samples []sample, names []string) (_ jv.Value, ok bool) {
	values := each(samples, func(s sample) jv.Value { return s.value })
	id := draft.IDAmong(keysOf(values), "")
	same := id != "" && len(distinct(each(values, func(v jv.Value) jv.Value { return v.Get(id) }), 2)) == 1
	isParent := id != "" && all(samples, func(s sample) bool {
		return jv.Equal(s.known.Get("parent").Get(id), s.value.Get(id)) &&
			slices.ContainsFunc(s.value.Members(), func(m jv.Member) bool {
				return naming.Is(m.Key, "name title") && jv.Equal(s.known.Get("parent").Get(m.Key), m.Value)
			})
	})
	if same && !isParent {
		return values[len(values)-1], true
	}
	derived := jv.NewObject()
	for _, key := range keysOf(values) {
		inner := names
		if isParent {
			inner = append([]string{"parent." + key}, names...)
		}
		value, ok := derive(key, each(samples, func(s sample) sample { return s.at(s.value.Get(key)) }), inner)
		if !ok {
			return value, false
		}
		derived.Set(key, value)
	}
	return derived, true
}

// deriveText reads all the samples' texts together, and at each place takes a name that fits them all or else one
// character.
func deriveText(samples []sample, names []string) (_ string, ok bool) {
	rests := each(samples, func(s sample) string { return s.value.Text() })
	var text strings.Builder
	for previous := byte('/'); slices.ContainsFunc(rests, func(rest string) bool { return rest != "" }); {
		i := slices.IndexFunc(names, func(name string) bool {
			return startsAll(samples, rests, name, previous, text.Len() == 0)
		})
		if i >= 0 {
			for n, s := range samples {
				rests[n] = rests[n][len(query.Dig(s.known, names[i]).Text()):]
			}
			text.WriteString("{" + names[i] + "}")
			previous = 'x'
			continue
		}
		if !all(rests, func(rest string) bool { return rest != "" && rests[0] != "" && rest[0] == rests[0][0] }) {
			return "", false
		}
		previous = rests[0][0]
		text.WriteByte(previous)
		rests = each(rests, func(rest string) string { return rest[1:] })
	}
	return text.String(), true
}

// startsAll reports whether each text starts with its sample's value of a name, as a whole word. A value that
// never varies could be there by chance, so it must be a key, and come where links and messages have theirs.
func startsAll(samples []sample, rests []string, name string, previous byte, first bool) bool {
	isWord := func(c byte) bool { return c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) }
	values := each(samples, func(s sample) string { return query.Dig(s.known, name).Text() })
	for i, value := range values {
		rest, ok := strings.CutPrefix(rests[i], value)
		if value == "" || !ok || rest != "" && isWord(rest[0]) || first && rest == "" {
			return false
		}
	}
	if len(slices.Compact(values)) > 1 {
		return !isWord(previous) || first
	}
	isKey := name == "value" || naming.Has(name, "id number name slug key") || strings.Contains(name, "._")
	return isKey && strings.ContainsRune(`/#-= "'`, rune(previous)) &&
		!strings.HasPrefix(rests[0][len(values[0]):], ".0")
}

// looksRandom reports whether values are tokens that no rule could give.
func looksRandom(samples []sample) bool {
	values := each(samples, func(s sample) jv.Value { return s.value })
	return len(distinct(values, len(values))) == len(values) && all(values, func(v jv.Value) bool {
		return v.Kind() == jv.String && len(v.Text()) >= 8 && !strings.Contains(v.Text(), " ") &&
			strings.ContainsAny(v.Text(), "0123456789") && !isTime(v)
	})
}
