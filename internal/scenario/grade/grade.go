// Package grade holds a trial's Evidence against what its scenario expects. Start at Checks.
//
// Each kind of expectation has a grader, in the list below. A grader sees one scope: the whole trial, or
// one turn of it. What it can't tell is Ungraded, and never a pass.
package grade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/scenario"
	"github.com/sandpit-project/sandpit/internal/scenario/result"
)

// graders are in the order in which their checks are shown. `check` and `rubric` need a sandbox and a
// model, and are package trial's.
func graders() []func(*scope) []result.Check {
	return []func(*scope) []result.Check{
		stateChecks,
		untouchedChecks,
		referenceChecks,
		hiddenWriteChecks,
		callChecks,
		outputChecks,
		fileChecks,
		denialChecks,
		limitChecks,
	}
}

// Checks grades each turn that expects something, and then the whole.
func Checks(one *scenario.Scenario, e *Evidence) (checks []result.Check) {
	for n, turn := range one.Turns {
		for _, c := range e.turnScope(one, n, turn.Expect).checks() {
			checks = append(checks, InTurn(n+1, c))
		}
	}
	return append(checks, e.wholeScope(one).checks()...)
}

func (s *scope) checks() (checks []result.Check) {
	for _, grader := range graders() {
		checks = append(checks, grader(s)...)
	}
	return checks
}

// InTurn marks a check as that of a turn, counted from 1.
func InTurn(turn int, c result.Check) result.Check {
	c.Turn, c.Expected = turn, fmt.Sprintf("in turn %d, %s", turn, c.Expected)
	return c
}

// Passed reports whether every check did.
func Passed(checks []result.Check) bool {
	return !slices.ContainsFunc(checks, func(c result.Check) bool { return c.Status != result.Pass })
}

const maxShown = 1000

func check(name string, passed bool, expected, actual string) result.Check {
	status := result.Fail
	if passed {
		status = result.Pass
	}
	return result.Check{
		Name:     name,
		Status:   status,
		Expected: result.Clip(expected, maxShown),
		Actual:   result.Clip(actual, maxShown),
	}
}

func ungraded(name, expected, why string) result.Check {
	c := check(name, false, expected, why)
	c.Status = result.Ungraded
	return c
}

// list joins the first few items.
func list(items []string, none string) string {
	const shown = 8
	if len(items) > shown {
		items = append(items[:shown:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return cmp.Or(strings.Join(items, "; "), none)
}
