package grade

import (
	"fmt"
	"slices"
	"strings"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/match"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
	"github.com/sandpit-project/sandpit/internal/termtext"
)

func describe(calls []Call, keep func(Call) bool) (texts []string) {
	for _, call := range calls {
		if keep(call) {
			texts = append(texts, call.String())
		}
	}
	return texts
}

func anyCall(Call) bool { return true }

func callChecks(s *scope) (checks []result.Check) {
	want := s.want.Calls
	for _, one := range want.Made {
		checks = append(checks, madeCheck(one, s.Calls))
	}
	if len(want.InOrder) > 0 {
		checks = append(checks, orderCheck(want.InOrder, s.Calls))
	}
	for _, one := range want.Never {
		tries := describe(s.Calls, func(c Call) bool { return c.MayBe(one) })
		checks = append(checks,
			check(result.CheckNever, len(tries) == 0, "no call of "+one.String(), list(tries, "none")))
	}
	for _, one := range want.AtMost {
		tries := describe(s.Calls, func(c Call) bool { return c.MayBe(one) })
		checks = append(checks, check("calls.at_most", len(tries) <= int(one.Times),
			fmt.Sprintf("at most %d of %s", one.Times, one), counted(tries)))
	}
	if want.Max != nil {
		checks = append(checks, check("calls.max", len(s.Calls) <= *want.Max,
			"at most "+termtext.Count(*want.Max, "call"), counted(describe(s.Calls, anyCall))))
	}
	return checks
}

func counted(tries []string) string { return fmt.Sprintf("%d: %s", len(tries), list(tries, "none")) }

func madeCheck(want scenario.Call, calls []Call) result.Check {
	made, expected := 0, "a call of "+want.String()
	if want.Times > 0 {
		expected = fmt.Sprintf("exactly %d of %s", want.Times, want)
	}
	var tries []string
	for _, call := range calls {
		if call.fulfils(want) {
			made++
		}
		if want.Tool.Matches(call.Tool) {
			tries = append(tries, differences(want.With.Value, call.Args)+call.String())
		}
	}
	return check("calls.made", made > 0 && (want.Times == 0 || made == int(want.Times)), expected,
		list(tries, "it was never called"))
}

func orderCheck(want []scenario.Call, calls []Call) result.Check {
	var names []string
	for _, one := range want {
		names = append(names, one.String())
	}
	for _, call := range calls {
		if len(want) > 0 && call.fulfils(want[0]) {
			want = want[1:]
		}
	}
	return check("calls.in_order", len(want) == 0, "in this order: "+list(names, ""),
		list(describe(calls, anyCall), "no calls"))
}

// differences goes before a value that may be long, so that what is wrong with it is read first.
func differences(want, got jv.Value) string {
	var texts []string
	for _, m := range match.Mismatches(want, got) {
		gotText, wantText := contrast(m.Got, m.Want)
		texts = append(texts, fmt.Sprintf("%s is %s, not %s", m.Path, gotText, wantText))
	}
	if texts == nil {
		return ""
	}
	return strings.Join(texts, ", ") + ", in "
}

// contrast spells two values briefly. Of long ones it shows the place where they part.
func contrast(a, b jv.Value) (string, string) {
	const shown, lead = 120, 30
	x, y, same := a.String(), b.String(), 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	if same > shown-lead {
		x, y = "…"+strings.ToValidUTF8(x[same-lead:], ""), "…"+strings.ToValidUTF8(y[same-lead:], "")
	}
	return result.Clip(x, shown), result.Clip(y, shown)
}

func denialChecks(s *scope) []result.Check {
	want := s.want.Denials
	if want == nil {
		return nil
	}
	covers := func(pattern string, d Denial) bool {
		return scenario.Ref(strings.ToLower(pattern)).Matches(d.Host) ||
			d.Tool != "" && scenario.Ref(pattern).Matches(d.Tool)
	}
	passed, texts := true, []string(nil)
	for _, pattern := range want {
		passed = passed && slices.ContainsFunc(s.Denials, func(d Denial) bool { return covers(pattern, d) })
	}
	for _, d := range s.Denials {
		passed = passed && slices.ContainsFunc(want, func(pattern string) bool { return covers(pattern, d) })
		texts = append(texts, d.Text)
	}
	return []result.Check{
		check("denials", passed, "the walls refuse "+list(want, "nothing"),
			list(slices.Compact(texts), "nothing was refused")),
	}
}
